// solve, pagerank and sinkhorn, against answers that are known or can be verified.
#include "sparse_matrix.h"

#include <math.h>
#include <stdlib.h>

// Each further formula costs a compile, which only a GPU and the reference have the time for.
static bool is_thorough(const TestExecutor *on) { return on->is_gpu || is_reference(on); }

#define assert_refused(on, reason, ...)                                                                      \
  assert_contains(case_refused(on, GM_BAD_REQUEST, __VA_ARGS__)->message, reason)

static void jacobi_stops_at_the_exact_step_or_says_why_not(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  // Each step multiplies the residual by -1/2, or by -3.
  const GmValue *result = case_call(on, "solve", "{A: [[2, 1], [1, 2]], b: [3, 3]}");
  assert_near(on, result, "value", 1e-9, 1, 1);
  assert_int_equal(test_integer(result, "steps"), 30);
  assert_near(on, result, "residual", 1e-15, 0x1p-30);
  result = case_call(on, "solve", "{A: [[2, 1], [1, 2]], b: [[3], [3]], steps: 3}");
  assert_false(test_bool(result, "converged"));
  assert_near(on, result, "value", 1e-15, 1.125, 1.125);
  assert_cells(on, case_call(on, "solve", "{A: [[2, 1], [1, 2]], b: [0, 0]}"), "value", 0, 0);
  assert_int_equal(case_refused(on, GM_DIVERGED, "solve", "{A: [[1, 3], [3, 1]], b: [4, 4]}")->step, 13);
  case_refused(on, GM_DIVERGED, "solve", "{A: [[1, 2], [2, 1]], b: [4, 4], steps: 20}");
  assert_refused(on, "row 1 of A", "solve", "{A: [[1, 3], [3, 0]], b: [4, 4]}");
  assert_refused(on, "square", "solve", "{A: [[1, 3]], b: [4]}");
  assert_refused(on, "2 numbers", "solve", "{A: [[2, 1], [1, 2]], b: [4]}");
  assert_refused(on, "entry 1 of b", "solve", "{A: [[2, 1], [1, 2]], b: [4, inf]}");
}

// -x[i-1] + 2 x[i] - x[i+1] = 1 has a parabola for its answer.
static void conjugate_gradients_report_the_true_residual(void **state) {
  const TestExecutor *on = *state;
  if (on->is_cuda && !on->is_gpu)
    skip();
  enum { N = 150 };
  double *cells = whole_numbers((int64_t)N * N, 1, 0), ones[N], parabola[N];
  for (int i = 0; i < N; i++) {
    for (int j = i ? i - 1 : 0; j <= i + 1 && j < N; j++)
      cells[i * N + j] = i == j ? 2 : -1;
    ones[i] = 1;
    parabola[i] = (i + 1) * (N - i) / 2.0;
  }
  GmArray matrix = sparse_from(cells, N, N);
  const GmDense *b = TEST_ARRAY(GM_FLOAT64, ones, N);
  const GmValue *result = case_call(on, "solve", "{A: %R, b: %A, method: 'cg'}", &matrix, b);
  check_cells(on, result, "value", 1e-9, parabola, N);
  assert_in_range(test_integer(result, "steps"), N / 2, N / 2 + 3);
  if (is_thorough(on)) {
    check_cells(
        on, case_call(on, "solve", "{A: %A, b: %A, method: 'cg'}", TEST_ARRAY(GM_FLOAT64, cells, N, N), b),
        "value", 1e-9, parabola, N);
    for (int i = 0; i < N; i++)
      ones[i] = 1 + sin(i) / 3;
    // No float32 vector comes this close, whatever the recurrence believes.
    result = case_call(on, "solve", "{A: %R, b: %A, method: 'cg', dtype: 'float32', tol: 1e-7, steps: 600}",
                       &matrix, b);
    assert_false(test_bool(result, "converged"));
    assert_true(test_real(result, "residual") > 1e-6 && test_real(result, "residual") < 1e-2);
  }
  sparse_free(&matrix);
  free(cells);
}

static void pagerank_with_dangling_nodes_weights_and_a_home(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  double edges[9] = {[1] = 3, [2] = 1, [5] = 7};
  GmArray graph = sparse_from(edges, 3, 3);
  assert_near(on, case_call(on, "pagerank", "{graph: %R, tol: 1e-12}", &graph), "value", 1e-10, 0.1975796493,
              0.2815510002, 0.5208693505);
  if (is_thorough(on)) {
    assert_near(on, case_call(on, "pagerank", "{graph: %A}", TEST_ARRAY(GM_FLOAT64, edges, 3, 3)), "value",
                1e-8, 0.1975796493, 0.2815510002, 0.5208693505);
    // Every jump lands on node 0; of its rank, node 1 gets 3/8, and node 2 gets 1/8 + 3/16.
    assert_near(
        on,
        case_call(on, "pagerank", "{graph: %R, weighted: true, personal: [5, 0, 0], damping: 0.5}", &graph),
        "value", 1e-8, 16 / 27.0, 6 / 27.0, 5 / 27.0);
    assert_refused(on, "node 1", "pagerank", "{graph: [[0, 1], [-1, 2]], weighted: true}");
  }
  assert_refused(on, "damping", "pagerank", "{graph: %R, damping: 85}", &graph);
  assert_refused(on, "negative", "pagerank", "{graph: %R, personal: [1, -1, 1]}", &graph);
  assert_refused(on, "adds up to 0", "pagerank", "{graph: %R, personal: [0, 0, 0]}", &graph);
  sparse_free(&graph);
}

// Enough entries for several slabs and threads, with empty rows and columns, and a full last column.
static void a_large_sparse_matrix_is_summed_down_its_columns(void **state) {
  const TestExecutor *on = *state;
  if (on->is_cuda && !on->is_gpu)
    skip(); // it is transposed on the host
  enum { ROWS = 90, COLUMNS = 9001 };
  double *cells = calloc((size_t)ROWS * COLUMNS, sizeof *cells), sums[COLUMNS] = {0};
  assert_non_null(cells);
  for (int row = 0; row < ROWS; row++)
    for (int column = 0; column < COLUMNS && row % 11 != 10; column++) {
      double value = column == COLUMNS - 1 ? 9 : column % 700 < 70 ? 0 : (row * row + column) % 3;
      cells[row * COLUMNS + column] = value;
      sums[column] += row * value;
    }
  GmArray matrix = sparse_from(cells, ROWS, COLUMNS);
  const GmValue *result =
      case_call(on, "iterate",
                "{formula: 's[j] = sum(k * A[k,j] for k); return s', inputs: {A: %R}, steps: 1}", &matrix);
  GmDense found = test_array(on->client, result, "value");
  assert_int_equal(gm_dense_bytes(&found), sizeof sums);
  assert_memory_equal(found.data, sums, sizeof sums);
  sparse_free(&matrix);
  free(cells);
}

static void sinkhorn_survives_underflow(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result =
      case_call(on, "sinkhorn", "{cost: [[10, 11], [11, 10.0]], epsilon: 0.01, plan: true}");
  assert_near(on, result, "value", 1e-12, 10);
  assert_near(on, result, "plan", 1e-12, 0.5, 0, 0, 0.5);
  result = case_call(on, "sinkhorn", "{cost: [[0, 1e20], [0, 1e20]], epsilon: 1, plan: true}");
  assert_near(on, result, "plan", 1e-9, 0.25, 0.25, 0.25, 0.25);
  assert_refused(on, "row 1", "sinkhorn", "{cost: [[1, 2], [nan, 1]], epsilon: 1, plan: true}");
  assert_refused(on, "column 0", "sinkhorn", "{cost: [[inf, 2], [inf, 1]], epsilon: 1, plan: true}");
  assert_refused(on, "same sum", "sinkhorn", "{cost: [[1, 2], [2, 1]], epsilon: 1, a: [1, 1]}");
}

// The second column's mass can only come from the second row, at 10^8 times epsilon.
static void sinkhorn_admits_a_plan_that_rounding_spoilt(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const char *params = "{cost: [[0, 0], [0, 1e8]], a: [0, 1], epsilon: 1, tol: 1e-5, dtype: %s}";
  const GmValue *result = case_call(on, "sinkhorn", params, "float32");
  assert_false(test_bool(result, "converged"));
  assert_near(on, result, "residual", 1e-6, 1);
  if (!is_thorough(on))
    return;
  result = case_call(on, "sinkhorn", params, "float64");
  assert_true(test_bool(result, "converged"));
  assert_near(on, result, "value", 1e-7, 5e7);
}

// The marginals, and the form exp((f + g - cost) / epsilon), leave only one plan.
static void sinkhorn_meets_its_marginals(void **state) {
  const TestExecutor *on = *state;
  if (!is_thorough(on))
    skip();
  const int rows = on->is_gpu ? 700 : 14, columns = on->is_gpu ? 301 : 9;
  double *cost = whole_numbers((int64_t)rows * columns, 9, 1), *a = whole_numbers(rows, 4, 2),
         *b = whole_numbers(columns, 1, 0), total = 0, spent = 0;
  cost[3] = INFINITY;
  a[1] = 0;
  for (int i = 0; i < rows; i++) {
    total += a[i];
    b[i % (columns - 1)] += a[i];
  }
  const GmValue *result =
      case_call(on, "sinkhorn", "{cost: %A, a: %A, b: %A, epsilon: 2, plan: true, tol: 1e-12}",
                TEST_ARRAY(GM_FLOAT64, cost, rows, columns), TEST_ARRAY(GM_FLOAT64, a, rows),
                TEST_ARRAY(GM_FLOAT64, b, columns));
  const double *plan = test_array(on->client, result, "plan").data,
               *f = test_array(on->client, result, "f").data, *g = test_array(on->client, result, "g").data;
  for (int cell = 0; cell < rows * columns; cell++) {
    assert_true(is_near(plan[cell], exp((f[cell / columns] + g[cell % columns] - cost[cell]) / 2), 1e-12));
    a[cell / columns] -= plan[cell];
    b[cell % columns] -= plan[cell];
    spent += plan[cell] > 0 ? plan[cell] * cost[cell] : 0;
  }
  for (int i = 0; i < rows; i++)
    assert_true(fabs(a[i]) + fabs(b[i % columns]) < 2e-12 * total);
  assert_near(on, result, "value", 1e-12, spent);
  free(cost);
  free(a);
  free(b);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(jacobi_stops_at_the_exact_step_or_says_why_not),
      cmocka_unit_test(conjugate_gradients_report_the_true_residual),
      cmocka_unit_test(pagerank_with_dangling_nodes_weights_and_a_home),
      cmocka_unit_test(a_large_sparse_matrix_is_summed_down_its_columns),
      cmocka_unit_test(sinkhorn_survives_underflow),
      cmocka_unit_test(sinkhorn_admits_a_plan_that_rounding_spoilt),
      cmocka_unit_test(sinkhorn_meets_its_marginals),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
