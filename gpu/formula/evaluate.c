#include "gpu/formula/evaluate.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/arithmetic.h"
#include "gpu/formula/sparse.h"

#include <math.h>

#define INLINE static inline
#include "gpu/formula/random.h"

static Number integer(int64_t value) { return (Number){.integer = value}; }
static Number real(Type type, double value) {
  return (Number){.real = type == TYPE_F32 ? (double)(float)value : value};
}

static Number convert(Number value, Type from, Type to) {
  if (to == TYPE_INT)
    return value;
  if (from != TYPE_INT)
    return real(to, value.real);
  return real(to, to == TYPE_F32 ? (double)(float)value.integer : (double)value.integer);
}

static Number fault(Evaluator *e, int site) {
  if (!e->fault)
    e->fault = site;
  return integer(0);
}

// ---- Storage

Number load_number(GmDtype dtype, const void *data, int64_t index) {
  return gm_dtype_is_float(dtype) ? real(TYPE_F64, gm_load_real(dtype, data, index))
                                  : integer(gm_load_integer(dtype, data, index));
}

void store_number(GmDtype dtype, void *data, int64_t index, Number value) {
  if (gm_dtype_is_float(dtype))
    gm_store_real(dtype, data, index, value.real);
  else
    gm_store_integer(dtype, data, index, value.integer);
}

static int64_t array_cells(const Program *program, int array) {
  int64_t cells = 1;
  for (int axis = 0; axis < program->arrays[array].rank; axis++)
    cells *= program->dimensions[program->arrays[array].dimension[axis]].size;
  return cells;
}

int64_t array_offset(const Program *program, int array, const int64_t *at) {
  int64_t offset = 0;
  for (int axis = 0; axis < program->arrays[array].rank; axis++)
    offset = offset * program->dimensions[program->arrays[array].dimension[axis]].size + at[axis];
  return offset;
}

int64_t batch_index(const FormulaRequest *request, int64_t item, int axis) {
  for (int later = request->batch_rank - 1; later > axis; later--)
    item /= request->batch[later];
  return item % request->batch[axis];
}

static int64_t whole_item(const FormulaRequest *request, int64_t item) {
  int64_t whole = 0;
  for (int axis = 0; axis < request->batch_rank; axis++)
    whole = whole * request->whole[axis] + request->first[axis] + batch_index(request, item, axis);
  return whole;
}

int64_t item_extent(const Program *program, int dimension, int64_t item, const long long *records) {
  const Dimension *d = &program->dimensions[dimension];
  if (d->counts_records && records)
    return records[item];
  if (d->ragged_array == NONE)
    return d->size;
  const Input *input = program->arrays[d->ragged_array].input;
  int64_t index = batch_index(&program->request, item, input->batch_axis);
  return input->offsets[index + 1] - input->offsets[index];
}

static int64_t first_element(const Program *program, int index, int64_t item) {
  const Array *array = &program->arrays[index];
  if (array->storage == ARRAY_PER_ITEM)
    return item * array_cells(program, index);
  if (array->storage != ARRAY_INPUT || array->input->batch_axis == NONE)
    return 0;
  int64_t at = batch_index(&program->request, item, array->input->batch_axis);
  int64_t start = array->input->offsets ? array->input->offsets[at] : at;
  for (int axis = array->input->offsets != NULL; axis < array->rank; axis++)
    start *= program->dimensions[array->dimension[axis]].size;
  return start;
}

void evaluator_open(Evaluator *evaluator, const Program *program, const Frame *frame, int64_t item) {
  *evaluator = (Evaluator){.program = program, .frame = frame, .item = item};
  for (int d = 0; d < program->dimension_count; d++)
    evaluator->extent[d] = item_extent(program, d, item, frame->records);
  for (int i = 0; i < program->array_count; i++)
    if (frame->data[i])
      evaluator->data[i] = (char *)frame->data[i] +
                           first_element(program, i, item) * (int64_t)gm_dtype_size(program->arrays[i].dtype);
}

bool evaluator_is_stopped(Evaluator *evaluator) {
  if (++evaluator->work % 256 == 0 && __atomic_load_n(&evaluator->frame->status->word, __ATOMIC_RELAXED))
    evaluator->stopped = true;
  return evaluator->stopped;
}

void evaluator_report(Evaluator *e) {
  Status *status = e->frame->status;
  if (!e->fault)
    return;
  e->stopped = true;
  if (!__sync_bool_compare_and_swap(&status->word, STATUS_RUNNING, STATUS_FAULT))
    return;
  status->kind = e->fault < 0 ? FAULT_NOT_READY : FAULT_AT_SITE;
  status->site = e->fault < 0 ? -e->fault : e->fault;
  status->item = e->item;
  status->step = e->step;
  for (int axis = 0; axis < MAX_AXES; axis++)
    status->cell[axis] = e->slot[axis];
}

// ---- Reads

static int64_t inside_by_rule(EdgeRule rule, int64_t at, int64_t extent) {
  if (rule == EDGE_CLAMP || extent == 1)
    return at < 0 ? 0 : extent - 1;
  int64_t period = rule == EDGE_WRAP ? extent : 2 * extent - 2;
  at = (at % period + period) % period;
  return at < extent ? at : period - at;
}

static Number read_table(Evaluator *e, const Expr *read, const int64_t *at) {
  Number value = {0};
  CellState state = e->read_table(e, read->array, at, &value);
  if (state == CELL_READY)
    return convert(value, dtype_type(e->program->arrays[read->array].dtype), read->type);
  if (state == CELL_UNDEFINED && read->args[2])
    return evaluate(e, read->args[2]);
  return fault(e, state == CELL_NOT_READY ? -read->site : read->site);
}

static Number load(const Evaluator *e, const Expr *read, const int64_t *at) {
  const Array *array = &e->program->arrays[read->array];
  GmDtype dtype = array->dtype;
  bool is_sparse = array_is_sparse(array);
  int64_t offset = is_sparse ? find_entry(&array->input->entries, at[0], at[1])
                             : array_offset(e->program, read->array, at);
  if (is_sparse && (offset == NONE || array->input->entries.is_pattern))
    return convert(integer(offset != NONE), TYPE_INT, read->type);
  Number value = load_number(dtype, e->data[read->array], offset);
  if (dtype == GM_UINT64 && read->type != TYPE_INT)
    return real(read->type, read->type == TYPE_F32 ? (double)(float)(uint64_t)value.integer
                                                   : (double)(uint64_t)value.integer);
  return convert(value, dtype_type(dtype), read->type);
}

static Number read_array(Evaluator *e, const Expr *read) {
  const Array *array = &e->program->arrays[read->array];
  int64_t at[MAX_AXES] = {0};
  for (int axis = 0; axis < array->rank; axis++)
    at[axis] = evaluate(e, read->args[axis]).integer;
  if (array->is_table)
    return read_table(e, read, at);
  const Expr *edge = NULL;
  bool strays = false;
  for (int axis = 0; axis < array->rank; axis++) {
    int64_t extent = e->extent[array->dimension[axis]];
    EdgeRule rule = array->edge[axis];
    if (at[axis] >= 0 && at[axis] < extent)
      continue;
    if (rule == EDGE_NUMBER)
      edge = read->args[array->rank + axis];
    else if (rule != EDGE_NONE && extent > 0)
      at[axis] = inside_by_rule(rule, at[axis], extent);
    else
      strays = true;
    e->keep |= rule == EDGE_NONE && e->keeps_rim && index_is_shift(index_form(read->args[axis]));
  }
  return strays ? fault(e, read->site) : edge ? evaluate(e, edge) : load(e, read, at);
}

// ---- Folds

bool evaluate_condition(Evaluator *e, const Expr *expr) {
  Number value = evaluate(e, expr);
  return expr->type == TYPE_INT ? value.integer != 0 : value.real != 0;
}

// Reals gather in float64 whatever their type, which makes this the better oracle.
typedef struct {
  Number value;
  int64_t key;
  bool has_terms;
} Total;

static bool wins(const Expr *fold, Number value, int64_t key, const Total *total) {
  Op better = fold->fold == FOLD_ARGMIN ? OP_LESS : OP_GREATER;
  if (fold->args[FOLD_BODY]->type == TYPE_INT)
    return value.integer == total->value.integer
               ? key < total->key
               : compare_integers(better, value.integer, total->value.integer);
  double best = total->value.real;
  if (value.real == best || (isnan(value.real) && isnan(best)))
    return key < total->key;
  return isnan(value.real) || compare_reals(better, value.real, best);
}

static void add_term(Evaluator *e, const Expr *fold, Total *total) {
  static const Op ops[] = {[FOLD_SUM] = OP_ADD,
                           [FOLD_PROD] = OP_MULTIPLY,
                           [FOLD_MIN] = OP_MIN,
                           [FOLD_MAX] = OP_MAX,
                           [FOLD_LOGSUMEXP] = OP_LOGSUMEXP};
  if (fold->args[FOLD_CONDITION] && !evaluate_condition(e, fold->args[FOLD_CONDITION]))
    return;
  Number term = evaluate(e, fold->args[FOLD_BODY]);
  int64_t key = fold->args[FOLD_KEY] ? evaluate(e, fold->args[FOLD_KEY]).integer : 0;
  if (!total->has_terms || (fold->args[FOLD_KEY] && wins(fold, term, key, total)))
    *total = (Total){term, key, true};
  else if (!fold->args[FOLD_KEY] && fold->type == TYPE_INT)
    integer_arithmetic(ops[fold->fold], total->value.integer, term.integer, &total->value.integer);
  else if (!fold->args[FOLD_KEY])
    total->value.real = real_arithmetic(ops[fold->fold], total->value.real, term.real);
}

static void run_entries(Evaluator *e, const Expr *fold, const Expr *driver, Total *total) {
  const Entries *entries = entries_of(e->program, driver);
  int64_t row = evaluate(e, driver->args[0]).integer;
  for (int64_t k = entries->starts[row]; k < entries->starts[row + 1] && !evaluator_is_stopped(e); k++) {
    e->slot[driver->args[1]->variables->slot] = entries->columns[k];
    add_term(e, fold, total);
  }
}

static void run_loop(Evaluator *e, const Expr *fold, int loop, Total *total) {
  const Expr *driver = loop + 1 == fold_loop_count(fold) ? fold_driver(e->program, fold) : NULL;
  if (driver) {
    run_entries(e, fold, driver, total);
    return;
  }
  int64_t start = evaluate(e, fold_start(fold, loop)).integer,
          end = evaluate(e, fold_end(fold, loop)).integer;
  for (int64_t k = start; k < end && !evaluator_is_stopped(e); k++) {
    e->slot[fold->variables[loop].slot] = k;
    if (loop + 1 < fold_loop_count(fold))
      run_loop(e, fold, loop + 1, total);
    else
      add_term(e, fold, total);
  }
}

static Number evaluate_fold(Evaluator *e, const Expr *fold) {
  Total total = {.key = -1};
  run_loop(e, fold, 0, &total);
  if (fold->args[FOLD_KEY])
    return integer(total.key);
  if (total.has_terms)
    return fold->type == TYPE_INT ? total.value : real(fold->type, total.value.real);
  if (fold->fold == FOLD_SUM || fold->fold == FOLD_PROD)
    return convert(integer(fold->fold == FOLD_PROD), TYPE_INT, fold->type);
  return fold->type == TYPE_INT ? fault(e, fold->site)
                                : real(fold->type, fold->fold == FOLD_MIN ? INFINITY : -INFINITY);
}

// ---- Operations

static Number evaluate_random(Evaluator *e, const Expr *expr) {
  unsigned long long key = random_key(e->frame->seed, whole_item(&e->program->request, e->item), e->step,
                                      (int)expr->constant.integer);
  for (int i = 0; i < expr->count; i++)
    if (expr->args[i])
      key = random_mix(key, evaluate(e, expr->args[i]).integer);
  if (expr->type == TYPE_F32)
    return real(TYPE_F32, expr->op == OP_RAND ? rand_f32(key) : randn_f32(key));
  return real(TYPE_F64, expr->op == OP_RAND ? rand_f64(key) : randn_f64(key));
}

static Number evaluate_fused(Evaluator *e, const Expr *sum) {
  const Expr *product = sum->args[sum->fused];
  double addend = sum->fused == 1 ? evaluate(e, sum->args[0]).real : 0;
  double a = evaluate(e, product->args[0]).real,
         b = product->count == 2 ? evaluate(e, product->args[1]).real : a;
  if (sum->fused == 0)
    addend = evaluate(e, sum->args[1]).real;
  if (sum->op == OP_SUBTRACT && sum->fused == 0)
    addend = -addend;
  else if (sum->op == OP_SUBTRACT)
    a = -a;
  return real(sum->type, sum->type == TYPE_F32 ? fmaf((float)a, (float)b, (float)addend) : fma(a, b, addend));
}

static Number whole_power(Type type, double base, int64_t exponent) {
  if (exponent == 1)
    return real(type, base);
  double half = whole_power(type, base, exponent / 2).real, square = real(type, half * half).real;
  return real(type, exponent % 2 ? square * base : square);
}

static Number narrow(GmDtype dtype, Number value) {
  int64_t storage = 0;
  store_number(dtype, &storage, 0, value);
  return load_number(dtype, &storage, 0);
}

static Number evaluate_operation(Evaluator *e, const Expr *expr) {
  Type from = expr->args[0]->type;
  Number a = evaluate(e, expr->args[0]), b = expr->count > 1 ? evaluate(e, expr->args[1]) : a, result;
  if (op_compares(expr->op))
    return integer(from == TYPE_INT ? compare_integers(expr->op, a.integer, b.integer)
                                    : compare_reals(expr->op, a.real, b.real));
  switch (expr->op) {
  case OP_ISNAN:
    return integer(from != TYPE_INT && isnan(a.real));
  case OP_CONVERT:
    return convert(a, from, expr->type);
  case OP_WHOLE:
    return a.real == floor(a.real) && fabs(a.real) < 0x1p62 ? integer((int64_t)a.real) : fault(e, expr->site);
  case OP_NARROW:
    return narrow(expr->dtype, a);
  case OP_POWER_WHOLE:
    return whole_power(from, a.real, expr->constant.integer);
  default:
    if (from != TYPE_INT)
      return real(from, real_arithmetic(expr->op, a.real, b.real));
    return integer_arithmetic(expr->op, a.integer, b.integer, &result.integer) ? result
                                                                               : fault(e, expr->site);
  }
}

static int64_t count_cells(const Evaluator *e, const Array *array) {
  int64_t cells = 1;
  for (int axis = 0; axis < array->rank; axis++)
    cells *= e->extent[array->dimension[axis]];
  return cells;
}

Number evaluate(Evaluator *e, const Expr *expr) {
  switch (expr->op) {
  case OP_CONSTANT:
    return expr->constant;
  case OP_NUMBER:
    return convert(e->frame->number[expr->number], dtype_type(e->program->numbers[expr->number]->dtype),
                   expr->type);
  case OP_VARIABLE:
    return integer(e->slot[expr->variables->slot]);
  case OP_STEP:
    return integer(e->step);
  case OP_EXTENT:
    return integer(e->extent[expr->dimension]);
  case OP_END:
    return integer(e->extent[expr->dimension] - 1);
  case OP_COUNT:
    return integer(count_cells(e, &e->program->arrays[expr->array]));
  case OP_READ:
    return read_array(e, expr);
  case OP_FOLD:
    return evaluate_fold(e, expr);
  case OP_RAND:
  case OP_RANDN:
    return evaluate_random(e, expr);
  case OP_CHOOSE:
    return evaluate(e, expr->args[evaluate_condition(e, expr->args[0]) ? 1 : 2]);
  case OP_AND:
    return integer(evaluate_condition(e, expr->args[0]) && evaluate_condition(e, expr->args[1]));
  case OP_OR:
    return integer(evaluate_condition(e, expr->args[0]) || evaluate_condition(e, expr->args[1]));
  case OP_NOT:
    return integer(!evaluate_condition(e, expr->args[0]));
  default:
    return expr->fused == NONE ? evaluate_operation(e, expr) : evaluate_fused(e, expr);
  }
}
