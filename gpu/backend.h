// Memory, compiling and launching: all that the worker knows of a device. cuda/ and cpu/ implement it.
#ifndef GPUMAT_GPU_BACKEND_H
#define GPUMAT_GPU_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Module Module;
typedef struct Kernel Kernel;

typedef struct {
  char label[16]; // "cuda:0" or "cpu"
  char name[256];
  int architecture; // 90 for sm_90; 0 for the CPU
  int processors;   // multiprocessors, or the CPU threads that jobs may use
  int64_t memory_bytes;
  int64_t shared_bytes_per_block; // the most that a launch may ask for
} DeviceFacts;

// Grids and blocks have one axis. On the CPU, `blocks` is the number of threads and the rest is ignored.
typedef struct {
  int64_t blocks;
  int threads;
  size_t shared_bytes;
  bool cooperative; // all blocks are resident at once, as a grid barrier needs
} Launch;

#endif
