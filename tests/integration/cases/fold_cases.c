// Folds over whole rows and columns: in tiles, hoisted, and over sparse inputs.
#include "factors.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void tiles_of_every_shape_agree(void **state) {
  const TestExecutor *on = *state;
  static const char formula[] = "x[k] = min(A[i,k] + y[i] for i) + argmax(B[k,j] for j) % 2\n"
                                "y[i] = logsumexp(A[i,k] - x[k] for k if k != 2) > 0\n"
                                "z[i] = z[i] + y[i] + i % 3\n"
                                "C[i,j] = sum(A[i,k] * B[k,j] * x[k] for k) + z[i] + C[i,j]\n"
                                "return C";
  static const char *const forces[] = {
      "",
      "grid,threads=128,blocks=3,across=8,depth=16,cell_rows=2,cell_columns=2,unroll=2,hoist=1",
      "block,across=1,depth=4,cell_rows=4,hoist=1",
      "grid,across=32,depth=1,cell_rows=8,cell_columns=2",
      "grid,across=1,depth=512,hoist=1",
      "block,threads=1024,across=4,depth=8,cell_columns=4,unroll=8",
      "grid,threads=32,depth=2"};
  static const int sizes[][3] = {{37, 45, 19}, {3, 2500, 2}, {130, 70, 161}, {1, 17, 1}};
  if (is_reference(on))
    skip();
  for (size_t s = 0; s < (on->is_gpu ? COUNT_OF(sizes) : 1); s++) {
    const GmValue *oracle = run_on(on->oracle, formula, sizes[s], "steps: 2, dtype: 'float32'", "");
    for (size_t f = 0; f < (on->is_gpu ? COUNT_OF(forces) : on->is_cuda ? 3 : 2); f++)
      if (tries_plan(on, forces, f) && (!on->is_gpu || s % 2 == f % 2 || f == 0))
        assert_same(on, run_on(on, formula, sizes[s], "steps: 2, dtype: 'float32'", forces[f]), oracle, 0);
  }
}

static void forces_between_points_agree(void **state) {
  const TestExecutor *on = *state;
  static const char formula[] = "let r2(k) = sum((A[k,d] - A[i,d])^2 for d) + B[0,0]^2 + 1\n"
                                "F[i,c] = sum(floor(64 * (A[k,c] - A[i,c]) / r2(k)) for k); return F";
  const int size[] = {on->is_gpu ? 1201 : 257, 3, 1};
  if (is_reference(on))
    skip();
  SKIP_SECOND_DOUBLE(on);
  assert_same(on, run_on(on, formula, size, "steps: 1, dtype: 'float32'", "grid"),
              run_on(on->oracle, formula, size, "steps: 1, dtype: 'float32'", ""), 0);
}

static void logsumexp_is_safe_at_infinities(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  enum { N = 77 };
  const float odd_ones[] = {-900, 900, -INFINITY, INFINITY, NAN};
  float cells[6][N];
  for (int k = 0; k < N; k++)
    for (int i = 0; i < 6; i++)
      cells[i][k] = i == 5 ? -INFINITY : k == 9 ? odd_ones[i] : -900;
  assert_near(
      on,
      case_call(on, "iterate",
                "{formula: 'y[i] = logsumexp(A[i,k] for k if k != 2); return y', inputs: {A: %A}, steps: 1,"
                "force: 'grid,depth=2,unroll=8'}",
                TEST_ARRAY(GM_FLOAT32, cells, 6, N)),
      "value", 3e-7, log(N - 1) - 900, 900, log(N - 2) - 900, INFINITY, NAN, -INFINITY);
}

static void each_item_of_a_ragged_batch_has_its_own_tiles(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_gpu && strcmp(on->name, "double") != 0)
    skip();
  static const char params[] = "{formula: 'S[p,d,e] = S[p,d,e] + sum(x[k,d] * x[k,e] for k) * p; return "
                               "sum(S[p,d,e] * e for p, d, e)',"
                               "inputs: {x: {values: %A, offsets: [0, 40, 40, 41, 100]}}, batch: 'x', shape: "
                               "[2, nil, nil], steps: 2, force: %s}";
  double *cells = whole_numbers(500, 7, 3);
  const GmDense *x = TEST_ARRAY(GM_FLOAT64, cells, 100, 5);
  const double *wanted =
      test_array(on->client, case_call(on->oracle, "iterate", params, x, ""), "value").data;
  check_cells(on, case_call(on, "iterate", params, x, "block,hoist=0"), "value", 0, wanted, 4);
  free(cells);
}

static void what_no_step_changes_is_done_once_and_gives_the_same(void **state) {
  const TestExecutor *on = *state;
  if (on->is_cuda && !on->is_gpu)
    skip();
  // c is read before its first assignment, and so must stay in the step.
  static const char params[] = "{formula: 'y[i] = y[i] + c[i]; c[i] = sum(A[i,k] for k); d[i] = 2 * A[i,0];"
                               "y[i] = y[i] + d[i] + max(A[k,i] for k) + sum(y[k] for k); return y',"
                               "inputs: {A: [[1, 2], [3, 4]]}, steps: %d, force: 'hoist=1'}";
  assert_cells(on, case_call(on, "iterate", params, 2), "value", 5 + 3 + 5 + 25, 10 + 7 + 10 + 25);
}

static void a_sparse_input_reads_as_its_dense_twin(void **state) {
  const TestExecutor *on = *state;
#define STEP                                                                                                 \
  "y[i] = sum(A[i,k] * x[k] for k) % 7 + A[i,3]\n"                                                           \
  "x[j] = (sum(y[k] * A[k,j] for k) + sum(j for k if A[k,j] > 0) + sum(A[k,j] + 1 for k)) % 5\n"
  // The oracle would work out the last sum again for each j.
  static const char formula[] = STEP "return x[j] + sum(A[k,l] * x[l] for k, l)",
                    spelled_out[] = STEP "all = sum(A[k,l] * x[l] for k, l); return x[j] + all";
#undef STEP
  static const char *const forces[] = {"",       "grid,hoist=1,depth=64", "block,sharing=1", "grid,sharing=2",
                                       "thread", "library=1,hoist=1"};
  const int rows = on->is_gpu ? 333 : 23, columns = on->is_gpu ? 1100 : 90;
  double *cells = mostly_zeros(rows, columns);
  GmArray matrix = sparse_from(cells, rows, columns);
  const GmValue *oracle = case_call(on->oracle, "iterate", "{formula: %s, inputs: {A: %A}, steps: 3}",
                                    spelled_out, TEST_ARRAY(GM_FLOAT64, cells, rows, columns));
  for (size_t f = 0; f < (on->is_gpu ? COUNT_OF(forces) : on->is_cuda ? 2 : 1); f++)
    if (tries_plan(on, forces, f)) {
      const GmValue *result = case_call(on, "iterate", "{formula: %s, inputs: {A: %R}, steps: 3, force: %s}",
                                        formula, &matrix, forces[f]);
      assert_same(on, result, oracle, 0);
      if (strstr(forces[f], "library"))
        assert_contains(test_string(result, "run.plan"), "cuSPARSE");
    }
  sparse_free(&matrix);
  free(cells);
}

// A matrix of ones keeps no values, and a wavefront takes its inputs dense.
static void a_wavefront_reads_sparse_values_of_any_kind(void **state) {
  static const struct {
    const char *values;
    double cells[4];
  } cases[] = {{"[1, 1]", {0, 1, 1, 0}},
               {"[1.0, 1.0]", {0, 1, 1, 0}},
               {"[true, true]", {0, 1, 1, 0}},
               {"{dtype: 'int8', shape: [2], data: <05ff>}", {0, 5, -1, 0}},
               {"{dtype: 'float16', shape: [2], data: <003800c0>}", {0, 0.5, -2, 0}}};
  const TestExecutor *on = ((const TestExecutor *)*state)->oracle; // the spreading is the same for all
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char params[256];
    snprintf(params, sizeof params,
             "{formula: 'D[i,j] = A[i,j]; return D', inputs: {A: {shape: [2, 2], indptr: [0, 1, 2], "
             "indices: [1, 0], values: %s}}}",
             cases[i].values);
    check_cells(on, case_call(on, "wavefront", params), "value", 0, cases[i].cells, 4);
  }
}

static void a_stencil_may_read_a_sparse_input(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_gpu && strcmp(on->name, "double") != 0)
    skip();
  static const char formula[] = "u[i,j] = u[i-1,j] + u[i,j+1] + A[i,j]; return u";
  double *cells = mostly_zeros(40, 64);
  GmArray matrix = sparse_from(cells, 40, 64);
  assert_same(on,
              case_call(on, "iterate", "{formula: %s, inputs: {A: %R}, steps: 20, force: 'patches'}", formula,
                        &matrix),
              case_call(on->oracle, "iterate", "{formula: %s, inputs: {A: %A}, steps: 20}", formula,
                        TEST_ARRAY(GM_FLOAT64, cells, 40, 64)),
              0);
  sparse_free(&matrix);
  free(cells);
}

static void entries_are_checked_sorted_and_added(void **state) {
  const TestExecutor *on = *state;
  static const char params[] = "{formula: %s, inputs: {A: {shape: [2, 3], indptr: [0, %d, %d], indices: [2, "
                               "0, 2, 1, %d], values: [1, 5, 3, 0, 7]}}, steps: 1}";
  static const char copy[] = "B[i,j] = A[i,j]; return B";
  assert_contains(case_refused(on, GM_BAD_REQUEST, "iterate", params, copy, 3, 5, 3)->message,
                  "entry 4 of its indices");
  case_refused(on, GM_BAD_REQUEST, "iterate", params, copy, 3, 5, -1);
  assert_contains(case_refused(on, GM_BAD_REQUEST, "iterate", params, copy, 6, 5, 0)->message, "indptr");
  case_refused(on, GM_BAD_REQUEST, "iterate", params, copy, -1, 5, 0);
  case_refused(on, GM_BAD_REQUEST, "iterate", params, copy, 3, 4, 0);
  assert_contains(
      case_refused(on, GM_BAD_FORMULA, "iterate", params, "y[i] = min(A[i,k] for k); return y", 3, 5, 0)
          ->message,
      "sparse");
  if (!is_reference(on) && !on->is_gpu)
    return;
  assert_cells(on, case_call(on, "iterate", params, copy, 3, 5, 0), "value", 5, 0, 4, 7, 0, 0);
  assert_cells(
      on,
      case_call(on, "iterate", params, "y[i] = sum(A[i,k] * (k == 1 ? inf : 1) for k); return y", 3, 5, 0),
      "value", 9, 7);
  case_refused(on, GM_OUT_OF_BOUNDS, "iterate", params, "y[i] = A[i,3]; return y", 3, 5, 0);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(tiles_of_every_shape_agree),
      cmocka_unit_test(forces_between_points_agree),
      cmocka_unit_test(logsumexp_is_safe_at_infinities),
      cmocka_unit_test(each_item_of_a_ragged_batch_has_its_own_tiles),
      cmocka_unit_test(what_no_step_changes_is_done_once_and_gives_the_same),
      cmocka_unit_test(a_sparse_input_reads_as_its_dense_twin),
      cmocka_unit_test(a_wavefront_reads_sparse_values_of_any_kind),
      cmocka_unit_test(a_stencil_may_read_a_sparse_input),
      cmocka_unit_test(entries_are_checked_sorted_and_added),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
