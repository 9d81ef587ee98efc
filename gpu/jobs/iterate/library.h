// The argument of a kernel that runs part of one step. Compiled into the worker and into those kernels.
#ifndef GPUMAT_GPU_JOBS_ITERATE_LIBRARY_H
#define GPUMAT_GPU_JOBS_ITERATE_LIBRARY_H

typedef struct {
  Steps steps;   // `from` is the step
  void *changes; // a Share for each item: what its earlier stages measured; zeros before the first
} Stage;

#endif
