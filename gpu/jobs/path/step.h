// One cell of one table. Compiled into the worker and into path kernels.
#ifndef GPUMAT_GPU_JOBS_PATH_STEP_H
#define GPUMAT_GPU_JOBS_PATH_STEP_H

typedef struct {
  int table, i, j;
} PathStep;

#endif
