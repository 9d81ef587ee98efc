// Giving types to a statement that was built after the formula was checked.
#ifndef GPUMAT_GPU_FORMULA_TYPES_H
#define GPUMAT_GPU_FORMULA_TYPES_H

#include "gpu/formula/program.h"

// Accepts NULL, and returns the statement or NULL.
Statement *typed_statement(Program *program, Statement *statement);

// Types an expression that stands alone, with its reals in `real`.
Expr *typed_condition(Program *program, Expr *expr, Type real);

#endif
