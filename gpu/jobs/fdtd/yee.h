// The Yee grid. Cell i of a field lies at i or at i + 1/2 on each axis: E is offset along its own direction,
// and H along the other two. A grid of fewer than three axes does not vary along the later ones.
#ifndef GPUMAT_GPU_JOBS_FDTD_YEE_H
#define GPUMAT_GPU_JOBS_FDTD_YEE_H

#include <stdbool.h>

enum { AXES = 3 };
typedef enum { EX, EY, EZ, HX, HY, HZ, FIELDS } Field;

static const char *const FIELD_NAMES[FIELDS + 1] = {"ex", "ey", "ez", "hx", "hy", "hz"};

static inline bool is_magnetic(Field field) { return field >= HX; }
static inline int field_axis(Field field) { return (int)field % AXES; }
static inline bool is_offset(Field field, int axis) {
  return (field_axis(field) == axis) != is_magnetic(field);
}

// One of the two derivatives that change a field: E gains the curl of H, and H loses that of E.
typedef struct {
  Field of;
  int axis, sign;
} Term;

static inline Term curl_term(Field field, int which) {
  int axis = (field_axis(field) + 1 + which) % AXES, other = AXES - axis - field_axis(field);
  return (Term){(Field)(other + (is_magnetic(field) ? EX : HX)), axis, which == is_magnetic(field) ? 1 : -1};
}

// The term that differentiates along an axis, which must not be the field's own.
static inline Term term_along(Field field, int axis) {
  return curl_term(field, curl_term(field, 0).axis != axis);
}

#endif
