// A temporary working directory for a test, and files in it.
#ifndef GPUMAT_TESTS_CLIENT_SCRATCH_H
#define GPUMAT_TESTS_CLIENT_SCRATCH_H

#include "support/testing.h"

// A cmocka setup and teardown.
int scratch_enter(void **state);
int scratch_leave(void **state);

const char *scratch_folder(void);
const char *scratch_write(const char *name, const void *bytes, size_t size); // returns the name
const char *scratch_write_text(const char *name, const char *text);
const char *scratch_read(const char *name, size_t *size); // valid until the next call; `size` may be NULL
int scratch_count_files(void);

#endif
