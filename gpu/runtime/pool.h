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
  size_t limit;    // the most bytes held in all, in use or free; SIZE_MAX unless it is set after pool_init
  pthread_mutex_t mutex;
  struct IdleBlock {
    Block block;
    double since;
  } idle[POOL_BLOCKS]; // the oldest first
  int idle_count;
  size_t idle_bytes, held_bytes;
  atomic_int leaving_jobs; // answered, and about to give their blocks back: a full pool waits for them
} Pool;

void pool_init(Pool *pool, const Backend *backend, Device *device, size_t capacity);

// No memory and no error means that the device or the limit is full, even with the pool emptied.
Block pool_take(Pool *pool, size_t bytes, GmError *error);

// No queued work may still use the block. May wait for running kernels.
void pool_give(Pool *pool, Block block);
void pool_empty(Pool *pool);

// Frees the blocks that have been idle this long, but stops early if freeing stalls. Gives the seconds until
// it should be called again, or 0 if none is left.
double pool_trim(Pool *pool, double idle_seconds);

int64_t pool_room(Pool *pool); // the bytes that could be taken now, idle ones included

#endif
