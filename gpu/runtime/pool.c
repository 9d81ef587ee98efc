#include "gpu/runtime/pool.h"

#include "gpu/system.h"

#include <string.h>

enum { SMALLEST_BLOCK = 512, SIZES_PER_DOUBLING = 16 };
static const double LONGEST_TRIM_SECONDS = 0.1, PATIENCE_SECONDS = 1, NAP_SECONDS = 1e-4;

void pool_init(Pool *pool, const Backend *backend, Device *device, size_t capacity) {
  *pool = (Pool){.backend = backend,
                 .device = device,
                 .capacity = capacity,
                 .limit = SIZE_MAX,
                 .mutex = PTHREAD_MUTEX_INITIALIZER};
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
  Block block = pool->idle[at].block;
  pool->idle_count--;
  pool->idle_bytes -= block.size;
  memmove(&pool->idle[at], &pool->idle[at + 1], (size_t)(pool->idle_count - at) * sizeof *pool->idle);
  return block;
}

// Called and left with the mutex held, which is let go meanwhile because freeing can stall. The block stops
// counting at once, so that no job is refused for memory that is already on its way out.
static void free_block(Pool *pool, Block block) {
  pool->held_bytes -= block.size;
  pthread_mutex_unlock(&pool->mutex);
  pool->backend->free(pool->device, block.memory);
  pthread_mutex_lock(&pool->mutex);
}

static void free_oldest(Pool *pool) { free_block(pool, remove_idle(pool, 0)); }

static Block allocate(Pool *pool, size_t size, GmError *error) {
  pthread_mutex_lock(&pool->mutex);
  while (size > pool->limit - pool->held_bytes && pool->idle_count > 0)
    free_oldest(pool);
  bool fits = size <= pool->limit - pool->held_bytes;
  pool->held_bytes += fits ? size : 0;
  pthread_mutex_unlock(&pool->mutex);
  Block block = {fits ? pool->backend->alloc(pool->device, size, error) : NULL, size};
  if (fits && !block.memory) {
    pthread_mutex_lock(&pool->mutex);
    pool->held_bytes -= size;
    pthread_mutex_unlock(&pool->mutex);
  }
  return block;
}

Block pool_take(Pool *pool, size_t bytes, GmError *error) {
  bytes = bytes ? bytes : 1;
  Block block = {.size = block_size(pool, bytes)};
  pthread_mutex_lock(&pool->mutex);
  for (int at = pool->idle_count - 1; at >= 0 && !block.memory; at--)
    if (pool->idle[at].block.size == block.size)
      block = remove_idle(pool, at);
  pthread_mutex_unlock(&pool->mutex);
  if (!block.memory)
    block = allocate(pool, block.size, error);
  if (block.memory || error->code != GM_OK)
    return block;
  for (double start = clock_seconds(); pool->leaving_jobs > 0 && clock_seconds() - start < PATIENCE_SECONDS;)
    sleep_seconds(NAP_SECONDS);
  pool_empty(pool);
  return allocate(pool, bytes, error);
}

void pool_give(Pool *pool, Block block) {
  pthread_mutex_lock(&pool->mutex);
  if (block.size > pool->capacity) {
    free_block(pool, block);
  } else {
    while (pool->idle_count == POOL_BLOCKS || pool->idle_bytes + block.size > pool->capacity)
      free_oldest(pool);
    pool->idle[pool->idle_count++] = (struct IdleBlock){block, clock_seconds()};
    pool->idle_bytes += block.size;
  }
  pthread_mutex_unlock(&pool->mutex);
}

void pool_empty(Pool *pool) {
  pthread_mutex_lock(&pool->mutex);
  while (pool->idle_count > 0)
    free_oldest(pool);
  pthread_mutex_unlock(&pool->mutex);
}

double pool_trim(Pool *pool, double idle_seconds) {
  double start = clock_seconds();
  pthread_mutex_lock(&pool->mutex);
  while (pool->idle_count > 0 && pool->idle[0].since + idle_seconds <= start &&
         clock_seconds() - start < LONGEST_TRIM_SECONDS)
    free_oldest(pool);
  bool is_empty = pool->idle_count == 0;
  double due = pool->idle[0].since + idle_seconds - start;
  pthread_mutex_unlock(&pool->mutex);
  return is_empty ? 0 : due > LONGEST_TRIM_SECONDS ? due : LONGEST_TRIM_SECONDS;
}

int64_t pool_room(Pool *pool) {
  size_t on_device = (size_t)pool->backend->free_bytes(pool->device);
  pthread_mutex_lock(&pool->mutex);
  size_t allowed = pool->limit - pool->held_bytes;
  size_t room = (on_device < allowed ? on_device : allowed) + pool->idle_bytes;
  pthread_mutex_unlock(&pool->mutex);
  return (int64_t)room;
}
