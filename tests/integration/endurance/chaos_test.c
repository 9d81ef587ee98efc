// Eight clients keep the shared worker busy while it meets illegal addresses and is killed. No bystander may
// lose a request or get a wrong answer. It also prints how long recovery takes.
//
//   test_chaos          a few of each, on the test double
//   test_chaos gpu [N]  100 of each, or N, on a real GPU
#include "crowd.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CLIENTS = 8, MOST_EVENTS = 1000, ANSWERS_BETWEEN_EVENTS = 16, MOST_QUIET_FAULTS = 10 };

typedef struct {
  bool on_gpu;
  int events;
} Options;

static Fixture start(const Options *options, const char *config) {
  const char *program = options->on_gpu ? "gpumatd-stray" : "gpumatd-stray-double";
  if (!options->on_gpu && access(test_program_path(program), X_OK) != 0)
    skip();
  TestDaemon *daemon = test_daemon_start((TestDaemonOptions){program, "gpu", config});
  return (Fixture){daemon, test_client_open(daemon)};
}

static uint64_t send_stray(TestClient *client) {
  return test_send(client, "sum", "{x: [1], force: 'stray'}");
}

static void await_blame(const Options *options, TestClient *client, uint64_t id) {
  const GmError *error = test_wait_refusal(client, id, GM_CUDA_ERROR);
  assert_string_equal(error->cuda.sync,
                      options->on_gpu ? "cudaErrorIllegalAddress" : "cudaErrorLaunchFailure");
  assert_string_equal(error->cuda.kernel, "stray");
  assert_true(error->cuda.sticky);
}

static int compare_reals(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *what, double *seconds, int count) {
  qsort(seconds, (size_t)count, sizeof *seconds, compare_reals);
  printf("%s: median %.0f ms, longest %.0f ms, of %d\n", what, 1e3 * seconds[count / 2],
         1e3 * seconds[count - 1], count);
}

static int64_t shared_worker(TestClient *client, const char *key) {
  return test_integer(test_find(test_call(client, "status", "{}"), "workers.0"), key);
}

static void assert_sums(TestClient *client) {
  assert_int_equal(test_integer(test_call(client, "sum", "{x: [1, 2, 3]}"), "value"), 6);
}

static void time_faults(const Options *options, bool with_spare) {
  Fixture fixture = start(options, with_spare ? NULL : "[daemon]\nspare_worker = never");
  double to_error[MOST_QUIET_FAULTS + 1], seconds[MOST_QUIET_FAULTS + 1];
  int count = !options->on_gpu                      ? 1
              : options->events < MOST_QUIET_FAULTS ? options->events
                                                    : MOST_QUIET_FAULTS;
  assert_sums(fixture.client);
  for (int i = 0; i <= count; i++) {
    int64_t spare = with_spare && i > 0 ? await_spare(fixture.client) : 0;
    double start = seconds_now();
    await_blame(options, fixture.client, send_stray(fixture.client));
    to_error[i] = seconds_now() - start;
    assert_sums(fixture.client);
    seconds[i] = seconds_now() - start;
    if (spare)
      assert_int_equal(shared_worker(fixture.client, "pid"), spare);
  }
  report("from a faulty job to its error", to_error + 1, count); // the first is compiled
  report("from a faulty job to the next right answer", seconds + 1, count);
  finish(fixture);
}

static void the_job_after_a_fault_is_right(void **state) { time_faults(*state, false); }
static void so_it_is_with_a_spare_worker(void **state) { time_faults(*state, true); }

// Only the shared worker's answers show that it is back, so a job that is sent now must be answered too.
static double recover(Crowd *crowd, TestClient *client) {
  uint64_t id = test_send(client, "sum", "{x: [1, 2, 3]}");
  while (!crowd_turn(crowd, client))
    continue;
  assert_int_equal(test_integer(test_wait_result(client, id), "value"), 6);
  crowd_work(crowd, ANSWERS_BETWEEN_EVENTS);
  test_client_forget(client);
  return crowd->longest_wait;
}

// Only a run that is timed waits for it; in another, a spare is met at any stage of its start.
static void work_until_spare(const Options *options, Crowd *crowd, TestClient *client) {
  while (options->on_gpu && options->events <= MOST_QUIET_FAULTS &&
         !gm_get(test_find(test_call(client, "status", "{}"), "workers.0"), "spare"))
    crowd_work(crowd, ANSWERS_BETWEEN_EVENTS);
  crowd->longest_wait = 0;
}

static void bystanders_lose_nothing(void **state) {
  const Options *options = *state;
  Fixture fixture = start(options, "[daemon]\nspare_worker = always\npoll_microseconds = 500");
  TestClient *client = fixture.client;
  Crowd crowd = crowd_gather(fixture.daemon, CLIENTS);
  static double after_fault[MOST_EVENTS], after_kill[MOST_EVENTS];
  recover(&crowd, client);
  for (int i = 0; i < options->events; i++) {
    work_until_spare(options, &crowd, client);
    uint64_t id = send_stray(client);
    while (!crowd_turn(&crowd, client))
      continue;
    await_blame(options, client, id);
    after_fault[i] = recover(&crowd, client);
    work_until_spare(options, &crowd, client);
    int64_t pid = shared_worker(client, "pid");
    assert_true(pid > 1);
    assert_int_equal(kill((pid_t)pid, SIGKILL), 0);
    after_kill[i] = recover(&crowd, client);
    if (i % 10 == 9)
      printf("%d of each so far, among %lld requests\n", i + 1, (long long)crowd.answers);
  }
  assert_int_equal(shared_worker(client, "restarts"), 2 * options->events);
  crowd_disperse(&crowd);
  printf("%d faults and %d kills among %lld requests, each answered rightly\n", options->events,
         options->events, (long long)crowd.answers);
  report("pause in service after a fault", after_fault, options->events);
  report("pause in service after a kill", after_kill, options->events);
  finish(fixture);
}

int main(int argc, char **argv) {
  Options options = {.on_gpu = argc > 1 && strcmp(argv[1], "gpu") == 0};
  options.events = argc > 2 ? (int)strtol(argv[2], NULL, 10) : options.on_gpu ? 100 : 4;
  if (options.events < 1 || options.events > MOST_EVENTS)
    return EXIT_FAILURE;
  setvbuf(stdout, NULL, _IOLBF, 0);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(the_job_after_a_fault_is_right, &options),
      cmocka_unit_test_prestate(so_it_is_with_a_spare_worker, &options),
      cmocka_unit_test_prestate(bystanders_lose_nothing, &options),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
