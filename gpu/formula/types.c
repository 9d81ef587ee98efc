#include "gpu/formula/types.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/checker.h"

enum { LARGEST_WHOLE_POWER = 16 };

// Where integers are not `exact`, their products and powers are real: they may round, but cannot wrap.
typedef struct {
  Program *program;
  Type real;
  bool exact;
  bool all_exact; // the working type is an integer, or this is an index
} Context;

static Expr *typed(Context context, Expr *expr);

static double rounded(Type type, double value) { return type == TYPE_F32 ? (double)(float)value : value; }

static bool reads_int64(const Expr *expr, void *program) {
  return expr->op == OP_READ && ((const Program *)program)->arrays[expr->array].dtype == GM_INT64;
}

// Half a dozen timestamps in nanoseconds are enough.
static bool is_sum_that_may_wrap(Program *program, const Expr *expr) {
  return expr->op == OP_FOLD && expr->fold == FOLD_SUM && expr->type == TYPE_INT &&
         !op_compares(expr->args[FOLD_BODY]->op) && expr_find(expr->args[FOLD_BODY], reads_int64, program);
}

// An integer sum that becomes a real is taken in float64, where it may round but cannot wrap.
static Expr *converted(Context context, Expr *expr, Type type) {
  if (expr && type != TYPE_INT && is_sum_that_may_wrap(context.program, expr)) {
    if (!(expr->args[FOLD_BODY] = converted(context, expr->args[FOLD_BODY], TYPE_F64)))
      return NULL;
    expr->type = TYPE_F64;
  }
  if (!expr || expr->type == type)
    return expr;
  if (expr->op == OP_CONSTANT && type != TYPE_INT) {
    long long integer = expr->constant.integer;
    expr->constant.real = expr->type != TYPE_INT ? rounded(type, expr->constant.real)
                          : type == TYPE_F32     ? (double)(float)integer
                                                 : (double)integer;
  } else if (!(expr = build_unary(context.program, type == TYPE_INT ? OP_WHOLE : OP_CONVERT, expr->span,
                                  expr))) {
    return NULL;
  }
  expr->type = type;
  return expr;
}

static Expr *narrowed(Context context, Expr *expr, GmDtype dtype) {
  if (gm_dtype_is_float(dtype) || gm_dtype_size(dtype) == 8)
    return expr;
  if ((expr = build_unary(context.program, OP_NARROW, expr ? expr->span : (Span){0}, expr)))
    expr->dtype = dtype;
  return expr;
}

static Expr *typed_index(Context context, Expr *index) {
  Context exact = {context.program, TYPE_F64, true, true};
  return converted(exact, typed(exact, index), TYPE_INT);
}

// Types operands [from, to), and says whether any is real.
static bool type_operands(Context context, Expr *expr, int from, int to, bool *any_real) {
  for (int i = from; i < to; i++) {
    if (expr->args[i] && !(expr->args[i] = typed(context, expr->args[i])))
      return false;
    *any_real |= expr->args[i] && expr->args[i]->type != TYPE_INT;
  }
  return true;
}

static bool convert_operands(Context context, Expr *expr, int from, int to, Type type) {
  for (int i = from; i < to; i++)
    if (expr->args[i] && !(expr->args[i] = converted(context, expr->args[i], type)))
      return false;
  return true;
}

static Expr *typed_read(Context context, Expr *read) {
  const Array *array = &context.program->arrays[read->array];
  bool is_real = gm_dtype_is_float(array->dtype) || (array->dtype == GM_UINT64 && !context.all_exact);
  for (int axis = 0; axis < array->rank; axis++)
    if (!(read->args[axis] = typed_index(context, read->args[axis])))
      return NULL;
  if (!type_operands(context, read, array->rank, read->count, &is_real))
    return NULL;
  read->type = is_real ? context.real : TYPE_INT;
  for (int i = array->rank; i < read->count && array->storage != ARRAY_INPUT; i++)
    if (read->args[i] && !(read->args[i] = narrowed(context, read->args[i], array->dtype)))
      return NULL;
  if (!convert_operands(context, read, array->rank, read->count, read->type))
    return NULL;
  if (array->is_table && !array->table_edge)
    context.program->arrays[read->array].table_edge = read->args[array->rank];
  return read;
}

static Expr *typed_fold(Context context, Expr *fold) {
  bool is_real = fold->fold == FOLD_LOGSUMEXP || (fold->fold == FOLD_PROD && !context.exact), unused = false;
  if (!type_operands(context, fold, FOLD_BODY, FOLD_CONDITION, &is_real) ||
      !type_operands(context, fold, FOLD_CONDITION, FOLD_KEY, &unused))
    return NULL;
  for (int i = FOLD_KEY; i < fold->count; i++)
    if (fold->args[i] && !(fold->args[i] = typed_index(context, fold->args[i])))
      return NULL;
  // In a real formula an empty min is inf, even over an integer input.
  is_real |= !context.all_exact && (fold->fold == FOLD_MIN || fold->fold == FOLD_MAX) && !context.exact;
  Type body = is_real ? context.real : TYPE_INT;
  fold->type = fold->args[FOLD_KEY] ? TYPE_INT : body;
  return convert_operands(context, fold, FOLD_BODY, FOLD_CONDITION, body) ? fold : NULL;
}

// A scalar that holds an index, such as an argmin, must compare with one in all of its 64 bits.
static bool is_wide_scalar(Context context, const Expr *expr) {
  return expr->op == OP_READ && expr->count == 0 && context.program->arrays[expr->array].dtype == GM_FLOAT64;
}

static Expr *typed_comparison(Context context, Expr *expr) {
  bool is_real = false;
  context.exact = true;
  if (!type_operands(context, expr, 0, expr->count, &is_real))
    return NULL;
  Type type = is_real ? context.real : TYPE_INT;
  for (int side = 0; side < 2 && expr->count == 2; side++)
    if (is_wide_scalar(context, expr->args[side]) && expr->args[!side]->type == TYPE_INT)
      type = expr->args[side]->type = TYPE_F64;
  expr->type = TYPE_INT;
  return convert_operands(context, expr, 0, expr->count, type) ? expr : NULL;
}

static void specialise_power(Expr *power) {
  const Expr *exponent = power->args[1];
  if (exponent->op != OP_CONSTANT)
    return;
  double value = exponent->type == TYPE_INT ? (double)exponent->constant.integer : exponent->constant.real;
  bool is_small = value >= 1 && value <= LARGEST_WHOLE_POWER && value == (int)value;
  if (value == 2 || (is_small && power->type != TYPE_INT)) {
    power->op = value == 2 ? OP_SQUARE : OP_POWER_WHOLE;
    power->constant.integer = (int)value;
    power->count = 1;
  }
}

static void fuse_product(Expr *sum) {
  for (int side = 1; side >= 0; side--)
    if (sum->args[side]->op == OP_MULTIPLY || sum->args[side]->op == OP_SQUARE)
      sum->fused = side;
}

static Expr *typed_arithmetic(Context context, Expr *expr) {
  int first = expr->op == OP_CHOOSE;
  bool is_real =
      op_is_real(expr->op) || (!context.exact && (expr->op == OP_MULTIPLY || expr->op == OP_POWER));
  bool unused = false;
  Context inner = context;
  inner.exact = expr->op == OP_FLOOR_DIVIDE || expr->op == OP_MODULO ||
                (context.exact && (context.all_exact || !op_is_real(expr->op)));
  if (!type_operands(context, expr, 0, first, &unused) ||
      !type_operands(inner, expr, first, expr->count, &is_real))
    return NULL;
  const Expr *last = expr->args[expr->count - 1];
  // In a real formula, 2^-1 is a half wherever it stands.
  is_real |=
      expr->op == OP_POWER && !context.all_exact && !(last->op == OP_CONSTANT && last->constant.integer >= 0);
  expr->type = is_real ? context.real : TYPE_INT;
  if (!convert_operands(context, expr, first, expr->count, expr->type))
    return NULL;
  if (expr->op == OP_POWER)
    specialise_power(expr);
  if (is_real && (expr->op == OP_ADD || expr->op == OP_SUBTRACT))
    fuse_product(expr);
  return expr;
}

static Expr *typed(Context context, Expr *expr) {
  bool unused = false;
  if (op_compares(expr->op) || expr->op == OP_ISNAN)
    return typed_comparison(context, expr);
  switch (expr->op) {
  case OP_CONSTANT:
    return expr->type == TYPE_INT ? expr : converted(context, expr, context.real);
  case OP_NUMBER:
    expr->type = context.program->numbers[expr->number]->dtype == GM_INT64 ? TYPE_INT : context.real;
    return expr;
  case OP_VARIABLE:
  case OP_STEP:
  case OP_EXTENT:
  case OP_END:
  case OP_COUNT:
    return expr;
  case OP_RAND:
  case OP_RANDN:
    expr->type = context.real;
    return expr;
  case OP_READ:
    return typed_read(context, expr);
  case OP_FOLD:
    return typed_fold(context, expr);
  case OP_AND:
  case OP_OR:
  case OP_NOT:
    return type_operands(context, expr, 0, expr->count, &unused) ? expr : NULL;
  default:
    return typed_arithmetic(context, expr);
  }
}

static Context context_for(Program *program, GmDtype dtype) {
  bool is_integer = !gm_dtype_is_float(program->dtype);
  return (Context){program, dtype == GM_FLOAT32 ? TYPE_F32 : TYPE_F64, is_integer, is_integer};
}

Expr *typed_condition(Program *program, Expr *expr, Type real) {
  return typed((Context){program, real, true, false}, expr);
}

// A returned expression decides its array's type: an argmin gives integers in any formula.
static void fit_result(const Program *program, Array *result, const Expr *value) {
  if (value->op == OP_READ && value->type == TYPE_INT && program->arrays[value->array].storage != ARRAY_INPUT)
    result->dtype = program->arrays[value->array].dtype;
  else if (value->type == TYPE_INT)
    result->dtype = GM_INT64;
  else
    result->dtype = value->type == TYPE_F32 ? GM_FLOAT32 : GM_FLOAT64;
}

Statement *typed_statement(Program *program, Statement *statement) {
  if (!statement)
    return NULL;
  int target = statement->target->array;
  Array *array = &program->arrays[target];
  Context context = context_for(program, array->dtype);
  if (!typed(context, statement->target) || !(statement->value = typed(context, statement->value)))
    return NULL;
  if (array->is_hidden && (target == program->value || target == program->until || target == program->coords))
    fit_result(program, array, statement->value);
  statement->target->type = dtype_type(array->dtype);
  statement->value =
      narrowed(context, converted(context, statement->value, statement->target->type), array->dtype);
  return statement->value ? statement : NULL;
}

static bool refuse_reals(Checker *checker, const Input *real_input) {
  const char *dtype = gm_dtype_name(checker->program->dtype);
  if (real_input)
    return gm_fail(checker->error, GM_BAD_FORMULA,
                   "dtype is %s, but the input '%s' is real; use a float dtype", dtype, real_input->name);
  return REFUSE(checker, checker->first_real,
                "dtype is %s, but this needs real numbers; use a float dtype, or // and whole numbers",
                dtype);
}

static bool choose_working_type(Checker *checker) {
  Program *program = checker->program;
  const FormulaRequest *request = &program->request;
  const Input *real_input = NULL;
  size_t widest = 0;
  for (const Input *input = request->inputs; input < request->inputs + request->input_count; input++)
    if (gm_dtype_is_float(input->dtype)) {
      real_input = input;
      if (!input->is_number && gm_dtype_size(input->dtype) > widest)
        widest = gm_dtype_size(input->dtype);
    }
  bool needs_reals = real_input || checker->needs_reals;
  program->dtype = request->has_dtype     ? request->dtype
                   : widest && widest < 8 ? GM_FLOAT32
                   : needs_reals          ? GM_FLOAT64
                                          : GM_INT64;
  if (program->dtype == GM_BOOL || program->dtype == GM_FLOAT16 || program->dtype == GM_UINT64)
    return gm_fail(checker->error, GM_BAD_REQUEST,
                   "%s is no working type; use float32, float64, int64 or a narrower integer",
                   gm_dtype_name(program->dtype));
  return !needs_reals || gm_dtype_is_float(program->dtype) || refuse_reals(checker, real_input);
}

static bool type_list(Program *program, Statement *list) {
  for (; list; list = list->next)
    if (!typed_statement(program, list))
      return false;
  return true;
}

bool settle_types(Checker *checker) {
  Program *program = checker->program;
  if (!choose_working_type(checker))
    return false;
  GmDtype wide = gm_dtype_is_float(program->dtype) ? GM_FLOAT64 : GM_INT64;
  for (int i = 0; i < program->array_count; i++) {
    Array *array = &program->arrays[i];
    bool is_table_result = (i == program->value || i == program->coords) &&
                           program->request.kind == FORMULA_WAVEFRONT && array->is_hidden;
    if (array->storage == ARRAY_PER_ITEM)
      array->dtype = array->rank == 0 && !is_table_result ? wide : program->dtype;
  }
  return type_list(program, program->setup) && type_list(program, program->body) &&
         type_list(program, program->finish);
}
