// Tests of users' own CUDA source: on the GPU if there is one, and otherwise on the test double.
#ifndef GPUMAT_TESTS_KERNEL_SUITE_H
#define GPUMAT_TESTS_KERNEL_SUITE_H

#include "fixture.h"

const char *cuda_daemon(void); // the program to run; skips the test if there is neither
Fixture start_cuda(const char *config);
bool has_real_gpu(void);
void skip_unless_real_gpu(void);

int run_kernel_tests(void);
int run_example_tests(void);
int run_sanitize_tests(void);
int run_occupancy_tests(void);

#endif
