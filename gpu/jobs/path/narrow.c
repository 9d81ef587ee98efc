// A GPU adds and compares 32 bits several times faster than 64. Where a cell only adds bounded terms to one
// neighbour, values drift by a known amount across a tile; so small borders prove that 32 bits hold it all.
#include "gpu/jobs/path/tracer.h"
#include "gpu/jobs/path/winners.h"

#include <math.h>

static double larger_drift(const Program *program, const Expr *a, const Expr *b);

static double drift_of_read(const Program *program, const Expr *read) {
  const Array *array = &program->arrays[read->array];
  if (array->is_table)
    return 0;
  double bound = ldexp(1, 8 * (int)gm_dtype_size(array->dtype));
  for (int i = array->rank; i < read->count; i++)
    bound = fmax(bound, larger_drift(program, read->args[i], NULL));
  return bound;
}

// How far the magnitude of the expression, and of each part that flows into it, can exceed that of the cells.
static double drift(const Program *program, const Expr *expr) {
  Expr *const *args = expr->args;
  if (expr->type != TYPE_INT)
    return INFINITY;
  switch (expr->op) {
  case OP_CONSTANT:
    return fabs((double)expr->constant.integer);
  case OP_NUMBER:
    return fabs((double)program->numbers[expr->number]->number.integer);
  case OP_READ:
    return drift_of_read(program, expr);
  case OP_ADD:
  case OP_SUBTRACT:
    return leads_to_table(program, args[0]) && leads_to_table(program, args[1])
               ? INFINITY
               : drift(program, args[0]) + drift(program, args[1]);
  case OP_MIN:
  case OP_MAX:
  case OP_CHOOSE:
    return larger_drift(program, args[expr->count - 2], args[expr->count - 1]);
  case OP_NARROW:
    return expr->dtype == GM_INT32 ? drift(program, args[0]) : INFINITY;
  case OP_NEGATE:
  case OP_ABS:
    return drift(program, args[0]);
  default:
    return op_compares(expr->op) ? 1 : INFINITY;
  }
}

static double larger_drift(const Program *program, const Expr *a, const Expr *b) {
  return fmax(a ? drift(program, a) : 0, b ? drift(program, b) : 0);
}

int64_t narrow_limit(const Program *program, const Tiling *tiling) {
  double in_cell = 0;
  for (const Statement *statement = program->body; statement; statement = statement->next)
    if (statement_is_general(statement))
      in_cell += drift(program, statement->value);
  double limit = INT32_MAX - in_cell * (double)(tiling->size[0] + tiling->size[1]);
  return tiling->in_registers && limit > 0 ? (int64_t)limit : 0;
}

Operand print_narrow(Printer *printer, const Expr *expr) {
  Op op = expr->op;
  if (op == OP_NARROW)
    return print_narrow(printer, expr->args[0]);
  if (op != OP_ADD && op != OP_SUBTRACT && op != OP_MIN && op != OP_MAX)
    return print_value(printer, "i32", "(i32)%s", print_expr(printer, expr).text);
  Operand a = print_narrow(printer, expr->args[0]), b = print_narrow(printer, expr->args[1]);
  if (op == OP_MIN || op == OP_MAX)
    return print_value(printer, "i32", "%s(%s, %s)", op == OP_MIN ? "min" : "max", a.text, b.text);
  return print_value(printer, "i32", "%s %c %s", a.text, op == OP_ADD ? '+' : '-', b.text);
}
