#include "gpu/formula/guarded.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/build.h"
#include "gpu/formula/order.h"

// For each axis of the table, how many lines at its start and at its end never evaluate an expression.
typedef struct {
  int64_t before[2], after[2];
} Spared;

static bool has_fixed_line(const Program *program, int table, int axis, IndexForm place) {
  for (const Statement *s = program->body; s; s = s->next) {
    if (s->target->array != table || s->index[axis] || !s->index[!axis])
      continue;
    IndexForm form = index_form(s->target->args[axis]);
    if (form.base == place.base && form.offset == place.offset)
      return true;
  }
  return false;
}

static Spared spared_by_fixed_lines(const Program *program, int table) {
  Spared spared = {0};
  for (int axis = 0; axis < 2; axis++) {
    while (has_fixed_line(program, table, axis, (IndexForm){BASE_ZERO, NULL, spared.before[axis]}))
      spared.before[axis]++;
    while (has_fixed_line(program, table, axis, (IndexForm){BASE_END, NULL, -spared.after[axis]}))
      spared.after[axis]++;
  }
  return spared;
}

// Given that `index` exceeds `bound` by at least `gap`.
static Spared spared_by_bound(Spared spared, const Expr *index, const Expr *bound, int gap) {
  IndexForm shift = index_form(index), least = index_form(bound);
  if (index_is_shift(shift) && least.base == BASE_ZERO) {
    int64_t *before = &spared.before[shift.variable->slot];
    *before = gm_max(*before, least.offset + gap - shift.offset);
  }
  return spared;
}

static Spared spared_by_difference(Spared spared, const Expr *index, const Expr *other) {
  IndexForm shift = index_form(index), place = index_form(other);
  if (index_is_shift(shift) && place.base == BASE_ZERO)
    spared.before[shift.variable->slot] += spared.before[shift.variable->slot] == place.offset - shift.offset;
  return spared;
}

// Given that the condition holds, or that it does not.
static Spared spared_by(Spared spared, const Expr *condition, bool holds) {
  Op op = condition->op;
  Expr *const *args = condition->args;
  if (op == OP_NOT)
    return spared_by(spared, args[0], !holds);
  if (op == (holds ? OP_AND : OP_OR))
    return spared_by(spared_by(spared, args[0], holds), args[1], holds);
  if (op == (holds ? OP_NOT_EQUAL : OP_EQUAL))
    return spared_by_difference(spared_by_difference(spared, args[0], args[1]), args[1], args[0]);
  if (!op_compares(op) || op == OP_EQUAL || op == OP_NOT_EQUAL)
    return spared;
  bool is_left_larger = (op == OP_GREATER || op == OP_GREATER_EQUAL) == holds,
       is_strict = (op == OP_GREATER || op == OP_LESS) == holds;
  return spared_by_bound(spared, args[!is_left_larger], args[is_left_larger], is_strict);
}

static bool is_guarded(const Program *program, const Expr *read, int axis, Spared spared) {
  IndexForm form = index_form(read->args[axis]);
  if (!index_is_shift(form) || index_is_inside(program, read, axis))
    return false;
  int slot = form.variable->slot, along = program->table_dimension[slot],
      own = program->arrays[read->array].dimension[axis];
  int64_t least = program->dimensions[own].least,
          room = own == along ? 0 : least - program->dimensions[along].size;
  return (own == along || least > 0) && spared.before[slot] + form.offset >= 0 &&
         form.offset - spared.after[slot] <= room;
}

static bool clamp_index(Program *program, Expr *read, int axis) {
  if (program->last_expr->site > most_terms(program) / 2) // the plan needs terms too
    return true;
  Span span = read->span;
  Expr *raised = build_binary(program, OP_MAX, span, read->args[axis], build_integer(program, span, 0));
  Expr *end = build_of_dimension(program, OP_END, span, program->arrays[read->array].dimension[axis]);
  read->proven_axes |= 1U << axis;
  return (read->args[axis] = build_binary(program, OP_MIN, span, raised, end));
}

static Spared spared_in_operand(Spared spared, const Expr *expr, int operand) {
  bool is_conditional = expr->op == OP_CHOOSE || expr->op == OP_AND || expr->op == OP_OR;
  return is_conditional && operand > 0 ? spared_by(spared, expr->args[0], operand == 1 && expr->op != OP_OR)
                                       : spared;
}

static bool clamp_reads(Program *program, Expr *expr, Spared spared) {
  for (int i = 0; expr && i < expr->count; i++)
    if (!clamp_reads(program, expr->args[i], spared_in_operand(spared, expr, i)))
      return false;
  if (!expr || expr->op != OP_READ || is_table_read(program, expr) || !operation_can_fault(program, expr))
    return true;
  for (int axis = 0; axis < expr->count / 2; axis++)
    if (is_guarded(program, expr, axis, spared) && !clamp_index(program, expr, axis))
      return false;
  return true;
}

bool clamp_guarded_reads(Program *program) {
  for (Statement *s = program->body; s; s = s->next)
    if (statement_is_general(s) &&
        !clamp_reads(program, s->value, spared_by_fixed_lines(program, s->target->array)))
      return false;
  return true;
}
