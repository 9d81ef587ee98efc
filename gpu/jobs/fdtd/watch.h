// What follows a stretch of steps, one cell at a time. Compiled into the worker, where it serves the CPU, and
// into the GPU's kernels. Each cell writes only its own results.
#ifndef GPUMAT_GPU_JOBS_FDTD_WATCH_H
#define GPUMAT_GPU_JOBS_FDTD_WATCH_H

#ifdef ON_GPU
#define WATCH_FUNCTION INLINE
#else
#define WATCH_FUNCTION static inline
#endif

enum { WATCH_THREADS = 256, TAPPED_SOURCES = 6 };
enum { WATCH_PROBES, WATCH_TRANSFORM, WATCH_SIZE };

// Where a probe's value is after the first step, and how much further after each later one.
typedef struct {
  long long source, first, stride;
} Tapping;

typedef struct {
  int task, is_wide;      // float64 or float32
  long long cells;        // of the task
  long long steps, width; // probes, or frequencies
  const void *from;       // tappings; a field for each step; or a field
  const void *sources[TAPPED_SOURCES];
  const double *phases; // a complex number for each step and frequency
  void *to;
  double limit;
  long long steps_run;
  Status *status;
} Watch;

WATCH_FUNCTION double watched_real(const Watch *watch, const void *values, long long at) {
  return watch->is_wide ? ((const double *)values)[at] : ((const float *)values)[at];
}

WATCH_FUNCTION void gather_probe(const Watch *watch, long long cell) {
  const Tapping tapping = ((const Tapping *)watch->from)[cell % watch->width];
  const double value = watched_real(watch, watch->sources[tapping.source],
                                    tapping.first + cell / watch->width * tapping.stride);
  if (watch->is_wide)
    ((double *)watch->to)[cell] = value;
  else
    ((float *)watch->to)[cell] = (float)value;
}

// Adding step by step gives the same bits however the steps are cut into stretches.
WATCH_FUNCTION void transform_cell(const Watch *watch, long long cell) {
  for (long long frequency = 0; frequency < watch->width; frequency++) {
    double *sum = (double *)watch->to + 2 * (frequency * watch->cells + cell), real = sum[0],
           imaginary = sum[1];
    for (long long step = 0; step < watch->steps; step++) {
      const double value = watched_real(watch, watch->from, step * watch->cells + cell);
      const double *phase = watch->phases + 2 * (step * watch->width + frequency);
      real += value * phase[0];
      imaginary += value * phase[1];
    }
    sum[0] = real;
    sum[1] = imaginary;
  }
}

// False if the field has blown up there.
WATCH_FUNCTION bool watch_cell(const Watch *watch, long long cell) {
  if (watch->task == WATCH_SIZE)
    return fabs(watched_real(watch, watch->from, cell)) <= watch->limit;
  if (watch->task == WATCH_PROBES)
    gather_probe(watch, cell);
  else
    transform_cell(watch, cell);
  return true;
}

#endif
