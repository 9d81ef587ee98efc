// Folds over whole rows and columns: in tiles, hoisted, over sparse inputs and by libraries. The oracle is
// the reference evaluator, which does none of that; whole numbers make every order of adding exact.
#include "sparse_matrix.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void assert_same_array(const TestExecutor *on, const GmValue *result, const GmValue *oracle,
                              const char *key, double tolerance) {
  GmDense wanted = test_array(on->client, oracle, key);
  int64_t count = gm_dense_count(&wanted);
  double *cells = whole_numbers(count, 1, 0);
  for (int64_t i = 0; i < count; i++)
    cells[i] = gm_load_real(wanted.dtype, wanted.data, i);
  check_cells(on, result, key, tolerance, cells, (size_t)count);
  free(cells);
}

static void assert_same(const TestExecutor *on, const GmValue *result, const GmValue *oracle,
                        double tolerance) {
  assert_same_array(on, result, oracle, "value", tolerance);
  assert_same_array(on, result, oracle, "steps", 0);
}

// Only factors of a product's own type go to a multiplier. Each cell moves towards the start, if at all.
static void *typed_numbers(GmDtype dtype, int64_t count, int limit, uint64_t seed) {
  double *cells = whole_numbers(count, limit, seed);
  for (int64_t i = 0; i < count; i++)
    gm_store_real(dtype, cells, i, gm_load_real(GM_FLOAT64, cells, i));
  return cells;
}

// A is m x n and B is n x p; `settings` ends the parameters.
static const GmValue *run_on(const TestExecutor *on, const char *formula, const int *size,
                             const char *settings, const char *force) {
  GmDtype dtype = strstr(settings, "float32") ? GM_FLOAT32 : GM_FLOAT64;
  void *a = typed_numbers(dtype, (int64_t)size[0] * size[1], 5, 1),
       *b = typed_numbers(dtype, (int64_t)size[1] * size[2], 4, 2);
  char params[256];
  snprintf(params, sizeof params, "{formula: %%s, inputs: {A: %%A, B: %%A}, force: %%s, %s}", settings);
  const GmValue *result = case_call(on, "iterate", params, formula, TEST_ARRAY(dtype, a, size[0], size[1]),
                                    TEST_ARRAY(dtype, b, size[1], size[2]), force);
  free(a);
  free(b);
  return result;
}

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

static double *mostly_zeros(int rows, int columns) {
  double *cells = whole_numbers((int64_t)rows * columns, 60, 4);
  for (int cell = 0; cell < rows * columns; cell++) // row 1 is full, and row 2 empty
    cells[cell] = cell / columns == 1 ? 1 : cell / columns != 2 && cells[cell] < 6 ? cells[cell] - 2 : 0;
  return cells;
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

static void skip_without_blas(const GmValue *result) {
  if (strstr(test_string(result, "run.plan"), "BLAS"))
    return;
  print_message("no BLAS is installed, so only the project's own kernels were tested\n");
  skip();
}

// The library goes on multiplying after the last step, which must not show in T.
static void libraries_multiply_either_way_round(void **state) {
  const TestExecutor *on = *state;
  static const char formula[] = "init X[k,j] = B[k,j]\n"
                                "T[i,j] = sum(A[i,k] * X[k,j] for k)\n"
                                "U[k,j] = sum(T[i,j] * A[i,k] for i)\n"
                                "n = n + 1; log[t] = U[0,0]\n"
                                "X[k,j] = (U[k,j] + t) % 3\n"
                                "V[k,l] = sum(X[k,j] * B[l,j] for j) % 5\n"
                                "return sum(T[i,j] for i) + sum(V[k,l] * l for k, l) + sum(log[s] % 7 for s)";
  static const char *const settings[] = {"until: 'n == 21', tol: 0, norm: 'l1'",
                                         "steps: 3, dtype: 'float32'"};
  const int size[] = {19, 23, 17};
  if (is_reference(on))
    skip();
  for (size_t s = 0; s < (on->is_gpu ? 2 : 1); s++) {
    const GmValue *result = run_on(on, formula, size, settings[s], "library=1"),
                  *oracle = run_on(on->oracle, formula, size, settings[s], "");
    assert_same(on, result, oracle, 0);
    if (s == 0)
      assert_cells(on, result, "residual", test_real(oracle, "residual"));
    skip_without_blas(result);
  }
}

// G is hoisted.
static void libraries_multiply_before_the_steps(void **state) {
  const TestExecutor *on = *state;
  static const char formula[] = "init X[i,j] = sum(A[i,k] * B[k,j] for k) % 5\n"
                                "G[i,l] = sum(A[i,k] * A[l,k] for k)\n"
                                "X[i,j] = (X[i,j] + G[i,1]) % 7; return X";
  const int size[] = {19, 23, 17};
  if (is_reference(on))
    skip();
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = run_on(on, formula, size, "steps: 3", "library=1,ends=1");
  assert_same(on, result, run_on(on->oracle, formula, size, "steps: 3", ""), 0);
  assert_contains(test_string(result, "run.plan"), "what runs once");
  skip_without_blas(result);
  assert_contains(test_string(result, "run.plan"), "before the steps, products by");
}

static void a_library_multiplies_after_the_steps(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_gpu)
    skip();
  static const char params[] = "{formula: 'x[k] = (x[k] + k) % 5; return 2 * sum(A[i,k] * x[k] for k)',"
                               "inputs: {A: %R}, steps: 3, force: 'library=1'}";
  double *cells = mostly_zeros(333, 1100);
  GmArray matrix = sparse_from(cells, 333, 1100);
  const GmValue *result = case_call(on, "iterate", params, &matrix);
  assert_same(on, result, case_call(on->oracle, "iterate", params, &matrix), 0);
  assert_contains(test_string(result, "run.plan"), "after the steps, products by cuSPARSE");
  sparse_free(&matrix);
  free(cells);
}

static void a_long_setup_does_not_wait_for_the_team_of_a_short_step(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_gpu)
    skip();
  const GmValue *result =
      case_call(on, "iterate",
                "{formula: 'init n = sum(k % 3 for k in range(30000000)); n = n + 1; return n', steps: 2}");
  assert_cells(on, result, "value", 30000002);
  assert_contains(test_string(result, "run.plan"), "what runs once, on one resident grid");
}

// Each pair of an A and a B is an item, and stops at a step of its own.
static void libraries_multiply_each_item_of_a_batch(void **state) {
  const TestExecutor *on = *state;
  static const char params[] =
      "{formula: 'init X[k,j] = B[k,j]; T[i,j] = sum(A[i,k] * X[k,j] for k); n = n + 1;"
      "X[k,j] = (sum(A[i,k] * T[i,j] for i) + t) % 3; return X', inputs: {A: %A, B: "
      "%A},"
      "batch: ['A', 'B'], until: 'n > 9 + A[0,0] + 3 * B[0,1]', tol: 0, norm: 'l1', force: %s}";
  static const char *const forces[] = {"library=1,slice=2", "grid,library=1", "thread,library=1"};
  if (is_reference(on))
    skip();
  double *a = whole_numbers(3 * 19 * 23, 5, 1), *b = whole_numbers(2 * 23 * 17, 4, 2);
  const GmDense *left = TEST_ARRAY(GM_FLOAT64, a, 3, 19, 23), *right = TEST_ARRAY(GM_FLOAT64, b, 2, 23, 17);
  const GmValue *oracle = case_call(on->oracle, "iterate", params, left, right, ""), *result = NULL;
  for (size_t f = 0; f < (on->is_gpu ? COUNT_OF(forces) : 1); f++) {
    result = case_call(on, "iterate", params, left, right, forces[f]);
    assert_same(on, result, oracle, 0);
    assert_same_array(on, result, oracle, "residual", 0);
  }
  free(a);
  free(b);
  skip_without_blas(result);
}

// Tiles stick out on every side. The sums pass 2^24, so adding them in float32 would round many times.
static void tensor_cores_round_each_sum_once(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_gpu && strcmp(on->name, "double") != 0)
    skip();
  static const char *const terms[] = {"A[i,k] * B[k,j]", "A[k,i] * B[k,j]", "A[i,k] * B[j,k]",
                                      "A[k,i] * B[j,k]"};
  static const char params[] = "{formula: %s, inputs: {A: %A, B: %A}, steps: 1, dtype: %s, force: %s}";
  const int m = on->is_gpu ? 2180 : 132, n = on->is_gpu ? 68 : 20, p = on->is_gpu ? 68 : 36;
  void *a = typed_numbers(GM_FLOAT32, (int64_t)m * n, 1 << 12, 1),
       *b = typed_numbers(GM_FLOAT32, (int64_t)n * p, 1 << 12, 2);
  for (size_t t = 0; t < (on->is_gpu ? COUNT_OF(terms) : 1); t++) {
    char formula[64];
    snprintf(formula, sizeof formula, "C[i,j] = sum(%s for k); return C", terms[t]);
    const GmDense *left = TEST_ARRAY(GM_FLOAT32, a, t % 2 ? n : m, t % 2 ? m : n),
                  *right = TEST_ARRAY(GM_FLOAT32, b, t / 2 ? p : n, t / 2 ? n : p);
    const GmValue *result = case_call(on, "iterate", params, formula, left, right, "float32", "tensor=1");
    assert_contains(test_string(result, "run.plan"), "tensor cores");
    const float *cells = test_array(on->client, result, "value").data;
    const double *exact =
        test_array(on->client, case_call(on->oracle, "iterate", params, formula, left, right, "float64", ""),
                   "value")
            .data;
    for (int cell = 0; cell < m * p; cell++)
      assert_true(cells[cell] == (float)exact[cell]);
  }
  free(a);
  free(b);
}

// Row 1 spans three chunks, and the empty rows at the end fill one.
static GmArray uneven_rows(int rows, int columns, bool is_pattern) {
  enum { LONG_ROW = 20000, EMPTY_ROWS = 17000 };
  int32_t *starts = calloc((size_t)rows + 1, sizeof *starts), count = 0;
  int32_t *indices = calloc((size_t)(rows - EMPTY_ROWS) * 80 + LONG_ROW, sizeof *indices);
  assert_true(starts && indices);
  uint64_t random = 1;
  for (int row = 0; row < rows; starts[++row] = count) {
    int length = row == 1 ? LONG_ROW : row < rows - EMPTY_ROWS ? (int)(next_random(&random) % 80) : 0;
    for (int k = 0; k < length; k++)
      indices[count++] = k * (columns / length) + (int)(next_random(&random) % (uint64_t)(columns / length));
  }
  double *values = whole_numbers(count, is_pattern ? 1 : 5, 3);
  for (int k = 0; k < count; k++)
    values[k]++;
  return (GmArray){GM_SPARSE,
                   *TEST_ARRAY(GM_FLOAT64, values, count),
                   *TEST_ARRAY(GM_INT32, starts, rows + 1),
                   *TEST_ARRAY(GM_INT32, indices, count),
                   {rows, columns}};
}

static void bands_keep_each_entry_in_its_row(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_gpu && strcmp(on->name, "double") != 0)
    skip();
  static const char params[] = "{formula: 'x[k] = (k + t) % 11; y[i] = sum(A[i,k] * x[k] for k); return y',"
                               "inputs: {A: %R}, steps: 2, dtype: %s, force: %s}";
  static const char *const forces[] = {"bands=2",         "bands=1",         "bands=1",
                                       "bands=1,chunk=1", "bands=2,chunk=2", "bands=2,chunk=1"};
  for (size_t kind = 0; kind < (on->is_gpu ? COUNT_OF(forces) : 1); kind++) {
    GmArray matrix = uneven_rows(17500, kind ? 100001 : 40001, kind / 2 == 1);
    const char *dtype = kind % 2 ? "float64" : "float32";
    const GmValue *result = case_call(on, "iterate", params, &matrix, dtype, forces[kind]);
    assert_contains(test_string(result, "run.plan"), "bands");
    assert_same(on, result, case_call(on->oracle, "iterate", params, &matrix, dtype, ""), 0);
    sparse_free(&matrix);
  }
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(tiles_of_every_shape_agree),
      cmocka_unit_test(logsumexp_is_safe_at_infinities),
      cmocka_unit_test(each_item_of_a_ragged_batch_has_its_own_tiles),
      cmocka_unit_test(what_no_step_changes_is_done_once_and_gives_the_same),
      cmocka_unit_test(a_sparse_input_reads_as_its_dense_twin),
      cmocka_unit_test(a_wavefront_reads_sparse_values_of_any_kind),
      cmocka_unit_test(a_stencil_may_read_a_sparse_input),
      cmocka_unit_test(entries_are_checked_sorted_and_added),
      cmocka_unit_test(libraries_multiply_either_way_round),
      cmocka_unit_test(libraries_multiply_before_the_steps),
      cmocka_unit_test(a_library_multiplies_after_the_steps),
      cmocka_unit_test(a_long_setup_does_not_wait_for_the_team_of_a_short_step),
      cmocka_unit_test(libraries_multiply_each_item_of_a_batch),
      cmocka_unit_test(tensor_cores_round_each_sum_once),
      cmocka_unit_test(bands_keep_each_entry_in_its_row),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
