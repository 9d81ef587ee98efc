// Dynamic time warping, against a full table filled by plain loops.
#include "expect.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST = 40 };

static double squared_warp(const double *x, int rows, const double *y, int columns, int channels) {
  double table[LONGEST + 1][LONGEST + 1];
  for (int i = 0; i <= rows; i++)
    for (int j = 0; j <= columns; j++) {
      table[i][j] = !i && !j   ? 0
                    : !i || !j ? INFINITY
                               : fmin(table[i - 1][j - 1], fmin(table[i - 1][j], table[i][j - 1]));
      for (int c = 0; i && j && c < channels; c++)
        table[i][j] += pow(x[(i - 1) * channels + c] - y[(j - 1) * channels + c], 2);
    }
  return sqrt(table[rows][columns]);
}

static void known_distances(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  assert_cells(on, case_call(on, "dtw", "{x: [0, 1, 2, 3, 4, 5], y: [0, 5]}"), "value", sqrt(10));
  assert_cells(on, case_call(on, "dtw", "{x: [0, 1, 2, 3, 4, 5], y: [0, 5], cost: 'absolute'}"), "value", 6);
  assert_cells(on, case_call(on, "dtw", "{x: [0, 1, 1, 2, 2, 2], y: [0, 2]}"), "value", sqrt(2));
}

static void a_window_may_leave_no_path(void **state) {
  const TestExecutor *on = *state;
  const char *params = "{x: [0, 1, 2, 3, 4, 5], y: [0, 5], window: %d}";
  assert_cells(on, case_call(on, "dtw", params, 4), "value", sqrt(10));
  assert_cells(on, case_call(on, "dtw", params, 3), "value", INFINITY);
  assert_cells(on, case_call(on, "dtw", "{x: [0, 3, 0, 0], y: [0, 0, 4, 0], window: 0}"), "value", 5);
  assert_cells(on, case_call(on, "dtw", "{x: [0, 3, 0, 0], y: [0, 0, 4, 0], window: 1}"), "value", 1);
}

static void small_integers_do_not_wrap(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  assert_cells(on,
               case_call(on, "dtw", "{x: %A, y: %A}", TEST_ARRAY(GM_UINT8, ((uint8_t[]){0, 0, 0, 0}), 4),
                         TEST_ARRAY(GM_UINT8, ((uint8_t[]){255}), 1)),
               "value", 510);
}

static void rows_are_paired_or_zipped(void **state) {
  const TestExecutor *on = *state;
  double *x = whole_numbers(3 * 37, 20, 1), *y = whole_numbers(3 * 33, 20, 2), all[9], own[9];
  for (int pair = 0; pair < 9; pair++) {
    all[pair] = squared_warp(x + pair / 3 * 37, 37, y + pair % 3 * 33, 33, 1);
    own[pair] = squared_warp(x + pair / 3 * 37, 37, x + pair % 3 * 37, 37, 1);
  }
  const GmDense *xs = TEST_ARRAY(GM_FLOAT64, x, 3, 37), *ys = TEST_ARRAY(GM_FLOAT64, y, 3, 33);
  if (strcmp(on->name, "double") != 0) {
    const GmValue *result = case_call(on, "dtw", "{x: %A, y: %A}", xs, ys);
    assert_shape(on, result, "value", GM_FLOAT64, 3, 3);
    check_cells(on, result, "value", 0, all, 9);
    check_cells(on, case_call(on, "dtw", "{x: %A}", xs), "value", 0, own, 9);
  }
  if (strcmp(on->name, "double-reverse") != 0) {
    assert_cells(on, case_call(on, "dtw", "{x: %A, y: %A, pairs: 'zip'}", xs, ys), "value", all[0], all[4],
                 all[8]);
    assert_cells(on, case_call(on, "dtw", "{x: %A, y: %A}", TEST_ARRAY(GM_FLOAT64, x, 37), ys), "value",
                 all[0], all[1], all[2]);
  }
  free(x), free(y);
}

static void ragged_series(void **state) {
  const TestExecutor *on = *state;
  const int64_t offsets[] = {0, 1, 34, 41, 81};
  double *x = whole_numbers(81, 20, 3), expected[16];
  for (int a = 0; a < 4; a++)
    for (int b = 0; b < 4; b++)
      expected[4 * a + b] = squared_warp(x + offsets[a], (int)(offsets[a + 1] - offsets[a]), x + offsets[b],
                                         (int)(offsets[b + 1] - offsets[b]), 1);
  const GmValue *result = case_call(on, "dtw", "{x: {values: %A, offsets: %A}}",
                                    TEST_ARRAY(GM_FLOAT64, x, 81), TEST_ARRAY(GM_INT64, offsets, 5));
  check_cells(on, result, "value", 0, expected, 16);
  free(x);
}

static void channels_add_up(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  double *x = whole_numbers(2 * 9 * 3, 20, 4), *y = whole_numbers(12 * 3, 20, 5);
  const GmValue *result = case_call(on, "dtw", "{x: %A, y: %A}", TEST_ARRAY(GM_FLOAT64, x, 2, 9, 3),
                                    TEST_ARRAY(GM_FLOAT64, y, 1, 12, 3));
  assert_shape(on, result, "value", GM_FLOAT64, 2, 1);
  assert_cells(on, result, "value", squared_warp(x, 9, y, 12, 3), squared_warp(x + 27, 9, y, 12, 3));
  free(x), free(y);
}

static void an_empty_series_is_infinitely_far(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  assert_cells(on, case_call(on, "dtw", "{x: {values: [1.0, 2], offsets: [0, 0, 2]}}"), "value", 0, INFINITY,
               INFINITY, 0);
}

// Fails unless the path moves by single steps from (0, first) to (rows - 1, last).
static double path_distance(GmDense path, const double *x, int rows, const double *y, int64_t first,
                            int64_t last) {
  const int64_t *cell = path.data, *end = cell + 2 * path.shape[0];
  assert_true(cell < end && cell[0] == 0 && cell[1] == first && end[-2] == rows - 1 && end[-1] == last);
  double total = pow(x[0] - y[first], 2);
  for (cell += 2; cell < end; cell += 2) {
    assert_in_range(cell[0] - cell[-2], 0, 1);
    assert_in_range(cell[1] - cell[-1], cell[0] == cell[-2], 1);
    total += pow(x[cell[0]] - y[cell[1]], 2);
  }
  return sqrt(total);
}

static void the_nearest_partner_has_its_path(void **state) {
  const TestExecutor *on = *state;
  if (on->is_cuda && !on->is_gpu)
    skip();
  double *x = whole_numbers(5 * 23, 20, 6);
  const GmValue *result = case_call(on, "dtw", "{x: %A, top: 1, path: true, force: 'pairs=10'}",
                                    TEST_ARRAY(GM_FLOAT64, x, 5, 23));
  const int64_t *index = test_array(on->client, result, "index").data;
  const double *value = test_array(on->client, result, "value").data;
  for (int row = 0; row < 5; row++) {
    assert_int_not_equal(index[row], row);
    for (int other = 0; other < 5; other++)
      assert_true(other == row || value[row] <= squared_warp(x + row * 23, 23, x + other * 23, 23, 1));
    GmDense path = test_array(on->client, gm_item(gm_get(result, "path"), (size_t)row), "0");
    assert_true(path_distance(path, x + row * 23, 23, x + index[row] * 23, 0, 22) == value[row]);
  }
  free(x);
  if (!on->is_gpu && !is_reference(on))
    return;
  assert_shape(on, case_call(on, "dtw", "{x: [0, 1, 2, 3, 4, 5], y: [0, 5], window: 3, path: true}"), "path",
               GM_INT64, 0, 2);
  assert_cells(on, case_call(on, "dtw", "{x: [0, 0, 0, 5], y: [0, 5, 5, 5], window: 1, path: true}"), "path",
               0, 0, 1, 0, 2, 1, 3, 2, 3, 3);
}

static void a_subsequence_is_the_best_of_all_stretches(void **state) {
  const TestExecutor *on = *state;
  if (on->is_cuda && !on->is_gpu)
    skip();
  double *x = whole_numbers(6, 20, 7), *y = whole_numbers(LONGEST, 20, 8), best = INFINITY;
  for (int start = 0; start < LONGEST; start++)
    for (int length = 1; start + length <= LONGEST; length++)
      best = fmin(best, squared_warp(x, 6, y + start, length, 1));
  const GmValue *result = case_call(on, "dtw", "{x: %A, y: %A, subsequence: true, path: true}",
                                    TEST_ARRAY(GM_FLOAT64, x, 6), TEST_ARRAY(GM_FLOAT64, y, LONGEST));
  assert_cells(on, result, "value", best);
  assert_true(path_distance(test_array(on->client, result, "path"), x, 6, y, test_integer(result, "start"),
                            test_integer(result, "end") - 1) == best);
  free(x), free(y);
  if (!on->is_gpu && !is_reference(on))
    return;
  result = case_call(on, "dtw",
                     "{x: [1, 2], y: {values: [9, 9, 1, 2, 9, 1, 3], offsets: [0, 0, 5, 7]}, subsequence: "
                     "true, cost: 'absolute', top: 3}");
  assert_cells(on, result, "value", 0, 1, INFINITY);
  assert_cells(on, result, "start", 2, 0, -1);
  assert_cells(on, result, "end", 4, 1, -1);
  assert_null(gm_get(result, "path"));
}

// 1 2 3 becomes -r 0 r with r = sqrt(1.5), whatever its scale; a constant channel becomes zeros.
static void znorm_scales_each_channel_of_each_series(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = case_call(on, "dtw",
                                    "{x: [[[1, 0.1], [2, 0.1], [3, 0.1]]], znorm: true, "
                                    "y: [[[1000000010.0, 7], [1000000020, 7], [1000000030, 7]], [[4, 5], [4, "
                                    "5], [4, 5]], [[2, 3], [4, 2], [6, 1]]]}");
  assert_near(on, result, "value", 1e-14, 0, sqrt(3), sqrt(3));
  result = case_call(on, "dtw",
                     "{x: [[[1e200, 1e-200], [0, 0], [3e200, 3e-200]]], znorm: true, "
                     "y: [[[1.0, 1], [0, 0], [3, 3]], [[1, 1], [1, 1], [1, 1]], [[2, 2], [1, 1], [4, 4]]]}");
  assert_near(on, result, "value", 1e-14, 0, sqrt(6), 0);
  if (!on->is_gpu && !is_reference(on))
    return;
  // Against one point, which becomes 0, the squares sum to a series' length.
  const int length = on->is_gpu ? 70000 : 300;
  int16_t *x = calloc((size_t)length + 9, sizeof *x);
  assert_non_null(x);
  for (int at = 0; at < length + 9; at++)
    x[at] = (int16_t)(at * 37 % 1001 - 300);
  assert_near(on,
              case_call(on, "dtw", "{x: {values: %A, offsets: [0, 9, %d]}, y: [5], znorm: true}",
                        TEST_ARRAY(GM_INT16, x, length + 9), length + 9),
              "value", 1e-10, 3, sqrt(length));
  free(x);
}

static void bad_requests_name_the_cause(void **state) {
  const TestExecutor *on = *state;
  assert_contains(case_refused(on, GM_BAD_REQUEST, "dtw", "{x: [[[1, 2]]], y: [[[1, 2, 3]]]}")->message,
                  "channels");
  assert_contains(case_refused(on, GM_BAD_REQUEST, "dtw", "{x: [[[[1]]]]}")->message, "4 axes");
  assert_contains(case_refused(on, GM_BAD_REQUEST, "dtw", "{x: [1], subsequence: true, window: 1}")->message,
                  "`window`");
  assert_contains(case_refused(on, GM_BAD_REQUEST, "dtw", "{x: [[1], [2]], y: [[1]], pairs: 'zip'}")->message,
                  "paired");
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(known_distances),
      cmocka_unit_test(a_window_may_leave_no_path),
      cmocka_unit_test(small_integers_do_not_wrap),
      cmocka_unit_test(rows_are_paired_or_zipped),
      cmocka_unit_test(ragged_series),
      cmocka_unit_test(channels_add_up),
      cmocka_unit_test(an_empty_series_is_infinitely_far),
      cmocka_unit_test(the_nearest_partner_has_its_path),
      cmocka_unit_test(a_subsequence_is_the_best_of_all_stretches),
      cmocka_unit_test(znorm_scales_each_channel_of_each_series),
      cmocka_unit_test(bad_requests_name_the_cause),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
