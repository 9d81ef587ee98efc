#include "factors.h"

#include <stdio.h>
#include <stdlib.h>

void assert_same_array(const TestExecutor *on, const GmValue *result, const GmValue *oracle, const char *key,
                       double tolerance) {
  GmDense wanted = test_array(on->client, oracle, key);
  int64_t count = gm_dense_count(&wanted);
  double *cells = whole_numbers(count, 1, 0);
  for (int64_t i = 0; i < count; i++)
    cells[i] = gm_load_real(wanted.dtype, wanted.data, i);
  check_cells(on, result, key, tolerance, cells, (size_t)count);
  free(cells);
}

void assert_same(const TestExecutor *on, const GmValue *result, const GmValue *oracle, double tolerance) {
  assert_same_array(on, result, oracle, "value", tolerance);
  assert_same_array(on, result, oracle, "steps", 0);
}

// Each cell moves towards the start, if at all.
void *typed_numbers(GmDtype dtype, int64_t count, int limit, uint64_t seed) {
  double *cells = whole_numbers(count, limit, seed);
  for (int64_t i = 0; i < count; i++)
    gm_store_real(dtype, cells, i, gm_load_real(GM_FLOAT64, cells, i));
  return cells;
}

const GmValue *run_on(const TestExecutor *on, const char *formula, const int *size, const char *settings,
                      const char *force) {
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

void skip_without_blas(const GmValue *result) {
  if (strstr(test_string(result, "run.plan"), "BLAS"))
    return;
  print_message("no BLAS is installed, so only the project's own kernels were tested\n");
  skip();
}

double *mostly_zeros(int rows, int columns) {
  double *cells = whole_numbers((int64_t)rows * columns, 60, 4);
  for (int cell = 0; cell < rows * columns; cell++) // row 1 is full, and row 2 empty
    cells[cell] = cell / columns == 1 ? 1 : cell / columns != 2 && cells[cell] < 6 ? cells[cell] - 2 : 0;
  return cells;
}
