// Wavefronts under every plan, at sizes on both sides of each tile's boundary, against plain loops.
#include "expect.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const TEAMS[] = {"grid,threads=32,blocks=2,slice=5", "block,threads=32,slice=7",
                                    "thread,threads=32,slice=3", "block,threads=64"};

// Warping in which a step down costs 1 more, so that a table turned the wrong way shows.
static const char WARP[] = "edge D = inf; D[-1,-1] = 0\n"
                           "D[i,j] = abs(x[i] - y[j]) + min(D[i-1,j] + 1, D[i,j-1], D[i-1,j-1])";

static double warp(const double *x, int rows, const double *y, int columns) {
  double *row = whole_numbers(columns, 1, 0);
  for (int j = 0; j < columns; j++)
    row[j] = INFINITY;
  for (int i = 0; i < rows; i++) {
    double left = INFINITY, diagonal = i ? INFINITY : 0;
    for (int j = 0; j < columns; j++) {
      left = fabs(x[i] - y[j]) + fmin(fmin(row[j] + 1, left), diagonal);
      diagonal = row[j];
      row[j] = left;
    }
  }
  double corner = row[columns - 1];
  free(row);
  return corner;
}

static void check_warp(const TestExecutor *on, const char *force, int items, int rows, int columns) {
  double *x = whole_numbers(items * rows, 9, 1), *y = whole_numbers(2 * columns, 9, 2);
  double *expected = whole_numbers(2 * items, 1, 0);
  for (int pair = 0; pair < 2 * items; pair++)
    expected[pair] = warp(x + pair / 2 * rows, rows, y + pair % 2 * columns, columns);
  const GmValue *result =
      case_call(on, "wavefront",
                "{formula: %s, inputs: {x: %A, y: %A}, batch: ['x', 'y'], dtype: 'float32', force: %s}", WARP,
                TEST_ARRAY(GM_FLOAT64, x, items, rows), TEST_ARRAY(GM_FLOAT64, y, 2, columns), force);
  if (strstr(force, "lanes") || strstr(force, "strips"))
    assert_contains(test_string(result, "run.plan"), "register tiles");
  check_cells(on, result, "value", 0, expected, 2 * (size_t)items);
  free(x), free(y), free(expected);
}

static void warping_on_every_team(void **state) {
  const TestExecutor *on = *state;
  const int shapes[][3] = {{1, 1, 1}, {2, 1, 40}, {2, 40, 1}, {1, 31, 33}, {1, 65, 64}, {19, 7, 9}};
  for (size_t plan = 0; plan < COUNT_OF(TEAMS); plan++)
    for (size_t i = 0; i < COUNT_OF(shapes) && tries_plan(on, TEAMS, plan); i++)
      check_warp(on, TEAMS[plan], shapes[i][0], shapes[i][1], shapes[i][2]);
}

static bool tries_tile(const TestExecutor *on, size_t position) {
  return on->is_gpu || (position < 4 && position % 2 == !strcmp(on->name, "double"));
}

static void warping_across_lanes(void **state) {
  const TestExecutor *on = *state;
  const struct {
    int lanes, columns, turned, prove;
  } tiles[] = {{4, 3, 0, 1}, {32, 2, 1, 0}, {1, 5, 0, 0}, {8, 1, 0, 0},
               {2, 7, 1, 1}, {16, 4, 0, 1}, {32, 8, 0, 1}};
  if (!on->is_cuda)
    skip();
  for (size_t i = 0; i < COUNT_OF(tiles); i++) {
    char force[100];
    snprintf(force, sizeof force, "lanes,lanes=%d,columns=%d,turned=%d,prove=%d,slice=1", tiles[i].lanes,
             tiles[i].columns, tiles[i].turned, tiles[i].prove);
    int full = tiles[i].lanes * tiles[i].columns, least = full - tiles[i].lanes + 1;
    const int widths[] = {least, (least + full) / 2, full}, lengths[] = {1, 2, tiles[i].lanes + 1, 70};
    for (size_t at = 0; at < 12 && tries_tile(on, i); at++) {
      int across = widths[at % 3], along = lengths[at / 3];
      check_warp(on, force, at % 2 ? 1 : 19, tiles[i].turned ? across : along,
                 tiles[i].turned ? along : across);
    }
  }
}

static void warping_in_strips(void **state) {
  const TestExecutor *on = *state;
  const struct {
    int rows, columns, turned, prove;
  } tiles[] = {{1, 1, 0, 0}, {4, 2, 0, 1}, {2, 1, 1, 1}, {2, 4, 1, 0},
               {8, 4, 0, 1}, {4, 8, 0, 0}, {1, 16, 1, 1}};
  if (!on->is_cuda)
    skip();
  for (size_t i = 0; i < COUNT_OF(tiles); i++) {
    int strip = 32 * tiles[i].columns, rows = tiles[i].rows;
    const int widths[] = {1, strip - 1, strip, strip + 1, 3 * strip + 2};
    const int lengths[] = {1, rows + 1, 32 * rows, 70 * rows - 1}, slices[] = {0, 5, 37};
    for (size_t at = 0; at < 20 && tries_tile(on, i); at++) {
      char force[100];
      snprintf(force, sizeof force, "strips,rows=%d,columns=%d,turned=%d,prove=%d,slice=%d", rows,
               tiles[i].columns, tiles[i].turned, tiles[i].prove, slices[at % 3]);
      int across = widths[at % 5], along = lengths[at / 5];
      check_warp(on, force, 1, tiles[i].turned ? across : along, tiles[i].turned ? along : across);
    }
  }
}

static void large_tables(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_fast)
    skip();
  check_warp(on, "", 1, 1501, 1777);
  const int shapes[][3] = {
      {1, 9001, 10007}, {1, 100003, 70}, {1, 70, 100003}, {20011, 24, 25}, {301, 427, 427}};
  for (size_t i = 0; on->is_gpu && i < COUNT_OF(shapes); i++)
    check_warp(on, "", shapes[i][0], shapes[i][1], shapes[i][2]);
}

// A NaN spoils every later cell, even where a plan would like to compare bits as integers.
static void nan_survives_a_proof(void **state) {
  const TestExecutor *on = *state;
  const GmValue *result =
      case_call(on, "wavefront", "{formula: %s, inputs: {x: %A, y: %A}, batch: ['x', 'y'], force: 'prove=1'}",
                WARP, TEST_ARRAY(GM_FLOAT64, ((double[]){1, 2, 3, 1, NAN, 3, 1, INFINITY, 3}), 3, 3),
                TEST_ARRAY(GM_FLOAT64, ((double[]){1, 2, 3, 1, INFINITY, 3}), 2, 3));
  assert_cells(on, result, "value", 0, INFINITY, NAN, NAN, INFINITY, NAN);
}

// An input this long is surveyed by a kernel, not on the host.
static void nan_is_found_at_the_end_of_a_long_input(void **state) {
  const TestExecutor *on = *state;
  enum { LENGTH = 4200 };
  double *x = whole_numbers(LENGTH, 1, 0);
  for (int has_nan = 0; has_nan < 2; has_nan++) {
    x[LENGTH - 1] = has_nan ? NAN : 2;
    const GmValue *result =
        case_call(on, "wavefront", "{formula: %s, inputs: {x: %A, y: [0.0, 0.0]}, force: 'prove=1'}", WARP,
                  TEST_ARRAY(GM_FLOAT64, x, LENGTH));
    assert_cells(on, result, "value", has_nan ? NAN : warp(x, LENGTH, (double[]){0, 0}, 2));
    if (!is_reference(on))
      assert_int_equal(strstr(test_string(result, "run.plan"), "neither negative nor NaN") == NULL, has_nan);
  }
  free(x);
}

// ---- Three tables of integers, stored whole

static const char GOTOH[] = "edge H = 0; edge E, F = -1000\n"
                            "E[i,j] = max(E[i,j-1] - 1, H[i,j-1] - 3)\n"
                            "F[i,j] = max(F[i-1,j] - 1, H[i-1,j] - 2)\n"
                            "H[i,j] = max(0, H[i-1,j-1] + (a[i] == b[j] ? 3 : -2), E[i,j], F[i,j])\n"
                            "return H";

static void check_alignment(const TestExecutor *on, const char *force, int rows, int columns) {
  uint8_t a[300], b[300];
  uint64_t seed = 3;
  for (int i = 0; i < 300; i++)
    a[i] = next_random(&seed) % 4, b[i] = next_random(&seed) % 4;
  double *H = whole_numbers(rows * columns, 1, 0), F[300];
  for (int i = 0; i < rows; i++) {
    double E = -1000, *row = H + i * columns;
    for (int j = 0; j < columns; j++) {
      E = fmax(E - 1, (j ? row[j - 1] : 0) - 3);
      F[j] = i ? fmax(F[j] - 1, row[j - columns] - 2) : -2;
      row[j] = fmax(fmax(0, (i && j ? row[j - columns - 1] : 0) + (a[i] == b[j] ? 3 : -2)), fmax(E, F[j]));
    }
  }
  const GmValue *result =
      case_call(on, "wavefront", "{formula: %s, inputs: {a: %A, b: %A}, force: %s}", GOTOH,
                TEST_ARRAY(GM_UINT8, a, rows), TEST_ARRAY(GM_UINT8, b, columns), force);
  assert_shape(on, result, "value", GM_INT64, rows, columns);
  check_cells(on, result, "value", 0, H, (size_t)rows * (size_t)columns);
  free(H);
}

static void affine_gaps_under_every_plan(void **state) {
  const TestExecutor *on = *state;
  const char *const forces[] = {"grid,threads=32,blocks=2,slice=9", "strips,rows=2,columns=1,slice=11",
                                "lanes,lanes=32,columns=3", "strips,rows=1,columns=2,turned=1"};
  const int shapes[][2] = {{1, 65}, {33, 96}, {130, 67}};
  for (size_t plan = 0; plan < COUNT_OF(forces); plan++)
    for (size_t i = 0; i < COUNT_OF(shapes) && tries_plan(on, forces, plan); i++)
      check_alignment(on, forces[plan], shapes[i][0], shapes[i][1]);
}

// ---- An input and a stored table with a cell for each cell

// The least cost of a walk from each cell to the last.
static void check_walks(const TestExecutor *on, const char *force, GmDtype dtype, int rows, int columns) {
  int cells = 2 * rows * columns;
  double *d = whole_numbers(cells, 9, 5);
  GmDense c = *TEST_ARRAY(dtype, whole_numbers(cells, 1, 0), 2, rows, columns);
  for (int at = cells - 1; at >= 0; at--) {
    (gm_dtype_is_float(dtype) ? gm_store_real(dtype, (void *)c.data, at, d[at])
                              : gm_store_integer(dtype, (void *)c.data, at, (int64_t)d[at]));
    d[at] += fmin(at / columns % rows < rows - 1 ? d[at + columns] + 1 : 51,
                  at % columns < columns - 1 ? d[at + 1] : 50);
  }
  const char *formula = "edge D = 50; D[i,j] = c[i,j] + min(D[i+1,j] + 1, D[i,j+1]); return D";
  const GmValue *result = case_call(
      on, "wavefront", "{formula: %s, inputs: {c: %A}, batch: ['c'], force: %s}", formula, &c, force);
  check_cells(on, result, "value", 0, d, (size_t)cells);
  free((void *)c.data), free(d);
}

static void cells_move_in_runs_where_aligned(void **state) {
  const TestExecutor *on = *state;
  const char *const forces[] = {
      "strips,rows=2,columns=4,slice=9", "lanes,lanes=4,columns=8", "lanes,lanes=2,columns=6",
      "strips,rows=4,columns=2",         "strips,turned=1",         "strips,rows=1,columns=4,slice=40",
      "strips,rows=4,columns=4"};
  const GmDtype dtypes[] = {GM_FLOAT32, GM_UINT8, GM_FLOAT64, GM_INT16, GM_FLOAT32, GM_UINT8, GM_FLOAT64};
  const int shapes[][2] = {{1, 1}, {5, 64}, {71, 133}, {66, 270}};
  for (size_t plan = 0; plan < COUNT_OF(forces) && on->is_cuda; plan++)
    for (size_t i = 0; i < COUNT_OF(shapes) && tries_plan(on, forces, plan); i++)
      check_walks(on, forces[plan], dtypes[plan], shapes[i][0], shapes[i][1]);
  check_walks(on, "", GM_FLOAT32, on->is_gpu ? 1000 : 30, on->is_gpu ? 2052 : 36);
}

// Any byte but 0 is true.
static void masks_and_halves_are_read_as_they_are_stored(void **state) {
  const TestExecutor *on = *state;
  static const char params[] = "{formula: 'edge S = 0; S[i,j] = c[i,j] + S[i-1,j] + S[i,j-1] - S[i-1,j-1]',"
                               "inputs: {c: {dtype: %s, shape: [2, 2], data: <%s>}}, force: %%s}";
  const char *const forces[] = {"strips,rows=2,columns=2", "lanes,lanes=2,columns=2"};
  for (size_t plan = 0; plan < COUNT_OF(forces) && on->is_cuda; plan++) {
    char text[256];
    if (!tries_plan(on, forces, plan))
      continue;
    snprintf(text, sizeof text, params, "'bool'", "0100ff02");
    assert_cells(on, case_call(on, "wavefront", text, forces[plan]), "value", 3);
    snprintf(text, sizeof text, params, "'float16'", "003800c000440038");
    assert_cells(on, case_call(on, "wavefront", text, forces[plan]), "value", 0.5 - 2 + 4 + 0.5);
  }
}

// The textbook's form: a first row and column of their own, and letters counted from 1.
static void letters_counted_from_one_are_looked_up_ahead(void **state) {
  const TestExecutor *on = *state;
  static const char params[] = "{formula: 'D[0,j] = j; D[i,0] = i; D[i,j] = min(D[i-1,j] + 1, D[i,j-1] + 1, "
                               "D[i-1,j-1] + S[a[i-1],b[j-1]])',"
                               "inputs: {a: [[0, 1, 2, 2, 3], [1, 1, 2, 0, 3]], b: [1, 2, 0, 3], S: [[0, 1, "
                               "1, 1], [1, 0, 1, 1], [1, 1, 0, 1], [1, 1, 1, 0]]},"
                               "batch: 'a', shape: [%d, 5], force: %s}";
  const char *force = on->is_cuda ? "lanes,lanes=2,columns=2,lookup=1,prove=1" : "";
  const GmValue *result = case_call(on, "wavefront", params, 6, force);
  assert_cells(on, result, "value", 2, 1);
  if (on->is_cuda)
    assert_contains(test_string(result, "run.plan"), "a profile of");
  if (!on->is_cuda || on->is_gpu)
    case_refused(on, GM_OUT_OF_BOUNDS, "wavefront", params, 7, force);
}

// ---- Empty sequences

static double edit_distance(const char *a, int64_t m, const char *b, int64_t n) {
  return !m || !n ? (double)(m + 2 * n)
                  : fmin(fmin(edit_distance(a, m - 1, b, n) + 1, edit_distance(a, m, b, n - 1) + 2),
                         edit_distance(a, m - 1, b, n - 1) + (a[m - 1] != b[n - 1]));
}

static void check_with_empty(const TestExecutor *on, const char *force, bool is_zipped, const int64_t *at_a,
                             const int64_t *at_b) {
  const char *a = "abcabbacbca", *b = "bcaacbcabba";
  const char *formula = "edge D = 0; D[i,-1] = i + 1; D[-1,j] = 2 * (j + 1)\n"
                        "D[i,j] = min(D[i-1,j] + 1, D[i,j-1] + 2, D[i-1,j-1] + (a[i] != b[j]))\n"
                        "return 10 * D[end,end] + size(a)";
  double expected[16];
  for (int pair = 0; pair < 16; pair++) {
    const int64_t *x = at_a + (is_zipped ? pair % 4 : pair / 4), *y = at_b + pair % 4;
    expected[pair] = 10 * edit_distance(a + *x, x[1] - *x, b + *y, y[1] - *y) + (double)(x[1] - *x);
  }
  const GmValue *result =
      case_call(on, "wavefront",
                is_zipped ? "{formula: %s, inputs: {a: {values: %s, offsets: %A}, b: {values: %s, offsets: "
                            "%A}}, force: %s, batch: ['a+b']}"
                          : "{formula: %s, inputs: {a: {values: %s, offsets: %A}, b: {values: %s, offsets: "
                            "%A}}, force: %s, batch: ['a', 'b']}",
                formula, a, TEST_ARRAY(GM_INT64, at_a, 5), b, TEST_ARRAY(GM_INT64, at_b, 5), force);
  check_cells(on, result, "value", 0, expected, is_zipped ? 4 : 16);
  if (!is_reference(on))
    assert_contains(test_string(result, "run.plan"), on->is_cuda ? "register tiles" : "anti-diagonals");
}

// Tiles that took the empty item too would write their own last row over its margin, or read outside c.
static void tiles_never_take_an_empty_item(void **state) {
  const TestExecutor *on = *state;
  static const char params[] =
      "{formula: 'edge D = 7; D[i,j] = c[i,j] + min(D[i+1,j], D[i,j+1], D[i+1,j-1]); return D[end,j]',"
      "inputs: {c: {values: [[1, 2, 3], [4, 5, 6], [9, 8, 7]], offsets: [0, 2, 2, 3]}}, batch: 'c', force: "
      "%s}";
  if (!on->is_cuda)
    skip();
  assert_cells(on, case_call(on, "wavefront", params, "lanes,lanes=2,columns=2"), "value", 11, 12, 13, 7, 7,
               7, 16, 15, 14);
}

static void empty_sequences_leave_the_rest_in_tiles(void **state) {
  const TestExecutor *on = *state;
  const char *const forces[] = {"lanes,lanes=2,columns=2,lookup=1,prove=1", "strips,rows=1,columns=1", ""};
  const int64_t some[] = {0, 5, 5, 11, 11}, others[] = {0, 0, 6, 6, 11}, most[] = {0, 2, 7, 11, 11};
  for (size_t plan = on->is_cuda ? 0 : 2; plan < COUNT_OF(forces); plan++) {
    if (on->is_cuda && !tries_plan(on, forces, plan))
      continue;
    check_with_empty(on, forces[plan], false, some, others);
    check_with_empty(on, forces[plan], true, most, others);
    check_with_empty(on, forces[plan], true, some, others); // no item has cells
  }
  case_refused(on, GM_OUT_OF_BOUNDS, "wavefront",
               "{formula: %s, inputs: {a: {values: 'abc', offsets: [0, 3, 3]}, b: 'ab'}, batch: ['a']}",
               "D[i,-1] = i; D[i,j] = D[i,j-1] + a[i] + b[j]");
}

// Several blocks wide, with slices that end in mid-pass. Each column feels both neighbours and the row before
// last.
static void rows_in_trapezoids(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_cuda)
    skip();
  const char *formula = "edge D = 900; D[0,j] = c[0,j]; D[i,-1] = i\n"
                        "D[i,j] = c[i,j] + min(D[i-1,j-1], D[i-1,j+2], D[i-2,j] + 3); return D[end,j]";
  const int rows = 141, widths[] = {1, 190, 191, 600};
  for (size_t w = 0; w < COUNT_OF(widths); w++) {
    int columns = widths[w];
    double *c = whole_numbers(rows * columns, 9, 3), *d = whole_numbers(rows * columns, 9, 3);
    for (int i = 1; i < rows; i++)
      for (int j = 0; j < columns; j++) {
        const double *above = d + (i - 1) * columns + j;
        d[i * columns + j] += fmin(fmin(j ? above[-1] : i - 1, j + 2 < columns ? above[2] : 900),
                                   (i > 1 ? above[-columns] : 900) + 3);
      }
    const GmValue *result =
        case_call(on, "wavefront", "{formula: %s, inputs: {c: %A}, force: %s}", formula,
                  TEST_ARRAY(GM_FLOAT64, c, rows, columns), w % 2 ? "trapezoids,slice=21" : "trapezoids");
    assert_contains(test_string(result, "run.plan"), "trapezoids");
    check_cells(on, result, "value", 0, d + (rows - 1) * columns, (size_t)columns);
    free(c), free(d);
  }
}

static void auto_hands_a_narrow_table_to_the_cpu(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_cuda)
    skip();
  TestDaemonOptions options = on->options;
  options.device = "auto";
  TestDaemon *daemon = test_daemon_start(options);
  TestClient *client = test_client_open(daemon);
  const char *fibonacci = "edge F = 0; F[0,j] = j + 1; F[i,j] = (F[i-1,j] + F[i-2,j % 3]) % 1000",
             *devices[] = {"auto", "gpu"};
  int last = 3;
  for (int row = 1, before = 0; row < 5000; row++) {
    int next = (last + before) % 1000;
    before = last;
    last = next;
  }
  for (int asked = 0; asked < 2; asked++) {
    const GmValue *result = test_call(client, "wavefront", "{formula: %s, shape: [5000, 3], device: %s}",
                                      fibonacci, devices[asked]);
    assert_int_equal(test_integer(result, "value"), last);
    assert_string_equal(test_string(result, "run.device"), asked ? "cuda:0" : "cpu");
    assert_int_equal(strstr(test_string(result, "run.plan"), "too few cells") != NULL, !asked);
  }
  test_client_close(client);
  test_daemon_stop(daemon);
}

// The strips to the right wait for one that has left.
static void a_fault_in_mid_table_ends_every_wait(void **state) {
  const TestExecutor *on = *state;
  const char *const forces[] = {"grid,threads=32,blocks=2", "strips,rows=1,columns=1"};
  const char *formula = "edge D = 0; D[i,j] = max(D[i-1,j], D[i,j-1]) + 1 // (i != 70 || j != 40)";
  for (size_t plan = 0; plan < COUNT_OF(forces); plan++)
    if (tries_plan(on, forces, plan))
      assert_contains(case_refused(on, GM_DIVISION_BY_ZERO, "wavefront",
                                   "{formula: %s, shape: [150, 200], force: %s}", formula, forces[plan])
                          ->message,
                      "i = 70, j = 40");
}

static void a_huge_table_can_be_stopped(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "edge D = 0; D[i,j] = max(D[i-1,j], D[i,j-1]) + 1";
  const char *params = "{formula: %s, shape: [%d, %d], timeout: %g, force: %s}";
  const char *force = on->is_cuda ? "strips,rows=2,columns=2" : "grid";
  int side = on->is_gpu ? 4000000 : is_reference(on) ? 6000 : 300000;
  assert_cells(on, case_call(on, "wavefront", params, formula, 100, 90, 600.0, force), "value", 189);
  case_refused(on, GM_TIMEOUT, "wavefront", params, formula, side, side, 0.1, force);
  assert_cells(on, case_call(on, "wavefront", params, formula, 90, 70, 600.0, force), "value", 159);
  assert_int_equal(test_integer(test_call(on->client, "status", "{}"), "workers.0.restarts"), 0);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(warping_on_every_team),
      cmocka_unit_test(warping_across_lanes),
      cmocka_unit_test(warping_in_strips),
      cmocka_unit_test(large_tables),
      cmocka_unit_test(auto_hands_a_narrow_table_to_the_cpu),
      cmocka_unit_test(rows_in_trapezoids),
      cmocka_unit_test(nan_survives_a_proof),
      cmocka_unit_test(nan_is_found_at_the_end_of_a_long_input),
      cmocka_unit_test(affine_gaps_under_every_plan),
      cmocka_unit_test(cells_move_in_runs_where_aligned),
      cmocka_unit_test(masks_and_halves_are_read_as_they_are_stored),
      cmocka_unit_test(letters_counted_from_one_are_looked_up_ahead),
      cmocka_unit_test(tiles_never_take_an_empty_item),
      cmocka_unit_test(empty_sequences_leave_the_rest_in_tiles),
      cmocka_unit_test(a_fault_in_mid_table_ends_every_wait),
      cmocka_unit_test(a_huge_table_can_be_stopped),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
