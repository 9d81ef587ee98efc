// What a CPU kernel is told about the threads that run it. Compiled into the worker and into CPU kernels.
#ifndef GPUMAT_GPU_JOBS_COMMON_THREADS_H
#define GPUMAT_GPU_JOBS_COMMON_THREADS_H

// A CPU kernel is `void name(const Args *args, const Threads *threads)`, called once on each thread.
typedef struct {
  int rank, count;       // count may be less than the launch asked for
  void (*barrier)(void); // all must call it
} Threads;

#endif
