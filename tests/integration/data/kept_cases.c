// The worker's copies of kept arrays. `explain.uploaded_bytes` shows which ones a job found on the device.
#include "compare.h"
#include "fixture.h"

enum { CELLS = 40000, NODES = 3000, EDGES = 2 * NODES };

static bool sum_uploads(const TestExecutor *on, const char *name) {
  const GmValue *result = case_call(on, "sum", "{x: {name: %s}, explain: true}", name);
  assert_int_equal(test_integer(result, "value"), *name);
  return test_integer(result, "explain.uploaded_bytes") > 0;
}

void the_least_recently_used_copy_makes_way(void **state) {
  TestExecutor on = with_device_bytes(*state, "1100000"); // room for three
  static int64_t cells[CELLS];
  for (char name[] = "a"; *name <= 'd'; name[0]++) {
    cells[0] = (unsigned char)*name;
    test_call(on.client, "put", "{name: %s, x: %A}", name, TEST_ARRAY(GM_INT64, cells, CELLS));
  }
  const char *const uses = "abcadacbd", *const uploads = "111010011";
  for (size_t i = 0; uses[i]; i++)
    assert_int_equal(sum_uploads(&on, (char[]){uses[i], 0}), uploads[i] == '1');
  stop_second(on);
}

// Each row's two entries are out of order.
static GmArray make_graph(double weight) {
  static int64_t starts[NODES + 1], targets[EDGES];
  static double weights[EDGES];
  for (int64_t node = 0; node < NODES; node++) {
    starts[node + 1] = 2 * node + 2;
    targets[2 * node] = (node + 7) % NODES;
    targets[2 * node + 1] = node / 3;
    weights[2 * node] = weight;
    weights[2 * node + 1] = 1;
  }
  return (GmArray){GM_SPARSE,
                   *TEST_ARRAY(GM_FLOAT64, weights, EDGES),
                   *TEST_ARRAY(GM_INT64, starts, NODES + 1),
                   *TEST_ARRAY(GM_INT64, targets, EDGES),
                   {NODES, NODES}};
}

// Gives the bytes that it uploaded.
static int64_t rank_kept(const TestExecutor *on, const GmArray *graph, bool weighted) {
  const char *kept = weighted ? "{graph: {name: 'g'}, steps: 3, weighted: true, explain: true}"
                              : "{graph: {name: 'g'}, steps: 3, explain: true}";
  const GmValue *result = case_call(on, "pagerank", kept);
  GmDense got = test_array(on->client, result, "value");
  const GmValue *expected =
      case_call(on->oracle, "pagerank",
                weighted ? "{graph: %R, steps: 3, weighted: true}" : "{graph: %R, steps: 3}", graph);
  GmDense wanted = test_array(on->client, expected, "value");
  for (int node = 0; node < NODES; node++)
    assert_true(is_near(((const double *)got.data)[node], ((const double *)wanted.data)[node], 1e-15));
  return test_integer(result, "explain.uploaded_bytes");
}

void a_kept_sparse_matrix_is_checked_and_copied_once(void **state) {
  const TestExecutor *on = *state;
  for (int weight = 3; weight <= 5; weight += 2) { // the second `put` replaces the first
    GmArray graph = make_graph(weight);
    test_call(on->client, "put", "{name: 'g', x: %R}", &graph);
    for (int weighted = 0; weighted < 2; weighted++) {
      assert_true(rank_kept(on, &graph, weighted) >= 4 * (int64_t)EDGES);
      assert_int_equal(rank_kept(on, &graph, weighted), 0);
    }
  }
  test_call(on->client, "put",
            "{name: 'g', x: {shape: [1, 1], indptr: [0, 1], indices: [1], values: [1.0]}}");
  for (int twice = 0; twice < 2; twice++)
    assert_contains(case_refused(on, GM_BAD_REQUEST, "pagerank", "{graph: {name: 'g'}}")->message, "entry 0");
  test_call(on->client, "drop", "{name: 'g'}");
}

void kept_ragged_and_sparse_arrays_outlive_the_worker(void **state) {
  const TestExecutor *on = *state;
  GmArray graph = make_graph(2);
  test_call(on->client, "put", "{name: 'g', x: %R}", &graph);
  test_call(on->client, "put", "{name: 'words', x: {values: 'kittensitmitt', offsets: [0, 6, 9, 9, 13]}}");
  for (int round = 0; round < 3; round++) {
    if (round == 2 && !on->options.wrapper)
      kill_worker(on->client);
    assert_cells(on, case_call(on, "edit", "{a: {name: 'words'}, b: 'sitting'}"), "value", 3, 4, 7, 4);
    rank_kept(on, &graph, false);
  }
  const GmValue *list = test_call(on->client, "list", "{}");
  assert_string_equal(test_string(list, "arrays.0.form"), "sparse");
  assert_int_equal(test_integer(list, "arrays.0.bytes"), 8 * (NODES + 1) + 16 * EDGES);
  assert_string_equal(test_string(list, "arrays.1.form"), "ragged");
  assert_int_equal(test_integer(list, "arrays.1.shape.0"), 4);
  test_call(on->client, "drop", "{name: 'g'}");
  test_call(on->client, "drop", "{name: 'words'}");
}
