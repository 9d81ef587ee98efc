// Iterations under every team and every way of sharing a fold, against plain loops.
#include "expect.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const SWEEPS[] = {"grid,threads=32,blocks=3,tile=2,slice=3",
                                     "block,threads=64,tile=0,slice=1",
                                     "thread,threads=32,slice=4",
                                     "block,threads=32,tile=2",
                                     "grid,threads=64,blocks=2,tile=0",
                                     "block,threads=32,tile=8",
                                     ""};
static const char *const FOLDS[] = {
    "grid,threads=64,blocks=2,sharing=2", "block,threads=64,sharing=1", "grid,threads=32,blocks=3,sharing=1",
    "block,threads=64,sharing=2,slice=1", "block,threads=32,sharing=0", "thread,threads=32"};

// Returns the steps run.
static int relax(double *u, int rows, int columns, double tolerance, int most_steps, double *residual) {
  double *old = whole_numbers(rows * columns, 1, 0);
  int steps = 0;
  do {
    memcpy(old, u, (size_t)(rows * columns) * sizeof *u);
    *residual = 0;
    for (int i = 1; i < rows - 1; i++)
      for (int at = i * columns + 1; at < (i + 1) * columns - 1; at++) {
        u[at] = (old[at - columns] + old[at + columns] + old[at - 1] + old[at + 1]) / 4;
        *residual = fmax(*residual, fabs(u[at] - old[at]));
      }
  } while (++steps < most_steps && *residual >= tolerance);
  free(old);
  return steps;
}

static void check_laplace(const TestExecutor *on, const char *force, int items, int rows, int columns) {
  int cells = rows * columns;
  double *u = whole_numbers(items * cells, 100, (uint64_t)cells), steps[40], residuals[40], converged[40];
  const GmValue *result =
      case_call(on, "iterate", "{formula: %s, inputs: {u: %A}, batch: ['u'], tol: 1.5, steps: 30, force: %s}",
                "u[i,j] = (u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1]) / 4",
                TEST_ARRAY(GM_FLOAT64, u, items, rows, columns), force);
  for (int item = 0; item < items; item++) {
    steps[item] = relax(u + item * cells, rows, columns, 1.5, 30, &residuals[item]);
    converged[item] = residuals[item] < 1.5;
  }
  check_cells(on, result, "steps", 0, steps, (size_t)items);
  check_cells(on, result, "residual", 0, residuals, (size_t)items);
  check_cells(on, result, "converged", 0, converged, (size_t)items);
  check_cells(on, result, "value", 0, u, (size_t)items * (size_t)cells);
  free(u);
}

static void each_item_stops_at_the_exact_step(void **state) {
  const TestExecutor *on = *state;
  const int shapes[][3] = {{3, 9, 31}, {1, 8, 32}, {2, 11, 33}, {1, 17, 65},
                           {35, 8, 5}, {2, 9, 1},  {1, 40, 3}};
  for (size_t plan = 0; plan < COUNT_OF(SWEEPS); plan++)
    for (size_t i = 0; i < COUNT_OF(shapes) && tries_plan(on, SWEEPS, plan); i++)
      check_laplace(on, SWEEPS[plan], shapes[i][0], shapes[i][1], shapes[i][2]);
}

static void large_grids(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_fast)
    skip();
  check_laplace(on, "", 1, 301, 517);
  check_laplace(on, "", 3, 1, 100003);
  for (size_t plan = 0; on->is_gpu && plan < COUNT_OF(SWEEPS); plan++)
    check_laplace(on, SWEEPS[plan], 2, 257, 255);
  if (on->is_gpu) {
    check_laplace(on, "", 1, 2049, 2051);
    check_laplace(on, "", 40, 130, 127);
  }
}

// Whole numbers, so that any order of adding gives the same sums, and ties are many.
static void check_folds(const TestExecutor *on, const char *force, int rows, int columns) {
  double *A = whole_numbers(rows * columns, 9, 1), *x = whole_numbers(columns, 5, 2);
  double *sums = whole_numbers(rows, 1, 0), *first = whole_numbers(rows, 1, 0), total = 0, change = 0;
  const GmValue *result = case_call(
      on, "iterate",
      "{formula: %s, inputs: {A: %A, x: %A}, steps: 2, tol: 0, norm: 'l1', outputs: ['y', 'at'], force: %s}",
      "y[i] = y[i] + sum(A[i,k] * x[k] for k)\n"
      "at[i] = argmax(A[i,k] for k if k > 0)\n"
      "total = sum(A[k,l] + y[k] for k, l); return total",
      TEST_ARRAY(GM_FLOAT64, A, rows, columns), TEST_ARRAY(GM_FLOAT64, x, columns), force);
  for (int i = 0; i < rows; i++) {
    const double *row = A + i * columns;
    int best = -1;
    for (int k = 0; k < columns; k++) {
      sums[i] += 2 * row[k] * x[k];
      total += row[k];
      best = k > 0 && (best < 0 || row[k] > row[best]) ? k : best;
    }
    first[i] = best;
    total += columns * sums[i];
    change += sums[i] / 2;
  }
  check_cells(on, result, "arrays.y", 0, sums, (size_t)rows);
  check_cells(on, result, "arrays.at", 0, first, (size_t)rows);
  assert_cells(on, result, "value", total);
  assert_cells(on, result, "residual", change);
  free(A), free(x), free(sums), free(first);
}

static void folds_are_shared_in_every_way(void **state) {
  const TestExecutor *on = *state;
  const int shapes[][2] = {{3, 1}, {2, 31}, {5, 32}, {33, 33}, {2, 129}, {65, 7}};
  for (size_t plan = 0; plan < COUNT_OF(FOLDS); plan++)
    for (size_t i = 0; i < COUNT_OF(shapes) && tries_plan(on, FOLDS, plan); i++)
      check_folds(on, FOLDS[plan], shapes[i][0], shapes[i][1]);
  if (on->is_gpu) {
    check_folds(on, "", 1031, 2053);
    check_folds(on, "", 3, 1000003);
    check_folds(on, "", 200003, 3);
  }
}

// One thread leaves early while the others are on their way to a barrier.
static void a_fault_stops_the_whole_team(void **state) {
  const TestExecutor *on = *state;
  const char *formula =
      "u[i] = u[i] + sum(u[k + (i == 77 && t == when)] for k in range(size(u))) % 3; return u";
  const char *params = "{formula: %s, inputs: {when: %d}, shape: [100], steps: 5, force: %s}";
  for (size_t plan = 0; plan < (on->is_gpu ? COUNT_OF(FOLDS) : 2); plan++)
    if (tries_plan(on, FOLDS, plan))
      assert_contains(case_refused(on, GM_OUT_OF_BOUNDS, "iterate", params, formula, 3, FOLDS[plan])->message,
                      "i = 77, t = 3");
}

static void parts_of_a_statement_may_overlap_and_be_picked_by_folds(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "u[0,j], u[i,0] = 9, u[i-1,1]\n"
                        "x[argmin(x[k] for k)] = sum(x[k] for k); return x";
  for (size_t plan = 0; plan < (on->is_gpu ? COUNT_OF(FOLDS) : 2); plan++) {
    if (!tries_plan(on, FOLDS, plan))
      continue;
    const GmValue *result = case_call(
        on, "iterate",
        "{formula: %s, inputs: {u: [[1, 2], [3, 4]], x: [5, 2, 7, 2]}, steps: 1, outputs: ['u'], force: %s}",
        formula, FOLDS[plan]);
    assert_cells(on, result, "arrays.u", 9, 9, 2, 4);
    assert_cells(on, result, "value", 5, 16, 7, 2);
  }
}

// A thread that a cancel stops early sees no winner, so its pick is outside, unlike that of the others.
static void a_fold_that_picks_is_shared_and_can_be_stopped(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "x[argmin(k for k in range(n) if k % 5000 == 4999) - 4999] = sum(x[k] for k)";
  const char *params = "{formula: %s, inputs: {x: [1, 2], n: %l}, steps: 1, timeout: %g, force: %s}";
  if (!on->is_fast && !on->is_cuda)
    skip();
  const char *force = on->is_gpu || !on->is_cuda ? "" : FOLDS[0];
  const GmValue *result = case_call(on, "iterate", params, formula, INT64_C(70000), 600.0, force);
  assert_cells(on, result, "value", 3, 2);
  case_refused(on, GM_TIMEOUT, "iterate", params, formula, INT64_C(1) << 60, 0.1, force);
  for (int tries = 0; test_integer(test_call(on->client, "status", "{}"), "workers.0.running") > 0;)
    test_pause(&tries);
  assert_int_equal(test_integer(test_call(on->client, "status", "{}"), "workers.0.restarts"), 0);
  result = case_call(on, "iterate", "{formula: %s, inputs: {x: [1, 2]}, steps: 1}",
                     "x[argmax(k for k in range(30000)) - 29998] = 0");
  assert_cells(on, result, "value", 1, 0);
  if (on->is_cuda)
    assert_null(strstr(test_string(result, "run.plan"), "a thread for each"));
}

static void a_huge_fold_can_be_stopped(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "s = s + sum(k * k % 7 for k in range(n)); return s";
  const char *params = "{formula: %s, inputs: {n: %l}, steps: 1, timeout: %g, force: %s}";
  for (size_t plan = 0; plan < (on->is_gpu ? COUNT_OF(FOLDS) : 2); plan++) {
    if (!tries_plan(on, FOLDS, plan))
      continue;
    const char *force = FOLDS[plan];
    int64_t endless = INT64_C(1) << 60;
    assert_cells(on, case_call(on, "iterate", params, formula, INT64_C(70000), 600.0, force), "value",
                 140000);
    case_refused(on, GM_TIMEOUT, "iterate", params, formula, endless, 0.2, force);
    uint64_t id = case_send(on, "iterate", params, formula, endless, 600.0, force);
    usleep(100000);
    test_call(on->client, "cancel", "{id: %l}", id);
    test_wait_refusal(on->client, id, GM_CANCELLED);
    assert_cells(on, case_call(on, "iterate", params, formula, INT64_C(7), 600.0, force), "value", 14);
  }
  assert_int_equal(test_integer(test_call(on->client, "status", "{}"), "workers.0.restarts"), 0);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(each_item_stops_at_the_exact_step),
      cmocka_unit_test(large_grids),
      cmocka_unit_test(folds_are_shared_in_every_way),
      cmocka_unit_test(a_fault_stops_the_whole_team),
      cmocka_unit_test(parts_of_a_statement_may_overlap_and_be_picked_by_folds),
      cmocka_unit_test(a_fold_that_picks_is_shared_and_can_be_stopped),
      cmocka_unit_test(a_huge_fold_can_be_stopped),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
