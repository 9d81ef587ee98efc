// A wavefront's `window`: its size becomes a number input, and folds in `return` skip the cells outside it.
#include "gpu/formula/checker.h"

static Expr *is_in_window(Program *program, const Expr *read) {
  Span span = read->span;
  Expr *gap = build_binary(program, OP_SUBTRACT, span, build_clone(program, read->args[0]),
                           build_clone(program, read->args[1]));
  Expr *window = build_expr(program, OP_NUMBER, span, 0);
  if (window)
    window->number = program->window;
  return build_binary(program, OP_LESS_EQUAL, span, build_unary(program, OP_ABS, span, gap), window);
}

// `fold` is the innermost one round the expression, or NULL.
static bool guard_folds(Program *program, Expr *expr, Expr *fold) {
  if (!expr)
    return true;
  if (fold && is_table_read(program, expr)) {
    Expr *test = is_in_window(program, expr), **condition = &fold->args[FOLD_CONDITION];
    return (*condition = *condition ? build_binary(program, OP_AND, expr->span, test, *condition) : test);
  }
  // The condition comes before the body, which changes it.
  for (int i = expr->count - 1; i >= 0; i--)
    if (!guard_folds(program, expr->args[i], expr->op == OP_FOLD && i < FOLD_KEY ? expr : fold))
      return false;
  return true;
}

bool settle_window(Program *program) {
  int64_t window = program->request.window;
  if (!program->request.has_window || (window > program->dimensions[program->table_dimension[0]].size &&
                                       window > program->dimensions[program->table_dimension[1]].size))
    return true;
  if (program->number_count == MAX_NUMBERS)
    return gm_fail(program->arena.error, GM_TOO_LARGE,
                   "with a window, a formula takes %d number inputs at most", MAX_NUMBERS - 1);
  program->window_input = (Input){"window", .is_number = true, .number.integer = window, .dtype = GM_INT64};
  program->window = program->number_count++;
  program->numbers[program->window] = &program->window_input;
  return !program->finish || guard_folds(program, program->finish->value, NULL);
}
