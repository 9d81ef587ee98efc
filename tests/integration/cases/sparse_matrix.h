// Sparse inputs for the cases.
#ifndef GPUMAT_TESTS_INTEGRATION_CASES_SPARSE_MATRIX_H
#define GPUMAT_TESTS_INTEGRATION_CASES_SPARSE_MATRIX_H

#include "expect.h"

// The cells that are not 0, as float64 with int32 indices, for %R.
GmArray sparse_from(const double *cells, int64_t rows, int64_t columns);
void sparse_free(GmArray *matrix);

#endif
