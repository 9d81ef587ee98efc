#include "gpu/formula/unroll.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/arithmetic.h"
#include "gpu/formula/build.h"

#include <math.h>

enum {
  SMALL_WINDOW = 25,
  LARGEST_WINDOW = 81,
  CELLS_FOR_A_LARGE_WINDOW = 1 << 16, // which takes seconds to compile
  MOST_CHANNELS = 8,
  MOST_NODES = 4000, // that one fold may become: more would compile slowly
  NODES_A_JOIN = 3,
  LARGEST_BOUND = 1 << 30,
};

typedef struct {
  Program *program;
  const Statement *statement;
  bool takes_inner; // the short folds that lie within others, and no windows
  bool is_inner;
  const Expr *fold;
  int loops; // how many have their place in `at`
  long long start[MAX_SLOTS], end[MAX_SLOTS], at[MAX_SLOTS];
} Unrolling;

// ---- Integers that are the same in every cell and item

static bool is_known(const Unrolling *u, const Expr *expr, long long *value);

static bool is_known_operation(const Unrolling *u, const Expr *expr, long long *value) {
  long long a = 0, b = 0;
  return expr->op >= OP_NEGATE && is_known(u, expr->args[0], &a) &&
         (expr->count == 1 || is_known(u, expr->args[1], &b)) && integer_arithmetic(expr->op, a, b, value);
}

static bool is_known(const Unrolling *u, const Expr *expr, long long *value) {
  if (expr->type != TYPE_INT)
    return false;
  switch (expr->op) {
  case OP_CONSTANT:
    *value = expr->constant.integer;
    return true;
  case OP_NUMBER:
    *value = u->program->numbers[expr->number]->number.integer;
    return true;
  case OP_EXTENT: {
    const Dimension *dimension = &u->program->dimensions[expr->dimension];
    *value = dimension->size;
    return dimension->ragged_array == NONE && !dimension->counts_records;
  }
  case OP_VARIABLE: {
    int loop = expr->variables->slot - u->fold->variables->slot;
    if (loop >= 0 && loop < u->loops)
      *value = u->at[loop];
    return loop >= 0 && loop < u->loops;
  }
  default:
    return is_known_operation(u, expr, value);
  }
}

// ---- Which folds

// 0 unless every loop has known bounds.
static double count_terms(Unrolling *u) {
  double terms = 1;
  for (int loop = 0; loop < fold_loop_count(u->fold); loop++) {
    long long *start = &u->start[loop], *end = &u->end[loop];
    if (!is_known(u, fold_start(u->fold, loop), start) || !is_known(u, fold_end(u->fold, loop), end) ||
        *start < -LARGEST_BOUND || *end > LARGEST_BOUND || *start >= *end)
      return 0;
    terms *= (double)(*end - *start);
  }
  return terms;
}

static bool counts_node(const Expr *expr, void *count) {
  (void)expr;
  ++*(int *)count;
  return false;
}

static bool is_own_variable(const Expr *expr, void *fold) {
  return expr->op == OP_VARIABLE && expr->variables->slot >= ((const Expr *)fold)->variables->slot;
}

static bool slides(const Expr *expr, void *fold) {
  for (int axis = 0; expr->op == OP_READ && axis < expr->count / 2; axis++)
    if (expr_index_mask(expr->args[axis]) && !expr_find_op(expr->args[axis], OP_READ) &&
        expr_find(expr->args[axis], is_own_variable, fold))
      return true;
  return false;
}

// The order of a sum must not depend on how a batch is cut.
static int largest_window(const Program *program, const Statement *statement) {
  const FormulaRequest *request = &program->request;
  double cells = statement_cells(program, statement);
  for (int axis = 0; axis < request->batch_rank; axis++)
    cells *= (double)(request->is_piece ? request->whole : request->batch)[axis];
  return cells < CELLS_FOR_A_LARGE_WINDOW ? SMALL_WINDOW : LARGEST_WINDOW;
}

// A table's reads stay as they are, since the order of the loops was proven for those.
static int most_terms_of(const Unrolling *u) {
  const Program *program = u->program;
  const Expr *fold = u->fold;
  if (u->takes_inner)
    return u->is_inner ? MOST_CHANNELS : 0;
  if (program->request.kind == FORMULA_ITERATE)
    return expr_find(fold->args[FOLD_BODY], slides, (void *)fold) ? largest_window(program, u->statement) : 0;
  return expr_index_mask(fold) == 3 && !expr_find_table_read(program, fold) ? MOST_CHANNELS : 0;
}

// A term that can fault stays too: as a read at a constant offset, it would keep the rim instead.
static bool has_plain_terms(const Program *program, const Expr *fold) {
  const Expr *body = fold->args[FOLD_BODY], *condition = fold->args[FOLD_CONDITION];
  bool may_be_empty = condition && operation_can_fault(program, fold);
  return fold->fold <= FOLD_MAX && !may_be_empty && !expr_can_fault(program, body) &&
         !expr_can_fault(program, condition) && !expr_find_op(body, OP_FOLD) &&
         !expr_find_op(condition, OP_FOLD);
}

static bool is_worth_unrolling(Unrolling *u) {
  double terms = has_plain_terms(u->program, u->fold) ? count_terms(u) : 0;
  if (terms == 0 || terms > most_terms_of(u))
    return false;
  int nodes = NODES_A_JOIN;
  expr_find(u->fold, counts_node, &nodes);
  double added = terms * nodes;
  return added <= MOST_NODES && u->program->last_expr->site + added <= most_terms(u->program) / 2.0;
}

// ---- Writing it out

// Outside subscripts, numbers and sizes stay arguments of the kernel.
static void fill_in(const Unrolling *u, Expr *expr, bool is_index) {
  long long value = 0;
  if (expr && (is_index || expr->op == OP_VARIABLE) && is_known(u, expr, &value)) {
    *expr =
        (Expr){OP_CONSTANT,   TYPE_INT,          expr->span,         .constant.integer = value, .array = NONE,
               .fused = NONE, .dimension = NONE, .site = expr->site, .previous = expr->previous};
    return;
  }
  for (int i = 0; expr && i < expr->count; i++)
    fill_in(u, expr->args[i], expr->op == OP_READ ? i < expr->count / 2 : is_index);
}

static Expr *filled_in(const Unrolling *u, int part) {
  Expr *clone = build_clone(u->program, u->fold->args[part]);
  fill_in(u, clone, false);
  return clone;
}

static Expr *of_fold_type(const Unrolling *u, Expr *expr) {
  if (expr)
    expr->type = u->fold->type;
  return expr;
}

static Expr *identity(const Unrolling *u) {
  const Expr *fold = u->fold;
  if (fold->type == TYPE_INT)
    return build_integer(u->program, fold->span, fold->fold == FOLD_PROD);
  double real = fold->fold == FOLD_MIN   ? INFINITY
                : fold->fold == FOLD_MAX ? -INFINITY
                                         : fold->fold == FOLD_PROD;
  return of_fold_type(u, build_real(u->program, fold->span, real));
}

static Expr *term(const Unrolling *u) {
  if (!u->fold->args[FOLD_CONDITION])
    return filled_in(u, FOLD_BODY);
  Expr *choice = of_fold_type(u, build_expr(u->program, OP_CHOOSE, u->fold->span, 3));
  return choice && (choice->args[0] = filled_in(u, FOLD_CONDITION)) &&
                 (choice->args[1] = filled_in(u, FOLD_BODY)) && (choice->args[2] = identity(u))
             ? choice
             : NULL;
}

// A sum starts from 0 and fuses its products, as the loop does.
static Expr *joined(const Unrolling *u, Expr *total, Expr *next) {
  static const Op joins[] = {
      [FOLD_SUM] = OP_ADD, [FOLD_PROD] = OP_MULTIPLY, [FOLD_MIN] = OP_MIN, [FOLD_MAX] = OP_MAX};
  const Expr *fold = u->fold;
  if (!total && fold->fold != FOLD_SUM)
    return next;
  total = of_fold_type(
      u, build_binary(u->program, joins[fold->fold], fold->span, total ? total : identity(u), next));
  if (total && total->op == OP_ADD && total->type != TYPE_INT && next->op == OP_MULTIPLY)
    total->fused = 1;
  return total;
}

static bool add_terms(Unrolling *u, int loop, Expr **total) {
  if (loop == u->loops)
    return (*total = joined(u, *total, term(u)));
  for (u->at[loop] = u->start[loop]; u->at[loop] < u->end[loop]; u->at[loop]++)
    if (!add_terms(u, loop + 1, total))
      return false;
  return true;
}

static bool unroll_fold(Unrolling u, Expr **place) {
  u.fold = *place;
  if (!is_worth_unrolling(&u))
    return true;
  Expr *total = NULL;
  u.loops = fold_loop_count(u.fold);
  if (!add_terms(&u, 0, &total) || !total)
    return false;
  total->is_named = u.fold->is_named;
  *place = total;
  return true;
}

// Inner folds first, so that a window may be written as a fold of folds.
static bool unroll_within(Unrolling *u, Expr **place) {
  bool is_fold = *place && (*place)->op == OP_FOLD, was_inner = u->is_inner;
  u->is_inner |= is_fold;
  for (int i = 0; *place && i < (*place)->count; i++)
    if (!unroll_within(u, &(*place)->args[i]))
      return false;
  u->is_inner = was_inner;
  return !is_fold || unroll_fold(*u, place);
}

static bool unroll_list(Program *program, Statement *list, bool takes_inner) {
  for (; list && !program->has_sparse_input; list = list->next)
    if (!unroll_within(&(Unrolling){program, list, takes_inner}, &list->value))
      return false;
  return true;
}

bool unroll_short_folds(Program *program) { return unroll_list(program, program->body, false); }

bool unroll_inner_folds(Program *program) {
  return unroll_list(program, program->setup, true) && unroll_list(program, program->body, true) &&
         unroll_list(program, program->finish, true);
}
