// The argument of the kernel that z-normalises. Compiled into the worker and into that kernel.
#ifndef GPUMAT_GPU_JOBS_DTW_ARGUMENTS_H
#define GPUMAT_GPU_JOBS_DTW_ARGUMENTS_H

enum { SCALING_THREADS = 256 };

typedef struct {
  const void *from;
  void *to;
  const long long *offsets; // NULL if every series has this length:
  long long length;
  long long series, channels;
} Scaling;

// A power of two that keeps squares in range, given the summed distances of a series from its first value.
#define RANGE_FACTOR(spread) ((spread) > 1e100 ? 0x1p-600 : (spread) < 1e-100 ? 0x1p600 : 1)

#endif
