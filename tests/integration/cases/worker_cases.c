// What the worker does for any job: moving arrays, keeping copies, running many jobs at once, and explaining.
#include "harness.h"
#include "protocol/memfd.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int64_t sum_of(const TestExecutor *on, const GmDense *x) {
  return test_integer(case_call(on, "sum", "{x: %A}", x), "value");
}

// Cell i holds i, so a chunk that is lost or misplaced changes a sum or a position.
static int32_t *counting(int64_t cells) {
  int32_t *numbers = malloc((size_t)cells * sizeof *numbers);
  assert_non_null(numbers);
  for (int64_t i = 0; i < cells; i++)
    numbers[i] = (int32_t)i;
  return numbers;
}

static void inputs_arrive_whole_by_every_road(void **state) {
  const TestExecutor *on = *state;
  const int64_t sizes[] = {1, 16384, 65536, 65537, 5000011}, offset = 12;
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    int64_t cells = sizes[i], total = cells * (cells - 1) / 2;
    int32_t *numbers = counting(cells);
    GmDense x = *TEST_ARRAY(GM_INT32, numbers, cells);
    assert_int_equal(sum_of(on, &x), total);
    GmError error = {0};
    x.fd = gm_memfd_of(numbers, 4 * cells, &error);
    assert_int_equal(sum_of(on, &x), total);
    close(x.fd);
    FILE *file = tmpfile();
    assert_non_null(file);
    x.fd = fileno(file);
    x.offset = offset;
    assert_int_equal(pwrite(x.fd, numbers, (size_t)(4 * cells), offset), 4 * cells);
    assert_int_equal(sum_of(on, &x), total);
    x.offset++;
    case_refused(on, GM_BAD_REQUEST, "sum", "{x: %A}", &x);
    fclose(file);
    free(numbers);
  }
}

static void large_results_arrive_whole(void **state) {
  const TestExecutor *on = *state;
  const int64_t sizes[] = {1025, 8193, 32769, on->is_fast ? 3000017 : 600011};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    int32_t *numbers = counting(sizes[i]);
    const GmValue *result =
        case_call(on, "sum", "{x: %A, axis: 1, force: 'pack=4'}", TEST_ARRAY(GM_INT32, numbers, sizes[i], 1));
    GmDense sums = test_array(on->client, result, "value");
    assert_int_equal(gm_dense_count(&sums), sizes[i]);
    for (int64_t at = 0; at < sizes[i]; at++)
      assert_int_equal(((const int64_t *)sums.data)[at], at);
    free(numbers);
  }
}

static void a_kept_copy_never_outlives_its_array(void **state) {
  const TestExecutor *on = *state;
  enum { CELLS = 70001 };
  int32_t *numbers = counting(CELLS + 3);
  for (int64_t shift = 0; shift < 3; shift++) {
    test_call(on->client, "put", "{name: 'a', x: %A}", TEST_ARRAY(GM_INT32, numbers + shift, CELLS));
    uint64_t ids[4];
    for (int i = 0; i < 4; i++)
      ids[i] = case_send(on, "sum", "{x: {name: 'a'}}");
    for (int i = 0; i < 4; i++)
      assert_int_equal(test_integer(test_wait_result(on->client, ids[i]), "value"),
                       CELLS * (CELLS / 2 + shift));
  }
  test_call(on->client, "drop", "{name: 'a'}");
  free(numbers);
}

static void many_jobs_at_once_keep_their_own_answers(void **state) {
  const TestExecutor *on = *state;
  enum { JOBS = 150 };
  int32_t *numbers = counting(JOBS + 100);
  uint64_t ids[JOBS];
  for (int i = 0; i < JOBS; i++)
    ids[i] = case_send(on, "sum", "{x: %A}", TEST_ARRAY(GM_INT32, numbers + i, 100));
  for (int i = 0; i < JOBS; i++)
    assert_int_equal(test_integer(test_wait_result(on->client, ids[i]), "value"), 4950 + 100 * i);
  free(numbers);
}

static void explain_shows_the_plan_and_the_source(void **state) {
  const TestExecutor *on = *state;
  const GmValue *result =
      case_call(on, "sum", "{x: %A, explain: true}", TEST_ARRAY(GM_INT32, ((int32_t[]){1, 2}), 2));
  assert_string_equal(test_string(result, "explain.plan"), test_string(result, "run.plan"));
  assert_string_equal(test_string(result, "run.device"), on->is_cuda ? "cuda:0" : "cpu");
  if (strcmp(on->name, "reference") == 0) {
    assert_null(test_find(result, "explain.kernels.0"));
    return;
  }
  GmText source = gm_text(test_find(result, "explain.source"));
  const char *name = test_string(result, "explain.kernels.0.name");
  assert_non_null(memmem(source.bytes, source.length, name, strlen(name)));
  assert_true(test_integer(result, "run.kernel_us") > 0);
  if (on->is_cuda) {
    assert_true(test_integer(result, "explain.kernels.0.registers") > 0);
    assert_int_equal(test_integer(result, "explain.kernels.0.resident"), 1);
    assert_int_equal(test_integer(result, "explain.kernels.0.waves"), 1);
  }
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(inputs_arrive_whole_by_every_road),
      cmocka_unit_test(large_results_arrive_whole),
      cmocka_unit_test(a_kept_copy_never_outlives_its_array),
      cmocka_unit_test(many_jobs_at_once_keep_their_own_answers),
      cmocka_unit_test(explain_shows_the_plan_and_the_source),
  };
  return run_cases(cases, sizeof cases / sizeof *cases, argc, argv);
}
