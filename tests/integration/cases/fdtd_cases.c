// fdtd as a job: its pulses and outputs, its refusals, and the same bits under every plan.
#include "maxwell.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// At the face where it enters, a plane wave is its pulse. Between periodic walls the box needs no sides.
static void each_pulse_has_its_shape(void **state) {
  const TestExecutor *on = *state;
  if (!is_reference(on)) // the host works them out for every executor
    skip();
  static const char *const pulses[] = {
      "{kind: 'gaussian', delay: 9.5, width: 3}", "{kind: 'ricker', delay: 9.5, width: 3}",
      "{kind: 'sine', period: 12.5}", "{kind: 'samples', values: {name: 'tune'}}"};
  test_call(on->client, "put", "{name: 'tune', x: [0, 1, 2, 3, 4]}");
  for (int kind = 0; kind < 4; kind++) {
    char params[512];
    snprintf(params, sizeof params,
             "{shape: [3, 40], walls: ['periodic', 'pml'], sigma: 0.01, steps: 30, probes: [{at: [0, 28]}, "
             "{at: [2, 29]}], "
             "sources: [{kind: 'plane', box: [[0, 12], [2, 28]], direction: '-y', pulse: %s}]}",
             pulses[kind]);
    Cells probes = cells_at(on, case_call(on, "fdtd", params), "probes");
    for (int step = 0; step < 30; step++) {
      double expected[] = {gaussian(step, 9.5, 3), ricker(step, 9.5, 3), sin(2 * M_PI * step / 12.5),
                           step < 5 ? step : 0};
      assert_below(fabs(cell(probes, 2LL * step) - expected[kind]), 1e-13);
    }
    assert_below(peak(probes, 1, 2), 1e-13);
  }
  test_call(on->client, "drop", "{name: 'tune'}");
}

// After one step, a field holds only what its sources added.
static void point_sources_add_up_in_their_cells(void **state) {
  const TestExecutor *on = *state;
  if (!is_reference(on))
    skip();
#define POINT(at, value) "{kind: 'point', at: " at ", pulse: {kind: 'samples', values: [" #value "]}}"
  const GmValue *result = case_call(
      on, "fdtd",
      "{shape: [2, 4], walls: 'periodic', steps: 1, outputs: ['ez', 'hx'], sources: [" POINT(
          "[1, 3]", 1) ", " POINT("[0, 1]", 2) ", " POINT("[1, 3]",
                                                          4) ", " POINT("[1, 1]",
                                                                        6) ", " POINT("[0, 3]",
                                                                                      7) ", " POINT("[0, 2]",
                                                                                                    8) "]}");
  assert_cells(on, result, "arrays.ez", 0, 2, 8, 7, 0, 6, 0, 5);
  assert_cells(on, result, "arrays.hx", 0, 0, 0, 0, 0, 0, 0, 0);
  assert_shape(on, result, "probes", GM_FLOAT64, 1, 0);
  assert_int_equal(test_integer(result, "steps"), 1);
  result = case_call(on, "fdtd", "{eps: %A, pml: 0, steps: 0, probes: [{at: [1]}], snapshots: {every: 2}}",
                     TEST_ARRAY(GM_FLOAT32, ((float[]){1, 1, 1}), 3));
  assert_shape(on, result, "probes", GM_FLOAT32, 0, 1);
  assert_shape(on, result, "snapshots", GM_FLOAT32, 0, 3);
}

#define PULSE "pulse: {kind: 'sine', period: 9}"
#define WITH(entries) "{shape: [30, 30], steps: 5, " entries "}"
#define SOURCE(entries) WITH("sources: [{" entries "}]")
#define PLANE(entries) SOURCE("kind: 'plane', " PULSE ", " entries)

static void refusals_name_their_cause(void **state) {
  const TestExecutor *on = *state;
  static const char *const cases[][2] = {
      {WITH("courant: 0.72"), "the limit is 0.707"},
      {"{shape: [30, 30, 30], steps: 5, courant: 0.58}", "the limit is 0.577"},
      {"{eps: [1, 1, 0.16], pml: 0, steps: 5}", "the limit is 0.4,"},
      {"{eps: [[1, 1], [-2, 1]], pml: 0, steps: 5}", "eps[1, 0] is -2, which is not physical"},
      {WITH("mu: nan"), "mu is nan"},
      {WITH("sigma: -1"), "sigma is -1"},
      {WITH("eps: [1, 2]"), "the grid's shape"},
      {"{steps: 5}", "needs a size"},
      {"{shape: [30]}", "give `steps`"},
      {"{shape: [30, 30, 30, 30], steps: 5}", "one to three axes"},
      {"{shape: [30, 20], steps: 5}", "none of the 20 on axis 1"},
      {WITH("walls: 'metal'"), "pml, conducting or periodic"},
      {WITH("pml: [1, 2, 3]"), "one for each axis"},
      {WITH("probe: []"), "the nearest is `probes`"},
      {WITH("scene: 'a.json'"), "send its keys"},
      {WITH("probes: [[15, 15]]"), "made of maps"},
      {WITH("probes: [{at: [15, 15], feild: 'ez'}]"), "probes[0] has no key `feild`; the nearest is `field`"},
      {WITH("probes: [{at: [15, 15]}, {at: [15, 20]}]"),
       "probes[1] is in the PML: on axis 1 it has 20, and may have 10 to 19"},
      {WITH("probes: [{at: [-1, 15]}]"), "outside the grid"},
      {WITH("probes: [{at: [15]}]"), "2 in all"},
      {WITH("outputs: ['e']"), "ex, ey, ez, hx, hy or hz"},
      {"{shape: [30], steps: 5, outputs: ['ex']}", "have no ex"},
      {WITH("outputs: 'ez', sources: [{kind: 'point', at: [15, 15], field: 'hz', " PULSE "}]"),
       "other polarisation"},
      {WITH("snapshots: {every: 0}"), "needs `every`"},
      {WITH("fourier: {frequencies: [20]}"), "cycles a step"},
      {WITH("fourier: {field: 'ez'}"), "`frequencies` must be given"},
      {SOURCE("at: [15, 15]"), "point or plane"},
      {SOURCE("kind: 'point', at: [15, 15]"), "needs a `pulse`"},
      {SOURCE("kind: 'point', at: [9, 15], " PULSE), "sources[0] is in the PML"},
      {SOURCE("kind: 'point', at: [15, 15], direction: '+x', " PULSE), "no key `direction`"},
      {SOURCE("kind: 'point', at: [15, 15], pulse: {kind: 'ricker', delay: 9, widht: 3}"),
       "the nearest is `width`"},
      {SOURCE("kind: 'point', at: [15, 15], pulse: {kind: 'ricker', delay: 9, width: 0}"), "needs `width`"},
      {SOURCE("kind: 'point', at: [15, 15], pulse: {kind: 'samples', values: [1, inf]}"), "must be finite"},
      {SOURCE("kind: 'point', at: [15, 15], pulse: {kind: 'sine', period: 0.01}"), "give its inverse"},
      {WITH("pml: 0, sources: [{kind: 'point', at: [5, 0], " PULSE "}]"), "on the conducting wall"},
      {PLANE("box: [[12, 12], [18, 25]]"), "in the PML"},
      {PLANE("box: [[12, 18], [18, 12]]"), "must end above"},
      {PLANE("box: [[12, 12], [18, 18]], direction: '+z'"), "+x, -x, +y or -y"},
      {PLANE("box: [[12, 12], [18, 18]], field: 'ex'"), "across its direction"},
      {WITH("pml: 0, sources: [{kind: 'plane', box: [[3, 0], [9, 29]], " PULSE "}]"), "touches the wall"},
      {"{eps: [[1, 1, 1], [1, 1, 1], [1, 1, 2]], pml: 0, steps: 5, sources: [{kind: 'plane', box: [[1, 1], "
       "[2, 2]], " PULSE "}]}",
       "cells [1, 1] and [2, 2] differ"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_contains(case_refused(on, GM_BAD_REQUEST, "fdtd", cases[i][0])->message, cases[i][1]);
  case_refused(on, GM_TOO_LARGE, "fdtd", "{shape: [1000000, 1000000, 1000000], steps: 1}");
}

static void a_long_run_reports_progress_and_can_be_cancelled(void **state) {
  const TestExecutor *on = *state;
  uint64_t id = case_send(
      on, "fdtd", "{shape: [4, 4, 4], walls: 'periodic', steps: 1000000000000, progress: true, force: %s}",
      on->is_fast ? "" : "slice=8");
  const GmValue *news = test_wait_notification(on->client)->params;
  assert_int_equal(test_integer(news, "total"), 1000000000000);
  assert_true(test_integer(news, "done") > 0);
  test_call(on->client, "cancel", "{id: %l}", id);
  test_wait_refusal(on->client, id, GM_CANCELLED);
}

// ---- A scene with everything

typedef struct {
  int rank, shape[3];
  const char *dtype, *walls, *direction, *field, *other, *force;
  int points; // and as many probes
} Busy;

static void print_cell(FILE *text, const Busy *busy, uint64_t *random, int end) {
  for (int axis = 0; axis < busy->rank; axis++) {
    int room = busy->shape[axis] - 6;
    fprintf(text, "%c%d", axis ? ',' : '[',
            3 + (random ? (int)(next_random(random) % (uint64_t)room) : end * (room - 1)));
  }
  fputc(']', text);
}

static char *busy_params(const Busy *busy) {
  char *params = NULL;
  size_t size;
  uint64_t random = 5;
  FILE *text = open_memstream(&params, &size);
  assert_non_null(text);
  fprintf(
      text,
      "{eps: %%A, mu: %%A, sigma: %%A, force: %%s, steps: 27, pml: 3, dtype: '%s', walls: %s, outputs: '%s', "
      "snapshots: {field: '%s', every: 11}, fourier: {field: '%s', frequencies: [0.07]}, sources: [",
      busy->dtype, busy->walls, busy->field, busy->other, busy->field);
  for (int i = 0; i < busy->points; i++) {
    fprintf(text, "{kind: 'point', field: '%s', " PULSE ", at: ", i % 2 ? busy->other : busy->field);
    print_cell(text, busy, &random, 0);
    fputs("}, ", text);
  }
  fprintf(text, "{kind: 'plane', field: '%s', direction: '%s', " PULSE ", box: [", busy->field,
          busy->direction);
  print_cell(text, busy, NULL, 0);
  fputc(',', text);
  print_cell(text, busy, NULL, 1);
  fputs("]}], probes: [", text);
  random = 5;
  for (int i = 0; i < busy->points; i++) {
    fprintf(text, "%s{field: '%s', at: ", i ? ", " : "", i % 2 ? busy->field : busy->other);
    print_cell(text, busy, &random, 0);
    fputc('}', text);
  }
  fputs("]}", text);
  assert_int_equal(fclose(text), 0);
  return params;
}

// The materials vary from cell to cell, but for a shell round the box's faces.
static GmDense busy_material(const Busy *busy, float *cells, uint64_t random, float least) {
  GmDense dense = {GM_FLOAT32, busy->rank, {busy->shape[0], busy->shape[1], busy->shape[2]}, cells, .fd = -1};
  for (int64_t at = 0, count = gm_dense_count(&dense); at < count; at++) {
    int64_t depth = INT64_MAX;
    for (int64_t axis = busy->rank - 1, rest = at; axis >= 0; rest /= busy->shape[axis--]) {
      int64_t i = rest % busy->shape[axis],
              inside = i < busy->shape[axis] - 1 - i ? i : busy->shape[axis] - 1 - i;
      depth = inside < depth ? inside : depth;
    }
    cells[at] = least + (depth == 2 || depth == 3 ? 0 : (float)(next_random(&random) % 8) / 16);
  }
  return dense;
}

static void compare_busy(const TestExecutor *on, const TestExecutor *oracle, const Busy *busy) {
  size_t count = 1;
  for (int axis = 0; axis < busy->rank; axis++)
    count *= (size_t)busy->shape[axis];
  float *cells = malloc(3 * count * sizeof *cells);
  assert_non_null(cells);
  GmDense eps = busy_material(busy, cells, 1, 1), mu = busy_material(busy, cells + count, 2, 1),
          sigma = busy_material(busy, cells + 2 * count, 3, 0);
  char *params = busy_params(busy), output[16];
  const GmValue *got =
      case_call(on, "fdtd", params, &eps, &mu, &sigma, on->is_cuda ? busy->force : "threads=2,stretch=4");
  const GmValue *wanted = case_call(oracle, "fdtd", params, &eps, &mu, &sigma, "");
  snprintf(output, sizeof output, "arrays.%s", busy->field);
  for (const char *const *path = (const char *[]){"probes", output, "snapshots", "fourier", NULL}; *path;
       path++) {
    Cells a = cells_at(on, got, *path), b = cells_at(on, wanted, *path);
    assert_int_equal(a.count, b.count);
    assert_below(0.01, peak(b, 0, 1));
    for (int64_t at = 0; at < a.count; at++)
      if (cell(a, at) != cell(b, at))
        fail_msg("cell %lld of %s is %.17g, not %.17g, under %s", (long long)at, *path, cell(a, at),
                 cell(b, at), test_string(got, "run.plan"));
  }
  assert_true(!on->is_cuda || strstr(test_string(got, "run.plan"), "tiles of"));
  free(params);
  free(cells);
}

static void every_executor_gives_the_same_bits(void **state) {
  const TestExecutor *on = *state;
  static const Busy scenes[] = {
      {2,
       {36, 70},
       "float32",
       "'pml'",
       "+x",
       "ez",
       "hx",
       "patches,rows=2,tall=4,columns=2,wide=8,depth=2,inner=1,blocks=3",
       2},
      {3, {10, 11, 20}, "float32", "'pml'", "+y", "ez", "hx", "threads=32,wide=2,chunk=4,stretch=5", 7},
      {3,
       {9, 10, 11},
       "float64",
       "['conducting', 'periodic', 'periodic']",
       "-x",
       "hy",
       "ex",
       "threads=32,chunk=3,stretch=1",
       7},
      {2, {41, 33}, "float64", "['pml', 'periodic']", "+y", "ex", "hz", "", 7},
      {1, {300}, "float32", "'pml'", "-x", "hz", "ey", "", 2},
  };
  if (is_reference(on))
    skip();
  for (size_t i = 0; i < (on->is_gpu ? COUNT_OF(scenes) : 2); i++)
    compare_busy(on, on->oracle, &scenes[i]);
}

static void large_scenes_have_the_bits_of_the_cpu(void **state) {
  const TestExecutor *on = *state;
  static const Busy scenes[] = {
      {2, {1500, 1604}, "float32", "'pml'", "-y", "ez", "hy", "", 3},
      {3, {100, 90, 148}, "float32", "'pml'", "+z", "ey", "hz", "", 3},
      {1, {200000}, "float64", "'pml'", "+x", "ez", "hy", "", 7},
  };
  if (!on->is_gpu)
    skip();
  TestExecutor oracle = *on->oracle;
  oracle.device = "cpu";
  for (size_t i = 0; i < COUNT_OF(scenes); i++)
    compare_busy(on, &oracle, &scenes[i]);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(each_pulse_has_its_shape),
      cmocka_unit_test(point_sources_add_up_in_their_cells),
      cmocka_unit_test(refusals_name_their_cause),
      cmocka_unit_test(every_executor_gives_the_same_bits),
      cmocka_unit_test(large_scenes_have_the_bits_of_the_cpu),
      cmocka_unit_test(a_long_run_reports_progress_and_can_be_cancelled),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
