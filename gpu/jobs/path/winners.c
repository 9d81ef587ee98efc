#include "gpu/jobs/path/winners.h"

#include "gpu/formula/build.h"

static bool only_steers(const Expr *expr) {
  return op_compares(expr->op) || expr->op == OP_ISNAN || expr->op == OP_AND || expr->op == OP_OR ||
         expr->op == OP_NOT || expr->op == OP_RAND || expr->op == OP_RANDN ||
         (expr->op == OP_FOLD && expr->args[FOLD_KEY]);
}

// The operands whose values flow into the result are [first, end).
static int first_flowing(const Expr *expr) { return expr->op == OP_CHOOSE; }

static int end_of_flowing(const Expr *expr) {
  return expr->op == OP_READ || only_steers(expr) ? 0 : expr->op == OP_FOLD ? FOLD_BODY + 1 : expr->count;
}

const Expr *leading_operand(const Program *program, const Expr *expr) {
  for (int i = first_flowing(expr); i < end_of_flowing(expr); i++)
    if (leads_to_table(program, expr->args[i]))
      return expr->args[i];
  return NULL;
}

bool leads_to_table(const Program *program, const Expr *expr) {
  return expr->op == OP_READ ? program->arrays[expr->array].is_table : leading_operand(program, expr) != NULL;
}

bool is_reassigned(const Program *program, int table) {
  int count = 0;
  for (const Statement *statement = program->body; statement; statement = statement->next)
    count += statement->target->array == table && statement->index[0] && statement->index[1];
  return count > 1;
}

// ---- Checking

typedef struct {
  const Program *program;
  GmError *error;
  bool is_reached[MAX_ARRAYS];
} Search;

static bool blends_cells(const Program *program, const Expr *expr) {
  if (expr->op == OP_FOLD)
    return expr->fold != FOLD_MIN && expr->fold != FOLD_MAX && leads_to_table(program, expr);
  return expr->op != OP_MIN && expr->op != OP_MAX && expr->op != OP_CHOOSE && end_of_flowing(expr) == 2 &&
         leads_to_table(program, expr->args[0]) && leads_to_table(program, expr->args[1]) &&
         !expr_equal(expr->args[0], expr->args[1]);
}

static bool check_expr(Search *search, const Expr *expr) {
  if (expr->op == OP_READ)
    search->is_reached[expr->array] = true;
  if (blends_cells(search->program, expr))
    return fail_at(
        search->error, GM_BAD_FORMULA, expr->span,
        "there is no single path, as this combines several cells of a table; a path needs min, max "
        "or ?: to choose one (write a cell's own cost with let, not as a table)");
  for (int i = first_flowing(expr); i < end_of_flowing(expr); i++)
    if (!check_expr(search, expr->args[i]))
      return false;
  return true;
}

static bool check_reached_tables(Search *search) {
  bool is_checked[MAX_STATEMENTS] = {0};
  for (bool found = true; found;) {
    found = false;
    int number = 0;
    for (const Statement *s = search->program->body; s; s = s->next, number++) {
      if (is_checked[number] || !search->is_reached[s->target->array] || is_outside_table(s))
        continue;
      found = is_checked[number] = true;
      if (!check_expr(search, s->value))
        return false;
    }
  }
  return true;
}

bool check_winners(const Program *program, GmError *error) {
  const Statement *result = program->finish;
  if (!result || result->index[0] || !leads_to_table(program, result->value))
    return fail_at(error, GM_BAD_FORMULA, result ? result->target->span : (Span){0},
                   "a path ends at one cell, so return one, as in D[end,end] or min(D[end,j] for j)");
  Search search = {program, error};
  return check_expr(&search, result->value) && check_reached_tables(&search);
}

// ---- Folds

const Expr *loop_winner(const Expr *fold, int loop, LoopWinner *storage) {
  LoopWinner *w = storage;
  w->variable = (Expr){OP_VARIABLE, TYPE_INT, .variables = &fold->variables[loop], .fused = NONE};
  w->key_args[0] = &w->variable;
  w->key_args[1] = fold_start(fold, loop);
  w->key = (Expr){OP_SUBTRACT, TYPE_INT, .count = 2, .args = w->key_args, .fused = NONE};
  w->fold = *fold;
  w->fold.type = TYPE_INT;
  w->fold.fold = fold->fold == FOLD_MIN ? FOLD_ARGMIN : FOLD_ARGMAX;
  w->fold.variables += loop;
  w->fold.count -= 2 * loop;
  w->fold.args = w->fold_args;
  for (int i = 0; i < w->fold.count; i++)
    w->fold_args[i] = fold->args[i < FOLD_BOUNDS ? i : i + 2 * loop];
  w->fold_args[FOLD_KEY] = &w->key;
  return &w->fold;
}

int axis_of_variable(const Expr *read, const Variable *variable) {
  for (int axis = 0; axis < 2; axis++) {
    IndexForm form = index_form(read->args[axis]);
    if (form.base == BASE_VARIABLE && form.variable->slot == variable->slot)
      return axis;
  }
  return NONE;
}

const Expr *read_at_coords(const Program *program) {
  const Expr *fold = program->finish->value;
  if (program->coords == NONE || fold->op != OP_FOLD)
    return NULL;
  const Expr *read = expr_find_table_read(program, fold->args[FOLD_BODY]);
  for (int loop = 0; loop < fold_loop_count(fold); loop++)
    if (axis_of_variable(read, &fold->variables[loop]) == NONE)
      return NULL;
  return read;
}

bool pin_to_coords(Program *program) {
  Expr *fold = program->finish->value;
  if (program->coords == NONE || fold->op != OP_FOLD || read_at_coords(program))
    return true;
  const Statement *coords = program->finish;
  while (coords->target->array != program->coords)
    coords = coords->next;
  Expr **condition = &fold->args[FOLD_CONDITION];
  Expr *is_there = build_binary(program, OP_EQUAL, fold->span, coords->value->args[FOLD_KEY], coords->target);
  *condition = *condition ? build_binary(program, OP_AND, fold->span, *condition, is_there) : is_there;
  return *condition != NULL;
}
