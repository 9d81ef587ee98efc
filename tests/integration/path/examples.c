// Paths that are small enough to work out by hand.
#include "suite.h"

#include <stdio.h>

// Each formula costs two compiles, which the slow double is spared where the kernels' C is the same.
#define SKIP_DOUBLES(on)                                                                                     \
  if ((on)->is_cuda && !(on)->is_gpu)                                                                        \
  skip()

static const GmValue *trace(const TestExecutor *on, const char *formula, const char *inputs) {
  char params[512];
  snprintf(params, sizeof params, "{formula: %%s, path: true, inputs: %s}", inputs);
  return case_call(on, "wavefront", params, formula);
}

void ties_go_to_the_first_argument(void **state) {
  const TestExecutor *on = *state;
  SKIP_DOUBLES(on);
  const char *flat = "{x: [0.0, 0.0, 0.0], y: [0.0, 0.0, 0.0]}";
  assert_cells(on, trace(on, WARP, flat), "path", 0, 0, 0, 1, 0, 2, 1, 2, 2, 2);
  assert_cells(on,
               trace(on,
                     "edge D = inf; D[-1,-1] = 0; D[i,j] = x[i] + y[j] + min(D[i,j-1], D[i-1,j-1], D[i-1,j])",
                     flat),
               "path", 0, 0, 1, 0, 2, 0, 2, 1, 2, 2);
  // The value is NaN because of column 0, and the first NaN leads there.
  assert_cells(on, trace(on, WARP, "{x: [0.0, 0.0], y: [nan, 0.0]}"), "path", 0, 0, 0, 1, 1, 1);
  // The lowest k and then the lowest l, which here is the highest column.
  assert_cells(
      on,
      trace(on,
            "edge D = -1; D[0,j] = c[0,j]; D[i,j] = c[i,j] + max(D[i-1,j-k-l] for k in range(-1, 2), l in "
            "range(0, 2)); return D[end,2]",
            "{c: [[5, 5, 5, 1], [0, 0, 0, 0]]}"),
      "path", 0, 2, 1, 2);
  // In `return`, though, the path ends at `coords`, which is the lowest cell.
  assert_cells(on,
               trace(on, "D[i,j] = c[i,j]; return max(D[0,end-k] for k in range(0, 2))", "{c: [[7, 7, 7]]}"),
               "path", 0, 1);
}

void a_path_starts_where_no_cell_wins(void **state) {
  const TestExecutor *on = *state;
  SKIP_DOUBLES(on);
  const char *runs = "edge R = 0; R[i,j] = a[i] == b[j] ? R[i-1,j-1] + 1 : 0; return max(R[i,j] for i, j)";
  const GmValue *result = trace(on, runs, "{a: 'xxABCx', b: 'yABCy'}");
  assert_cells(on, result, "coords", 4, 3);
  assert_cells(on, result, "path", 1, 0, 2, 1, 3, 2, 4, 3);
  assert_cells(on, trace(on, runs, "{a: 'ABx', b: 'yAB'}"), "path", 0, 1, 1, 2);
  result = trace(on, WARP, "{x: [0.0, 1.0, 2.0, 3.0], y: [0.0]}, window: 1");
  assert_shape(on, result, "path", GM_INT64, 0, 2);
}

void a_table_assigned_twice(void **state) {
  const TestExecutor *on = *state;
  SKIP_DOUBLES(on);
  // E takes the step down that D has before D considers the step to the right. N is on no path.
  const char *formula = "edge D = 99; edge N = 1; D[0,0] = 0\n"
                        "D[i,j] = D[i-1,j]; E[i,j] = D[i,j] + 1; D[i,j] = c[i,j] + min(E[i,j], D[i,j-1])\n"
                        "N[i,j] = N[i-1,j] + N[i,j-1]; return D[end,end]";
  const GmValue *result = trace(on, formula, "{c: [[0, 1, 9], [9, 1, 1], [9, 9, 1]]}");
  assert_cells(on, result, "value", 6);
  assert_cells(on, result, "path", 0, 0, 0, 1, 1, 1, 1, 2, 2, 2);
}

// The cells pass 2^31 in the middle of the table, where tiles must give up their 32 bits.
void large_values_give_the_same_path(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  enum { SIDE = 130, STEP = 1000 };
  const char *formula =
      "edge D = 1000000000000; D[0,0] = start; D[i,j] = step + c[i,j] + min(D[i-1,j], D[i,j-1])";
  uint8_t costs[SIDE * SIDE] = {0};
  for (int cell = 0; cell < SIDE * SIDE; cell++) // only a staircase is free
    costs[cell] = cell % (SIDE + 1) > 1;
  const int64_t starts[] = {0, INT32_MAX - SIDE * STEP, (int64_t)INT32_MIN - SIDE * STEP};
  for (size_t i = 0; i < COUNT_OF(starts); i++) {
    const GmValue *result = case_call(on, "wavefront",
                                      "{formula: %s, path: true, force: 'path_rows=8,path_columns=32', "
                                      "inputs: {c: %A, start: %l, step: %d}}",
                                      formula, TEST_ARRAY(GM_UINT8, costs, SIDE, SIDE), starts[i], STEP);
    assert_shape(on, result, "path", GM_INT64, 2 * SIDE - 1, 2);
    const int64_t(*cells)[2] = test_array(on->client, result, "path").data;
    for (int k = 0; k < 2 * SIDE - 1; k++)
      assert_true(cells[k][0] == k / 2 && cells[k][1] == (k + 1) / 2);
  }
}

// The longest path snakes through every cell of an item that may turn back, and stays in the last row of one
// that may not. The budget holds two items, so that the batch takes several rounds.
void paths_may_be_longer_than_reckoned(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  enum { ROWS = 12, COLUMNS = 9 };
  const uint8_t turns[] = {0, 1, 1, 0, 0};
  const GmValue *result = case_call(on, "wavefront",
                                    "{formula: %s, path: true, shape: [%d, %d], force: 'path_bytes=10000', "
                                    "inputs: {turns: %A}, batch: ['turns']}",
                                    "edge D = 0; D[i,j] = 1 + max(D[i,j-1], turns[0] ? D[i-1,j+8] : 0)", ROWS,
                                    COLUMNS, TEST_ARRAY(GM_UINT8, turns, COUNT_OF(turns), 1));
  for (size_t item = 0; item < COUNT_OF(turns); item++) {
    int count = turns[item] ? ROWS * COLUMNS : COLUMNS, first = ROWS * COLUMNS - count;
    GmDense path = test_array(on->client, gm_item(gm_get(result, "path"), item), "");
    const int64_t(*cells)[2] = path.data;
    assert_int_equal(path.shape[0], count);
    for (int k = 0; k < count; k++)
      assert_true(cells[k][0] == (first + k) / COLUMNS && cells[k][1] == (first + k) % COLUMNS);
  }
}

void batches_give_lists_or_one_array(void **state) {
  const TestExecutor *on = *state;
  SKIP_DOUBLES(on);
  const char *batch =
      "{x: [0.0, 1.0, 2.0], y: [[0.0, 0.0, 2.0], [9.0, 9.0, 9.0], [0.0, 1.0, 2.0]]}, batch: ['y']";
  char with_top[256];
  const GmValue *result = trace(on, WARP, batch);
  assert_int_equal(gm_count(test_find(result, "path")), 3);
  assert_cells(on, result, "path.0", 0, 0, 0, 1, 1, 2, 2, 2);
  assert_cells(on, result, "path.1", 0, 0, 1, 1, 2, 2);
  snprintf(with_top, sizeof with_top, "%s, top: 2", batch);
  result = trace(on, WARP, with_top);
  assert_cells(on, result, "index", 2, 0);
  assert_cells(on, result, "path.0", 0, 0, 1, 1, 2, 2);
  assert_cells(on, result, "path.1", 0, 0, 0, 1, 1, 2, 2, 2);
  result = trace(on, WARP, "{x: [0.0, 1.0], y: [[0.0, 1.0], [0.0, 2.0], [0.0, 3.0]]}, batch: ['y']");
  assert_shape(on, result, "path", GM_INT64, 3, 2, 2);
}

void formulas_without_one_path_are_refused(void **state) {
  static const struct {
    const char *formula, *reason;
    int column;
  } cases[] = {
      {"edge D = 0; D[i,j] = D[i-1,j] + D[i,j-1] + c[i,j]", "no single path", 22},
      {"edge D = 0; D[i,j] = logsumexp(D[i-1,j], D[i,j-1]) + c[i,j]", "no single path", 22},
      {"edge D = 0; D[i,j] = sum(D[i-1,k] for k) + c[i,j]", "no single path", 22},
      {"edge D = 0; E[i,j] = D[i-1,j] * D[i,j-1]; D[i,j] = min(E[i,j], c[i,j]); return D[0,0]",
       "no single path", 22},
      {"D[i,j] = c[i,j]; return D[0,0] + D[1,1]", "no single path", 25},
      {"D[i,j] = c[i,j]; return D[end,j]", "ends at one cell", 25},
      {"D[i,j] = c[i,j]; return argmin(D[end,j] for j)", "ends at one cell", 25},
      {"D[i,j] = c[i,j]; return D", "ends at one cell", 0},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    const GmError *error =
        case_refused(*state, GM_BAD_FORMULA, "wavefront",
                     "{formula: %s, path: true, inputs: {c: [[1, 2], [3, 4]]}}", cases[i].formula);
    assert_non_null(strstr(error->message, cases[i].reason));
    assert_int_equal(error->column, cases[i].column);
  }
}
