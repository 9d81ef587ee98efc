// Large sums of products, by libraries and by kernels of their own: in the steps, around them, and in
// batches.
#include "factors.h"

#include <stdio.h>
#include <stdlib.h>

// The inner folds use the outer ones' variables: alone, beside an index, two at once, and three deep.
static void a_fold_within_a_fold_is_not_repeated_for_each_cell(void **state) {
  const TestExecutor *on = *state;
  static const char formula[] =
      "init X[k,j] = B[k,j]\n"
      "y[i] = sum(A[i,k] * max(X[k,j] for j) for k) + sum(A[i,k] * sum(X[k,j] * sum(B[l,j] * X[l,j] for l) "
      "for j) for k)\n"
      "z[i] = max(A[i,k] + argmax(A[h,k] + B[k,j] * X[k,j] for h) for k, j)\n"
      "X[k,j] = sum(A[i,k] * (y[i] + z[i] + sum(A[i,l] * X[l,j] for l)) for i) % 5; return X";
  const int size[] = {19, 23, 17};
  if (is_reference(on))
    skip();
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = run_on(on, formula, size, "steps: 2", "hoist=1,library=1");
  assert_same(on, result, run_on(on->oracle, formula, size, "steps: 2", ""), 0);
  skip_without_blas(result); // the only product of two matrices is an inner one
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

static void a_long_product_goes_to_a_library_in_pieces(void **state) {
  const TestExecutor *on = *state;
  static const char formula[] =
      "T[i,j] = sum(A[i,k] * B[k,j] for k); U[k,j] = sum(A[i,k] * T[i,j] for i)\n"
      "V[i,l] = sum(A[i,k] * A[l,k] for k); y[k] = sum(U[k,j] for j) + sum(V[i,l] * l for i, l)\n"
      "return y";
  const int size[] = {131, 133, 3};
  if (is_reference(on))
    skip();
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = run_on(on, formula, size, "steps: 1", "library=1,piece=1");
  assert_same(on, result, run_on(on->oracle, formula, size, "steps: 1", ""), 0);
  skip_without_blas(result);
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
      cmocka_unit_test(a_fold_within_a_fold_is_not_repeated_for_each_cell),
      cmocka_unit_test(libraries_multiply_either_way_round),
      cmocka_unit_test(a_long_product_goes_to_a_library_in_pieces),
      cmocka_unit_test(libraries_multiply_before_the_steps),
      cmocka_unit_test(a_library_multiplies_after_the_steps),
      cmocka_unit_test(a_long_setup_does_not_wait_for_the_team_of_a_short_step),
      cmocka_unit_test(libraries_multiply_each_item_of_a_batch),
      cmocka_unit_test(tensor_cores_round_each_sum_once),
      cmocka_unit_test(bands_keep_each_entry_in_its_row),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
