#include "gpu/formula/sparse.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/arithmetic.h"

typedef struct {
  const Program *program;
  const Variable *variable;
  int axis;
} Search;

static bool is_variable(const Expr *index, const Variable *variable) {
  return index->op == OP_VARIABLE && index->variables->slot == variable->slot;
}

static bool can_drive(const Search *search, const Expr *read) {
  return array_is_sparse(&search->program->arrays[read->array]) &&
         is_variable(read->args[search->axis], search->variable) &&
         !is_variable(read->args[!search->axis], search->variable) &&
         index_is_inside(search->program, read, 0) && index_is_inside(search->program, read, 1);
}

static bool fails_at_zero(const Expr *comparison) {
  const Expr *limit = comparison->args[1];
  return limit->op == OP_CONSTANT &&
         !(limit->type == TYPE_INT ? compare_integers(comparison->op, 0, limit->constant.integer)
                                   : compare_reals(comparison->op, 0, limit->constant.real));
}

// A sparse read whose being 0 makes the expression 0, infinities aside.
static Expr *factor(const Search *search, Expr *expr) {
  if (!expr)
    return NULL;
  switch (expr->op) {
  case OP_READ:
    return can_drive(search, expr) ? expr : NULL;
  case OP_MULTIPLY:
  case OP_AND: {
    Expr *left = factor(search, expr->args[0]);
    return left ? left : factor(search, expr->args[1]);
  }
  case OP_CONVERT:
  case OP_NEGATE:
  case OP_ABS:
  case OP_SQUARE:
  case OP_POWER_WHOLE:
  case OP_SQRT:
  case OP_DIVIDE:
    return factor(search, expr->args[0]);
  default:
    return op_compares(expr->op) && fails_at_zero(expr) ? factor(search, expr->args[0]) : NULL;
  }
}

Expr *driver_on_axis(const Program *program, const Expr *fold, int axis) {
  if (!program->has_sparse_input || fold->op != OP_FOLD || fold->fold != FOLD_SUM)
    return NULL;
  Search search = {program, &fold->variables[fold_loop_count(fold) - 1], axis};
  Expr *driver = factor(&search, fold->args[FOLD_BODY]);
  return driver ? driver : factor(&search, fold->args[FOLD_CONDITION]);
}

static bool check_reads(const Program *program, const Expr *expr, const Expr *fold) {
  if (!expr)
    return true;
  if (expr->op == OP_READ && fold && fold->fold != FOLD_SUM && array_is_sparse(&program->arrays[expr->array]))
    return fail_at(program->arena.error, GM_BAD_FORMULA, expr->span,
                   "'%s' is sparse, and a missing entry could mean 0 or no term to %s; say which in a dense "
                   "copy, as in init D[i,j] = %s[i,j]",
                   program->arrays[expr->array].name, fold_name(fold->fold),
                   program->arrays[expr->array].name);
  for (int i = 0; i < expr->count; i++)
    if (!check_reads(program, expr->args[i], expr->op == OP_FOLD ? expr : fold))
      return false;
  return true;
}

bool check_sparse_reads(const Program *program) {
  const Statement *lists[] = {program->setup, program->body, program->finish};
  for (int i = 0; i < 3; i++)
    for (const Statement *statement = lists[i]; statement; statement = statement->next)
      if (!check_reads(program, statement->target, NULL) || !check_reads(program, statement->value, NULL))
        return false;
  return true;
}

int64_t find_entry(const Entries *entries, int64_t row, int64_t column) {
  for (int64_t low = entries->starts[row], high = entries->starts[row + 1]; low < high;) {
    int64_t middle = (low + high) / 2;
    if (entries->columns[middle] == column)
      return middle;
    if (entries->columns[middle] < column)
      low = middle + 1;
    else
      high = middle;
  }
  return NONE;
}
