// Reductions in windows and batches in pieces give the bits that they give in one go, which the other lists
// of cases check. `force` cuts small jobs; a daemon with little device memory cuts them of its own accord.
#include "compare.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_CELLS = 1 << 23 };

// Of very different sizes, so that any change in the order of a sum shows.
static const float *rough_numbers(int64_t count) {
  static float cells[MOST_CELLS];
  uint64_t seed = 1;
  for (int64_t i = 0; i < count; i++)
    cells[i] = ldexpf((float)(next_random(&seed) % 20011) - 10000, (int)(next_random(&seed) % 60) - 30);
  return cells;
}

// Gives the result with the cut, having compared it with the one without. `job` has a %s for `force`.
#define BOTH_WAYS(on, method, plan, cut, job, ...)                                                           \
  compared(case_call(on, method, job, plan "," cut, __VA_ARGS__),                                            \
           case_call(on, method, job, plan, __VA_ARGS__))

static const GmValue *compared(const GmValue *streamed, const GmValue *whole) {
  assert_contains(test_string(streamed, "run.plan"), "streamed in");
  assert_null(strstr(test_string(whole, "run.plan"), "streamed in"));
  assert_same_result(streamed, whole);
  return streamed;
}

// ---- Reductions

static const TestExecutor *with_windows(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_cuda)
    skip();
  return on;
}

#define MASKED "{force: %s, x: %A, mask: %A, axis: %d}"
#define SMALL_BLOCKS "threads=64,blocks=3,depth=2"

static void stats_both_ways(const TestExecutor *on, const char *plan, int bytes, GmDense x, int axis) {
  static uint8_t keeps[1 << 16];
  for (size_t i = 0; i < sizeof keeps; i++)
    keeps[i] = i % 7 != 3;
  GmDense mask = x;
  mask.dtype = GM_UINT8;
  mask.data = keeps;
  x.data = rough_numbers(gm_dense_count(&x));
  char cut[96];
  snprintf(cut, sizeof cut, "%s,window_bytes=%d", plan, bytes);
  compared(case_call(on, "stats", MASKED, cut, &x, &mask, axis),
           case_call(on, "stats", MASKED, plan, &x, &mask, axis));
}

static void rows_in_windows(void **state) {
  const TestExecutor *on = with_windows(state);
  const char *plan = "long,pack=4," SMALL_BLOCKS;
  // Lengths around the end of a window, and rows that start anywhere in a pack.
  const int64_t lengths[] = {1535, 1536, 1568, 1569, 3105, 9001};
  for (size_t i = 0; i < COUNT_OF(lengths); i++)
    stats_both_ways(on, "long,pack=4,pieces=3," SMALL_BLOCKS, 4000,
                    *TEST_ARRAY(GM_FLOAT32, NULL, 4, lengths[i]), 1);
  stats_both_ways(on, plan, 9000, *TEST_ARRAY(GM_FLOAT32, NULL, 30011), 0);
  stats_both_ways(on, plan, 1, *TEST_ARRAY(GM_FLOAT32, NULL, 5, 2001), 1);
  stats_both_ways(on, plan, 9000, *TEST_ARRAY(GM_FLOAT32, NULL, 11, 533), 1);
}

static void columns_in_windows(void **state) {
  const TestExecutor *on = with_windows(state);
  const char *plan = "pack=2," SMALL_BLOCKS;
  stats_both_ways(on, plan, 20000, *TEST_ARRAY(GM_FLOAT32, NULL, 5003, 6), 0);
  stats_both_ways(on, plan, 4000, *TEST_ARRAY(GM_FLOAT32, NULL, 2, 101, 38), 1);
  stats_both_ways(on, plan, 3000, *TEST_ARRAY(GM_FLOAT32, NULL, 3, 1002), 0);
  stats_both_ways(on, plan, 9000, *TEST_ARRAY(GM_FLOAT32, NULL, 25, 40, 10), 1);
}

static void every_half_comes_back_from_its_window(void **state) {
  const TestExecutor *on = *state;
  static uint16_t halves[1 << 16];
  for (size_t i = 0; i < COUNT_OF(halves); i++)
    halves[i] = (uint16_t)i;
  const GmValue *result =
      case_call(on, "max", "{x: %A, axis: 0, nan: 'propagate', force: 'window_bytes=200000'}",
                TEST_ARRAY(GM_FLOAT16, halves, 1, COUNT_OF(halves)));
  const uint16_t *got = test_array(on->client, result, "value").data;
  for (size_t i = 0; i < COUNT_OF(halves); i++)
    assert_true((i & 0x7fff) > 0x7c00 ? (got[i] & 0x7fff) > 0x7c00 : got[i] == i);
}

// ---- Batches

// Only `force` cuts a batch on the CPU, so compiling its kernels for that would prove little.
static const TestExecutor *without_cpu_kernels(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_cuda && !is_reference(on))
    skip();
#ifdef __SANITIZE_ADDRESS__ // the reference runs the same cutting and joining, and compiles nothing
  if (on->is_cuda && !on->is_gpu)
    skip();
#endif
  SKIP_SECOND_DOUBLE(on);
  return on;
}

static GmArray ragged(GmDtype dtype, const void *cells, int items, int64_t *offsets) {
  offsets[0] = 0;
  for (int item = 0; item < items; item++)
    offsets[item + 1] = offsets[item] + 3 + item * 5 % 11;
  return (GmArray){GM_RAGGED, *TEST_ARRAY(dtype, cells, offsets[items]),
                   *TEST_ARRAY(GM_INT64, offsets, items + 1)};
}

static void iterations_in_pieces(void **state) {
  const TestExecutor *on = without_cpu_kernels(state);
  const float *cells = rough_numbers(4000);
  BOTH_WAYS(
      on, "iterate", "", "piece_items=4",
      "{force: %s, formula: 'm = sum(u[k] for k); u[i] = u[i] / 3 + rand() * a[0] + m / 999; r[t] = m', "
      "inputs: {u: %A, a: %A}, batch: ['u', 'a'], tol: 3e10, steps: 6, seed: 4, outputs: ['r', 'm']}",
      TEST_ARRAY(GM_FLOAT32, cells, 5, 300), TEST_ARRAY(GM_FLOAT32, cells, 7, 1));
  int64_t offsets[8];
  GmArray rows = ragged(GM_FLOAT32, cells, 7, offsets);
  const GmValue *result =
      BOTH_WAYS(on, "iterate", "", "piece_items=1",
                "{force: %s, formula: 'u[i] = u[i] * 2', inputs: {u: %R}, batch: 'u', steps: 2}", &rows);
  assert_int_equal(gm_count(test_find(result, "value")), 7);
}

static void a_fault_names_its_item_in_the_whole_batch(void **state) {
  const TestExecutor *on = without_cpu_kernels(state);
  const GmError *error = case_refused(on, GM_DIVISION_BY_ZERO, "iterate",
                                      "{force: 'piece_items=2', formula: 'u[i] = 6 // u[i]', "
                                      "inputs: {u: [[1], [2], [3], [0], [5]]}, batch: 'u', steps: 1}");
  assert_contains(error->message, "batch item 3");
}

#define WARP                                                                                                 \
  "formula: 'edge D = 0; D[i,j] = abs(x[i] - y[j]) + min(D[i-1,j], D[i,j-1]); return max(D[i,j] for i, j)'"

static void wavefronts_in_pieces(void **state) {
  const TestExecutor *on = without_cpu_kernels(state);
  int64_t offsets[10];
  GmArray y = ragged(GM_FLOAT32, rough_numbers(200), 9, offsets);
  const GmDense *x = TEST_ARRAY(GM_FLOAT32, rough_numbers(200) + 100, 3, 6);
  BOTH_WAYS(on, "wavefront", "", "piece_items=5",
            "{force: %s, " WARP ", inputs: {x: %A, y: %R}, batch: ['x', 'y'], path: true}", x, &y);
  BOTH_WAYS(on, "wavefront", "", "piece_items=2",
            "{force: %s, " WARP ", inputs: {x: %A, y: %R}, batch: ['x', 'y'], path: true, top: 3}", x, &y);
  BOTH_WAYS(on, "wavefront", "", "piece_items=1",
            "{force: %s, formula: 'edge D = 0; D[i,j] = x[i] * y[j] + D[i-1,j-1] / 2; return sum(D[i,j] for "
            "i, j)', "
            "inputs: {x: %A, y: %A}, batch: 'x+y'}",
            TEST_ARRAY(GM_FLOAT32, rough_numbers(4000), 9, 40),
            TEST_ARRAY(GM_FLOAT32, rough_numbers(4000), 9, 70));
}

static void named_pairs_in_pieces(void **state) {
  const TestExecutor *on = without_cpu_kernels(state);
  // The first three are nucleotides alone, and many scores tie.
  const char *letters = "ACGACGTACGTACGTTGCAACGTAMKWVLLEMKWVLIEMKWAALEDDRRSTYMKWVHHEPPQNMKWVLLEMKWV";
  int64_t offsets[8];
  GmArray words = ragged(GM_UINT8, letters, 7, offsets);
  BOTH_WAYS(on, "edit", "", "piece_items=6", "{force: %s, a: %R}", &words);
  BOTH_WAYS(on, "edit", "", "piece_items=4", "{force: %s, a: %R, top: 2}", &words);
  BOTH_WAYS(on, "edit", "", "piece_items=1", "{force: %s, a: %R, top: 9}", &words);
  BOTH_WAYS(on, "edit", "", "piece_items=2", "{force: %s, a: %R, b: 'MKWV', top: 2}", &words);
  if (is_reference(on)) // which spares compiling a traceback
    BOTH_WAYS(on, "edit", "", "piece_items=2", "{force: %s, a: %R, b: 'MKWV', top: 2, path: true}", &words);
  BOTH_WAYS(on, "align", "", "piece_items=2", "{force: %s, a: 'ACGTAC', b: %R, top: 3, path: true}", &words);
  BOTH_WAYS(on, "dtw", "", "piece_items=3", "{force: %s, x: %A, y: %A, pairs: 'zip'}",
            TEST_ARRAY(GM_FLOAT32, rough_numbers(400), 8, 12),
            TEST_ARRAY(GM_FLOAT32, rough_numbers(400), 8, 17));
}

// ---- With too little memory

#define ON_BOTH(small, on, method, ...)                                                                      \
  compared(case_call(&(small), method, __VA_ARGS__), case_call(on, method, __VA_ARGS__))

static void jobs_larger_than_the_device_stream(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  TestExecutor small = with_device_bytes(on, on->is_gpu ? "30M" : "500K");
  int64_t rows = on->is_gpu ? 8000 : 140;
  const GmDense *x = TEST_ARRAY(GM_FLOAT32, rough_numbers(rows * 1001), rows, 1001);
  for (int second = 0; second < 2; second++)
    test_call(second ? small.client : on->client, "put", "{name: 'x', x: %A}", x);
  ON_BOTH(small, on, "sum", "{x: {name: 'x'}, axis: 1}");
  ON_BOTH(small, on, "sum", "{x: %A, axis: 0}", x);
  ON_BOTH(small, on, "argmin", "{x: %A, axis: 1}", TEST_ARRAY(GM_FLOAT32, x->data, rows * 250, 2));
  ON_BOTH(small, on, "dtw", "{x: [1.5, 2], y: {name: 'x'}, top: 4}");
  ON_BOTH(small, on, "iterate",
          "{formula: 'u[i] = u[i] / 2', inputs: {u: {name: 'x'}}, batch: 'u', steps: 1}");
  const char *huge = "{formula: 'u[i] = u[i] + a[0]; return u[0]', inputs: {a: [[1], [2], [3]]}, batch: 'a', "
                     "shape: 100000000, steps: 1}";
  assert_contains(case_refused(&small, GM_TOO_LARGE, "iterate", huge)->message, "device_bytes");
  test_call(on->client, "drop", "{name: 'x'}");
  stop_second(small);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(rows_in_windows),
      cmocka_unit_test(columns_in_windows),
      cmocka_unit_test(every_half_comes_back_from_its_window),
      cmocka_unit_test(iterations_in_pieces),
      cmocka_unit_test(a_fault_names_its_item_in_the_whole_batch),
      cmocka_unit_test(wavefronts_in_pieces),
      cmocka_unit_test(named_pairs_in_pieces),
      cmocka_unit_test(jobs_larger_than_the_device_stream),
      cmocka_unit_test(the_least_recently_used_copy_makes_way),
      cmocka_unit_test(a_kept_sparse_matrix_is_checked_and_copied_once),
      cmocka_unit_test(kept_ragged_and_sparse_arrays_outlive_the_worker),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
