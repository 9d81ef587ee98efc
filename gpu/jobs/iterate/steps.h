// The argument of the kernels that run an iteration's steps. Compiled into the worker and into those kernels.
#ifndef GPUMAT_GPU_JOBS_ITERATE_STEPS_H
#define GPUMAT_GPU_JOBS_ITERATE_STEPS_H

enum { NORM_MAX, NORM_L1, NORM_L2 };

// How far each item has come. All start as zeros.
typedef struct {
  long long *steps, *records;
  unsigned char *converged;
  double *residual;
  unsigned long long *converged_items;
} Progress;

typedef struct {
  Work work;
  Progress progress;
  long long from, to; // this launch's steps, counted from 0
  long long start, every;
  double tolerance;
  long long history_length; // for each item; 0 if the job keeps none
  int history;              // the record that holds it
} Steps;

#endif
