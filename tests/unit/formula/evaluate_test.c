// What expressions are worth: in a formula, and as a reduction's condition.
#include "fixture.h"
#include "gpu/formula/condition.h"
#include "gpu/formula/evaluate.h"
#include "support/expressions.h"

#include <stdio.h>

// The last statement's value, or the operation that faulted.
static double value_of(const char *lets, const char *expression, const char *dtype, Op *faulted) {
  char text[512], given[100];
  snprintf(text, sizeof text, "%s\nused = x[0] + A[0,0]\ns = %s\nreturn s", lets, expression);
  snprintf(given, sizeof given, "x[5]:int64 A[2,3]:int64 dtype:%s", dtype);
  Checked *checked = accept_formula(text, given);
  const Program *program = checked->program;
  Frame frame = {.items = 1, .status = &(Status){0}};
  for (int i = 0; i < program->array_count; i++)
    if (program->arrays[i].input)
      frame.data[i] = program->arrays[i].rank == 1 ? (void *)EXPRESSION_X : (void *)EXPRESSION_A;
  Evaluator evaluator;
  evaluator_open(&evaluator, program, &frame, 0);
  const Expr *value = program->body->next->value;
  Number number = evaluate(&evaluator, value);
  double result = value->type == TYPE_INT ? (double)number.integer : number.real;
  assert_int_equal(evaluator.fault != 0, faulted != NULL);
  for (const Expr *expr = program->last_expr; faulted && expr; expr = expr->previous)
    if (expr->site == evaluator.fault)
      *faulted = expr->op;
  checked_free(checked);
  return result;
}

static void check_values(const char *lets, const KnownExpression *known, size_t count, const char *dtype) {
  for (; count--; known++) {
    double value = value_of(lets, known->text, dtype, NULL);
    bool is_close = isfinite(known->value) && fabs(value - known->value) <= 1e-15 * fabs(known->value);
    if (!is_close && value != known->value && !(isnan(value) && isnan(known->value)))
      fail_msg("%s is %.17g, not %.17g", known->text, value, known->value);
  }
}

static void integers(void **state) {
  (void)state;
  check_values("", WHOLE_EXPRESSIONS, COUNT_OF(WHOLE_EXPRESSIONS), "int64");
}

static void reals(void **state) {
  (void)state;
  check_values("", REAL_EXPRESSIONS, COUNT_OF(REAL_EXPRESSIONS), "float64");
}

static void lines_go_on_in_brackets_and_after_operators(void **state) {
  (void)state;
  const KnownExpression known[] = {
      {"1 +\n 2", 3},         {"(1\n + 2)", 3}, {"A[1,\n0\n]", 4},         {"1 + # one\n\n 2 # two; 3", 3},
      {"1 ?\n 2 :\n 3;;", 2}, {"\t1 + 2\r", 3}, {"sum(x[k]\n for k)", 14},
  };
  check_values("# é, in a comment", known, COUNT_OF(known), "int64");
}

static void lets_act_as_if_written_out(void **state) {
  (void)state;
  const char *lets = "let two = 1 + 1; let minus(a, b) = a - b; let here = x[k]; let first(f) = f[0]\n"
                     "let guarded(a, b) = a ? b : 0; let total(a) = sum(a for k in range(3))\n"
                     "let early = late; let late = 7; let abs(a) = a; let pi = 3";
  const KnownExpression known[] = {
      {"two * two", 4},
      {"minus(5, 2 - 1)", 4},
      {"minus(minus(9, 1), two)", 6},
      {"sum(here for k)", 14},
      {"first(x)", 3},
      {"guarded(0, x[9])", 0},
      {"early", 7},
      {"abs(-2) + pi", 1},
      {"sum(total(k) for k in range(5))", 30}, // the argument's k is the caller's
  };
  check_values(lets, known, COUNT_OF(known), "int64");
}

static void edges_answer_reads_far_outside(void **state) {
  (void)state;
  const char *text = "x[-1] * 1000 + x[5] * 100 + x[-7] * 10 + x[11]";
  assert_int_equal(value_of("edge x = wrap", text, "int64", NULL), 5311);
  assert_int_equal(value_of("edge x = clamp", text, "int64", NULL), 3535);
  assert_int_equal(
      value_of("edge x = mirror", "x[-2] * 1000 + x[6] * 100 + x[-4] * 10 + x[8]", "int64", NULL), 4453);
  assert_int_equal(value_of("edge x = 7", text, "int64", NULL), 7777);
  assert_int_equal(value_of("edge A = (wrap, 9)", "A[-1,0] * 100 + A[0,3] * 10 + A[2,-1]", "int64", NULL),
                   499);
}

static void faults_name_their_operation(void **state) {
  (void)state;
  const struct {
    const char *text, *dtype;
    Op op;
  } faults[] = {
      {"x[x[4]]", "int64", OP_READ},
      {"A[0, x[0]]", "int64", OP_READ}, // inside the array's memory, but not its row
      {"x[-x[1]]", "int64", OP_READ},
      {"x[x[1] / 2]", "float64", OP_WHOLE},
      {"x[nan]", "float64", OP_WHOLE},
      {"1 // (x[1] - 1)", "int64", OP_FLOOR_DIVIDE},
      {"1 % (x[1] - 1)", "int64", OP_MODULO},
      {"min(x[k] for k if x[k] > 5)", "int64", OP_FOLD},
      {"2^-x[1]", "int64", OP_POWER},
  };
  for (size_t i = 0; i < COUNT_OF(faults); i++) {
    Op op = OP_CONSTANT;
    value_of("", faults[i].text, faults[i].dtype, &op);
    assert_int_equal(op, faults[i].op);
  }
}

static bool holds(const char *text, GmDtype dtype, const void *element) {
  GmError error = {0};
  Condition *condition = condition_parse(gm_text_of(text), dtype, (FormulaLimits){0}, &error);
  if (!condition)
    fail_msg("%s", error.message);
  bool result = condition_holds(condition, element, 0);
  condition_free(condition);
  return result;
}

static void conditions_follow_the_element_type(void **state) {
  (void)state;
  assert_true(holds("x == 0.1", GM_FLOAT32, &(float){0.1F}));
  assert_true(holds("x == 0.1", GM_FLOAT16, &(uint16_t){0x2e66}));
  assert_false(holds("x == 0.1", GM_FLOAT64, &(double){0.1F}));
  assert_true(holds("x > 9007199254740992", GM_INT64, &(int64_t){9007199254740993}));
  assert_true(holds("x > 0", GM_UINT64, &(uint64_t){UINT64_MAX}));
  assert_true(holds("x + 1 > 255 && x % 2", GM_UINT8, &(uint8_t){255}));
  assert_false(holds("x > 2.5 || x < -1", GM_INT8, &(int8_t){2}));
  assert_false(holds("x < 1 || x >= 1", GM_FLOAT64, &(double){NAN}));
}

static void conditions_are_one_safe_expression(void **state) {
  (void)state;
  const char *const refused[][2] = {
      {"1 > 0", "condition on x"},
      {"x > y", "unknown name 'y'"},
      {"5 % x", "positive constant"},
      {"x > rand()", "random"},
      {"x > 1; x < 3", "the end"},
      {"x[0]", "0 axes"},
      {"", "expected"},
      {"sum(x for k in range(3))", "fold"},
  };
  for (size_t i = 0; i < COUNT_OF(refused); i++) {
    GmError error = {0};
    assert_null(condition_parse((GmText){refused[i][0], strlen(refused[i][0])}, GM_INT32, (FormulaLimits){0},
                                &error));
    assert_int_equal(error.code, GM_BAD_FORMULA);
    assert_contains(error.message, refused[i][1]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(integers),
      cmocka_unit_test(reals),
      cmocka_unit_test(lines_go_on_in_brackets_and_after_operators),
      cmocka_unit_test(lets_act_as_if_written_out),
      cmocka_unit_test(edges_answer_reads_far_outside),
      cmocka_unit_test(faults_name_their_operation),
      cmocka_unit_test(conditions_follow_the_element_type),
      cmocka_unit_test(conditions_are_one_safe_expression),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
