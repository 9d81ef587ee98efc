// Stencils in tiles, against plain loops. Executors without tiles run the same cases under their own plans.
#include "expect.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_STEPS = 21 };
typedef enum { KEEP, SEVEN, WRAP, CLAMP, MIRROR } Rule;

typedef struct {
  int rank;
  Rule rule;
  const char *force;
  int shapes[4][3]; // with ones in front, to three axes
} Setting;

#define TILES_OF_64 "patches,columns=2,wide=32,depth=6,"
#define TILES_OF_16_BY_32 "patches,rows=4,tall=4,columns=4,wide=8,depth=4,"
#define TILES_OF_8_BY_16 "patches,planes=2,deep=4,rows=2,tall=4,columns=2,wide=8,"

// One tile and one cell more; enough for a tile that meets no edge; and less than a patch.
static const Setting SMALL[] = {
    {2, KEEP, TILES_OF_16_BY_32 "blocks=3,inner=1", {{1, 16, 32}, {1, 17, 36}, {1, 35, 84}, {1, 3, 4}}},
    {3, CLAMP, TILES_OF_8_BY_16 "march=1,depth=3,chunk=4,blocks=2", {{4, 8, 15}, {9, 9, 17}, {1, 3, 1}}},
    {2, WRAP, TILES_OF_16_BY_32 "blocks=0,inner=1,slice=5", {{1, 8, 23}, {1, 9, 25}, {1, 25, 57}, {1, 4, 5}}},
    {1, MIRROR, TILES_OF_64 "blocks=2", {{1, 1, 63}, {1, 1, 65}, {1, 1, 231}, {1, 1, 3}}},
    {3, SEVEN, TILES_OF_8_BY_16 "depth=2,blocks=4,boards=1", {{8, 8, 16}, {9, 9, 18}, {2, 1, 2}}},
};

// The planner's own choices, on both sides of where one block, one wave of tiles and the cache run out.
static const Setting LARGE[] = {
    {2, KEEP, "", {{1, 64, 64}, {1, 65, 65}, {1, 1024, 1024}, {1, 2900, 3100}}},
    {2, WRAP, "", {{1, 30, 30}, {1, 257, 255}, {1, 2049, 2051}}},
    {2, MIRROR, "", {{1, 5000, 6}, {1, 2, 9001}, {1, 700, 900}}},
    {3, KEEP, "", {{16, 16, 16}, {40, 41, 43}, {200, 160, 164}}},
    {3, WRAP, "", {{5, 6, 7}, {90, 100, 111}}},
    {1, CLAMP, "", {{1, 1, 200}, {1, 1, 4097}, {1, 1, 3000000}}},
};

static const char *force_on(const TestExecutor *on, const char *force) { return on->is_cuda ? force : ""; }

static void assert_tiled(const TestExecutor *on, const GmValue *result) {
  assert_true(!on->is_cuda || strstr(test_string(result, "run.plan"), "tiles of"));
}

// False if the cell keeps its value.
static bool add_neighbour(const double *u, const int *shape, Rule rule, int cell, int axis, int by,
                          float *sum) {
  int stride = axis == 0 ? shape[1] * shape[2] : axis == 1 ? shape[2] : 1, n = shape[axis];
  int at = cell / stride % n, to = at + by;
  if ((to < 0 || to >= n) && rule <= SEVEN) {
    *sum += 7;
    return rule == SEVEN;
  }
  if (to < 0 || to >= n)
    to = rule == WRAP ? (to + n) % n : rule == CLAMP ? at : at - by;
  *sum += (float)u[cell + (to - at) * stride];
  return true;
}

// Gives the step's change.
static double smooth(const Setting *setting, const int *shape, const double *u, double *next) {
  double change = 0;
  for (int cell = 0; cell < shape[0] * shape[1] * shape[2]; cell++) {
    float old = (float)u[cell], sum = 2 * old;
    bool moves = true;
    for (int side = 2 * (3 - setting->rank); side < 6; side++)
      moves &= add_neighbour(u, shape, setting->rule, cell, side / 2, side % 2 ? 1 : -1, &sum);
    next[cell] = moves ? sum / (float)(2 * setting->rank + 2) : old;
    change = fmax(change, fabsf((float)next[cell] - old));
  }
  return change;
}

static void check_smoothing(const TestExecutor *on, const Setting *setting, const int *shape) {
  static const char *const rules[] = {"", "edge u = 7", "edge u = wrap", "edge u = clamp", "edge u = mirror"};
  static const char *const steps[] = {"u[i] = (2*u[i] + u[i-1] + u[i+1]) / 4",
                                      "u[i,j] = (2*u[i,j] + u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1]) / 6",
                                      ("u[i,j,k] = (2*u[i,j,k] + u[i-1,j,k] + u[i+1,j,k] + u[i,j-1,k] + "
                                       "u[i,j+1,k] + u[i,j,k-1] + u[i,j,k+1]) / 8")};
  int cells = shape[0] * shape[1] * shape[2], count = 0;
  double *u = whole_numbers(cells, 100, (uint64_t)cells), *next = whole_numbers(cells, 1, 0),
         history[MOST_STEPS];
  GmDense input = {GM_FLOAT64, setting->rank, .data = u, .fd = -1};
  for (int axis = 0; axis < setting->rank; axis++)
    input.shape[axis] = shape[3 - setting->rank + axis];
  char formula[256];
  snprintf(formula, sizeof formula, "%s\n%s", rules[setting->rule], steps[setting->rank - 1]);
  const GmValue *result = case_call(
      on, "iterate",
      "{formula: %s, inputs: {u: %A}, dtype: 'float32', tol: 1.25, steps: %d, history: true, force: %s}",
      formula, &input, MOST_STEPS, force_on(on, setting->force));
  do {
    history[count++] = smooth(setting, shape, u, next);
    memcpy(u, next, (size_t)cells * sizeof *u);
  } while (count < MOST_STEPS && history[count - 1] >= 1.25);
  assert_cells(on, result, "steps", count);
  assert_cells(on, result, "residual", history[count - 1]);
  check_cells(on, result, "history", 0, history, (size_t)count);
  check_cells(on, result, "value", 0, u, (size_t)cells);
  if (*setting->force || (shape[1] > 16 && shape[2] > 16)) // the planner leaves thin grids to the sweeps
    assert_tiled(on, result);
  free(u), free(next);
}

static void check_setting(const TestExecutor *on, const Setting *setting) {
  for (size_t i = 0; i < COUNT_OF(setting->shapes) && setting->shapes[i][0]; i++)
    check_smoothing(on, setting, setting->shapes[i]);
}

static void tiles_stop_at_the_exact_step(void **state) {
  const TestExecutor *on = *state;
  bool is_second = strcmp(on->name, "double-reverse") == 0;
  for (size_t i = 0; i < (on->is_cuda || is_reference(on) ? COUNT_OF(SMALL) : 1); i++)
    if (on->is_gpu || !on->is_cuda || i < 2 || i % 2 == is_second)
      check_setting(on, &SMALL[i]);
}

static void check_large(const TestExecutor *on, size_t from, size_t to) {
  if (!on->is_gpu)
    skip();
  for (size_t i = from; i < to; i++)
    check_setting(on, &LARGE[i]);
}

static void planned_planes(void **state) { check_large(*state, 0, 1); }
static void planned_planes_with_edges(void **state) { check_large(*state, 1, 3); }
static void planned_volumes(void **state) { check_large(*state, 3, 5); }
static void planned_lines(void **state) { check_large(*state, 5, COUNT_OF(LARGE)); }

// Stale cells, and steps after the last, overflow too; neither may count.
static void cells_that_are_not_finite(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const char *request = "{formula: 'edge d = inf; d[i] = min(d[i], d[i-1] + 1) * (t == late ? 1e308 : 1)', "
                        "inputs: {d: %A, late: %d}, tol: 0.5, force: %s}";
  const char *force = force_on(on, TILES_OF_64 "blocks=2");
  double d[100], expected[100];
  for (int i = 0; i < 100; i++) {
    d[i] = i % 10 ? INFINITY : 0;
    expected[i] = i % 10;
  }
  const GmValue *result = case_call(on, "iterate", request, TEST_ARRAY(GM_FLOAT64, d, 100), 10, force);
  assert_cells(on, result, "steps", 10);
  check_cells(on, result, "value", 0, expected, 100);
  assert_int_equal(
      case_refused(on, GM_DIVERGED, "iterate", request, TEST_ARRAY(GM_FLOAT64, d, 100), 8, force)->step, 9);
}

static void coupled_fields_with_a_source_and_a_probe(void **state) {
  const TestExecutor *on = *state;
  enum { CELLS = 150, STEPS = 40, START = 5 };
  double *e = whole_numbers(CELLS, 9, 3), h[CELLS] = {0}, probe[STEPS / 2];
  const GmValue *result =
      case_call(on, "iterate",
                "{formula: %s, inputs: {e: %A}, steps: %d, start: %d, every: 2, outputs: ['e'], force: %s}",
                "h[i] = h[i] - (e[i+1] - e[i]) / 2\n"
                "e[i] = e[i] - (h[i] - h[i-1]) / 2\n"
                "e[58] = e[58] + t / 16; e[0] = e[1]\n"
                "probe[t] = e[60] + h[59]; return probe",
                TEST_ARRAY(GM_FLOAT64, e, CELLS), STEPS, START, force_on(on, TILES_OF_64 "blocks=3"));
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < CELLS - 1; i++)
      h[i] -= (e[i + 1] - e[i]) / 2;
    for (int i = 1; i < CELLS; i++)
      e[i] -= (h[i] - h[i - 1]) / 2;
    e[58] += (START + step) / 16.0;
    e[0] = e[1];
    if (step % 2 == 0)
      probe[step / 2] = e[60] + h[59];
  }
  check_cells(on, result, "value", 0, probe, STEPS / 2);
  check_cells(on, result, "arrays.e", 0, e, CELLS);
  assert_tiled(on, result);
  free(e);
}

// Only the tiles that meet the two slabs hold `m`, and sweeps visit only the zones.
static void updates_on_slabs(void **state) {
  const TestExecutor *on = *state;
  enum { ROWS = 50, COLUMNS = 100, STEPS = 9 };
  double *u = whole_numbers((int64_t)ROWS * COLUMNS, 9, 3), m[ROWS * COLUMNS] = {0}, next[ROWS * COLUMNS];
  const GmValue *result =
      case_call(on, "iterate", "{formula: %s, inputs: {u: %A, n: 3}, steps: %d, outputs: ['m'], force: %s}",
                "m[i,j] = (j < n || size(u, 1) - 45 <= j) && i > 40 ? m[i,j] + u[i+1,j] - u[i,j-1] : m[i,j]\n"
                "u[i,j] = (u[i-1,j] + u[i,j+1]) / 2\n"
                "u[i,j] = i >= 45 && 60 >= j ? u[i,j] + m[i,j] + j : u[i,j]\n"
                "u[i,33] = i == 20 ? t : u[i,33]",
                TEST_ARRAY(GM_FLOAT64, u, ROWS, COLUMNS), STEPS,
                force_on(on, "patches,rows=2,tall=8,columns=2,wide=8,depth=3,blocks=2,inner=1"));
  for (int step = 0; step < STEPS; step++) {
    for (int at = 0; at < ROWS * COLUMNS; at++) {
      int i = at / COLUMNS, j = at % COLUMNS;
      if ((j < 3 || j >= 55) && i > 40 && i < ROWS - 1 && j > 0)
        m[at] += u[at + COLUMNS] - u[at - 1];
      next[at] = i > 0 && j < COLUMNS - 1 ? (u[at - COLUMNS] + u[at + 1]) / 2 : u[at];
      next[at] += i >= 45 && j <= 60 ? m[at] + j : 0;
    }
    next[20 * COLUMNS + 33] = step;
    memcpy(u, next, sizeof next);
  }
  check_cells(on, result, "value", 0, u, COUNT_OF(m));
  check_cells(on, result, "arrays.m", 0, m, COUNT_OF(m));
  assert_tiled(on, result);
  free(u);
}

// The least numbers give subnormal quotients, among them every kind of tie.
static void division_by_constants_is_exact(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  enum { CELLS = 3000 };
  float x[CELLS] = {INFINITY, -INFINITY, NAN, 0x1.fffffep127F, 0};
  uint64_t random = 1;
  for (int i = 5; i < CELLS; i++)
    memcpy(&x[i], &(uint32_t){i < 500 ? (uint32_t)i : (uint32_t)next_random(&random) >> (i % 2 * 6)},
           sizeof *x);
  const GmValue *result = case_call(
      on, "iterate", "{formula: %s, inputs: {x: %A}, steps: 1, outputs: ['a', 'b', 'c'], force: %s}",
      "a[i], b[i], c[i] = x[i] / 6, x[i] / 7, x[i] / 100; return a", TEST_ARRAY(GM_FLOAT32, x, CELLS),
      force_on(on, TILES_OF_64 "blocks=2"));
  for (int k = 0; k < 3; k++) {
    double expected[CELLS];
    for (int i = 0; i < CELLS; i++)
      expected[i] = x[i] / (float[]){6, 7, 100}[k];
    check_cells(on, result, (const char *[]){"arrays.a", "arrays.b", "arrays.c"}[k], 0, expected, CELLS);
  }
}

static void a_sparse_input_is_read_by_its_entries(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = case_call(
      on, "iterate",
      "{formula: 'u[i,j] = u[i,j] + S[i,j]', steps: 2, force: %s, inputs: {u: [[1, 1, 1], [1, 1, 1]], "
      "S: {shape: [2, 3], indptr: [0, 1, 2], indices: [2, 1], values: [5, 7]}}}",
      force_on(on, "patches,rows=1,columns=1"));
  assert_cells(on, result, "value", 1, 1, 11, 1, 15, 1);
}

static void each_item_has_its_own_history(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = case_call(on, "iterate",
                                    "{formula: 'u[i] = u[i] / 2', inputs: {u: [[8, 1], [1, 64]]}, "
                                    "batch: ['u'], tol: 1.5, every: 2, history: true}");
  assert_cells(on, result, "steps", 3, 6);
  assert_cells(on, result, "history.0", 4, 1);
  assert_cells(on, result, "history.1", 32, 8, 2);
  case_refused(on, GM_BAD_REQUEST, "iterate",
               "{formula: 'u[i] = u[i] / 2', inputs: {u: [1]}, steps: 1, history: true}");
}

// Each step moves the ring two cells down and doubles it, if the window is the right way round.
static void a_window_written_as_a_fold_runs_in_tiles(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const GmValue *result = case_call(
      on, "iterate", "{formula: %s, inputs: {u: [1, 2, 3, 4, 5], w: [0, 0, 0, 2]}, steps: 9, force: %s}",
      "edge u = wrap; let near = sum(w[a] * u[i+a-1] for a); u[i] = near > 0 ? near : -near",
      force_on(on, "patches"));
  assert_cells(on, result, "value", 4 * 512, 5 * 512, 512, 2 * 512, 3 * 512);
  assert_tiled(on, result);
}

static void only_stencils_that_cannot_fault_run_in_tiles(void **state) {
  const TestExecutor *on = *state;
  const char *const formulas[] = {"u[i] = sum(u[k] for k)", "u[i] = u[0]",
                                  "u[i] = u[2 - i]",        "u[i] = 5 // u[i]",
                                  "s = s + 1; u[i] = s",    "w[i] = u[i+1]; u[i] = w[i]"};
  for (size_t i = 0; i < COUNT_OF(formulas) && !is_reference(on); i++)
    case_refused(on, GM_BAD_REQUEST, "iterate",
                 "{formula: %s, inputs: {u: [1, 2, 3]}, steps: 9, force: 'patches'}", formulas[i]);
}

// Each reads the one before from the same side. In turn they would reach three cells a step; together, one.
static void fields_that_assign_together_overlap_by_one_step(void **state) {
  const TestExecutor *on = *state;
  static const char *const formulas[] = {
      "init v[i,j] = u[i,j] + j; init w[i,j] = u[i,j] * i\n"
      "u[i,j], v[i,j], w[i,j] = w[i-1,j+1] + 1, u[i-1,j+1] + v[i+1,j], v[i-1,j+1] - u[i,j-1]",
      "init v[i,j,k] = u[i,j,k] + j; init w[i,j,k] = u[i,j,k] * i\n"
      "u[i,j,k], v[i,j,k], w[i,j,k] = w[i-1,j+1,k], u[i-1,j,k-1] + v[i+1,j,k], v[i-1,j+1,k-1] - u[i,j,k]"};
  static const char *const forces[] = {TILES_OF_16_BY_32 "blocks=3",
                                       TILES_OF_8_BY_16 "march=1,depth=2,chunk=4,blocks=2"};
  static const char params[] = "{formula: %s, inputs: {u: %A}, dtype: 'float32', steps: 9, force: %s}";
  if (!on->is_cuda)
    skip();
  double *u = whole_numbers(11 * 13 * 29, 100, 1);
  const GmDense *inputs[] = {TEST_ARRAY(GM_FLOAT64, u, 37, 70), TEST_ARRAY(GM_FLOAT64, u, 11, 13, 29)};
  for (size_t i = 0; i < COUNT_OF(forces); i++) {
    if (!tries_plan(on, forces, i))
      continue;
    const GmValue *result = case_call(on, "iterate", params, formulas[i], inputs[i], forces[i]);
    assert_contains(test_string(result, "run.plan"), i ? "2 steps a pass" : "4 steps a pass");
    GmDense found = test_array(on->client, result, "value"),
            wanted =
                test_array(on->oracle->client,
                           case_call(on->oracle, "iterate", params, formulas[i], inputs[i], ""), "value");
    assert_memory_equal(found.data, wanted.data, (size_t)gm_dense_bytes(&wanted));
  }
  free(u);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(tiles_stop_at_the_exact_step),
      cmocka_unit_test(planned_planes),
      cmocka_unit_test(planned_planes_with_edges),
      cmocka_unit_test(planned_volumes),
      cmocka_unit_test(planned_lines),
      cmocka_unit_test(cells_that_are_not_finite),
      cmocka_unit_test(coupled_fields_with_a_source_and_a_probe),
      cmocka_unit_test(fields_that_assign_together_overlap_by_one_step),
      cmocka_unit_test(updates_on_slabs),
      cmocka_unit_test(division_by_constants_is_exact),
      cmocka_unit_test(a_sparse_input_is_read_by_its_entries),
      cmocka_unit_test(each_item_has_its_own_history),
      cmocka_unit_test(a_window_written_as_a_fold_runs_in_tiles),
      cmocka_unit_test(only_stencils_that_cannot_fault_run_in_tiles),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
