#include "gpu/runtime/disk_cache.h"
#include "support/folder.h"
#include "support/testing.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { IMAGE_BYTES = 1000, FILE_BYTES = IMAGE_BYTES + 32 };

typedef struct {
  char root[32], folder[64], path[160];
  DiskCache cache;
} Fixture;

static int set_up(void **state) {
  Fixture *fixture = *state = calloc(1, sizeof *fixture);
  strcpy(fixture->root, "/tmp/gpumat-test-XXXXXX");
  assert_non_null(mkdtemp(fixture->root));
  snprintf(fixture->folder, sizeof fixture->folder, "%s/not/yet", fixture->root);
  fixture->cache = (DiskCache){fixture->folder, 3 * FILE_BYTES};
  return 0;
}

static int tear_down(void **state) {
  int failure = test_remove_folder(((Fixture *)*state)->root);
  free(*state);
  return failure;
}

// The image for a source is its first letter, repeated.
static void store(const Fixture *fixture, const char *source) {
  char image[IMAGE_BYTES];
  DiskKey key = disk_cache_key("cc", source);
  disk_cache_write(&fixture->cache, &key, (Blob){memset(image, source[0], sizeof image), sizeof image});
}

static bool holds(const Fixture *fixture, const char *source) {
  char expected[IMAGE_BYTES];
  DiskKey key = disk_cache_key("cc", source);
  Blob image;
  if (!disk_cache_read(&fixture->cache, &key, &image))
    return false;
  assert_int_equal(image.size, IMAGE_BYTES);
  assert_memory_equal(image.bytes, memset(expected, source[0], sizeof expected), IMAGE_BYTES);
  free(image.bytes);
  return true;
}

static const char *path_of(Fixture *fixture, const char *source) {
  snprintf(fixture->path, sizeof fixture->path, "%s/%s.kernel", fixture->folder,
           disk_cache_key("cc", source).hex);
  return fixture->path;
}

static void the_key_covers_compiler_and_source(void **state) {
  (void)state;
  // printf 'cc\0a' | sha256sum
  assert_string_equal(disk_cache_key("cc", "a").hex,
                      "a354223ba9ab15ca2bb5b403bc84e3a8269fbfacbbdeb1777755b82299a7a7f9");
  assert_string_not_equal(disk_cache_key("cc", "a").hex, disk_cache_key("c", "ca").hex);
}

static void damage_is_a_miss_and_is_mended(void **state) {
  Fixture *fixture = *state;
  const off_t flips[] = {0, IMAGE_BYTES - 1, FILE_BYTES - 1}, lengths[] = {0, 32, FILE_BYTES - 1};
  for (int i = 0; i < 3; i++) {
    store(fixture, "a");
    assert_true(holds(fixture, "a"));
    int fd = open(path_of(fixture, "a"), O_RDWR);
    char byte;
    assert_int_equal(pread(fd, &byte, 1, flips[i]), 1);
    byte ^= 1;
    assert_int_equal(pwrite(fd, &byte, 1, flips[i]), 1);
    close(fd);
    assert_false(holds(fixture, "a"));
    store(fixture, "a");
    assert_int_equal(truncate(path_of(fixture, "a"), lengths[i]), 0);
    assert_false(holds(fixture, "a"));
  }
}

static void a_file_under_another_name_is_a_miss(void **state) {
  Fixture *fixture = *state;
  store(fixture, "a");
  char from[sizeof fixture->path];
  memcpy(from, path_of(fixture, "a"), sizeof from);
  assert_int_equal(rename(from, path_of(fixture, "b")), 0);
  assert_false(holds(fixture, "b"));
}

static void the_least_recently_used_go_and_strangers_stay(void **state) {
  Fixture *fixture = *state;
  const char *const sources[] = {"a", "b", "c"};
  for (int i = 0; i < 3; i++) {
    store(fixture, sources[i]);
    assert_int_equal(utimensat(AT_FDCWD, path_of(fixture, sources[i]), (struct timespec[]){{i}, {i}}, 0), 0);
  }
  char stranger[96];
  snprintf(stranger, sizeof stranger, "%s/notes.kernel", fixture->folder);
  assert_int_equal(close(creat(stranger, 0600)) | truncate(stranger, 10 * FILE_BYTES), 0);
  assert_true(holds(fixture, "a"));
  store(fixture, "d");
  assert_false(holds(fixture, "b"));
  assert_true(holds(fixture, "a") && holds(fixture, "c") && holds(fixture, "d"));
  assert_int_equal(access(stranger, F_OK), 0);
}

static void a_cache_that_cannot_be_written_just_misses(void **state) {
  Fixture *fixture = *state;
  const DiskCache unusable[] = {
      {NULL, 1 << 20}, {"/dev/null/cache", 1 << 20}, {fixture->folder, FILE_BYTES - 1}};
  for (int i = 0; i < 3; i++) {
    fixture->cache = unusable[i];
    store(fixture, "a");
    assert_false(holds(fixture, "a"));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_key_covers_compiler_and_source),
      cmocka_unit_test_setup_teardown(damage_is_a_miss_and_is_mended, set_up, tear_down),
      cmocka_unit_test_setup_teardown(a_file_under_another_name_is_a_miss, set_up, tear_down),
      cmocka_unit_test_setup_teardown(the_least_recently_used_go_and_strangers_stay, set_up, tear_down),
      cmocka_unit_test_setup_teardown(a_cache_that_cannot_be_written_just_misses, set_up, tear_down),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
