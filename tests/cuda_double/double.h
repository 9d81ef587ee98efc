// What the parts of the CUDA test double share. cudart's calls take no context, so its state is global.
#ifndef GPUMAT_TESTS_CUDA_DOUBLE_DOUBLE_H
#define GPUMAT_TESTS_CUDA_DOUBLE_DOUBLE_H

#include "cuda_runtime_api.h"
#include "simulator.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { PROCESSORS = 2, BLOCKS_PER_PROCESSOR = 2, MOST_THREADS = 1024, SHARED_BYTES = 48 << 10 };
enum { FRESH_BYTE = 0xcd }; // in device and shared memory that nothing has written

// ---- device.c

cudaError_t sticky_error(void);
void set_sticky_error(cudaError_t error);

// ---- streams.c

// `context` is from malloc, and is freed after `run`, or at once on failure.
cudaError_t enqueue(cudaStream_t stream, void (*run)(void *context), void *context);

// ---- block.c

typedef struct {
  const char *name;
  const SimEntry *entry;
  void *const *args;
  unsigned blocks, threads;
  double deadline; // for spinning
} Grid;

extern const Simulator simulator;

// Runs one block's threads as fibres of the calling thread. A fault is printed, and becomes the sticky error.
void run_block(const Grid *grid, unsigned index);

// ---- fibre.c

// Gives the stack pointer to switch to; `start` must never return.
void *fibre_prepare(char *stack, size_t bytes, void (*start)(void));
void fibre_switch(void **save, void *resume);

#endif
