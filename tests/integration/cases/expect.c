#include "expect.h"

#include <math.h>
#include <stdlib.h>

bool is_near(double value, double expected, double tolerance) {
  if (!isfinite(expected))
    return isnan(expected) ? isnan(value) : value == expected;
  return fabs(value - expected) <= tolerance * fmax(1, fabs(expected));
}

void check_cells(const TestExecutor *on, const GmValue *result, const char *key, double tolerance,
                 const double *expected, size_t count) {
  GmDense got = test_array(on->client, result, key);
  if (gm_dense_count(&got) != (int64_t)count)
    fail_msg("%s has %lld cells, not %zu", key, (long long)gm_dense_count(&got), count);
  for (size_t i = 0; i < count; i++) {
    double value = gm_load_real(got.dtype, got.data, (int64_t)i);
    if (!is_near(value, expected[i], tolerance))
      fail_msg("cell %zu of the %zu in %s is %.17g, not %.17g (%s)", i, count, key, value, expected[i],
               test_string(result, "run.plan"));
  }
}

void check_shape(const TestExecutor *on, const GmValue *result, const char *key, const GmDense *expected) {
  GmDense got = test_array(on->client, result, key);
  assert_string_equal(gm_dtype_name(got.dtype), gm_dtype_name(expected->dtype));
  assert_int_equal(got.rank, expected->rank);
  for (int axis = 0; axis < got.rank; axis++)
    assert_int_equal(got.shape[axis], expected->shape[axis]);
}

uint64_t next_random(uint64_t *state) { // SplitMix64
  uint64_t bits = *state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

double *whole_numbers(int64_t count, int limit, uint64_t seed) {
  double *cells = calloc((size_t)count + 1, sizeof *cells);
  assert_non_null(cells);
  for (int64_t i = 0; i < count; i++)
    cells[i] = (double)(next_random(&seed) % (uint64_t)limit);
  return cells;
}

bool tries_plan(const TestExecutor *on, const char *const *forces, size_t position) {
  if (is_reference(on))
    return position == 0;
  if (!on->is_cuda)
    return !*forces[position] || !strncmp(forces[position], "thread", 6) ||
           !strncmp(forces[position], "grid", 4);
  return on->is_gpu || (position < 4 && position % 2 == (strcmp(on->name, "double") != 0));
}
