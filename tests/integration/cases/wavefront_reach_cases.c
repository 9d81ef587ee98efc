// Cells that reach beyond their neighbours, and what `return` keeps of them, against plain loops.
#include "expect.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ITEMS = 37, EDGE = 500 };

typedef struct {
  int rows, columns, window;
  const double *x, *y;
  double *cells;
} Table;

static double at(const Table *t, int i, int j) {
  if (abs(i - j) > t->window || i < -1 || j < -1 || j >= t->columns)
    return EDGE;
  return i < 0 ? j + 1 : j < 0 ? 2 * (i + 1) : t->cells[i * t->columns + j];
}

static const char MARGINS[] = "edge D = 500; D[-1,-1] = 0; D[-1,j] = j + 1; D[i,-1] = 2 * (i + 1)";

typedef struct {
  const char *formula;
  double (*least)(const Table *t, int i, int j);
} Moves;

static double least_leap(const Table *t, int i, int j) {
  return fmin(fmin(at(t, i - 1, j - 1) + 2, at(t, i - 1, j - 3)),
              fmin(at(t, i - 2, j - 1), at(t, i, j - 2) + 1));
}

static double least_skewed(const Table *t, int i, int j) {
  return fmin(fmin(at(t, i, j - 1) + 1, at(t, i - 1, j + 1)), at(t, i - 1, j - 1) + 2);
}

static const Moves LEAPS = {"min(D[i-1,j-1] + 2, D[i-1,j-3], D[i-2,j-1], D[i,j-2] + 1)", least_leap};
static const Moves SKEWED = {"min(D[i,j-1] + 1, D[i-1,j+1], D[i-1,j-1] + 2)", least_skewed};

typedef struct {
  const char *text;
  double (*of)(const Table *t);
} Return;

static double corner(const Table *t) { return at(t, t->rows - 1, t->columns - 1); }

static double total(const Table *t) {
  double sum = 0;
  for (int i = 0; i < t->rows; i++)
    for (int j = 0; j < t->columns; j++)
      sum += abs(i - j) <= t->window ? at(t, i, j) : 0;
  return sum;
}

static double mixture(const Table *t) {
  return total(t) - 3 * at(t, 0, t->columns - 1) + at(t, t->rows - 1, 0);
}

static double corners(const Table *t) {
  return corner(t) - 3 * at(t, 0, t->columns - 1) + 7 * at(t, t->rows - 1, 0);
}

static const Return CORNERS = {"D[end,end] - 3 * D[0,end] + 7 * D[end,0]", corners};
static const Return CORNER = {"D[end,end]", corner}, TOTAL = {"sum(D[i,j] for i, j)", total},
                    MIXTURE = {"sum(D[i,j] for i, j) - 3 * D[0,end] + D[end,0]", mixture};

// Returns the plan.
static const char *check(const TestExecutor *on, Moves moves, Return result, Table shape, const char *force) {
  int items = on->is_cuda ? 3 : MOST_ITEMS; // more than the CPU runs abreast
  double *x = whole_numbers(items * shape.rows, 9, 1), *y = whole_numbers(shape.columns, 9, 2),
         expected[MOST_ITEMS];
  for (int item = 0; item < items; item++) {
    Table t = {shape.rows,
               shape.columns,
               shape.window,
               x + item * shape.rows,
               y,
               whole_numbers(shape.rows * shape.columns, 1, 0)};
    for (int i = 0; i < t.rows; i++)
      for (int j = 0; j < t.columns; j++)
        t.cells[i * t.columns + j] = fabs(t.x[i] - y[j]) + moves.least(&t, i, j);
    expected[item] = result.of(&t);
    free(t.cells);
  }
  char formula[400];
  snprintf(formula, sizeof formula, "%s\nD[i,j] = abs(x[i] - y[j]) + %s\nreturn %s", MARGINS, moves.formula,
           result.text);
  const GmValue *reply =
      case_call(on, "wavefront", "{formula: %s, inputs: {x: %A, y: %A}, batch: ['x'], window: %d, force: %s}",
                formula, TEST_ARRAY(GM_FLOAT64, x, items, shape.rows),
                TEST_ARRAY(GM_FLOAT64, y, shape.columns), shape.window, force);
  check_cells(on, reply, "value", 0, expected, (size_t)items);
  free(x), free(y);
  return is_reference(on) ? NULL : test_string(reply, "run.plan");
}

static void assert_plan(const char *plan, const char *words) {
  if (plan)
    assert_contains(plan, words);
}

static void leaps_stay_in_tiles(void **state) {
  const TestExecutor *on = *state;
  const char *const on_cuda[] = {"lanes,lanes=4,columns=3", "strips,rows=2,columns=1,turned=1,slice=9",
                                 "lanes,lanes=2,columns=1,turned=1", "strips,rows=1,columns=2"};
  const char *const on_cpu[] = {"abreast=1", "abreast=0"};
  for (size_t plan = 0; plan < (on->is_cuda ? COUNT_OF(on_cuda) : COUNT_OF(on_cpu)); plan++) {
    if (on->is_cuda && !on->is_gpu && plan != !strcmp(on->name, "double"))
      continue;
    const char *force = on->is_cuda ? on_cuda[plan] : on_cpu[plan];
    const char *words = on->is_cuda ? "register tiles" : plan ? "anti-diagonals" : "across 32 items";
    assert_plan(check(on, LEAPS, CORNER, (Table){37, 41, 5}, force), words);
    check(on, LEAPS, CORNER, (Table){2, 9, 3}, force);
    assert_plan(check(on, LEAPS, TOTAL, (Table){35, 34, 1000}, force), words);
  }
}

static void skewed_cells_stay_in_tiles(void **state) {
  const TestExecutor *on = *state;
  const char *const forces[] = {"strips,rows=2,columns=1,slice=9", "lanes,lanes=4,columns=3",
                                "lanes,lanes=32,columns=2", "strips,rows=4,columns=4"};
  if (!on->is_cuda)
    skip();
  for (size_t plan = 0; plan < COUNT_OF(forces); plan++)
    if (on->is_gpu || plan == !strcmp(on->name, "double")) {
      assert_plan(check(on, SKEWED, CORNERS, (Table){37, 41, 1000}, forces[plan]),
                  "to the right of the last");
      check(on, SKEWED, CORNERS, (Table){90, 2, 1000}, forces[plan]);
    }
}

static void fronts_store_no_table_for_cells_and_folds(void **state) {
  const TestExecutor *on = *state;
  const char *const teams[] = {"block,threads=32,slice=7", "thread,threads=32",
                               "grid,threads=32,blocks=2,slice=40"};
  for (size_t plan = 0; plan < COUNT_OF(teams); plan++)
    if (tries_plan(on, teams, plan)) {
      assert_plan(check(on, SKEWED, MIXTURE, (Table){21, 40, 25}, teams[plan]), "only the last few fronts");
      check(on, SKEWED, MIXTURE, (Table){30, 19, 2}, teams[plan]);
    }
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(leaps_stay_in_tiles),
      cmocka_unit_test(skewed_cells_stay_in_tiles),
      cmocka_unit_test(fronts_store_no_table_for_cells_and_folds),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
