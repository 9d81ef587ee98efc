// Bounds a wavefront's integers. The tables' bounds are followed line by line for a few lines. If the cell
// only adds bounded terms to its neighbours and picks among the sums, no later line can widen them more than
// the last did.
#include "gpu/jobs/wavefront/proofs.h"

#include "gpu/formula/analyse.h"

#include <math.h>
#include <string.h>

enum { FOLLOWED_LINES = 8, MOST_ROUNDS = 24 };
static const Interval ANY = {-INFINITY, INFINITY};

typedef struct {
  const Program *program;
  const Proofs *proofs;
  const Statement *statement; // while following lines, which need no index bounded; otherwise NULL
  int line_axis;
  const Interval *before, *now; // each table's bounds up to the last line, and up to this one
  bool marks;
  bool is_inside; // no read of a table meets its edge
  bool wraps;     // a value may not fit its dtype
} Bounder;

static Interval hull(Interval a, Interval b) { return (Interval){fmin(a.low, b.low), fmax(a.high, b.high)}; }
static bool lies_in(Interval a, Interval b) { return a.low >= b.low && a.high <= b.high; }

// Beyond this a double is not exact, and an int64 may wrap.
static Interval exact(double low, double high) {
  return low > -0x1p52 && high < 0x1p52 ? (Interval){low, high} : ANY;
}

static Interval interval_of_dtype(GmDtype dtype) {
  double values = dtype == GM_BOOL ? 2 : exp2(8.0 * (double)gm_dtype_size(dtype));
  return gm_dtype_is_unsigned(dtype) ? exact(0, values - 1) : exact(-values / 2, values / 2 - 1);
}

static Interval bound(Bounder *b, Expr *expr);

static Interval bound_cells(const Bounder *b, const Expr *read) {
  const Array *array = &b->program->arrays[read->array];
  if (array->is_table && b->statement) {
    Reach reach = read_reach(b->program->order, b->statement, read);
    return (reach.back[b->line_axis != b->program->order.outer] > 0 ? b->before : b->now)[read->array];
  }
  Findings found = b->proofs->findings[read->array];
  return array->is_table                       ? b->proofs->tables[read->array]
         : b->proofs->is_surveyed[read->array] ? exact((double)found.least, (double)found.greatest)
                                               : interval_of_dtype(array->dtype);
}

static Interval bound_read(Bounder *b, Expr *read) {
  const Array *array = &b->program->arrays[read->array];
  Interval value = bound_cells(b, read);
  for (int axis = 0; axis < array->rank; axis++) {
    Interval inside = {0, (double)b->program->dimensions[array->dimension[axis]].least - 1};
    // A cell past the table's end may hold anything, so an index that comes from a table stays checked.
    if (!b->statement && lies_in(bound(b, read->args[axis]), inside) && b->marks &&
        !expr_find_table_read(b->program, read))
      read->proven_axes |= 1U << axis;
    if (read->args[array->rank + axis] && !(array->is_table && b->is_inside))
      value = hull(value, bound(b, read->args[array->rank + axis]));
  }
  // A read that faults gives 0, and the cell runs on.
  return array->is_table || !expr_can_fault(b->program, read) ? value : hull(value, (Interval){0, 0});
}

static Interval bound_product(Interval x, Interval y) {
  if (isinf(x.low) || isinf(x.high) || isinf(y.low) || isinf(y.high))
    return ANY;
  Interval by_low =
      hull((Interval){x.low * y.low, x.low * y.low}, (Interval){x.low * y.high, x.low * y.high});
  Interval by_high =
      hull((Interval){x.high * y.low, x.high * y.low}, (Interval){x.high * y.high, x.high * y.high});
  return exact(hull(by_low, by_high).low, hull(by_low, by_high).high);
}

static Interval bound_operation(Bounder *b, const Expr *expr, Interval x, Interval y) {
  switch (expr->op) {
  case OP_CHOOSE:
    return hull(x, y);
  case OP_NEGATE:
    return exact(-x.high, -x.low);
  case OP_ADD:
    return exact(x.low + y.low, x.high + y.high);
  case OP_SUBTRACT:
    return exact(x.low - y.high, x.high - y.low);
  case OP_MULTIPLY:
  case OP_SQUARE:
    return bound_product(x, y);
  case OP_MIN:
    return (Interval){fmin(x.low, y.low), fmin(x.high, y.high)};
  case OP_MAX:
    return (Interval){fmax(x.low, y.low), fmax(x.high, y.high)};
  case OP_ABS:
    return exact(0, fmax(-x.low, x.high));
  case OP_MODULO:
    return y.low > 0 ? exact(0, y.high - 1) : ANY;
  case OP_FLOOR_DIVIDE:
    return y.low > 0 ? hull(x, (Interval){0, 0}) : ANY;
  case OP_NARROW:
    b->wraps |= !lies_in(x, interval_of_dtype(expr->dtype));
    return lies_in(x, interval_of_dtype(expr->dtype)) ? x : interval_of_dtype(expr->dtype);
  default:
    return op_compares(expr->op) || expr->op == OP_AND || expr->op == OP_OR || expr->op == OP_NOT
               ? (Interval){0, 1}
               : ANY;
  }
}

static Interval bound_leaf(const Program *program, const Expr *expr) {
  int dimension = expr->op == OP_VARIABLE ? expr->variables->dimension : expr->dimension;
  if (dimension != NONE)
    return (Interval){expr->op == OP_END ? -1 : 0,
                      (double)program->dimensions[dimension].size - (expr->op == OP_VARIABLE)};
  if (expr->op == OP_COUNT && program->arrays[expr->array].rank == 1)
    return (Interval){0, (double)program->dimensions[program->arrays[expr->array].dimension[0]].size};
  double value =
      (double)(expr->op == OP_NUMBER ? program->numbers[expr->number]->number : expr->constant).integer;
  return expr->op == OP_NUMBER || expr->op == OP_CONSTANT ? exact(value, value) : ANY;
}

static int bits_for(Interval value) {
  return lies_in(value, (Interval){-INT16_MAX, INT16_MAX})   ? 16
         : lies_in(value, (Interval){-INT32_MAX, INT32_MAX}) ? 32
                                                             : 0;
}

static Interval bound(Bounder *b, Expr *expr) {
  Interval value = ANY, operands[2] = {ANY, ANY};
  for (int i = 0; expr->op != OP_READ && i < expr->count; i++)
    if (expr->args[i]) {
      operands[1] = bound(b, expr->args[i]);
      operands[0] = i == (expr->op == OP_CHOOSE) ? operands[1] : operands[0];
    }
  if (expr->op == OP_READ)
    value = bound_read(b, expr);
  else if (expr->type == TYPE_INT)
    value = expr->op < OP_READ ? bound_leaf(b->program, expr)
                               : bound_operation(b, expr, operands[0], operands[1]);
  if (expr->type != TYPE_INT)
    return ANY;
  if (b->marks)
    expr->bits = bits_for(value);
  return value;
}

Interval interval_of(const Program *program, const Proofs *proofs, const Expr *expr) {
  return bound(&(Bounder){program, proofs}, (Expr *)expr);
}

// ---- The tables

// Whether raising every neighbour by some amount raises the value's bounds by no more than that.
static bool only_adds(const Program *program, const Expr *expr) {
  if (!expr_find_table_read(program, expr) || (expr->op == OP_READ && program->arrays[expr->array].is_table))
    return true;
  bool first_varies = expr_find_table_read(program, expr->args[0]),
       last_varies = expr_find_table_read(program, expr->args[expr->count - 1]);
  bool suits = expr->op == OP_MIN || expr->op == OP_MAX || expr->op == OP_CHOOSE || expr->op == OP_NARROW ||
               (expr->op == OP_ADD && !(first_varies && last_varies)) ||
               (expr->op == OP_SUBTRACT && !last_varies);
  for (int i = expr->op == OP_CHOOSE; suits && i < expr->count; i++)
    suits = only_adds(program, expr->args[i]);
  return suits;
}

// Widens `now` until it holds one more line. False if reads along the line keep widening it.
static bool follow_line(Bounder *b, Interval *now) {
  for (int round = 0; round < MOST_ROUNDS; round++) {
    bool is_closed = true;
    for (b->statement = b->program->body; b->statement; b->statement = b->statement->next) {
      Interval value = bound(b, b->statement->value), *table = &now[b->statement->target->array];
      is_closed &= lies_in(value, *table);
      *table = hull(*table, value);
    }
    if (is_closed)
      return true;
  }
  return false;
}

// Narrows `tables` by following the lines that this axis counts.
static void bound_tables(const Program *program, const Proofs *proofs, int axis, Interval *tables) {
  Interval before[MAX_ARRAYS], now[MAX_ARRAYS] = {0}, growth = {0, 0};
  Bounder b = {program, proofs, NULL, axis, before, now};
  for (const Statement *s = program->body; s; s = s->next) {
    const Expr *edge = program->arrays[s->target->array].table_edge;
    Interval *table = &now[s->target->array];
    *table = edge ? hull(*table, bound(&b, (Expr *)edge)) : *table;
    *table = statement_is_general(s)
                 ? *table
                 : hull(*table, expr_find_table_read(program, s->value) ? *table : bound(&b, s->value));
  }
  for (int line = 0; line < FOLLOWED_LINES; line++) {
    memcpy(before, now, sizeof before);
    if (!follow_line(&b, now))
      return;
  }
  bool is_steady = true;
  for (const Statement *s = program->body; s; s = s->next) {
    int table = s->target->array;
    growth = hull(growth, exact(now[table].low - before[table].low, now[table].high - before[table].high));
    is_steady &= only_adds(program, s->value);
  }
  double lines = (double)table_axis(program, axis)->size;
  for (int i = 0; i < program->array_count && (is_steady || growth.low == growth.high); i++) {
    Interval all = exact(now[i].low + lines * growth.low, now[i].high + lines * growth.high);
    tables[i] = (Interval){fmax(tables[i].low, all.low), fmin(tables[i].high, all.high)};
  }
}

static bool bound_statements(const Program *program, const Proofs *proofs, bool marks) {
  Bounder b = {program, proofs, .marks = marks};
  for (const Statement *s = program->body; s; s = s->next)
    bound(&b, s->value);
  return !b.wraps;
}

static void assume_dtype(const Program *program, Proofs *proofs) {
  for (int i = 0; i < program->array_count; i++)
    proofs->tables[i] = gm_dtype_is_float(program->dtype) ? ANY : interval_of_dtype(program->dtype);
}

void prove_intervals(const Program *program, const Expr *tally, Proofs *proofs) {
  assume_dtype(program, proofs);
  for (int axis = 0; axis < 2 && !gm_dtype_is_float(program->dtype); axis++)
    bound_tables(program, proofs, axis, proofs->tables);
  if (!bound_statements(program, proofs, false))
    assume_dtype(program, proofs);
  bound_statements(program, proofs, true);
  if (tally)
    bound(&(Bounder){program, proofs, .marks = true}, (Expr *)tally);
  Interval all = {0, 0};
  for (const Statement *s = program->body; s; s = s->next)
    all = hull(all, proofs->tables[s->target->array]);
  proofs->table_bits = bits_for(all) ? bits_for(all) : program->dtype == GM_INT32 ? 32 : 0;
}

// ---- Part of a table

// The most that one cell's statements add to the magnitude of its neighbours; infinite if a value may wrap.
static double bound_inner_cell(const Program *program, double neighbours, bool marks) {
  Proofs proofs = {0};
  for (int i = 0; i < program->array_count; i++)
    proofs.tables[i] = (Interval){-neighbours, neighbours};
  Bounder b = {program, &proofs, .marks = marks, .is_inside = true};
  double growth = 0;
  for (const Statement *s = program->body; s; s = s->next)
    if (statement_is_general(s)) {
      Interval value = only_adds(program, s->value) ? bound(&b, s->value) : ANY;
      growth += fmax(0, fmax(-value.low, value.high) - neighbours);
    }
  return b.wraps ? INFINITY : growth;
}

int64_t prove_inner_tile(const Program *program, int64_t rows, int64_t columns) {
  const double most = 0x1p30; // which leaves room for the sums that lose
  double limit = most - bound_inner_cell(program, 0, false) * (double)(rows + columns);
  return limit > 0 && isfinite(bound_inner_cell(program, most, true)) ? (int64_t)limit : 0;
}
