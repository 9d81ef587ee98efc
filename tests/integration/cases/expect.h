// Making inputs and checking results, for the cases about formulas.
#ifndef GPUMAT_TESTS_INTEGRATION_CASES_EXPECT_H
#define GPUMAT_TESTS_INTEGRATION_CASES_EXPECT_H

#include "harness.h"

#define NUMBERS(...) (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)

// An array's cells in row-major order, or one number. NaN matches NaN and nothing else.
#define assert_cells(executor, result, key, ...) check_cells(executor, result, key, 0, NUMBERS(__VA_ARGS__))
#define assert_near(executor, result, key, tolerance, ...)                                                   \
  check_cells(executor, result, key, tolerance, NUMBERS(__VA_ARGS__))
#define assert_shape(executor, result, key, dtype, ...)                                                      \
  check_shape(executor, result, key, TEST_ARRAY(dtype, NULL, __VA_ARGS__))

void check_cells(const TestExecutor *on, const GmValue *result, const char *key, double tolerance,
                 const double *expected, size_t count);
void check_shape(const TestExecutor *on, const GmValue *result, const char *key, const GmDense *expected);

// The tolerance is relative to the larger of 1 and the expected value.
bool is_near(double value, double expected, double tolerance);

// The same numbers on every machine.
uint64_t next_random(uint64_t *state);

// Whole numbers in [0, limit), which any type holds and any order adds exactly. The caller frees them.
double *whole_numbers(int64_t count, int limit, uint64_t seed);

static inline bool is_reference(const TestExecutor *on) { return strcmp(on->device, "reference") == 0; }

// Ends a case that is about the language alone, where the order of threads cannot matter.
#define SKIP_SECOND_DOUBLE(on)                                                                               \
  if (strcmp((on)->name, "double-reverse") == 0)                                                             \
  skip()

// Whether a case should try this `force`. The reference has no plans and the CPU has two teams. Each plan
// costs a compile, so the double's two orders take turns at the first four; a GPU tries them all.
bool tries_plan(const TestExecutor *on, const char *const *forces, size_t position);

#endif
