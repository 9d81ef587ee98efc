// What a wavefront means, under the plan that each executor picks for itself.
#include "expect.h"

#include <math.h>
#include <stdio.h>

#define WAVEFRONT(formula, params, ...)                                                                      \
  case_call(on, "wavefront", "{formula: %s, " params "}", formula, ##__VA_ARGS__)
#define REFUSED(code, formula, params, ...)                                                                  \
  case_refused(on, code, "wavefront", "{formula: %s, " params "}", formula, ##__VA_ARGS__)

static void edit_distance_from_margins(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "D[i,j] = min(D[i-1,j] + 1, D[i,j-1] + 1, D[i-1,j-1] + (a[i] != b[j]))\n"
                        "D[-1,j] = j + 1; D[i,-1] = i + 1; D[-1,-1] = 0";
  SKIP_SECOND_DOUBLE(on);
  assert_cells(on, WAVEFRONT(formula, "inputs: {a: 'kitten', b: 'sitting'}"), "value", 3);
  assert_cells(on, WAVEFRONT(formula, "inputs: {a: '', b: 'GATTC'}"), "value", 5);
}

// Each cell counts the cells up to it, which shows the loops; without return, the last of them is the value.
static void the_loops_follow_the_reads(void **state) {
  const TestExecutor *on = *state;
  for (int order = 0; order < 8; order++) {
    if (!is_reference(on) && !on->is_gpu && order % 3 != (int)strlen(on->name) / 5)
      continue;
    int outer = order / 4, step[2] = {order & 1 ? -1 : 1, order & 2 ? -1 : 1}, length[2] = {3, 4};
    char formula[200], along[2][16], across[2][16];
    for (int axis = 0; axis < 2; axis++) { // the cell before, and the last of the line before
      snprintf(along[axis], 16, "%c%+d", "ij"[axis], axis == outer ? 0 : -step[axis]);
      snprintf(across[axis], 16, "%c%+d", "ij"[axis],
               axis == outer ? -step[axis] : step[axis] * (length[axis] - 1));
    }
    snprintf(formula, sizeof formula, "edge D = 0; D[i,j] = 1 + D[%s,%s] + D[%s,%s]%s", along[0], along[1],
             across[0], across[1], "; return D");
    double expected[3][4];
    for (int count = 0, at[2]; count < 12; count++) {
      at[outer] = count / length[!outer];
      at[!outer] = count % length[!outer];
      expected[step[0] > 0 ? at[0] : 2 - at[0]][step[1] > 0 ? at[1] : 3 - at[1]] = count + 1;
    }
    check_cells(on, WAVEFRONT(formula, "shape: [3, 4]"), "value", 0, &expected[0][0], 12);
    *strrchr(formula, ';') = '\0';
    if (is_reference(on) || on->is_gpu)
      assert_cells(on, WAVEFRONT(formula, "shape: [3, 4]"), "value", 12);
  }
}

static void fixed_statements_win_in_their_order(void **state) {
  const TestExecutor *on = *state;
  const GmValue *result = WAVEFRONT("D[0,0] = 7; D[0,0] = 5; D[i,0] = 50; D[0,j] = D[0,j-1] + 1\n"
                                    "D[i,j] = D[i-1,j] + D[i,j-1]\n"
                                    "D[end,j] = -j; D[i,end] = 99; return D",
                                    "shape: [3, 4]");
  assert_cells(on, result, "value", 5, 6, 7, 99, 50, 56, 63, 99, 0, -1, -2, 99);
}

static void a_margin_after_the_table_has_no_corner(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = WAVEFRONT("edge D = 1000; D[end+1,j] = j; D[i,end+1] = 10 * (i + 1)\n"
                                    "D[i,j] = D[i+1,j+1] + 100; return D",
                                    "shape: [2, 3]");
  assert_cells(on, result, "value", 202, 1200, 120, 101, 102, 1100);
}

// The health example of hidden Markov models: normal, cold, dizzy.
static void viterbi_folds_over_the_row_before(void **state) {
  const TestExecutor *on = *state;
  const GmValue *result = WAVEFRONT(
      "V[0,j] = first[j] * emit[j,obs[0]]\nV[i,j] = emit[j,obs[i]] * max(V[i-1,k] * move[k,j] for k)\n"
      "return max(V[end,j] for j)",
      "inputs: {first: [0.6, 0.4], obs: [0, 1, 2], move: [[0.7, 0.3], [0.4, 0.6]], "
      "emit: [[0.5, 0.4, 0.1], [0.1, 0.3, 0.6]]}");
  assert_near(on, result, "value", 1e-16, 0.01512);
  assert_cells(on, result, "coords", 2, 1);
}

static void a_knapsack_reads_at_computed_places(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result =
      WAVEFRONT("edge K = 0; K[i,j] = max(K[i-1,j], j >= w[i] ? K[i-1,j-w[i]] + v[i] : 0); return K[end,j]",
                "inputs: {w: [1, 3, 4, 5], v: [1, 4, 5, 7]}, shape: [nil, 8]");
  assert_cells(on, result, "value", 0, 1, 1, 4, 5, 7, 8, 9);
}

// The cheapest way to multiply six matrices, from Cormen, Leiserson, Rivest and Stein. Only the fold's range
// says that i descends.
static void a_matrix_chain_reads_its_row_and_column(void **state) {
  const TestExecutor *on = *state;
  const GmValue *result = WAVEFRONT("edge M = 0\nM[i,j] = j <= i ? 0 : min(M[i,k] + M[k+1,j] "
                                    "+ p[i+0] * p[k+1] * p[j+1] for k in range(i, j))\n"
                                    "return M[0,end]",
                                    "inputs: {p: [30, 35, 15, 5, 10, 20, 25]}, shape: [6, 6]");
  assert_cells(on, result, "value", 15125);
}

static void coords_go_to_the_first_of_equals(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result =
      WAVEFRONT("edge L = 0; L[i,j] = a[i] == b[j] ? L[i-1,j-1] + 1 : 0; return max(L[i,j] for i, j)",
                "inputs: {a: {values: 'abxcdzzz', offsets: [0, 5, 8]}, b: 'cdyab'}, batch: ['a']");
  assert_cells(on, result, "value", 2, 0);
  assert_shape(on, result, "coords", GM_INT64, 2, 2);
  assert_cells(on, result, "coords", 1, 4, 0, 0);
}

static void rows_of_unequal_length_come_as_a_list(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "edge S = 0; S[i,j] = x[i] * y[j] + S[i-1,j]; return S[end,j]";
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = WAVEFRONT(
      formula,
      "inputs: {x: [[1, 2], [10, 20]], y: {values: [1, 2, 3], offsets: [0, 1, 3]}}, batch: ['x', 'y']");
  assert_cells(on, result, "value.0.0", 3);
  assert_cells(on, result, "value.0.1", 6, 9);
  assert_cells(on, result, "value.1.1", 60, 90);
  result = WAVEFRONT(formula, "inputs: {x: %A, y: [1, 2, 3]}, batch: ['x']", TEST_ARRAY(GM_INT64, "", 0, 2));
  assert_shape(on, result, "value", GM_INT64, 0, 3);
}

static void cells_outside_a_window_are_the_edge(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result =
      WAVEFRONT("edge D = 50; D[i,j] = D[i-1,j] + 1; D[0,j] = j; return D", "shape: [3, 4], window: 1");
  assert_cells(on, result, "value", 0, 1, 50, 50, 1, 2, 51, 50, 50, 3, 52, 51);
  result = WAVEFRONT("edge D = 50; D[i,j] = i + j; return sum(D[i,j] for i, j)", "shape: [3, 4], window: 1");
  assert_cells(on, result, "value", 1 + 6 + 12);
  // Two captured lines outside tiles, each filled with an edge that takes a conversion.
  result = WAVEFRONT("edge D = 50; D[i,j] = D[i-1,j] + 1; D[0,j] = j; return D[0,end] + D[end,0] + D[1,1]",
                     "shape: [9, 9], window: 1, dtype: 'int16', force: 'thread'");
  assert_cells(on, result, "value", 50 + 50 + 2);
  if (is_reference(on))
    assert_contains(REFUSED(GM_OUT_OF_BOUNDS, "D[i,j] = 1", "shape: [2, 4], window: 1")->message, "window");
}

static void a_table_has_no_default_edge(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmError *error =
      REFUSED(GM_OUT_OF_BOUNDS, "D[-1,j] = 0; D[i,-1] = 0; D[i,j] = D[i-1,j-1]", "shape: [5, 5]");
  assert_contains(error->message, "D[i-1,j-1]");
  assert_contains(error->message, "i = 0, j = 0");
}

static void a_computed_read_must_be_ready(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "edge D = 0; D[i,j] = 1 + D[i-1,j] + D[i,from[j]]";
  assert_cells(on, WAVEFRONT(formula, "inputs: {from: [-1, 0, 1]}, shape: [2, nil]"), "value", 9);
  assert_contains(REFUSED(GM_BAD_FORMULA, formula, "inputs: {from: [-1, 2, 1]}, shape: [2, nil]")->message,
                  "not computed yet");
}

static void tables_too_large_are_refused(void **state) {
  const TestExecutor *on = *state;
  REFUSED(GM_TOO_LARGE, "D[i,j] = i + j; return D", "shape: [100000000, 100000000]");
  REFUSED(GM_TOO_LARGE, "D[i,j] = i + j", "shape: [2147483648, 1]");
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(edit_distance_from_margins),
      cmocka_unit_test(the_loops_follow_the_reads),
      cmocka_unit_test(fixed_statements_win_in_their_order),
      cmocka_unit_test(a_margin_after_the_table_has_no_corner),
      cmocka_unit_test(viterbi_folds_over_the_row_before),
      cmocka_unit_test(a_knapsack_reads_at_computed_places),
      cmocka_unit_test(a_matrix_chain_reads_its_row_and_column),
      cmocka_unit_test(coords_go_to_the_first_of_equals),
      cmocka_unit_test(rows_of_unequal_length_come_as_a_list),
      cmocka_unit_test(cells_outside_a_window_are_the_edge),
      cmocka_unit_test(a_table_has_no_default_edge),
      cmocka_unit_test(a_computed_read_must_be_ready),
      cmocka_unit_test(tables_too_large_are_refused),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
