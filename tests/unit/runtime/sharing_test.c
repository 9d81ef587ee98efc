// What jobs wait for: a value that another is making, and a turn on the device. A wait that is cancelled
// already returns at once, which shows without threads whether it would have blocked.
#include "gpu/runtime/cache.h"
#include "gpu/runtime/turns.h"
#include "support/testing.h"

static const atomic_bool CANCELLED = true;

// A value is its key, and `context` lists those destroyed.
static void note_destroyed(void *context, void *value) { strncat(context, value, 1); }

static CacheEntry *acquire(Cache *cache, const char *key) {
  GmError error = {0};
  CacheEntry *entry = cache_acquire(cache, key, strlen(key), &CANCELLED, &error);
  assert_int_equal(error.code, entry ? GM_OK : GM_CANCELLED);
  return entry;
}

static CacheEntry *use(Cache *cache, const char *key) {
  CacheEntry *entry = acquire(cache, key);
  if (!entry->value)
    cache_publish(cache, entry, (void *)key);
  return entry;
}

static void one_job_makes_a_value_and_the_next_tries_if_it_fails(void **state) {
  (void)state;
  char destroyed[8] = "";
  Cache cache;
  cache_init(&cache, 2, note_destroyed, destroyed);
  CacheEntry *first = acquire(&cache, "a");
  assert_null(acquire(&cache, "a"));
  cache_publish(&cache, first, NULL);
  CacheEntry *second = use(&cache, "a"), *third = acquire(&cache, "a");
  assert_ptr_equal(second, third);
  assert_string_equal(third->value, "a");
  cache_drop(&cache, "a", 1);
  cache_release(&cache, first);
  cache_release(&cache, second);
  assert_string_equal(destroyed, "");
  cache_release(&cache, third);
  assert_string_equal(destroyed, "a");
}

static void only_unused_values_are_evicted_oldest_first(void **state) {
  (void)state;
  char destroyed[8] = "";
  Cache cache;
  cache_init(&cache, 3, note_destroyed, destroyed);
  CacheEntry *held = use(&cache, "a");
  const char *const keys[] = {"b", "c", "b", "d"};
  for (int i = 0; i < 4; i++)
    cache_release(&cache, use(&cache, keys[i]));
  assert_string_equal(destroyed, "c");
  while (cache_evict(&cache))
    continue;
  assert_string_equal(destroyed, "cbd");
  cache_release(&cache, held);
  assert_true(cache_evict(&cache));
}

static void a_cancelled_wait_gives_up_its_place(void **state) {
  (void)state;
  Turns turns;
  Ticket first, second, third;
  GmError error = {0};
  turns_init(&turns);
  assert_true(turn_begin(&turns, &first, &CANCELLED, &error));
  assert_false(turn_begin(&turns, &second, &CANCELLED, &error));
  assert_int_equal(error.code, GM_CANCELLED);
  turn_end(&turns, &first);
  assert_true(turn_begin(&turns, &third, &CANCELLED, &error));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_job_makes_a_value_and_the_next_tries_if_it_fails),
      cmocka_unit_test(only_unused_values_are_evicted_oldest_first),
      cmocka_unit_test(a_cancelled_wait_gives_up_its_place),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
