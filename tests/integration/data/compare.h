// What the cases about streaming and kept arrays share.
#ifndef GPUMAT_TESTS_DATA_COMPARE_H
#define GPUMAT_TESTS_DATA_COMPARE_H

#include "expect.h"

// Every entry but `run` and `explain`, bit for bit.
void assert_same_result(const GmValue *got, const GmValue *wanted);

// A second daemon like the executor's, whose GPU has this much memory. Skips the case where there is no GPU.
TestExecutor with_device_bytes(const TestExecutor *on, const char *bytes);
void stop_second(TestExecutor second);

void the_least_recently_used_copy_makes_way(void **state);
void a_kept_sparse_matrix_is_checked_and_copied_once(void **state);
void kept_ragged_and_sparse_arrays_outlive_the_worker(void **state);

#endif
