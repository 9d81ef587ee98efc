#include "gpu/formula/doubts.h"

#include "gpu/formula/analyse.h"

typedef struct {
  const Program *program;
  const Statement *statement;
  GmError *note;
} Search;

// Gives true, which ends a search.
#define DOUBT(search, expr, ...) (!fail_at((search)->note, GM_BAD_FORMULA, (expr)->span, __VA_ARGS__))

static bool reads_before_any_value(const Expr *expr, void *context) {
  const Search *search = context;
  const Array *array = expr->op == OP_READ ? &search->program->arrays[expr->array] : NULL;
  if (!array || array->storage != ARRAY_PER_ITEM || array->input)
    return false;
  for (const Statement *s = search->program->setup; s != search->statement->next; s = s->next)
    if (s->target->array == expr->array)
      return false;
  return DOUBT(search, expr,
               "'%s' is still 0 here, since inits run before the first step; give it an init above this one, "
               "or define it with let",
               array->name);
}

static bool has_margin_after(const Program *program, int table, int axis) {
  for (const Statement *s = program->body; s; s = s->next)
    if (s->target->array == table && index_form(s->target->args[axis]).base == BASE_END &&
        index_form(s->target->args[axis]).offset > 0)
      return true;
  return false;
}

// x[-1] as in Python, or x[n] as in MATLAB. An index that is a let's argument may be meant to reach the edge.
static bool counts_as_elsewhere(const Expr *expr, void *context) {
  const Search *search = context;
  const Program *program = search->program;
  for (int axis = 0; expr->op == OP_READ && axis < expr->count / 2; axis++) {
    const Array *array = &program->arrays[expr->array];
    const Expr *index = expr->args[axis];
    bool is_in_own_brackets = index->span.start > expr->span.start && index->span.end < expr->span.end;
    if (index->op != OP_CONSTANT || !is_in_own_brackets || array->edge[axis] == EDGE_NONE ||
        array->edge[axis] == EDGE_WRAP)
      continue;
    long long at = index->constant.integer, size = program->dimensions[array->dimension[axis]].size;
    if (at < 0 && !array->is_table)
      return DOUBT(search, index, "this reads the edge of '%s', not its last cell, which is at end",
                   array->name);
    if (at == size && size > 0 && !(array->is_table && has_margin_after(program, expr->array, axis)))
      return DOUBT(search, index,
                   "this reads the edge of '%s': indices count from 0, so the last is %lld, or end",
                   array->name, size - 1);
  }
  return false;
}

static bool find_in(const Program *program, const Statement *list, ExprTest *test, GmError *note) {
  for (; list; list = list->next)
    if (expr_find(list->value, test, &(Search){program, list, note}))
      return true;
  return false;
}

const char *find_doubt(const Program *program, GmError *note) {
  bool is_found = (program->request.kind == FORMULA_ITERATE &&
                   find_in(program, program->setup, reads_before_any_value, note)) ||
                  find_in(program, program->setup, counts_as_elsewhere, note) ||
                  find_in(program, program->body, counts_as_elsewhere, note) ||
                  find_in(program, program->finish, counts_as_elsewhere, note);
  return is_found ? note->message : NULL;
}
