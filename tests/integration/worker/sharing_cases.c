// Small jobs that share a lane, workers that share a card, and a worker that gives its memory back.
#include "harness.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { CELLS = 1024, LARGE_CELLS = 1 << 18, BURST = 60 };

static const char QUICK[] = "straight from host memory";

static int32_t cells[LARGE_CELLS];

static const TestExecutor *with_cuda(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_cuda)
    skip();
  for (int i = 0; i < LARGE_CELLS; i++)
    cells[i] = i;
  return on;
}

// The test's own daemon, since it needs settings. Memory is not poisoned, which would put work on the stream.
static TestExecutor start_with(const TestExecutor *like, const char *config) {
  TestExecutor own = *like;
  own.daemon = test_daemon_start((TestDaemonOptions){like->options.executable, "gpu", config});
  own.client = test_client_open(own.daemon);
  return own;
}

static void stop(TestExecutor own) {
  test_client_close(own.client);
  test_daemon_stop(own.daemon);
}

static pid_t worker_pid(const TestExecutor *on, const char *path) {
  for (int tries = 0; !test_bool(test_call(on->client, "status", "{}"), "ready");)
    test_pause(&tries);
  pid_t pid = (pid_t)test_integer(test_call(on->client, "status", "{}"), path);
  assert_true(pid > 1);
  return pid;
}

// The signal alone would let its other threads run on for a moment.
static void freeze(pid_t pid) {
  char path[32], line[256] = "";
  snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
  assert_int_equal(kill(pid, SIGSTOP), 0);
  for (int tries = 0; !strstr(line, ") T "); test_pause(&tries)) {
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
  }
}

static uint64_t send_sum(const TestExecutor *on, int first, int count) {
  return case_send(on, "sum", "{x: %A}", TEST_ARRAY(GM_INT32, cells + first, count));
}

static const GmValue *await_sum(const TestExecutor *on, uint64_t id, int64_t first, int64_t count) {
  const GmValue *result = test_wait_result(on->client, id);
  assert_int_equal(test_integer(result, "value"), count * first + count * (count - 1) / 2);
  return result;
}

static bool was_quick(const GmValue *result) { return strstr(test_string(result, "run.plan"), QUICK); }

// A lane's first job sets up its stream, and so is not quick.
static void warm_up(const TestExecutor *on) {
  for (int tries = 0; !was_quick(await_sum(on, send_sum(on, 0, CELLS), 0, CELLS));)
    test_pause(&tries);
}

static void a_quick_job_gives_the_bits_of_any_other(void **state) {
  TestExecutor own = start_with(with_cuda(state), NULL), *on = &own;
  float x[CELLS + 3];
  for (int i = 0; i < CELLS + 3; i++)
    x[i] = (float)(i % 37 - 18) * (i % 5 ? 1e-7f : 3e9f);
  const GmDense *array = TEST_ARRAY(GM_FLOAT32, x, CELLS + 3);
  test_call(on->client, "put", "{name: 'x', x: %A}", array);
  const GmValue *usual = case_call(on, "sum", "{x: {name: 'x'}}"), *quick;
  assert_false(was_quick(usual));
  for (int tries = 0; !was_quick(quick = case_call(on, "sum", "{x: %A}", array));)
    test_pause(&tries);
  assert_true(test_real(quick, "value") == test_real(usual, "value"));
  assert_true(test_integer(quick, "run.kernel_us") > 0);
  stop(own);
}

// The worker is stopped while they are sent, so that it reads many at once. Some are too large to be quick,
// some fail in planning and some in finishing.
static void jobs_that_arrive_together_keep_their_own_outcomes(void **state) {
  TestExecutor own = start_with(with_cuda(state), NULL), *on = &own;
  warm_up(on);
  int quick_count = 0;
  for (int round = 0; round < 2; round++) {
    pid_t worker = worker_pid(on, "workers.0.pid");
    freeze(worker);
    uint64_t ids[BURST];
    for (int i = 0; i < BURST; i++)
      ids[i] = i % 10 == 3   ? case_send(on, "sum", "{x: [1], axis: 5}")
               : i % 10 == 6 ? case_send(on, "min", "{x: [%d], skip: 6}", i)
                             : send_sum(on, i + round, i % 20 == 9 ? 20 * CELLS : 3 * i);
    test_call(on->client, "status", "{}");
    assert_int_equal(kill(worker, SIGCONT), 0);
    for (int i = 0; i < BURST; i++) {
      if (i % 10 == 3 || i == 6)
        test_wait_refusal(on->client, ids[i], i == 6 ? GM_EMPTY : GM_BAD_REQUEST);
      else if (i % 10 == 6)
        assert_int_equal(test_integer(test_wait_result(on->client, ids[i]), "value"), i);
      else
        quick_count += was_quick(await_sum(on, ids[i], i + round, i % 20 == 9 ? 20 * CELLS : 3 * i));
    }
  }
  assert_true(quick_count > 0);
  assert_int_equal(test_integer(test_call(on->client, "status", "{}"), "workers.0.restarts"), 0);
  stop(own);
}

// Enough of each kind for its launch to be replayed, and with polling, so that they pass by the hatch.
static void a_repeated_launch_reads_new_cells_and_notices_a_change(void **state) {
  enum { REPEATS = 80, FEW = 100 };
  TestExecutor own = start_with(with_cuda(state), "[daemon]\npoll_microseconds = 2000"), *on = &own;
  for (int kind = 0; kind < 3; kind++) {
    int skip = REPEATS + kind % 2, count = FEW + kind / 2, quick_count = 0;
    for (int first = 0, tries = 0; quick_count < REPEATS; first = (first + 1) % REPEATS) {
      uint64_t id =
          case_send(on, "sum", "{x: %A, skip: %d}", TEST_ARRAY(GM_INT32, cells + first, count), skip);
      const GmValue *result = test_wait_result(on->client, id);
      assert_int_equal(test_integer(result, "value"), count * first + count * (count - 1) / 2 - skip);
      if (was_quick(result))
        quick_count++;
      else
        test_pause(&tries);
    }
  }
  assert_int_equal(test_integer(test_call(on->client, "status", "{}"), "workers.0.restarts"), 0);
  stop(own);
}

static void two_workers_share_one_card(void **state) {
  TestExecutor own = start_with(with_cuda(state), "[daemon]\ngpus = 0,0"), *on = &own;
  const int64_t total = (int64_t)LARGE_CELLS * (LARGE_CELLS - 1) / 2;
  test_call(on->client, "devices", "{}");
  test_call(on->client, "put", "{name: 'a', x: %A}", TEST_ARRAY(GM_INT32, cells, LARGE_CELLS));
  test_call(on->client, "sum", "{x: {name: 'a'}, device: 'cuda:1'}");
  const GmValue *result = case_call(on, "sum", "{x: {name: 'a'}}");
  assert_int_equal(test_integer(result, "value"), total);
  assert_string_equal(test_string(result, "run.device"), "cuda:1");

  // The two are stopped, so that the load is all that the daemon has sent. Then one of them is lost.
  pid_t first = worker_pid(on, "workers.0.pid"), second = worker_pid(on, "workers.1.pid");
  freeze(first);
  freeze(second);
  uint64_t ids[8];
  for (int i = 0; i < 8; i++)
    ids[i] = send_sum(on, i, CELLS);
  const GmValue *status = test_call(on->client, "status", "{}");
  for (int tries = 0; test_integer(status, "queued") > 0; status = test_call(on->client, "status", "{}"))
    test_pause(&tries);
  assert_int_equal(kill(first, SIGCONT) | kill(second, SIGKILL), 0);
  assert_int_equal(test_integer(status, "workers.0.running"), 4);
  assert_int_equal(test_integer(status, "workers.1.running"), 4);
  for (int i = 0; i < 8; i++)
    await_sum(on, ids[i], i, CELLS);
  assert_int_equal(test_integer(test_call(on->client, "sum", "{x: {name: 'a'}, device: 'cuda:1'}"), "value"),
                   total);
  assert_int_equal(worker_pid(on, "workers.0.pid"), first);
  stop(own);
}

static int64_t device_metric(const TestExecutor *on, const char *name) {
  char start[64];
  int length = snprintf(start, sizeof start, "gpumatd_device_%s_bytes{device=\"cuda:0\"} ", name);
  GmText page = gm_text(test_find(test_call(on->client, "metrics", "{}"), "text"));
  const char *line = memmem(page.bytes, page.length, start, (size_t)length);
  assert_non_null(line);
  return (int64_t)strtod(line + length, NULL);
}

static int64_t nanoseconds_run(pid_t pid) {
  clockid_t clock;
  struct timespec run;
  assert_int_equal(clock_getcpuclockid(pid, &clock), 0);
  assert_int_equal(clock_gettime(clock, &run), 0);
  return (int64_t)run.tv_sec * 1000000000 + run.tv_nsec;
}

// Neither process may run at all, for longer than the worker's tick. A real driver has threads of its own.
static void await_complete_rest(const TestExecutor *on) {
  enum { REST_MICROSECONDS = 1100000, MOST_TRIES = 20 };
#ifdef __SANITIZE_THREAD__ // and so has ThreadSanitizer
  return;
#endif
  pid_t worker = worker_pid(on, "workers.0.pid"), daemon = on->daemon->pid;
  for (int64_t tries = 0, before = -1; !on->is_gpu; tries++) {
    int64_t now = nanoseconds_run(worker) + nanoseconds_run(daemon);
    if (now == before)
      return;
    assert_true(tries < MOST_TRIES);
    before = now;
    usleep(REST_MICROSECONDS);
  }
}

static void the_pool_keeps_under_its_cap_and_shrinks_before_all_rests(void **state) {
  const int64_t bytes = 4 * (int64_t)LARGE_CELLS;
  TestExecutor own =
      start_with(with_cuda(state),
                 "[daemon]\npool_seconds = 0.2\npoll_microseconds = 500\n[limits]\ndevice_bytes = 2560K");
  const TestExecutor *on = &own;
  static const char *const names[] = {"a", "b", "c"};
  for (int i = 0; i < 3; i++)
    test_call(on->client, "put", "{name: %s, x: %A}", names[i],
              TEST_ARRAY(GM_INT32, cells + i, LARGE_CELLS - i));
  for (int i = 0; i < 6; i++)
    await_sum(on, case_send(on, "sum", "{x: {name: %s}}", names[i % 3]), i % 3, LARGE_CELLS - i % 3);
  assert_int_equal(device_metric(on, "memory"), 2560 << 10);
  for (int tries = 0; device_metric(on, "used") != 2 * bytes;)
    test_pause(&tries);
  for (int i = 0; i < 3; i++)
    test_call(on->client, "drop", "{name: %s}", names[i]);
  for (int tries = 0; device_metric(on, "used") + device_metric(on, "pooled") > 0;)
    test_pause(&tries);
  await_complete_rest(on);
  stop(own);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(a_quick_job_gives_the_bits_of_any_other),
      cmocka_unit_test(jobs_that_arrive_together_keep_their_own_outcomes),
      cmocka_unit_test(a_repeated_launch_reads_new_cells_and_notices_a_change),
      cmocka_unit_test(two_workers_share_one_card),
      cmocka_unit_test(the_pool_keeps_under_its_cap_and_shrinks_before_all_rests),
  };
  return run_cases(cases, sizeof cases / sizeof *cases, argc, argv);
}
