// The reductions. Each distinct type, method, filter and plan costs a compile, so cases share them where they
// can.
#include "expect.h"
#include "protocol/memfd.h"
#include "reduce_expected.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static void a_skipped_cell_never_wins(void **state) {
  const TestExecutor *on = *state;
  double costs[20];
  for (int i = 0; i < 20; i++)
    costs[i] = i == 3 ? -1 : i == 5 ? -2 : 10;
  const GmValue *result = case_call(on, "argmin", "{x: %A, skip: -1}", TEST_ARRAY(GM_FLOAT64, costs, 5, 4));
  assert_cells(on, result, "value", -2);
  assert_cells(on, result, "index", 5);
  assert_cells(on, result, "coords", 1, 1);
  assert_cells(on, result, "count", 19);
  assert_cells(on, result, "skipped", 1);
  assert_cells(on, case_call(on, "argmin", "{x: [inf, inf, inf], skip: 0}"), "index", 0);
  assert_cells(on, case_call(on, "argmin", "{x: [-9999, inf, inf], skip: -9999}"), "index", 1);
  result = case_call(on, "argmin", "{x: [[-9999.0, -9999, -9999], [7, -9999, 4]], skip: -9999, axis: 1}");
  assert_cells(on, result, "index", -1, 2);
  assert_cells(on, result, "value", NAN, 4);
  assert_cells(on, result, "count", 0, 2);
  assert_cells(on, result, "skipped", 4);
  assert_null(test_find(result, "coords"));
  assert_cells(on, case_call(on, "argmin", "{x: [[5.0, 2, 9, 2], [7, 7, 7, 7]], skip: 0, axis: -1}"), "index",
               1, 0);
}

static void nan_is_skipped_or_propagates(void **state) {
  const TestExecutor *on = *state;
  assert_cells(on, case_call(on, "argmin", "{x: [4, nan, -2], skip: 0}"), "index", 2);
  assert_cells(on, case_call(on, "min", "{x: [4, nan, -2], skip: [0, nan], nan: 'propagate'}"), "value", -2);
  double cells[3000];
  for (int i = 0; i < 3000; i++)
    cells[i] = i == 1201 || i == 1202 || i == 2048 ? (double)NAN : i % 7;
  const GmValue *result =
      case_call(on, "stats", "{x: %A, nan: 'propagate'}", TEST_ARRAY(GM_FLOAT64, cells, 3000));
  assert_cells(on, result, "argmin", 1201);
  assert_cells(on, result, "argmax", 1201);
  assert_cells(on, result, "count", 3000);
  const char *const spoilt[] = {"min", "max", "sum", "mean", "std"};
  for (size_t i = 0; i < COUNT_OF(spoilt); i++)
    assert_cells(on, result, spoilt[i], NAN);
}

static void nothing_left(void **state) {
  const TestExecutor *on = *state;
  assert_contains(case_refused(on, GM_EMPTY, "argmin", "{x: [-1.0, nan], skip: -1}")->message, "all 2 cells");
  assert_contains(
      case_refused(on, GM_EMPTY, "min", "{x: %A, skip: -1}", TEST_ARRAY(GM_FLOAT64, "", 0))->message,
      "no cells");
  const GmValue *result = case_call(on, "argmin", "{x: [-1.0], skip: -1, axis: 0}");
  assert_cells(on, result, "index", -1);
  const int64_t shapes[][2] = {{0, 8}, {8, 0}, {0, 0}};
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    for (int axis = WHOLE; axis < 2; axis++)
      check_stats(on, TEST_ARRAY(GM_FLOAT32, "", shapes[i][0], shapes[i][1]), NULL, axis, "");
}

static void float_sums_are_wide(void **state) {
  const TestExecutor *on = *state;
  float cells[1001][2];
  for (int row = 0; row < 1001; row++)
    cells[row][0] = cells[row][1] = row ? 1 : 16777216;
  const GmDense *x = TEST_ARRAY(GM_FLOAT32, cells, 1001, 2);
  assert_cells(on, case_call(on, "sum", "{x: %A, axis: 0}", x), "value", 16778216, 16778216);
  assert_cells(on, case_call(on, "mean", "{x: %A, axis: 0}", x), "value", 16778216 / 1001.0,
               16778216 / 1001.0);
}

static void integer_sums_are_exact_or_refused(void **state) {
  const TestExecutor *on = *state;
  const int64_t swings[] = {INT64_MAX, INT64_MAX, -INT64_MAX, 4, -INT64_MAX, INT64_MIN, 3};
  assert_true(test_integer(case_call(on, "sum", "{x: %A}", TEST_ARRAY(GM_INT64, swings, 7)), "value") ==
              INT64_MIN + 7);
  assert_contains(case_refused(on, GM_TOO_LARGE, "sum", "{x: %A}", TEST_ARRAY(GM_INT64, swings, 2))->message,
                  "int64");
  case_refused(on, GM_TOO_LARGE, "sum", "{x: %A}", TEST_ARRAY(GM_INT64, swings + 4, 2));
  assert_cells(on, case_call(on, "mean", "{x: %A}", TEST_ARRAY(GM_INT64, swings, 2)), "value", 0x1p63);
  assert_cells(on, case_call(on, "mean", "{x: %A}", TEST_ARRAY(GM_INT64, swings + 4, 2)), "value", -0x1p63);
  assert_cells(on, case_call(on, "mean", "{x: [-1, -2]}"), "value", -1.5);
  const uint64_t large[] = {UINT64_MAX - 5, 5, 2};
  const GmValue *result = case_call(on, "stats", "{x: %A, skip: 7}", TEST_ARRAY(GM_UINT64, large, 2));
  assert_true(test_find(result, "sum")->via.u64 == UINT64_MAX &&
              test_find(result, "max")->via.u64 == large[0]);
  case_refused(on, GM_TOO_LARGE, "stats", "{x: %A, skip: 7}", TEST_ARRAY(GM_UINT64, large, 3));
}

static void deviation_survives_a_large_offset(void **state) {
  const TestExecutor *on = *state;
  enum { CELLS = 20000 };
  static double reals[CELLS];
  static int64_t integers[CELLS];
  for (int i = 0; i < CELLS; i++) {
    reals[i] = 1e15 + i % 5;
    integers[i] = (i % 2 ? 1 : -1) * INT64_C(3);
  }
  const GmValue *result = case_call(on, "stats", "{x: %A, skip: 0, force: 'pieces=3,passes=7'}",
                                    TEST_ARRAY(GM_FLOAT64, reals, CELLS));
  assert_true(fabs(test_real(result, "std") - sqrt(2)) < 1e-12);
  assert_cells(on, case_call(on, "stats", "{x: %A, skip: 0}", TEST_ARRAY(GM_INT64, integers, CELLS)), "std",
               3);
  const int64_t close[] = {(INT64_C(1) << 61) + 1, (INT64_C(1) << 61) + 3}; // the same, as float64
  assert_cells(on, case_call(on, "stats", "{x: %A, skip: 0}", TEST_ARRAY(GM_INT64, close, 2)), "std", 1);
  assert_cells(on, case_call(on, "stats", "{x: [2.5, inf], skip: 0}"), "std", NAN);
}

static void skip_follows_the_type(void **state) {
  const TestExecutor *on = *state;
  const float floats[] = {0.1F, -0.0F, 5, -3, 8, 2, 1e30F};
  const GmDense *x = TEST_ARRAY(GM_FLOAT32, floats, 7);
  assert_cells(on, case_call(on, "stats", "{x: %A, skip: 0.1}", x), "count", 6);
  assert_cells(on, case_call(on, "count", "{x: %A, skip: [8, 0.1, 7]}", x), "value", 5);
  assert_cells(on, case_call(on, "count", "{x: %A, skip: [8, 1e30, 0, 9, -3, 4, 4]}", x), "value", 3);
  const uint8_t bytes[] = {255, 0, 2, 44};
  x = TEST_ARRAY(GM_UINT8, bytes, 4);
  assert_cells(on, case_call(on, "stats", "{x: %A, skip: [-1, 256, 300, 2.5, nan, inf, 2.0]}", x), "sum",
               299);
  const int64_t wide[] = {(INT64_C(1) << 53) + 1, INT64_C(1) << 53};
  assert_cells(on, case_call(on, "stats", "{x: %A, skip: %l}", TEST_ARRAY(GM_INT64, wide, 2), wide[0]),
               "argmax", 1);
}

static void where_chooses_cells(void **state) {
  const TestExecutor *on = *state;
  const GmValue *result = case_call(on, "max", "{x: [3.0, 25, 21, 20, nan, 90], where: 'x > 20 && x < 50'}");
  assert_cells(on, result, "value", 25);
  assert_cells(on, result, "skipped", 4);
  assert_cells(on, case_call(on, "sum", "{x: [1, -3, 4, 7], where: 'x % 2 == 1'}"), "value", 5);
  // Too costly to unroll. The sine is positive up to pi, and again from 2 pi.
  assert_cells(on, case_call(on, "sum", "{x: [1.0, 3, 4, 6, 7], where: 'exp(sin(x)) + log(x) * 0 > 1'}"),
               "value", 11);
  case_refused(on, GM_BAD_FORMULA, "sum", "{x: [1], where: 'y > 1'}");
}

static void every_type(void **state) {
  for (GmDtype dtype = 0; dtype < GM_DTYPE_COUNT; dtype++) {
    GmDense x = random_array(dtype, 2, (int64_t[]){3, 4099}, dtype);
    check_stats(*state, &x, NULL, WHOLE, "");
    check_stats(*state, &x, NULL, 1, "");
    free((void *)x.data);
  }
}

static void masks_of_any_type(void **state) {
  const struct {
    GmDtype x, mask;
    int axis;
  } pairs[] = {{GM_FLOAT32, GM_BOOL, 1}, {GM_INT8, GM_FLOAT64, WHOLE}, {GM_FLOAT16, GM_INT16, 0}};
  for (size_t i = 0; i < COUNT_OF(pairs); i++) {
    const int64_t shape[] = {37, 202};
    GmDense x = random_array(pairs[i].x, 2, shape, i), mask = random_array(pairs[i].mask, 2, shape, 9);
    if (pairs[i].mask == GM_FLOAT64)
      ((double *)mask.data)[0] = ((double *)mask.data)[1] = -0.0;
    check_stats(*state, &x, &mask, pairs[i].axis, "");
    free((void *)x.data);
    free((void *)mask.data);
  }
}

static void every_axis_of_awkward_shapes(void **state) {
  const int64_t shapes[][3] = {{1, 1, 1},    {5, 3, 7},     {17, 129, 31}, {2, 5000, 4},
                               {300, 1, 16}, {1, 67, 1028}, {1500, 3, 3}};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    GmDense x = random_array(GM_FLOAT32, 3, shapes[i], i);
    for (int axis = WHOLE; axis < 3; axis++)
      check_stats(*state, &x, NULL, axis, "");
    free((void *)x.data);
  }
}

static void every_plan(void **state) {
  const TestExecutor *on = *state;
  const struct {
    int axis;
    const char *gpu, *cpu;
  } plans[] = {
      {WHOLE, "whole,pieces=300", "passes=1"},
      {WHOLE, "whole,long_indices=1", "long_indices=1"},
      {WHOLE, "whole,pieces=11,blocks=2,sliced=1", "passes=9,sliced=1"},
      {1, "short,group=32,blocks=1,sliced=1", "blocks=2,sliced=1"},
      {0, "narrow,across=16,pieces=1,blocks=2,sliced=1", "sliced=1"},
      {1, "long,pieces=2", "down=3,passes=5"},
      {1, "short,group=1", "down=1"},
      {1, "short,group=4", "down=512"},
      {1, "short,group=32,pieces=9,blocks=1", "down=1,passes=100,blocks=2"},
      {0, "wide,pieces=3", "passes=4,blocks=2"},
      {0, "narrow,across=3", "blocks=1"},
      {0, "narrow,across=100,pieces=17,long_indices=1", "long_indices=1,passes=1"},
  };
  GmDense x = random_array(GM_FLOAT32, 2, (int64_t[]){45, 1204}, 1);
  for (size_t i = 0; i < COUNT_OF(plans); i++)
    check_stats(on, &x, NULL, plans[i].axis, on->is_cuda ? plans[i].gpu : plans[i].cpu);
  free((void *)x.data);
}

static void large_arrays(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_fast)
    skip();
  const int64_t shapes[][2] = {{1031, 2052}, {150001, 12}};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    GmDense x = random_array(GM_FLOAT32, 2, shapes[i], i);
    for (int axis = WHOLE; axis < 2; axis++)
      check_stats(on, &x, NULL, axis, "");
    free((void *)x.data);
  }
}

static void sums_repeat_bit_for_bit(void **state) {
  const TestExecutor *on = *state;
  enum { CELLS = 300007 };
  static double cells[CELLS];
  for (int i = 0; i < CELLS; i++)
    cells[i] = sin(i) * exp(i % 30);
  const GmDense *x = TEST_ARRAY(GM_FLOAT64, cells, CELLS);
  double first = test_real(case_call(on, "stats", "{x: %A, skip: 7}", x), "sum");
  for (int run = 0; run < 3; run++)
    assert_true(test_real(case_call(on, "stats", "{x: %A, skip: 7}", x), "sum") == first);
}

// It takes 2 GiB of memory, which only a machine with a GPU is sure to have.
static void an_index_past_two_to_the_31(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_fast || !(on->is_gpu || getenv("GPUMAT_TEST_EXECUTORS")))
    skip();
  GmError error = {0};
  int64_t cells = (INT64_C(1) << 31) + 10;
  GmDense x = {.dtype = GM_UINT8, .rank = 1, .shape = {cells}, .fd = gm_memfd_create(cells, &error)};
  assert_true(x.fd >= 0 && pwrite(x.fd, "\1", 1, cells - 1) == 1 && gm_memfd_seal(x.fd, &error));
  const GmValue *result = case_call(on, "argmax", "{x: %A}", &x);
  close(x.fd);
  assert_cells(on, result, "index", 2147483657);
  assert_cells(on, result, "count", 2147483658);
}

static void bad_requests_name_the_cause(void **state) {
  const TestExecutor *on = *state;
  assert_contains(case_refused(on, GM_BAD_REQUEST, "sum", "{x: [[1, 2]], axis: 2}")->message, "no axis 2");
  assert_contains(case_refused(on, GM_BAD_REQUEST, "sum", "{x: [[1, 2]], mask: [1, 0]}")->message, "[1, 2]");
  assert_contains(case_refused(on, GM_BAD_REQUEST, "sum", "{x: {values: [1], offsets: [0, 1]}}")->message,
                  "dense");
  case_refused(on, GM_TOO_LARGE, "sum", "{x: %A, axis: 0}", TEST_ARRAY(GM_INT8, "", 0, INT64_C(1) << 50));
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(a_skipped_cell_never_wins),
      cmocka_unit_test(nan_is_skipped_or_propagates),
      cmocka_unit_test(nothing_left),
      cmocka_unit_test(float_sums_are_wide),
      cmocka_unit_test(integer_sums_are_exact_or_refused),
      cmocka_unit_test(deviation_survives_a_large_offset),
      cmocka_unit_test(skip_follows_the_type),
      cmocka_unit_test(where_chooses_cells),
      cmocka_unit_test(every_type),
      cmocka_unit_test(masks_of_any_type),
      cmocka_unit_test(every_axis_of_awkward_shapes),
      cmocka_unit_test(every_plan),
      cmocka_unit_test(large_arrays),
      cmocka_unit_test(sums_repeat_bit_for_bit),
      cmocka_unit_test(an_index_past_two_to_the_31),
      cmocka_unit_test(bad_requests_name_the_cause),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
