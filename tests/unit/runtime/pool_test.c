#include "gpu/runtime/pool.h"
#include "support/testing.h"

#include <stdlib.h>

enum { KIB = 1024 };

// A device of a given size, whose allocations are only their sizes.
struct Device {
  size_t size, used;
  int allocations;
};

static void *allocate(Device *device, size_t bytes, GmError *error) {
  (void)error;
  if (device->used + bytes > device->size)
    return NULL;
  size_t *memory = test_malloc(sizeof *memory);
  device->used += *memory = bytes;
  device->allocations++;
  return memory;
}

static void release(Device *device, void *memory) {
  device->used -= *(size_t *)memory;
  test_free(memory);
}

static const Backend BACKEND = {.alloc = allocate, .free = release};

static Block take(Pool *pool, size_t bytes) {
  GmError error = {0};
  Block block = pool_take(pool, bytes, &error);
  assert_int_equal(error.code, GM_OK);
  assert_true(!block.memory || *(size_t *)block.memory >= bytes);
  return block;
}

static void nearly_equal_sizes_share_a_block_but_not_at_once(void **state) {
  (void)state;
  Device device = {.size = 1000 * KIB};
  Pool pool;
  pool_init(&pool, &BACKEND, &device, 500 * KIB);
  pool_give(&pool, take(&pool, 100 * KIB - 9));
  Block first = take(&pool, 100 * KIB - 200);
  assert_int_equal(device.allocations, 1);
  Block second = take(&pool, 100 * KIB - 200);
  assert_ptr_not_equal(first.memory, second.memory);
  pool_give(&pool, first);
  pool_give(&pool, second);
  pool_empty(&pool);
  assert_int_equal(device.used, 0);
}

static void idle_memory_is_bounded(void **state) {
  (void)state;
  Device device = {.size = SIZE_MAX};
  Pool pool;
  pool_init(&pool, &BACKEND, &device, 1000 * KIB);
  for (size_t kib = 1; kib < 2000; kib += 7) {
    pool_give(&pool, take(&pool, kib * KIB));
    assert_in_range(device.used, 1, 1000 * KIB);
  }
  Block blocks[POOL_BLOCKS + 9];
  for (int i = 0; i < POOL_BLOCKS + 9; i++)
    blocks[i] = take(&pool, 0);
  for (int i = 0; i < POOL_BLOCKS + 9; i++)
    pool_give(&pool, blocks[i]);
  assert_int_equal(device.used, POOL_BLOCKS * blocks[0].size);
  pool_empty(&pool);
}

static void a_full_device_empties_the_pool_first(void **state) {
  (void)state;
  Device device = {.size = 100 * KIB + 1};
  Pool pool;
  pool_init(&pool, &BACKEND, &device, 500 * KIB);
  pool_give(&pool, take(&pool, 60 * KIB));
  Block all = take(&pool, device.size);
  assert_non_null(all.memory);
  assert_null(take(&pool, 1).memory);
  pool_give(&pool, all);
  pool_empty(&pool);
}

static void without_pooling_sizes_are_exact(void **state) {
  (void)state;
  Device device = {.size = KIB};
  Pool pool;
  pool_init(&pool, &BACKEND, &device, 0);
  Block block = take(&pool, 13);
  assert_int_equal(device.used, 13);
  pool_give(&pool, block);
  assert_int_equal(device.used, 0);
}

static void the_limit_counts_blocks_in_use_and_idle(void **state) {
  (void)state;
  Device device = {.size = SIZE_MAX};
  Pool pool;
  pool_init(&pool, &BACKEND, &device, 500 * KIB);
  pool.limit = 100 * KIB + 1;
  Block first = take(&pool, 60 * KIB);
  assert_null(take(&pool, 41 * KIB).memory);
  pool_give(&pool, first);
  Block all = take(&pool, pool.limit);
  assert_non_null(all.memory);
  assert_int_equal(device.used, pool.limit);
  assert_null(take(&pool, 1).memory);
  pool_give(&pool, all);
  pool_empty(&pool);
  assert_int_equal(pool.held_bytes, 0);
}

static void only_blocks_that_have_long_been_idle_are_trimmed(void **state) {
  (void)state;
  Device device = {.size = SIZE_MAX};
  Pool pool;
  pool_init(&pool, &BACKEND, &device, 500 * KIB);
  pool_give(&pool, take(&pool, 64 * KIB));
  pool_give(&pool, take(&pool, 8 * KIB));
  pool.idle[0].since -= 2000;
  assert_in_range(pool_trim(&pool, 1000), 900, 1000);
  assert_int_equal(device.used, 8 * KIB);
  assert_true(pool_trim(&pool, 0) == 0);
  assert_int_equal(device.used, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(nearly_equal_sizes_share_a_block_but_not_at_once),
      cmocka_unit_test(idle_memory_is_bounded),
      cmocka_unit_test(a_full_device_empties_the_pool_first),
      cmocka_unit_test(without_pooling_sizes_are_exact),
      cmocka_unit_test(the_limit_counts_blocks_in_use_and_idle),
      cmocka_unit_test(only_blocks_that_have_long_been_idle_are_trimmed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
