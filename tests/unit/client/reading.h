// Reading a file that must be accepted, or refused.
#ifndef GPUMAT_TESTS_CLIENT_READING_H
#define GPUMAT_TESTS_CLIENT_READING_H

#include "client/formats/input.h"
#include "scratch.h"

static inline Input read_or_fail(const char *path, InputOptions options) {
  Input input;
  GmError error = {0};
  if (!input_read(path, &options, &input, &error))
    fail_msg("%s", error.message);
  return input;
}

// Gives the line that the error names.
static inline int expect_refusal_with(const char *path, InputOptions options, const char *reason) {
  Input input;
  GmError error = {0};
  assert_false(input_read(path, &options, &input, &error));
  assert_int_equal(error.code, GM_BAD_FILE);
  assert_contains(error.message, reason);
  return error.line;
}

static inline void expect_refusal(const char *path, const char *reason) {
  expect_refusal_with(path, (InputOptions){0}, reason);
}

#endif
