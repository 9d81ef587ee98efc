#include "gpu/formula/analyse.h"

#include "gpu/formula/sparse.h"

// Offsets beyond this count as computed, so that sums of them cannot overflow.
static const int64_t LARGEST_OFFSET = INT32_MAX;

static IndexForm shifted(IndexForm form, int64_t by) {
  form.offset += by;
  return form.offset > LARGEST_OFFSET || form.offset < -LARGEST_OFFSET ? (IndexForm){BASE_COMPUTED} : form;
}

IndexForm index_form(const Expr *index) {
  if (index->op == OP_VARIABLE)
    return (IndexForm){BASE_VARIABLE, index->variables};
  if (index->op == OP_END)
    return (IndexForm){BASE_END};
  if (index->op == OP_CONSTANT && index->type == TYPE_INT)
    return shifted((IndexForm){BASE_ZERO}, index->constant.integer);
  if (index->op != OP_ADD && index->op != OP_SUBTRACT)
    return (IndexForm){BASE_COMPUTED};
  IndexForm left = index_form(index->args[0]), right = index_form(index->args[1]);
  if (right.base == BASE_ZERO)
    return shifted(left, index->op == OP_ADD ? right.offset : -right.offset);
  if (left.base == BASE_ZERO && index->op == OP_ADD)
    return shifted(right, left.offset);
  return (IndexForm){BASE_COMPUTED};
}

bool index_is_inside(const Program *program, const Expr *read, int axis) {
  int dimension = program->arrays[read->array].dimension[axis];
  int64_t least = program->dimensions[dimension].least;
  IndexForm form = index_form(read->args[axis]);
  if (read->proven_axes >> axis & 1)
    return true;
  switch (form.base) {
  case BASE_VARIABLE:
    return form.offset == 0 && form.variable->dimension == dimension;
  case BASE_ZERO:
    return form.offset >= 0 && form.offset < least;
  case BASE_END:
    return form.offset <= 0 && -form.offset < least;
  default:
    return false;
  }
}

const Expr *expr_find(const Expr *expr, ExprTest *test, void *context) {
  if (!expr || test(expr, context))
    return expr;
  const Expr *found = NULL;
  for (int i = 0; i < expr->count && !found; i++)
    found = expr_find(expr->args[i], test, context);
  return found;
}

static bool has_op(const Expr *expr, void *op) { return expr->op == *(Op *)op; }

const Expr *expr_find_op(const Expr *expr, Op op) { return expr_find(expr, has_op, &op); }

static bool reads_array(const Expr *expr, void *array) {
  return expr->op == OP_READ && expr->array == *(int *)array;
}

const Expr *expr_find_read(const Expr *expr, int array) { return expr_find(expr, reads_array, &array); }

static bool reads_table(const Expr *expr, void *program) { return is_table_read(program, expr); }

const Expr *expr_find_table_read(const Program *program, const Expr *expr) {
  return expr_find(expr, reads_table, (void *)program);
}

static bool note_index(const Expr *expr, void *mask) {
  if (expr->op == OP_VARIABLE && expr->variables->slot < MAX_AXES)
    *(unsigned *)mask |= 1U << expr->variables->slot;
  return false;
}

unsigned expr_index_mask(const Expr *expr) {
  unsigned mask = 0;
  expr_find(expr, note_index, &mask);
  return mask;
}

static bool read_can_fault(const Program *program, const Expr *read) {
  const Array *array = &program->arrays[read->array];
  for (int axis = 0; axis < array->rank; axis++) {
    bool has_cells = program->dimensions[array->dimension[axis]].least > 0;
    bool is_covered = array->edge[axis] == EDGE_NUMBER || (array->edge[axis] != EDGE_NONE && has_cells);
    if (!is_covered && !index_is_inside(program, read, axis))
      return true;
  }
  return false;
}

static bool faults(const Expr *expr, void *program) {
  const Expr *second = expr->count > 1 ? expr->args[1] : NULL;
  bool is_positive = second && second->op == OP_CONSTANT && second->constant.integer > 0;
  switch (expr->op) {
  case OP_READ:
    return read_can_fault(program, expr);
  case OP_FLOOR_DIVIDE:
  case OP_MODULO:
  case OP_POWER:
    return expr->type == TYPE_INT && !is_positive;
  case OP_FOLD:
    return expr->type == TYPE_INT && (expr->fold == FOLD_MIN || expr->fold == FOLD_MAX);
  default:
    return expr->op == OP_WHOLE;
  }
}

bool operation_can_fault(const Program *program, const Expr *expr) { return faults(expr, (void *)program); }

bool expr_can_fault(const Program *program, const Expr *expr) {
  return expr_find(expr, faults, (void *)program) != NULL;
}

bool expr_equal(const Expr *a, const Expr *b) {
  if (!a || !b)
    return a == b;
  if (a->op != b->op || a->type != b->type || a->count != b->count || a->array != b->array ||
      a->constant.integer != b->constant.integer || a->dimension != b->dimension || a->number != b->number ||
      a->fold != b->fold || a->dtype != b->dtype)
    return false;
  if (a->op == OP_VARIABLE)
    return a->variables->slot == b->variables->slot;
  // At different depths, one slot is the fold's own variable in one and an outer fold's in the other.
  if (a->op == OP_FOLD && a->variables->slot != b->variables->slot)
    return false;
  for (int i = 0; i < a->count; i++)
    if (!expr_equal(a->args[i], b->args[i]))
      return false;
  return true;
}

int recall(const Recalled *recalled, const Expr *expr) {
  for (int i = recalled->first; expr->is_named && i < recalled->count; i++)
    if (expr_equal(recalled->exprs[i], expr))
      return i;
  return NONE;
}

int remember(Recalled *recalled, const Expr *expr) {
  if (!expr->is_named || recalled->count == MOST_RECALLED)
    return NONE;
  recalled->exprs[recalled->count] = expr;
  return recalled->count++;
}

static double own_cost(const Expr *expr) {
  if (expr->op < OP_READ)
    return 0;
  if (expr->op == OP_DIVIDE || expr->op == OP_SQRT)
    return 8;
  bool is_slow = expr->op == OP_FLOOR_DIVIDE || expr->op == OP_MODULO || expr->op == OP_POWER;
  return is_slow || op_is_real(expr->op) ? 30 : 1;
}

// A range is unknown until it runs; the largest axis is the likeliest bound.
double loop_length(const Program *program, const Expr *fold, int loop) {
  const Expr *driver = loop + 1 == fold_loop_count(fold) ? fold_driver(program, fold) : NULL;
  if (driver)
    return (double)entries_of(program, driver)->count /
           ((double)program->arrays[driver->array].input->shape[0] + 1);
  const Expr *start = fold_start(fold, loop), *end = fold_end(fold, loop);
  if (end->op == OP_EXTENT)
    return (double)program->dimensions[end->dimension].size;
  double length = 1;
  if (start->op == OP_CONSTANT && end->op == OP_CONSTANT)
    length = (double)end->constant.integer - (double)start->constant.integer;
  else
    for (int d = 0; d < program->dimension_count; d++)
      if ((double)program->dimensions[d].size > length)
        length = (double)program->dimensions[d].size;
  return length > 0 ? length : 0;
}

static double weigh(const Program *program, const Expr *expr, bool with_loops) {
  if (!expr)
    return 0;
  double cost = own_cost(expr);
  for (int i = 0; i < expr->count; i++)
    if (expr->op != OP_READ || !expr->args[i] || index_form(expr->args[i]).base == BASE_COMPUTED)
      cost += weigh(program, expr->args[i], with_loops);
  for (int loop = 0; expr->op == OP_FOLD && loop < fold_loop_count(expr); loop++)
    cost = with_loops ? 1 + cost * loop_length(program, expr, loop) : cost * 4 + 30;
  return cost < 1e30 ? cost : 1e30;
}

double expr_cost(const Program *program, const Expr *expr) { return weigh(program, expr, true); }
double expr_code_size(const Program *program, const Expr *expr) { return weigh(program, expr, false); }

static double repeated_cost(const Program *program, const Expr *expr, Recalled *recalled) {
  if (!expr)
    return 0;
  if (recall(recalled, expr) != NONE)
    return expr_cost(program, expr);
  double cost = 0;
  for (int i = 0; i < expr->count && expr->op != OP_READ && expr->op != OP_FOLD; i++)
    cost += repeated_cost(program, expr->args[i], recalled);
  remember(recalled, expr);
  return cost;
}

double expr_unrepeated_share(const Program *program, const Expr *expr, Recalled *recalled) {
  double repeated = repeated_cost(program, expr, recalled);
  return repeated > 0 ? 1 - repeated / expr_cost(program, expr) : 1;
}

bool statement_reads(const Statement *statement, int array) {
  for (int i = 0; i < statement->target->count; i++)
    if (expr_find_read(statement->target->args[i], array))
      return true;
  return expr_find_read(statement->value, array) != NULL;
}

bool is_outside_table(const Statement *statement) {
  for (int axis = 0; axis < 2; axis++) {
    IndexForm form = index_form(statement->target->args[axis]);
    if ((form.base == BASE_ZERO && form.offset < 0) || (form.base == BASE_END && form.offset > 0))
      return true;
  }
  return false;
}

bool is_assigned_by(const Statement *list, int array) {
  for (; list; list = list->next)
    if (list->target->array == array)
      return true;
  return false;
}

bool statement_is_whole(const Program *program, const Statement *statement) {
  for (int axis = 0; axis < program->arrays[statement->target->array].rank; axis++)
    if (!statement->index[axis])
      return false;
  return true;
}

double statement_cells(const Program *program, const Statement *statement) {
  double cells = 1;
  for (int axis = 0; axis < MAX_AXES; axis++)
    if (statement->index[axis])
      cells *= (double)program->dimensions[statement->index[axis]->dimension].size;
  return cells;
}

Type dtype_type(GmDtype dtype) {
  return dtype == GM_FLOAT64 ? TYPE_F64 : gm_dtype_is_float(dtype) ? TYPE_F32 : TYPE_INT;
}
