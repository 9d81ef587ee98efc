// The spare worker: when there is one, what it takes over, and that it does no harm when it fails.
#include "fixture.h"

#include <signal.h>
#include <unistd.h>

static const char always[] = "[daemon]\nspare_worker = always";

static const GmValue *worker_of(TestClient *client) {
  return test_find(test_call(client, "status", "{}"), "workers.0");
}

static void await_end(int64_t pid) {
  for (int tries = 0; kill((pid_t)pid, 0) == 0;)
    test_pause(&tries);
}

static void a_spare_is_kept_after_a_loss_and_takes_over_at_the_next(void **state) {
  (void)state;
  Fixture unharmed = start_scripted("gpu", NULL), on_cpu = start_scripted("cpu", always);
  Fixture never = start_scripted("gpu", "[daemon]\nspare_worker = never"), f = start_scripted("gpu", NULL);
  kill_worker(never.client);
  test_call(f.client, "put", "{name: 'a', x: [7]}");
  test_refused(f.client, GM_CUDA_ERROR, "sum", "{x: [1], force: 'fault'}");
  int64_t spare = await_spare(f.client);
  assert_int_equal(gm_count(test_find(test_call(f.client, "status", "{}"), "workers")), 1);
  uint64_t held = test_send(f.client, "sum", "{x: {name: 'a'}, force: 'hold'}");
  await_status(f.client, "running", 1);
  kill_worker(f.client);
  make_file(f.daemon, "release");
  test_wait_result(f.client, held);
  assert_int_equal(test_integer(worker_of(f.client), "pid"), spare);
  assert_int_equal(test_integer(worker_of(f.client), "restarts"), 2);
  int64_t next = await_spare(f.client);
  assert_int_not_equal(next, spare);
  finish(f);
  assert_int_equal(kill((pid_t)next, 0), -1);
  const Fixture others[] = {unharmed, on_cpu, never};
  for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
    assert_null(gm_get(worker_of(others[i].client), "spare"));
    finish(others[i]);
  }
}

static void a_spare_that_dies_or_is_found_broken_costs_no_job(void **state) {
  (void)state;
  Fixture f = start_scripted("gpu", always);
  int64_t first = await_spare(f.client), spare;
  assert_int_equal(kill((pid_t)first, SIGKILL), 0);
  for (int tries = 0; (spare = await_spare(f.client)) == first;)
    test_pause(&tries);
  assert_int_equal(test_integer(worker_of(f.client), "restarts"), 0);
  make_file(f.daemon, "broken-spare");
  test_refused(f.client, GM_CUDA_ERROR, "sum", "{x: [1], force: 'fault'}");
  assert_still_serves(f.client);
  assert_int_not_equal(test_integer(worker_of(f.client), "pid"), spare);
  finish(f);
}

static void a_card_that_takes_one_process_goes_without(void **state) {
  (void)state;
  Fixture f = start_with_file("no-spare", "gpu", always);
  for (int tries = 0; !strstr(test_daemon_log(f.daemon), "without a spare worker: the card takes one");)
    test_pause(&tries);
  assert_null(gm_get(worker_of(f.client), "spare"));
  assert_null(gm_get(worker_of(f.client), "problem"));
  kill_worker(f.client);
  assert_still_serves(f.client);
  finish(f);
}

static void a_spare_gives_way_to_a_job_that_lacks_memory(void **state) {
  (void)state;
  Fixture f = start_scripted("gpu", always);
  int64_t spare = await_spare(f.client);
  test_refused(f.client, GM_OUT_OF_MEMORY, "sum", "{x: [1], force: 'full'}");
  assert_null(gm_get(worker_of(f.client), "spare"));
  await_end(spare);
  assert_still_serves(f.client);
  finish(f);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_spare_is_kept_after_a_loss_and_takes_over_at_the_next),
      cmocka_unit_test(a_spare_that_dies_or_is_found_broken_costs_no_job),
      cmocka_unit_test(a_card_that_takes_one_process_goes_without),
      cmocka_unit_test(a_spare_gives_way_to_a_job_that_lacks_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
