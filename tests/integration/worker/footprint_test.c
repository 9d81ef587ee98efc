// A job whose whole footprint passes `job_bytes` is refused before it computes. The refused jobs here can
// start within the limit, and would run for minutes or more before they took the rest.
#include "support/client.h"

#include <string.h>

enum { LONG = 1 << 20 };
static const float ZEROS[3 * LONG];
static const char WARP[] = "edge D = inf; D[-1,-1] = 0\n"
                           "D[i,j] = abs(x[i] - y[j]) + min(D[i-1,j-1], D[i-1,j], D[i,j-1])";

typedef struct {
  TestDaemon *daemon;
  TestClient *client;
} Rig;

static int start(void **state) {
  static Rig rig;
  static const char *const two_threads[] = {"OMP_NUM_THREADS=2", NULL}; // each has scratch of its own
  rig.daemon = test_daemon_start(
      (TestDaemonOptions){.config = "[limits]\njob_bytes = 32M", .environment = two_threads});
  rig.client = test_client_open(rig.daemon);
  *state = &rig;
  return 0;
}

static int stop(void **state) {
  Rig *rig = *state;
  test_client_close(rig->client);
  test_daemon_stop(rig->daemon);
  return 0;
}

// A job that has begun ends with `timeout` instead.
#define REFUSED(state, method, params, ...)                                                                  \
  assert_contains(test_refused(((Rig *)*(state))->client, GM_TOO_LARGE, method, "{timeout: 50, " params "}", \
                               __VA_ARGS__)                                                                  \
                      ->message,                                                                             \
                  "the limit for one job is 33554432")

static void records_count_twice(void **state) {
  REFUSED(state, "iterate", "formula: %s, shape: [100000], steps: 2500000",
          "u[i] = sin(u[i] + i); seen[t] = u[5]; return seen");
}

// At the cap of 100,000 steps, its reply would take another 20 MB.
static void a_record_that_ends_early_counts_once(void **state) {
  TestClient *client = ((Rig *)*state)->client;
  const GmValue *result = test_call(client, "iterate", "{formula: %s, shape: [25], until: 'n == 3'}",
                                    "u[i] = u[i] + 1; n = n + 1; film[t,i] = u[i]; return film");
  assert_int_equal(test_array(client, result, "value").shape[0], 3);
}

static void the_plan_of_a_transport_counts(void **state) {
  static double cost[1100][1100];
  for (int i = 0; i < 1100; i++)
    for (int j = 0; j < 1100; j++)
      cost[i][j] = (i - j) * (i - j) + j;
  REFUSED(state, "sinkhorn", "cost: %A, epsilon: 1, tol: 0, steps: 1000000000, plan: true",
          TEST_ARRAY(GM_FLOAT64, cost, 1100, 1100));
}

static void the_probes_of_a_scene_count(void **state) {
  REFUSED(state, "fdtd", "shape: [300, 300], dtype: 'float64', steps: %d, probes: [{at: [99, 99]}]", 2500000);
}

static void the_values_of_a_batch_count(void **state) {
  REFUSED(state, "dtw", "x: %A", TEST_ARRAY(GM_FLOAT32, ZEROS, 1700, 1000));
}

static void the_winners_count(void **state) {
  REFUSED(state, "dtw", "x: %A, top: 900, force: 'pairs=10000'", TEST_ARRAY(GM_FLOAT32, ZEROS, 1500, 1000));
}

static void paths_count(void **state) {
  const GmDense *series = TEST_ARRAY(GM_FLOAT32, ZEROS, LONG),
                *rows = TEST_ARRAY(GM_FLOAT32, ZEROS, 500, 2000);
  REFUSED(state, "dtw", "x: %A, path: true", series);
  REFUSED(state, "dtw", "x: %A, path: true, top: 1", rows);
  REFUSED(state, "wavefront", "formula: %s, inputs: {x: %A, y: %A}, path: true", WARP, series, series);
  REFUSED(state, "wavefront", "formula: %s, inputs: {x: %A, y: %A}, batch: ['x', 'y'], top: 1, path: true",
          WARP, rows, rows);
}

static void cigars_count(void **state) {
  const GmDense *letters = TEST_ARRAY(GM_UINT8, ZEROS, 3 * LONG / 2);
  REFUSED(state, "align", "a: %A, match: 1, mismatch: -1, path: true", letters);
  REFUSED(state, "edit", "a: %A, path: true", TEST_ARRAY(GM_UINT8, ZEROS, LONG / 2));
}

// Its whole table would take 64 MB.
static void a_path_keeps_within_the_limit(void **state) {
  TestClient *client = ((Rig *)*state)->client;
  const GmValue *result =
      test_call(client, "dtw", "{x: %A, path: true}", TEST_ARRAY(GM_FLOAT32, ZEROS, 4000));
  assert_int_equal(test_array(client, result, "path").shape[0], 4000);
}

// From corner to corner, these paths would take 100 MB.
static void a_search_counts_as_long_as_what_it_seeks(void **state) {
  TestClient *client = ((Rig *)*state)->client;
  const GmValue *result =
      test_call(client, "dtw", "{x: %A, y: %A, subsequence: true, path: true}",
                TEST_ARRAY(GM_FLOAT32, ZEROS, 24, 3), TEST_ARRAY(GM_FLOAT32, ZEROS, 100000));
  assert_int_equal(test_array(client, result, "path").shape[1], 3);
}

// As long as their sequences, these paths would take 47 MB.
static void local_alignments_count_as_short(void **state) {
  enum { COUNT = 200, LENGTH = 40 };
  static uint8_t a[COUNT][LENGTH], b[COUNT][LENGTH];
  memset(a, 'A', sizeof a);
  memset(b, 'C', sizeof b);
  for (int item = 0; item < COUNT; item++)
    b[item][9] = 'A';
  TestClient *client = ((Rig *)*state)->client;
  const GmValue *result =
      test_call(client, "align", "{a: %A, b: %A, mode: 'local', match: 1, mismatch: -1, path: true}",
                TEST_ARRAY(GM_UINT8, a, COUNT, LENGTH), TEST_ARRAY(GM_UINT8, b, COUNT, LENGTH));
  assert_true(gm_text_is(gm_item(gm_item(gm_get(result, "cigar"), COUNT - 1), COUNT - 1), "1="));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(records_count_twice),
      cmocka_unit_test(a_record_that_ends_early_counts_once),
      cmocka_unit_test(the_plan_of_a_transport_counts),
      cmocka_unit_test(the_probes_of_a_scene_count),
      cmocka_unit_test(the_values_of_a_batch_count),
      cmocka_unit_test(the_winners_count),
      cmocka_unit_test(paths_count),
      cmocka_unit_test(cigars_count),
      cmocka_unit_test(a_path_keeps_within_the_limit),
      cmocka_unit_test(a_search_counts_as_long_as_what_it_seeks),
      cmocka_unit_test(local_alignments_count_as_short),
  };
  return cmocka_run_group_tests(tests, start, stop);
}
