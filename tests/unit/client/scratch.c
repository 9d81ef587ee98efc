#include "scratch.h"
#include "support/folder.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[64];
static char *last_read;

int scratch_enter(void **state) {
  (void)state;
  snprintf(folder, sizeof folder, "/tmp/gpumat-test-XXXXXX");
  return mkdtemp(folder) ? chdir(folder) : -1;
}

int scratch_leave(void **state) {
  (void)state;
  free(last_read);
  last_read = NULL;
  return chdir("/") || test_remove_folder(folder);
}

const char *scratch_folder(void) { return folder; }

const char *scratch_write(const char *name, const void *bytes, size_t size) {
  FILE *file = fopen(name, "w");
  assert_non_null(file);
  assert_int_equal(fwrite(bytes, 1, size, file), size);
  assert_int_equal(fclose(file), 0);
  return name;
}

const char *scratch_write_text(const char *name, const char *text) {
  return scratch_write(name, text, strlen(text));
}

const char *scratch_read(const char *name, size_t *size) {
  FILE *file = fopen(name, "r");
  assert_non_null(file);
  assert_int_equal(fseek(file, 0, SEEK_END), 0);
  size_t length = (size_t)ftell(file);
  rewind(file);
  free(last_read);
  assert_non_null(last_read = calloc(length + 1, 1));
  assert_int_equal(fread(last_read, 1, length, file), length);
  fclose(file);
  if (size)
    *size = length;
  return last_read;
}

int scratch_count_files(void) {
  DIR *directory = opendir(".");
  assert_non_null(directory);
  int count = -2;
  while (readdir(directory))
    count++;
  closedir(directory);
  return count;
}
