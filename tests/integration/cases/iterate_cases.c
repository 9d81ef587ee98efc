// What an iteration means. Each formula costs a compile, so one often checks several things.
#include "expect.h"
#include "support/expressions.h"

#include <stdio.h>
#include <stdlib.h>

#define ITERATE(formula, params, ...)                                                                        \
  case_call(on, "iterate", "{formula: %s, " params "}", formula, ##__VA_ARGS__)
#define REFUSED(code, formula, params, ...)                                                                  \
  case_refused(on, code, "iterate", "{formula: %s, " params "}", formula, ##__VA_ARGS__)

// As one chain of choices, so that all make a single statement.
static void check_expressions(const TestExecutor *on, const KnownExpression *known, size_t count) {
  char formula[8192], *end = stpcpy(formula, "used = A[0,0]\nv[i] = ");
  double expected[100];
  for (size_t i = 0; i < count; i++) {
    end += snprintf(end, 100, "i == %zu ? (%s) :\n", i, known[i].text);
    expected[i] = known[i].value;
  }
  stpcpy(end, "0\nreturn v");
  const GmValue *result =
      ITERATE(formula, "inputs: {x: %A, A: %A}, shape: [%d], steps: 1", TEST_ARRAY(GM_INT64, EXPRESSION_X, 5),
              TEST_ARRAY(GM_INT64, EXPRESSION_A, 2, 3), (int)count);
  check_cells(on, result, "value", 1e-15, expected, count);
}

static void every_operator_function_and_fold(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  check_expressions(on, WHOLE_EXPRESSIONS, COUNT_OF(WHOLE_EXPRESSIONS));
  check_expressions(on, REAL_EXPRESSIONS, COUNT_OF(REAL_EXPRESSIONS));
}

static void statements_run_in_order_on_old_values(void **state) {
  const TestExecutor *on = *state;
  const GmValue *result = ITERATE("u[i] = u[end-i]; seen[i] = seen[i] * 10 + u[i]\n"
                                  "init b = 1; a, b = b, a + b\n"
                                  "p[i], q[i] = q[i], p[i] + 1; p[t + 1] = -t; return b",
                                  "inputs: {u: [1, 2, 3], p: [4, 5, 6], q: [7, 8, 9]}, steps: 2, "
                                  "outputs: ['u', 'seen', 'a', 'p', 'q']");
  assert_cells(on, result, "arrays.u", 1, 2, 3);
  assert_cells(on, result, "arrays.seen", 31, 22, 13);
  assert_cells(on, result, "arrays.p", 5, 6, -1);
  assert_cells(on, result, "arrays.q", 8, 1, 10);
  assert_cells(on, result, "arrays.a", 1);
  assert_cells(on, result, "value", 2);
  assert_cells(on, result, "steps", 2);
  assert_null(test_find(result, "converged"));
  assert_null(test_find(result, "residual"));
}

// In each formula u starts as its input's bytes, and v only seems to.
static void starting_values_that_are_nearly_copies(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = ITERATE("init v[i,j] = A[j,i]; u[i,j] = u[i,j] + v[i,j] + A[i,j]; return u",
                                  "inputs: {u: [[10.5, 20], [30, 40]], A: [[1.0, 2], [4, 8]]}, steps: 1");
  assert_cells(on, result, "value", 12.5, 26, 36, 56);
  result = ITERATE("init v[i] = x[i]; u[i] = u[i] + v[i]; return u",
                   "inputs: {u: [[10.5, 20], [30, 40]], x: [1.0, 2]}, batch: ['u'], steps: 1");
  assert_cells(on, result, "value", 11.5, 22, 31, 42);
  result = ITERATE("init u[i], v[i] = x[i], u[i]; u[i] = u[i] + v[i]; return u",
                   "inputs: {u: [10.5, 20], x: [1.0, 2]}, steps: 1");
  assert_cells(on, result, "value", 11.5, 22);
}

static void every_edge_rule_and_the_rim(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result =
      ITERATE("edge w = wrap; edge c = clamp; edge m = mirror; edge z = 9; edge G = (wrap, 0)\n"
              "let both(f) = 10 * f[i-2] + f[i+1]; init k[i] = c[i] + 4\n"
              "w[i], c[i], m[i], z[i], r[i], k[i] = both(w), both(c), both(m), both(z), both(r), both(r)\n"
              "G[i,j] = G[i-1,j+1]; return G",
              "inputs: {w: [1, 2, 3, 4], c: [1, 2, 3, 4], m: [1, 2, 3, 4], z: [1, 2, 3, 4], r: [1, 2, 3, 4], "
              "G: [[1, 2], [3, 4], [5, 6]]}, steps: 1, outputs: ['w', 'c', 'm', 'z', 'r', 'k']");
  assert_cells(on, result, "arrays.w", 32, 43, 14, 21);
  assert_cells(on, result, "arrays.c", 12, 13, 14, 24);
  assert_cells(on, result, "arrays.m", 32, 23, 14, 23);
  assert_cells(on, result, "arrays.z", 92, 93, 14, 29);
  assert_cells(on, result, "arrays.r", 1, 2, 14, 4);
  assert_cells(on, result, "arrays.k", 5, 6, 14, 8);
  assert_cells(on, result, "value", 6, 0, 2, 0, 4, 0);
}

static void narrow_types_wrap_but_scalars_are_wide(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = ITERATE("u[i] = u[i] * 3; s = s + 1000 * u[0]",
                                  "inputs: {u: [100, -1]}, dtype: 'uint8', steps: 1, outputs: ['s']");
  assert_shape(on, result, "value", GM_UINT8, 2);
  assert_cells(on, result, "value", 44, 253);
  assert_cells(on, result, "arrays.s", 44000);
  result = ITERATE("u[i] = u[i] + 1; init s = 16777216; s = s + 1",
                   "inputs: {u: [16777216, 1]}, dtype: 'float32', steps: 3, outputs: ['s']");
  assert_shape(on, result, "value", GM_FLOAT32, 2);
  assert_cells(on, result, "value", 16777216, 4);
  assert_cells(on, result, "arrays.s", 16777219);
}

static void a_real_formula_sums_large_integers_without_wrapping(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const int64_t x[] = {INT64_C(1) << 62, INT64_C(1) << 62, INT64_C(1) << 62, (INT64_C(1) << 62) + 8};
  const GmValue *result =
      ITERATE("mean = sum(x[k] for k) / size(x); apart = sum(x[k] - x[0] for k); return mean",
              "inputs: {x: %A}, steps: 1, outputs: ['apart']", TEST_ARRAY(GM_INT64, x, 4));
  assert_cells(on, result, "value", 0x1p62);
  assert_cells(on, result, "arrays.apart", 8);
}

static void records_and_resuming(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "u[i] = u[i] + t; last[t] = u[end]; film[t,i] = u[i]; return last";
#define PARAMS "inputs: {u: %A}, outputs: ['u', 'film'], start: %d, steps: %d, every: %d"
  const GmDense *u = TEST_ARRAY(GM_INT64, ((int64_t[]){0, 100}), 2);
  const GmValue *result = ITERATE(formula, PARAMS, u, 0, 7, 3);
  assert_cells(on, result, "value", 100, 106, 121);
  assert_shape(on, result, "arrays.film", GM_INT64, 3, 2);
  assert_cells(on, result, "arrays.film", 0, 100, 6, 106, 21, 121);
  GmDense half_way = test_array(on->client, ITERATE(formula, PARAMS, u, 0, 4, 1), "arrays.u");
  result = ITERATE(formula, PARAMS, &half_way, 4, 3, 2);
  assert_cells(on, result, "value", 110, 121);
  assert_cells(on, result, "steps", 3);
  result = ITERATE(formula, PARAMS, u, 0, 0, 1);
  assert_shape(on, result, "value", GM_INT64, 0);
  assert_cells(on, result, "arrays.u", 0, 100);
#undef PARAMS
}

// After step n the cells are (3, 4) * 2^(4-n), which is also how much they have just changed.
static void every_norm_stops_at_its_own_step(void **state) {
  const TestExecutor *on = *state;
  const struct {
    const char *norm;
    double tolerance, steps, residual;
  } rules[] = {{"max", 4.5, 4, 4}, {"l1", 6, 5, 3.5}, {"l2", 6, 4, 5}, {"max", 4, 5, 2}, {"max", 0, 8, 0.25}};
  SKIP_SECOND_DOUBLE(on);
  for (size_t i = 0; i < COUNT_OF(rules); i++) {
    const GmValue *result =
        ITERATE("u[i] = u[i] / 2", "inputs: {u: [48, -64, inf, nan]}, norm: %s, tol: %g, steps: 8",
                rules[i].norm, rules[i].tolerance);
    assert_cells(on, result, "steps", rules[i].steps);
    assert_cells(on, result, "residual", rules[i].residual);
    assert_int_equal(test_bool(result, "converged"), rules[i].tolerance > 0);
  }
  const GmValue *result =
      ITERATE("u[i] = u[i] + 1", "inputs: {u: [0, 2, inf]}, norm: 'l1', relative: true, tol: 0.25");
  assert_cells(on, result, "steps", 4);
  assert_cells(on, result, "residual", 0.2);
}

static void the_change_covers_the_watched_arrays_over_a_whole_step(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "fresh[i] = 1000 * t + u[i]; u[i] = u[i] + 50; u[i] = u[i] - 49\n"
                        "v[i] = v[i] + 2; s = s + 9; r[t] = t * 77; return u";
#define PARAMS "inputs: {u: [0], v: [0, 0]}, tol: 0, steps: 3"
  if (strcmp(on->name, "double") != 0)
    assert_cells(on, ITERATE(formula, PARAMS), "residual", 2);
  if (strcmp(on->name, "double-reverse") != 0)
    assert_cells(on, ITERATE(formula, PARAMS ", watch: ['u']"), "residual", 1);
  assert_contains(REFUSED(GM_BAD_REQUEST, formula, PARAMS ", watch: ['r']")->message, "record");
#undef PARAMS
}

static void scalars_are_watched_where_no_array_is(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = ITERATE("x = (x + 2 / x) / 2", "inputs: {x: 1}, tol: 1e-9");
  assert_near(on, result, "value", 3e-16, sqrt(2));
  assert_cells(on, result, "steps", 5);
}

// The Collatz walks from 6, 1 and 3.
static void until_gives_each_item_its_own_record(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "n = n % 2 ? 3 * n + 1 : n // 2; walk[t] = n; return walk";
  const GmValue *result = ITERATE(formula, "inputs: {n: [6, 1, 3]}, batch: ['n'], until: 'n == 1', steps: 7");
  assert_cells(on, result, "value.0", 3, 10, 5, 16, 8, 4, 2);
  assert_cells(on, result, "value.1", 4, 2, 1);
  assert_cells(on, result, "value.2", 10, 5, 16, 8, 4, 2, 1);
  assert_cells(on, result, "steps", 7, 3, 7);
  assert_cells(on, result, "converged", 0, 1, 1);
  assert_cells(on, ITERATE(formula, "inputs: {n: [27, 97]}, batch: ['n'], until: 'n == 1'"), "steps", 111,
               118);
}

static void divergence_names_its_step(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const char *formula = "u[i] = u[i] * u[i] - c[i]";
  assert_int_equal(REFUSED(GM_DIVERGED, formula, "inputs: {u: [0.5, 2], c: [0.0, 0]}, tol: 1e-9")->step, 10);
  assert_int_equal(REFUSED(GM_DIVERGED, formula, "inputs: {u: [0.5, inf], c: [0, inf]}, tol: 1e-9")->step, 1);
  assert_cells(on, ITERATE(formula, "inputs: {u: [1.0, 2], c: [0.0, 0]}, steps: 12"), "value", 1, INFINITY);
}

static void batches_pair_zip_and_may_be_ragged_or_empty(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "u[i] = u[i] * g + u[end]";
  if (strcmp(on->name, "double") != 0) {
    const GmValue *result =
        ITERATE(formula, "inputs: {u: [[1, 2], [3, 4]], g: [0, 10, 100]}, batch: ['g', 'u'], steps: 1");
    assert_shape(on, result, "value", GM_INT64, 3, 2, 2);
    assert_cells(on, result, "value", 2, 2, 4, 4, 12, 22, 34, 44, 102, 202, 304, 404);
    assert_shape(on, result, "steps", GM_INT64, 3, 2);
    result = ITERATE(formula, "inputs: {u: [[1, 2], [3, 4]], g: %A}, batch: ['g', 'u'], steps: 1",
                     TEST_ARRAY(GM_INT64, "", 0));
    assert_shape(on, result, "value", GM_INT64, 0, 2, 2);
  }
  if (strcmp(on->name, "double-reverse") != 0) {
    const GmValue *result = ITERATE(formula, "inputs: {u: {values: [1, 2, 3, 4], offsets: [0, 3, 3, 4]}, g: "
                                             "[10, 0, 100]}, batch: ['u+g'], steps: 1");
    assert_cells(on, result, "value.0", 13, 23, 33);
    assert_shape(on, result, "value.1", GM_INT64, 0);
    assert_cells(on, result, "value.2", 404);
  }
}

static void faults_name_the_expression_and_the_cell(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "w[i] = i != 2 ? x[i] : fault == 1 ? x[2*i] : fault == 2 ? 1 // (t - 1) :\n"
                        "  fault == 3 ? min(x[k] for k if x[k] > 9) : 0\n"
                        "w[fault] = 7; return w";
#define PARAMS "inputs: {x: [1, 2, 3, 4], fault: %d}, steps: 3"
  SKIP_SECOND_DOUBLE(on);
  const GmError *error = REFUSED(GM_OUT_OF_BOUNDS, formula, PARAMS, 1);
  assert_contains(error->message, "x[2*i] is outside 'x' (4) at i = 2, t = 0");
  assert_true(error->line == 1 && error->column == 37);
  assert_contains(REFUSED(GM_DIVISION_BY_ZERO, formula, PARAMS, 2)->message, "i = 2, t = 1");
  assert_int_equal(REFUSED(GM_EMPTY, formula, PARAMS, 3)->line, 2);
  assert_contains(REFUSED(GM_OUT_OF_BOUNDS, formula, PARAMS, 4)->message, "w[fault]");
  assert_cells(on, ITERATE(formula, PARAMS, 0), "value", 7, 2, 0, 4);
#undef PARAMS
  // A fresh array has no rim to keep.
  formula = "w[i] = x[i] + (shifts ? x[i+1] : x[i/2]); return w";
  assert_contains(REFUSED(GM_OUT_OF_BOUNDS, formula, "inputs: {x: [1, 2], shifts: 1}, steps: 1")->message,
                  "x[i+1]");
  assert_contains(REFUSED(GM_OUT_OF_BOUNDS, formula, "inputs: {x: [1, 2], shifts: 0}, steps: 1")->message,
                  "whole");
}

static void random_numbers_follow_the_seed(void **state) {
  const TestExecutor *on = *state;
  enum { CELLS = 4000 };
  const char *formula =
      "u[i] = rand(); g[i] = randn(); same[i] = (u[i] == rand()) + (u[i] == old[i]); old[i] = u[i]\n"
      "mean = sum(u[k] for k) / size(u); square = sum(g[k]^2 for k) / size(g)\n"
      "return sum(same[k] + (u[k] < 0 || u[k] >= 1) for k)";
  const char *params =
      "{formula: %s, shape: [%d], steps: 2, seed: %d, outputs: ['u', 'g', 'mean', 'square']}";
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = case_call(on, "iterate", params, formula, CELLS, 5);
  assert_cells(on, result, "value", 0);
  assert_near(on, result, "arrays.mean", 0.02, 0.5); // about four standard errors
  assert_near(on, result, "arrays.square", 0.09, 1);
  const GmValue *again = case_call(on->oracle, "iterate", params, formula, CELLS, 5);
  check_cells(on, result, "arrays.u", 0, test_array(on->client, again, "arrays.u").data, CELLS);
  check_cells(on, result, "arrays.g", 1e-12, test_array(on->client, again, "arrays.g").data, CELLS);
  assert_true(test_real(result, "arrays.mean") !=
              test_real(case_call(on, "iterate", params, formula, CELLS, 6), "arrays.mean"));
}

static void newton_schulz_finds_an_inverse(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = ITERATE("init X[i,j] = A[j,i] / 200\nT[i,j] = sum(A[i,k] * X[k,j] for k)\n"
                                  "X[i,j] = 2*X[i,j] - sum(X[i,k] * T[k,j] for k); return X",
                                  "inputs: {A: [[4, 7], [2, 6]]}, tol: 1e-13");
  assert_near(on, result, "value", 1e-12, 0.6, -0.7, -0.2, 0.4);
}

static void bad_requests_name_the_cause(void **state) {
  const TestExecutor *on = *state;
  const char *const rows[][2] = {
      {"inputs: {u: [1]}", "steps, tol or until"},
      {"inputs: {u: [1]}, steps: 1, outputs: ['v']", "nearest is 'u'"},
      {"inputs: {u: [1]}, steps: 1, norm: 'l2'", "give tol"},
      {"inputs: {u: 1}, steps: 1, batch: ['u']", "no axis"},
      {"inputs: {u: [[1]]}, steps: 1, batch: ['x']", "no input"},
      {"inputs: {u: [[1]]}, steps: 1, batch: ['u', 'u']", "twice"},
      {"inputs: {u: {values: [1], offsets: [0, 1]}}, steps: 1", "name it in batch"},
      {"inputs: {u: {values: [1], offsets: [0, 2]}}, steps: 1, batch: ['u']", "offsets"},
  };
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    char params[200];
    snprintf(params, sizeof params, "{formula: 'u[i] = u[i] + 1', %s}", rows[i][0]);
    assert_contains(case_refused(on, GM_BAD_REQUEST, "iterate", params)->message, rows[i][1]);
  }
  assert_contains(REFUSED(GM_BAD_FORMULA, "u[i] = 1", "inputs: {u: [1]}, until: 'done'")->message,
                  "in until");
  REFUSED(GM_TOO_LARGE, "u[i,j] = 1; return u", "shape: [100000000, 100000000], steps: 1");
  REFUSED(GM_TOO_LARGE, "u[i,j] = 1; return u", "shape: [4294967296, 4294967296], steps: 1");
  REFUSED(GM_TOO_LARGE, "r[t] = t; return r", "steps: 1000000000000000");
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(every_operator_function_and_fold),
      cmocka_unit_test(statements_run_in_order_on_old_values),
      cmocka_unit_test(starting_values_that_are_nearly_copies),
      cmocka_unit_test(every_edge_rule_and_the_rim),
      cmocka_unit_test(narrow_types_wrap_but_scalars_are_wide),
      cmocka_unit_test(a_real_formula_sums_large_integers_without_wrapping),
      cmocka_unit_test(records_and_resuming),
      cmocka_unit_test(every_norm_stops_at_its_own_step),
      cmocka_unit_test(the_change_covers_the_watched_arrays_over_a_whole_step),
      cmocka_unit_test(scalars_are_watched_where_no_array_is),
      cmocka_unit_test(until_gives_each_item_its_own_record),
      cmocka_unit_test(divergence_names_its_step),
      cmocka_unit_test(batches_pair_zip_and_may_be_ragged_or_empty),
      cmocka_unit_test(faults_name_the_expression_and_the_cell),
      cmocka_unit_test(random_numbers_follow_the_seed),
      cmocka_unit_test(newton_schulz_finds_an_inverse),
      cmocka_unit_test(bad_requests_name_the_cause),
  };
  // NVRTC would triple the time that these take; it sees the same skeletons in the plans' cases.
  setenv("GPUMAT_DOUBLE_NVRTC", "0", false);
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
