#include "gpu/formula/condition.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/checker.h"
#include "gpu/formula/evaluate.h"
#include "gpu/formula/print.h"
#include "gpu/formula/types.h"

#include <stdlib.h>

typedef struct {
  Input x;
  Program *program;
  Expr *test;
} Reading;

// The language has no unsigned integers. A uint64 is read exactly, as an int64, unless it is too large for
// one; only then does `as_real` decide.
struct Condition {
  GmDtype dtype;
  Reading exact, as_real;
};

// As with `skip`, 0.1 means the float16 nearest to it.
static void round_constants_to_half(Program *program) {
  for (Expr *expr = program->last_expr; expr; expr = expr->previous)
    for (int side = 0; op_compares(expr->op) && side < 2; side++)
      if (expr->args[side]->op == OP_CONSTANT && expr->args[!side]->op == OP_READ) {
        uint16_t half = 0;
        gm_store_real(GM_FLOAT16, &half, 0, expr->args[side]->constant.real);
        expr->args[side]->constant.real = gm_load_real(GM_FLOAT16, &half, 0);
      }
}

static bool check_reading(Checker *checker, Reading *reading, GmText text) {
  Program *program = checker->program;
  GmDtype dtype = reading->x.dtype;
  const Syntax *syntax = parse_expression(&program->arena, text);
  if (!syntax || !declare_names(checker, NULL) ||
      !(reading->test = resolve_expression(checker, syntax, NULL, PLACE_UNTIL, NONE)) ||
      !(reading->test =
            typed_condition(program, reading->test, dtype_type(dtype) == TYPE_F32 ? TYPE_F32 : TYPE_F64)))
    return false;
  if (!expr_find_op(reading->test, OP_READ))
    return REFUSE(checker, syntax->span, "where is a condition on x, such as x > 20");
  if (expr_can_fault(program, reading->test))
    return REFUSE(checker, syntax->span,
                  "in where, an integer // or %% needs a positive constant on its right");
  if (dtype == GM_FLOAT16)
    round_constants_to_half(program);
  return true;
}

static bool parse_reading(Reading *reading, GmText text, GmDtype dtype, FormulaLimits limits,
                          GmError *error) {
  reading->x = (Input){.name = "x", .dtype = dtype, .batch_axis = NONE};
  Checker *checker = checker_open(
      &(FormulaRequest){FORMULA_CONDITION, .inputs = &reading->x, .input_count = 1, .limits = limits}, error);
  return checker && (reading->program = checker_close(checker, check_reading(checker, reading, text)));
}

Condition *condition_parse(GmText text, GmDtype dtype, FormulaLimits limits, GmError *error) {
  Condition *condition = calloc(1, sizeof *condition);
  if (!condition) {
    gm_fail_memory(error);
    return NULL;
  }
  condition->dtype = dtype;
  if (parse_reading(&condition->exact, text, dtype == GM_UINT64 ? GM_INT64 : dtype, limits, error) &&
      (dtype != GM_UINT64 || parse_reading(&condition->as_real, text, dtype, limits, error)))
    return condition;
  condition_free(condition);
  return NULL;
}

void condition_free(Condition *condition) {
  if (condition) {
    program_free(condition->exact.program);
    program_free(condition->as_real.program);
  }
  free(condition);
}

bool condition_holds(const Condition *condition, const void *data, int64_t index) {
  bool is_large = condition->dtype == GM_UINT64 && gm_load_integer(GM_INT64, data, index) < 0;
  const Reading *reading = is_large ? &condition->as_real : &condition->exact;
  Evaluator evaluator = {.program = reading->program};
  evaluator.data[0] = (char *)data + index * (int64_t)gm_dtype_size(condition->dtype);
  Number value = evaluate(&evaluator, reading->test);
  return reading->test->type == TYPE_INT ? value.integer != 0 : value.real != 0;
}

double condition_cost(const Condition *condition) {
  return expr_cost(condition->exact.program, condition->exact.test);
}

static bool substitute_element(Printer *printer, const Expr *expr, Operand *value) {
  (void)printer;
  *value = operand("((%s)x)", type_name(expr->type));
  return expr->op == OP_READ;
}

static void print_reading(const Reading *reading, Text *out) {
  Printer printer = {reading->program, out, .substitute = substitute_element};
  text_append(out, "{\n");
  Operand value = print_expr(&printer, reading->test);
  text_add(out, "return %s != 0;\n}\n", value.text);
}

void condition_print(const Condition *condition, Text *out) {
  text_skeleton(out, "../formula/cell.h");
  text_add(out, "INLINE bool where_holds(%s x) {\n",
           storage_name(condition->dtype == GM_FLOAT16 ? GM_FLOAT32 : condition->dtype));
  if (condition->dtype == GM_UINT64) {
    text_append(out, "if (x >> 63) ");
    print_reading(&condition->as_real, out);
  }
  print_reading(&condition->exact, out);
  text_append(out, "}\n");
}
