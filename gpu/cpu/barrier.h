// A barrier for one launch's threads. OpenMP's makes a system call each time, which in a sandbox takes longer
// than many rows of a table.
#ifndef GPUMAT_GPU_CPU_BARRIER_H
#define GPUMAT_GPU_CPU_BARRIER_H

#include <stdalign.h>
#include <stdatomic.h>

typedef struct {
  alignas(64) atomic_int arrived;
  alignas(64) atomic_uint round;
} Barrier;

void barrier_wait(Barrier *barrier, int threads);

#endif
