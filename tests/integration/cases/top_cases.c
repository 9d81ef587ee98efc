// `top` for a formula, against a sort.
#include "expect.h"

#include <math.h>
#include <stdlib.h>

#define PRODUCTS "formula: 'D[i,j] = x[i] * y[j]', batch: ['x', 'y'], "

typedef struct {
  double key;
  int64_t column;
} Ranked;

static int by_key_then_column(const void *left, const void *right) {
  const Ranked *a = left, *b = right;
  if (isnan(a->key) != isnan(b->key))
    return isnan(a->key) ? 1 : -1;
  return a->key < b->key ? -1 : a->key > b->key ? 1 : a->column < b->column ? -1 : 1;
}

// The rows are y, -y and zeros of both signs; y has many ties.
static void check_top(const TestExecutor *on, GmDtype dtype, int64_t columns, int top, bool is_largest) {
  static const double signs[] = {1, -1, 0};
  double *y = whole_numbers(columns, 101, 1);
  void *cells = calloc((size_t)columns, 8), *x = calloc(3, 8);
  Ranked *ranked = calloc((size_t)columns, sizeof *ranked);
  assert_true(cells && x && ranked);
  bool is_float = gm_dtype_is_float(dtype);
  for (int64_t at = 0; at < columns; at++) {
    y[at] = is_float && y[at] == 7 ? NAN : is_float && y[at] == 8 ? INFINITY : y[at] - 50;
    is_float ? gm_store_real(dtype, cells, at, y[at]) : gm_store_integer(dtype, cells, at, (int64_t)y[at]);
  }
  for (int row = 0; row < 3; row++)
    is_float ? gm_store_real(dtype, x, row, signs[row])
             : gm_store_integer(dtype, x, row, (int64_t)signs[row]);
  const GmValue *result =
      case_call(on, "wavefront",
                is_largest ? "{" PRODUCTS "inputs: {x: %A, y: %A}, dtype: %s, top: %d, largest: true}"
                           : "{" PRODUCTS "inputs: {x: %A, y: %A}, dtype: %s, top: %d}",
                TEST_ARRAY(dtype, x, 3, 1), TEST_ARRAY(dtype, cells, columns, 1), gm_dtype_name(dtype), top);
  int64_t count = top < columns ? top : columns;
  assert_shape(on, result, "value", dtype, 3, count);
  GmDense value = test_array(on->client, result, "value");
  const int64_t *index = test_array(on->client, result, "index").data;
  for (int row = 0; row < 3; row++) {
    for (int64_t at = 0; at < columns; at++)
      ranked[at] = (Ranked){(is_largest ? -1 : 1) * signs[row] * y[at], at};
    qsort(ranked, (size_t)columns, sizeof *ranked, by_key_then_column);
    for (int64_t at = 0; at < count; at++) {
      assert_int_equal(index[row * count + at], ranked[at].column);
      assert_true(
          is_near(gm_load_real(dtype, value.data, row * count + at), signs[row] * y[ranked[at].column], 0));
    }
  }
  free(y), free(cells), free(x), free(ranked);
}

static void winners_are_sorted_with_ties_first_and_nan_last(void **state) {
  const TestExecutor *on = *state;
  if (strcmp(on->name, "cpu") == 0)
    skip(); // it shares the reference's code
  check_top(on, GM_FLOAT32, 1, 3, false);
  check_top(on, GM_FLOAT32, 200, 999, true);
  check_top(on, GM_FLOAT32, 2100, 40, strcmp(on->name, "double") == 0);
  if (on->is_cuda && !on->is_gpu)
    return;
  check_top(on, GM_FLOAT32, 2100, 1025, false);
  check_top(on, GM_FLOAT64, 20000, 1024, false);
  check_top(on, GM_INT64, 5000, 7, true);
  check_top(on, GM_INT8, 300, 64, false);
  check_top(on, GM_FLOAT32, on->is_gpu ? 3000000 : 4097, 10, true);
}

static void a_max_fold_ranks_the_greatest_first(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_gpu && !is_reference(on))
    skip();
#define PEAKS                                                                                                \
  "{formula: 'D[i,j] = c[i,j]; return max(D[i,j] for i, j)', batch: 'c', top: 2, inputs: {c: [[[1, 2]], "    \
  "[[9, 0]], [[4, 5]]]}"
  const GmValue *result = case_call(on, "wavefront", PEAKS "}");
  assert_cells(on, result, "value", 9, 5);
  assert_cells(on, result, "index", 1, 2);
  assert_cells(on, result, "coords", 0, 0, 0, 1);
  assert_cells(on, case_call(on, "wavefront", PEAKS ", largest: false}"), "index", 0, 2);
}

static void there_must_be_numbers_to_rank(void **state) {
  const TestExecutor *on = *state;
  if (!is_reference(on))
    skip();
  static const char *const refusals[][2] = {
      {"{formula: 'D[i,j] = c[i,j]', inputs: {c: [[1]]}, top: 1}", "`batch`"},
      {"{formula: 'D[i,j] = c[i,j]', inputs: {c: [[[1]]]}, batch: 'c', largest: true}", "`top` too"},
      {"{formula: 'D[i,j] = c[i,j]; return D', inputs: {c: [[[1]]]}, batch: 'c', top: 1}", "one number"},
  };
  for (size_t k = 0; k < COUNT_OF(refusals); k++)
    assert_contains(case_refused(on, GM_BAD_REQUEST, "wavefront", refusals[k][0])->message, refusals[k][1]);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(winners_are_sorted_with_ties_first_and_nan_last),
      cmocka_unit_test(a_max_fold_ranks_the_greatest_first),
      cmocka_unit_test(there_must_be_numbers_to_rank),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
