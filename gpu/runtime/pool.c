#include "gpu/runtime/pool.h"

#include <string.h>

enum { SMALLEST_BLOCK = 512, SIZES_PER_DOUBLING = 16 };

void pool_init(Pool *pool, const Backend *backend, Device *device, size_t capacity) {
  *pool =
      (Pool){.backend = backend, .device = device, .capacity = capacity, .mutex = PTHREAD_MUTEX_INITIALIZER};
}

// Rounding lets requests of nearly the same size share blocks. Those too large to be kept gain nothing by it.
static size_t block_size(const Pool *pool, size_t bytes) {
  if (bytes >= pool->capacity)
    return bytes;
  size_t step = SMALLEST_BLOCK;
  while (step * 2 * SIZES_PER_DOUBLING <= bytes)
    step *= 2;
  return (bytes + step - 1) / step * step;
}

static Block remove_idle(Pool *pool, int at) {
  Block block = pool->idle[at];
  pool->idle_count--;
  pool->idle_bytes -= block.size;
  memmove(&pool->idle[at], &pool->idle[at + 1], (size_t)(pool->idle_count - at) * sizeof block);
  return block;
}

// Called and left with the mutex held, which is let go meanwhile because freeing can stall.
static void free_oldest(Pool *pool) {
  Block block = remove_idle(pool, 0);
  pthread_mutex_unlock(&pool->mutex);
  pool->backend->free(pool->device, block.memory);
  pthread_mutex_lock(&pool->mutex);
}

Block pool_take(Pool *pool, size_t bytes, GmError *error) {
  Block block = {.size = block_size(pool, bytes ? bytes : 1)};
  pthread_mutex_lock(&pool->mutex);
  for (int at = pool->idle_count - 1; at >= 0 && !block.memory; at--)
    if (pool->idle[at].size == block.size)
      block = remove_idle(pool, at);
  pthread_mutex_unlock(&pool->mutex);
  if (!block.memory)
    block.memory = pool->backend->alloc(pool->device, block.size, error);
  if (block.memory || error->code != GM_OK)
    return block;
  pool_empty(pool);
  block.size = bytes ? bytes : 1;
  block.memory = pool->backend->alloc(pool->device, block.size, error);
  return block;
}

void pool_give(Pool *pool, Block block) {
  if (block.size > pool->capacity) {
    pool->backend->free(pool->device, block.memory);
    return;
  }
  pthread_mutex_lock(&pool->mutex);
  while (pool->idle_count == POOL_BLOCKS || pool->idle_bytes + block.size > pool->capacity)
    free_oldest(pool);
  pool->idle[pool->idle_count++] = block;
  pool->idle_bytes += block.size;
  pthread_mutex_unlock(&pool->mutex);
}

void pool_empty(Pool *pool) {
  pthread_mutex_lock(&pool->mutex);
  while (pool->idle_count > 0)
    free_oldest(pool);
  pthread_mutex_unlock(&pool->mutex);
}
