// Questions that checkers and planners ask about expressions and statements.
#ifndef GPUMAT_GPU_FORMULA_ANALYSE_H
#define GPUMAT_GPU_FORMULA_ANALYSE_H

#include "gpu/formula/program.h"

// An index as a base plus a constant, where it has that form.
typedef enum { BASE_COMPUTED, BASE_ZERO, BASE_END, BASE_VARIABLE } IndexBase;

typedef struct {
  IndexBase base;
  const Variable *variable;
  int64_t offset;
} IndexForm;

IndexForm index_form(const Expr *index);

// Whether it is one of the statement's own indices, plus a constant.
static inline bool index_is_shift(IndexForm form) {
  return form.base == BASE_VARIABLE && form.variable->slot < MAX_AXES;
}

// Whether this index of a read is inside its axis, in every cell and item.
bool index_is_inside(const Program *program, const Expr *read, int axis);

// The first expression in `expr`, itself included, that passes the test; or NULL.
typedef bool ExprTest(const Expr *expr, void *context);
const Expr *expr_find(const Expr *expr, ExprTest *test, void *context);

static inline bool is_table_read(const Program *program, const Expr *expr) {
  return expr->op == OP_READ && program->arrays[expr->array].is_table;
}

const Expr *expr_find_op(const Expr *expr, Op op);
const Expr *expr_find_read(const Expr *expr, int array);
const Expr *expr_find_table_read(const Program *program, const Expr *expr);

// A bit for each of the statement's own indices that it uses.
unsigned expr_index_mask(const Expr *expr);

bool expr_can_fault(const Program *program, const Expr *expr);
bool operation_can_fault(const Program *program, const Expr *expr); // its operands aside
bool expr_equal(const Expr *a, const Expr *b);

// The named expressions that one evaluation has worked out so far.
enum { MOST_RECALLED = 64 };

typedef struct {
  const Expr *exprs[MOST_RECALLED];
  int first, count; // those before `first` are out of sight
} Recalled;

int recall(const Recalled *recalled, const Expr *expr); // the place of its equal, or NONE
int remember(Recalled *recalled, const Expr *expr);     // its place, or NONE if it gets none

// The share of expr_cost that is left when each let is worked out once. It adds to `recalled`.
double expr_unrepeated_share(const Program *program, const Expr *expr, Recalled *recalled);

// Roughly how many instructions one evaluation takes, folds included; and how many its code has.
double expr_cost(const Program *program, const Expr *expr);
double expr_code_size(const Program *program, const Expr *expr);

// Roughly how many turns one of a fold's loops takes.
double loop_length(const Program *program, const Expr *fold, int loop);

// Whether its value, or an index that picks part of its target, reads the array.
bool statement_reads(const Statement *statement, int array);
bool statement_is_whole(const Program *program, const Statement *statement); // no axis is picked
bool is_outside_table(const Statement *statement); // it assigns a row or column of the margin
bool is_assigned_by(const Statement *list, int array);
double statement_cells(const Program *program, const Statement *statement);

Type dtype_type(GmDtype dtype);

#endif
