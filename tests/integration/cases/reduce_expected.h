// Checks `stats` against loops of the test's own, in long double.
#ifndef GPUMAT_TESTS_INTEGRATION_CASES_REDUCE_EXPECTED_H
#define GPUMAT_TESTS_INTEGRATION_CASES_REDUCE_EXPECTED_H

#include "harness.h"

enum { WHOLE = -1, SKIPPED_VALUE = 1 };

// Small whole numbers with many ties, and NaNs in a float array. Free its data.
GmDense random_array(GmDtype dtype, int rank, const int64_t *shape, uint64_t seed);

// Runs `stats` with skip = SKIPPED_VALUE, and compares every result. `mask` may be NULL.
void check_stats(const TestExecutor *executor, const GmDense *x, const GmDense *mask, int axis,
                 const char *force);

#endif
