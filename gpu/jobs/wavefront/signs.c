// Proves that a wavefront's cells are neither negative nor NaN, which makes min and max cheaper. The proof is
// by induction over the cells, from what one pass over the inputs finds.
#include "gpu/jobs/wavefront/proofs.h"

#include "gpu/formula/analyse.h"

#include <math.h>

enum { NOT_NAN = 1, FINITE = 2, NOT_NEGATIVE = 4, PLAIN = NOT_NAN | NOT_NEGATIVE }; // -0 counts as negative

typedef struct {
  const Program *program;
  const Proofs *proofs; // NULL to assume the best of the inputs
  bool marks;
} Prover;

static int facts_of_number(Type type, double value) {
  double held = type == TYPE_F32 ? (double)(float)value : value;
  return isnan(held) ? 0 : NOT_NAN | (isfinite(held) ? FINITE : 0) | (signbit(held) ? 0 : NOT_NEGATIVE);
}

static int facts_of_input(const Prover *prover, int index) {
  const Array *array = &prover->program->arrays[index];
  if (array->storage != ARRAY_INPUT || array->dtype != prover->program->dtype)
    return 0;
  if (!prover->proofs)
    return PLAIN | FINITE;
  Findings found = prover->proofs->findings[index];
  bool is_finite = found.greatest < (array->dtype == GM_FLOAT32 ? 0x7f800000LL : 0x7ff0000000000000LL);
  return prover->proofs->is_surveyed[index] && is_finite
             ? NOT_NAN | FINITE | (found.least < 0 ? 0 : NOT_NEGATIVE)
             : 0;
}

static int facts(Prover *prover, Expr *expr);

static int facts_of_read(Prover *prover, Expr *read) {
  const Array *array = &prover->program->arrays[read->array];
  int known = array->is_table ? PLAIN : facts_of_input(prover, read->array);
  for (int i = array->rank; i < read->count; i++)
    known &= read->args[i] ? facts(prover, read->args[i]) : known;
  return known;
}

static bool is_positive_constant(const Expr *expr) {
  return expr->op == OP_CONSTANT && expr->constant.real > 0 && isfinite(expr->constant.real);
}

static int facts_of_operation(Prover *prover, Expr *expr) {
  int a = facts(prover, expr->args[expr->op == OP_CHOOSE]),
      b = expr->count > 1 ? facts(prover, expr->args[expr->count - 1]) : a;
  int both = a & b, if_finite = both & FINITE ? NOT_NAN : 0;
  bool are_plain = (both & PLAIN) == PLAIN;
  switch (expr->op) {
  case OP_MIN:
  case OP_MAX:
    expr->is_plain = prover->marks && are_plain;
    return both;
  case OP_CHOOSE:
    return both;
  case OP_ADD:
    return are_plain ? PLAIN : if_finite;
  case OP_SUBTRACT:
    return if_finite;
  case OP_MULTIPLY:
    return are_plain &&
                   (if_finite || is_positive_constant(expr->args[0]) || is_positive_constant(expr->args[1]))
               ? PLAIN
               : if_finite;
  case OP_SQUARE:
    return a & NOT_NAN ? PLAIN : 0;
  case OP_ABS:
    return a & NOT_NAN ? a | NOT_NEGATIVE : 0;
  case OP_NEGATE:
    return a & ~NOT_NEGATIVE;
  case OP_SQRT:
    return are_plain ? a : 0;
  default:
    return 0;
  }
}

static int facts(Prover *prover, Expr *expr) {
  if (expr->type == TYPE_INT)
    return NOT_NAN | FINITE | (op_compares(expr->op) ? NOT_NEGATIVE : 0);
  switch (expr->op) {
  case OP_CONSTANT:
    return facts_of_number(expr->type, expr->constant.real);
  case OP_NUMBER:
    return facts_of_number(expr->type, prover->program->numbers[expr->number]->number.real);
  case OP_CONVERT:
    return expr->args[0]->type == TYPE_INT ? facts(prover, expr->args[0]) : 0;
  case OP_READ:
    return facts_of_read(prover, expr);
  case OP_FOLD:
    return expr->fold == FOLD_SUM && (facts(prover, expr->args[FOLD_BODY]) & PLAIN) == PLAIN ? PLAIN : 0;
  case OP_RAND:
  case OP_RANDN:
    return 0;
  default:
    return facts_of_operation(prover, expr);
  }
}

static bool tables_are_plain(Prover *prover) {
  for (const Statement *statement = prover->program->body; statement; statement = statement->next)
    if ((facts(prover, statement->value) & PLAIN) != PLAIN)
      return false;
  return true;
}

bool may_be_plain(const Program *program) {
  bool compares = false;
  for (const Statement *statement = program->body; statement; statement = statement->next)
    compares |= expr_find_op(statement->value, OP_MIN) || expr_find_op(statement->value, OP_MAX);
  return compares && gm_dtype_is_float(program->dtype) && tables_are_plain(&(Prover){program});
}

void prove_signs(const Program *program, Proofs *proofs) {
  proofs->is_plain = may_be_plain(program) && tables_are_plain(&(Prover){program, proofs}) &&
                     tables_are_plain(&(Prover){program, proofs, true});
}
