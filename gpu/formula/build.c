#include "gpu/formula/build.h"

void refuse_size(Program *program, Span span) {
  fail_at(
      program->arena.error, GM_TOO_LARGE, span,
      "the formula has more than %d terms (the limit `formula_terms`) once each let is written out; assign "
      "shared parts to arrays",
      most_terms(program));
}

Expr *build_expr(Program *program, Op op, Span span, int count) {
  int site = program->last_expr ? program->last_expr->site + 1 : 1;
  if (site > most_terms(program)) {
    refuse_size(program, span);
    return NULL;
  }
  Expr *expr = arena_new(&program->arena, sizeof *expr + (size_t)count * sizeof(Expr *));
  if (!expr)
    return NULL;
  *expr = (Expr){.op = op,
                 .span = span,
                 .count = count,
                 .args = (Expr **)(expr + 1),
                 .array = NONE,
                 .dimension = NONE,
                 .fused = NONE,
                 .site = site,
                 .previous = program->last_expr};
  return program->last_expr = expr;
}

Expr *build_unary(Program *program, Op op, Span span, Expr *operand) {
  Expr *expr = operand ? build_expr(program, op, span, 1) : NULL;
  if (expr)
    expr->args[0] = operand;
  return expr;
}

Expr *build_binary(Program *program, Op op, Span span, Expr *left, Expr *right) {
  Expr *expr = left && right ? build_expr(program, op, span, 2) : NULL;
  if (expr) {
    expr->args[0] = left;
    expr->args[1] = right;
  }
  return expr;
}

Expr *build_integer(Program *program, Span span, int64_t value) {
  Expr *expr = build_expr(program, OP_CONSTANT, span, 0);
  if (expr)
    expr->constant.integer = value;
  return expr;
}

Expr *build_real(Program *program, Span span, double value) {
  Expr *expr = build_expr(program, OP_CONSTANT, span, 0);
  if (expr) {
    expr->type = TYPE_F64;
    expr->constant.real = value;
  }
  return expr;
}

Expr *build_variable(Program *program, Span span, Variable *variable) {
  Expr *expr = build_expr(program, OP_VARIABLE, span, 0);
  if (expr)
    expr->variables = variable;
  return expr;
}

Expr *build_of_dimension(Program *program, Op op, Span span, int dimension) {
  Expr *expr = build_expr(program, op, span, 0);
  if (expr)
    expr->dimension = dimension;
  return expr;
}

Expr *build_read(Program *program, Span span, int array) {
  Expr *expr = build_expr(program, OP_READ, span, 2 * program->arrays[array].rank);
  if (expr)
    expr->array = array;
  return expr;
}

Expr *build_clone(Program *program, const Expr *expr) {
  Expr *clone = build_expr(program, expr->op, expr->span, expr->count);
  if (!clone)
    return NULL;
  Expr fresh = *clone;
  *clone = *expr;
  clone->args = fresh.args;
  clone->site = fresh.site;
  clone->previous = fresh.previous;
  for (int i = 0; i < expr->count; i++)
    if (expr->args[i] && !(clone->args[i] = build_clone(program, expr->args[i])))
      return NULL;
  return clone;
}

int build_array(Program *program, Array array) {
  if (program->array_count == MAX_ARRAYS) {
    gm_fail(program->arena.error, GM_TOO_LARGE,
            "the formula needs more than %d arrays and scalars, its working copies included", MAX_ARRAYS);
    return NONE;
  }
  array.offsets = NONE;
  program->arrays[program->array_count] = array;
  return program->array_count++;
}

int build_twin(Program *program, int array, Storage storage) {
  const Array *model = &program->arrays[array];
  Array twin = {
      .name = model->name, .storage = storage, .dtype = model->dtype, .rank = model->rank, .is_hidden = true};
  for (int axis = 0; axis < twin.rank; axis++)
    twin.dimension[axis] = model->dimension[axis];
  return build_array(program, twin);
}

static Expr *read_same_cell(Program *program, int array, const Statement *statement) {
  Expr *read = build_read(program, (Span){0}, array);
  for (int axis = 0; read && axis < program->arrays[array].rank; axis++)
    if (!(read->args[axis] = build_variable(program, (Span){0}, statement->index[axis])))
      return NULL;
  return read;
}

Statement *build_statement(Program *program, int target) {
  if (target == NONE)
    return NULL;
  Statement *statement = arena_new(&program->arena, sizeof *statement);
  Variable *indices = arena_new(&program->arena, MAX_AXES * sizeof *indices);
  if (!statement || !indices)
    return NULL;
  const Array *array = &program->arrays[target];
  for (int axis = 0; axis < array->rank; axis++) {
    indices[axis] = (Variable){.name = (const char *[]){"i", "j", "k", "l"}[axis],
                               .slot = axis,
                               .dimension = array->dimension[axis]};
    statement->index[axis] = &indices[axis];
  }
  statement->group = program->group_count++;
  return (statement->target = read_same_cell(program, target, statement)) ? statement : NULL;
}

Statement *build_copy(Program *program, int target, int source) {
  Statement *statement = build_statement(program, target);
  return statement && (statement->value = read_same_cell(program, source, statement)) ? statement : NULL;
}

void append_statement(Statement **list, Statement *statement) {
  while (*list)
    list = &(*list)->next;
  *list = statement;
}
