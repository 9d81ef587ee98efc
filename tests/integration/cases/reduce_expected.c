#include "reduce_expected.h"

#include <math.h>
#include <stdlib.h>

static const char *const KEYS[] = {"count", "min", "argmin", "max", "argmax", "sum", "mean", "std"};
enum { COUNT, MIN, ARGMIN, MAX, ARGMAX, SUM, MEAN, STD, KEY_COUNT };

GmDense random_array(GmDtype dtype, int rank, const int64_t *shape, uint64_t seed) {
  GmDense array = {.dtype = dtype, .rank = rank, .fd = -1};
  memcpy(array.shape, shape, (size_t)rank * sizeof *shape);
  void *cells = malloc((size_t)gm_dense_bytes(&array) + 1);
  assert_non_null(cells);
  for (int64_t i = 0; i < gm_dense_count(&array); i++) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    // Extremes are rare, so that the winners lie anywhere.
    int spread = (seed >> 20) % 64 == 0 ? 120 : 6, value = (int)((seed >> 33) % (uint64_t)spread);
    value -= gm_dtype_is_unsigned(dtype) ? 0 : spread / 2;
    if (gm_dtype_is_float(dtype))
      gm_store_real(dtype, cells, i, (seed >> 27) % 16 == 0 ? (double)NAN : value);
    else if (dtype == GM_BOOL)
      ((uint8_t *)cells)[i] = (uint8_t)value;
    else
      gm_store_integer(dtype, cells, i, value);
  }
  array.data = cells;
  return array;
}

typedef struct {
  int64_t first, length, stride;
} Line;

static void expect_line(const GmDense *x, const GmDense *mask, Line line, double expected[KEY_COUNT]) {
  double blank = gm_dtype_is_float(x->dtype) ? NAN : 0;
  memcpy(expected, (double[KEY_COUNT]){0, blank, -1, blank, -1}, KEY_COUNT * sizeof *expected);
  long double squares = 0; // exact, for such small whole numbers
  for (int64_t at = 0; at < line.length; at++) {
    int64_t flat = line.first + at * line.stride;
    double value = gm_load_real(x->dtype, x->data, flat);
    if (isnan(value) || value == SKIPPED_VALUE || (mask && gm_load_real(mask->dtype, mask->data, flat) == 0))
      continue;
    if (expected[COUNT] == 0 || value < expected[MIN])
      expected[MIN] = value, expected[ARGMIN] = (double)at;
    if (expected[COUNT] == 0 || value > expected[MAX])
      expected[MAX] = value, expected[ARGMAX] = (double)at;
    expected[COUNT]++;
    expected[SUM] += value;
    squares += value * value;
  }
  long double count = expected[COUNT], sum = expected[SUM];
  expected[MEAN] = count > 0 ? expected[SUM] / expected[COUNT] : NAN;
  expected[STD] = count > 0 ? (double)(sqrtl(count * squares - sum * sum) / count) : NAN;
}

static bool agrees(int key, double got, double expected) {
  return isnan(expected) ? isnan(got) : fabs(got - expected) <= (key == STD ? 1e-12 * (1 + expected) : 0);
}

void check_stats(const TestExecutor *executor, const GmDense *x, const GmDense *mask, int axis,
                 const char *force) {
  GmWriter writer = {0};
  uint64_t id = test_begin(executor->client, &writer, "stats");
  const char *const notations[2][2] = {
      {"{device: %s, x: %A, skip: %d, force: %s}", "{device: %s, x: %A, skip: %d, force: %s, axis: %d}"},
      {"{device: %s, x: %A, skip: %d, force: %s, mask: %A}",
       "{device: %s, x: %A, skip: %d, force: %s, mask: %A, axis: %d}"}};
  if (mask)
    test_write(&writer, notations[1][axis != WHOLE], executor->device, x, SKIPPED_VALUE, force, mask, axis);
  else
    test_write(&writer, notations[0][axis != WHOLE], executor->device, x, SKIPPED_VALUE, force, axis);
  test_send_writer(executor->client, &writer);
  const GmValue *result = test_wait_result(executor->client, id);

  Line line = {0, axis == WHOLE ? gm_dense_count(x) : x->shape[axis], 1};
  int64_t outputs = 1, used = 0;
  for (int each = 0; axis != WHOLE && each < x->rank; each++) {
    line.stride *= each > axis ? x->shape[each] : 1;
    outputs *= each != axis ? x->shape[each] : 1;
  }
  GmDense got[KEY_COUNT];
  for (int key = 0; key < KEY_COUNT; key++) {
    got[key] = test_array(executor->client, result, KEYS[key]);
    assert_int_equal(gm_dense_count(&got[key]), outputs);
    assert_int_equal(got[key].rank, axis == WHOLE ? 0 : x->rank - 1);
  }
  for (int64_t output = 0; output < outputs; output++) {
    double expected[KEY_COUNT];
    line.first = output / line.stride * line.length * line.stride + output % line.stride;
    expect_line(x, mask, line, expected);
    used += (int64_t)expected[COUNT];
    for (int key = 0; key < KEY_COUNT; key++) {
      double value = gm_load_real(got[key].dtype, got[key].data, output);
      if (!agrees(key, value, expected[key]))
        fail_msg("%s[%lld] of %lld %s cells along axis %d is %.17g, not %.17g (%s)", KEYS[key],
                 (long long)output, (long long)gm_dense_count(x), gm_dtype_name(x->dtype), axis, value,
                 expected[key], test_string(result, "run.plan"));
    }
  }
  assert_int_equal(test_integer(result, "skipped"), gm_dense_count(x) - used);
  test_client_forget(executor->client);
}
