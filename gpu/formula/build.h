// Making parts of a program. Each function gives NULL or NONE with the error set, and passes a NULL operand
// on.
#ifndef GPUMAT_GPU_FORMULA_BUILD_H
#define GPUMAT_GPU_FORMULA_BUILD_H

#include "gpu/formula/program.h"

Expr *build_expr(Program *program, Op op, Span span, int count);
Expr *build_unary(Program *program, Op op, Span span, Expr *operand);
Expr *build_binary(Program *program, Op op, Span span, Expr *left, Expr *right);
Expr *build_integer(Program *program, Span span, int64_t value);
Expr *build_real(Program *program, Span span, double value);
Expr *build_variable(Program *program, Span span, Variable *variable);
Expr *build_of_dimension(Program *program, Op op, Span span, int dimension);
Expr *build_read(Program *program, Span span, int array); // the caller fills in the indices

// A deep copy, over the same variables.
Expr *build_clone(Program *program, const Expr *expr);

int build_array(Program *program, Array array);

// A hidden array of another's type and shape.
int build_twin(Program *program, int array, Storage storage);

// A statement in a group of its own that assigns every cell of `target`; the caller gives it a value.
Statement *build_statement(Program *program, int target);

// `target` = `source`, cell by cell; not yet typed.
Statement *build_copy(Program *program, int target, int source);

void append_statement(Statement **list, Statement *statement);

void refuse_size(Program *program, Span span);

#endif
