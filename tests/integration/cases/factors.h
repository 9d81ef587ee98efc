// Matrices for the cases of folds and products. Their oracle is the reference evaluator, which has no plans;
// whole numbers make every order of adding exact.
#ifndef GPUMAT_TESTS_INTEGRATION_CASES_FACTORS_H
#define GPUMAT_TESTS_INTEGRATION_CASES_FACTORS_H

#include "sparse_matrix.h"

void assert_same_array(const TestExecutor *on, const GmValue *result, const GmValue *oracle, const char *key,
                       double tolerance);

void assert_same(const TestExecutor *on, const GmValue *result, const GmValue *oracle, double tolerance);

// Only factors of a product's own type go to a multiplier.
void *typed_numbers(GmDtype dtype, int64_t count, int limit, uint64_t seed);

// A is m x n and B is n x p; `settings` ends the parameters.
const GmValue *run_on(const TestExecutor *on, const char *formula, const int *size, const char *settings,
                      const char *force);

void skip_without_blas(const GmValue *result);

double *mostly_zeros(int rows, int columns);

#endif
