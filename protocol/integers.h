// Arithmetic on counts and sizes.
#ifndef GPUMAT_PROTOCOL_INTEGERS_H
#define GPUMAT_PROTOCOL_INTEGERS_H

#include <stdint.h>

static inline int64_t gm_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t gm_max(int64_t a, int64_t b) { return a > b ? a : b; }

static inline int64_t gm_clamp(int64_t value, int64_t low, int64_t high) {
  return value < low ? low : gm_min(value, high);
}

// For a unit above 0.
static inline int64_t gm_divide_up(int64_t count, int64_t unit) { return count / unit + (count % unit > 0); }
static inline int64_t gm_round_up(int64_t count, int64_t unit) { return gm_divide_up(count, unit) * unit; }

#endif
