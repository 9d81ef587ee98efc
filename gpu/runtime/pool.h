// Keeps freed device memory for the next job, since allocating and freeing cost more than a small job does.
#ifndef GPUMAT_GPU_RUNTIME_POOL_H
#define GPUMAT_GPU_RUNTIME_POOL_H

#include "gpu/backend.h"

#include <pthread.h>

enum { POOL_BLOCKS = 512 };

typedef struct {
  void *memory;
  size_t size;
} Block;

typedef struct {
  const Backend *backend;
  Device *device;
  size_t capacity; // the most bytes held free; 0 turns pooling off, and blocks then have the exact size
  pthread_mutex_t mutex;
  Block idle[POOL_BLOCKS]; // the oldest first
  int idle_count;
  size_t idle_bytes;
} Pool;

void pool_init(Pool *pool, const Backend *backend, Device *device, size_t capacity);

// No memory and no error means that the device is full, even with the pool emptied.
Block pool_take(Pool *pool, size_t bytes, GmError *error);

// No queued work may still use the block. May wait for running kernels.
void pool_give(Pool *pool, Block block);
void pool_empty(Pool *pool);

#endif
