// What each operation gives, on the host. Kernels have their own in cell.h; tests hold the two together.
#ifndef GPUMAT_GPU_FORMULA_ARITHMETIC_H
#define GPUMAT_GPU_FORMULA_ARITHMETIC_H

#include "gpu/formula/operations.h"

#include <stdint.h>

// Wraps. False for a division by zero or a negative power. An operation with one operand ignores `b`.
bool integer_arithmetic(Op op, int64_t a, int64_t b, long long *result);

// Rounding this to float32 gives float32's own result for + - * / and sqrt.
double real_arithmetic(Op op, double a, double b);

bool compare_integers(Op op, int64_t a, int64_t b);
bool compare_reals(Op op, double a, double b);

#endif
