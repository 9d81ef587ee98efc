// Where jobs go when there are several GPUs.
#include "fixture.h"

#include "protocol/memfd.h"

#include <unistd.h>

static void await_state(TestClient *client, const char *path, const char *state) {
  for (int tries = 0; !gm_text_is(test_find(test_call(client, "status", "{}"), path), state);)
    test_pause(&tries);
}

static Fixture start_two(const char *config) {
  Fixture f = start_with_file("two-gpus", "auto", config);
  await_state(f.client, "workers.0.state", "ready");
  await_state(f.client, "workers.1.state", "ready");
  return f;
}

static const char *device_of(TestClient *client, const char *job) {
  return test_string(test_call(client, "sum", job), "run.device");
}

// Only a reduction can be brief, and the scripted worker answers any method that has an `x`.
static uint64_t hold_long(TestClient *client, const char *device) {
  return test_send(client, "dtw", "{x: [1], force: 'hold', device: %s}", device);
}

static void await_running(TestClient *client, int first, int second) {
  await_status(client, "workers.0.running", first);
  await_status(client, "workers.1.running", second);
}

static void jobs_go_where_the_load_is_least(void **state) {
  (void)state;
  Fixture f = start_two(NULL);
  assert_string_equal(device_of(f.client, "{x: [1]}"), "cuda:0");
  for (int i = 0; i < 3; i++)
    hold_long(f.client, "cuda:0");
  assert_string_equal(device_of(f.client, "{x: [1], device: 'gpu'}"), "cuda:1");
  assert_string_equal(device_of(f.client, "{x: [1], device: 'cuda:0'}"), "cuda:0");
  for (int i = 0; i < 5; i++)
    hold_long(f.client, "auto");
  await_running(f.client, 4, 4);
  test_refused(f.client, GM_NO_DEVICE, "sum", "{x: [1], device: 'cuda:2'}");
  finish(f);
}

static void a_job_follows_its_kept_array_while_that_pays(void **state) {
  (void)state;
  Fixture f = start_two(NULL);
  GmDense large = *TEST_ARRAY(GM_UINT8, NULL, 300 << 20); // worth just over one job; never touched
  large.fd = gm_memfd_create(large.shape[0], &(GmError){0});
  assert_true(gm_memfd_seal(large.fd, &(GmError){0}));
  test_call(f.client, "put", "{name: 'large', x: %A}", &large);
  test_call(f.client, "put", "{name: 'small', x: [1]}");
  const char *with_large = "{x: [1], mask: {name: 'large'}}", *with_small = "{x: {name: 'small'}}";
  test_call(f.client, "sum", "{x: {name: 'small'}, mask: {name: 'large'}, device: 'cuda:1'}");
  assert_string_equal(device_of(f.client, with_small), "cuda:1");
  hold_long(f.client, "cuda:1");
  assert_string_equal(device_of(f.client, with_small), "cuda:0");
  assert_string_equal(device_of(f.client, with_large), "cuda:1");
  hold_long(f.client, "cuda:1");
  assert_string_equal(device_of(f.client, with_large), "cuda:0");
  close(large.fd);
  finish(f);
}

static void copies_are_forgotten_with_their_worker(void **state) {
  (void)state;
  Fixture f = start_two(NULL);
  test_call(f.client, "put", "{name: 'a', x: [1]}");
  test_call(f.client, "sum", "{x: {name: 'a'}, device: 'cuda:0'}");
  test_call(f.client, "sum", "{x: {name: 'a'}, device: 'cuda:1'}");
  assert_string_equal(device_of(f.client, "{x: {name: 'a'}}"), "cuda:0");
  kill_worker(f.client);
  await_state(f.client, "workers.0.state", "ready");
  assert_string_equal(device_of(f.client, "{x: {name: 'a'}}"), "cuda:1");
  finish(f);
}

static void a_free_gpu_takes_waiting_jobs_unless_they_named_theirs(void **state) {
  (void)state;
  Fixture f = start_two("[limits]\nrunning_jobs = 1");
  hold_long(f.client, "cuda:0");
  hold_long(f.client, "cuda:0");
  uint64_t blockers[] = {hold_long(f.client, "cuda:1"), hold_long(f.client, "cuda:1")};
  uint64_t waiter = test_send(f.client, "dtw", "{x: [1]}");
  assert_string_equal(test_string(test_call(f.client, "jobs", "{}"), "jobs.4.device"), "cuda:0");
  for (int i = 0; i < 2; i++)
    test_call(f.client, "cancel", "{id: %l}", blockers[i]);
  assert_string_equal(test_string(test_wait_result(f.client, waiter), "run.device"), "cuda:1");
  await_running(f.client, 1, 0);
  await_status(f.client, "queued", 1);
  finish(f);
}

static void a_private_daemon_starts_a_gpu_only_for_a_long_job(void **state) {
  (void)state;
  Fixture f = start_with_file("two-gpus", "auto", "[daemon]\nidle_exit = 600");
  await_ready(f.client);
  hold_long(f.client, "auto");
  assert_string_equal(device_of(f.client, "{x: [1]}"), "cuda:0");
  assert_string_equal(test_string(test_call(f.client, "devices", "{}"), "devices.1.state"), "stopped");
  hold_long(f.client, "auto");
  await_running(f.client, 1, 1);
  finish(f);
}

static void a_gpu_that_never_opens_does_not_hide_the_next(void **state) {
  (void)state;
  TestDaemon *daemon = test_daemon_new();
  make_file(daemon, "two-gpus");
  make_file(daemon, "no-cuda:0");
  daemon->pid =
      test_daemon_spawn(daemon, (TestDaemonOptions){"gpumatd-scripted", "auto", "[daemon]\nidle_exit = 600"});
  test_daemon_await_socket(daemon);
  Fixture f = {daemon, test_client_open(daemon)};
  assert_string_equal(device_of(f.client, "{x: [1]}"), "cuda:1");
  const GmValue *status = test_call(f.client, "status", "{}");
  assert_true(test_bool(status, "ready"));
  assert_null(test_find(status, "fallback"));
  test_refused(f.client, GM_NO_DEVICE, "sum", "{x: [1], device: 'cuda:0'}");
  finish(f);
}

static void the_cpu_is_used_once_every_gpu_has_failed_to_open(void **state) {
  (void)state;
  Fixture f = start_with_file("no-gpu", "auto", "[daemon]\nidle_exit = 600\ngpus = 0,1");
  assert_string_equal(device_of(f.client, "{x: [1]}"), "cpu");
  assert_string_equal(test_string(test_call(f.client, "devices", "{}"), "devices.1.state"), "unavailable");
  finish(f);
}

static void the_jobs_of_a_lost_gpu_go_to_another(void **state) {
  (void)state;
  Fixture f = start_two(NULL);
  uint64_t anywhere = hold_long(f.client, "gpu"), named = hold_long(f.client, "cuda:0");
  await_running(f.client, 2, 0);
  make_file(f.daemon, "no-cuda:0");
  kill_worker(f.client);
  assert_true(test_wait_refusal(f.client, named, GM_NO_DEVICE)->retry);
  make_file(f.daemon, "release");
  assert_string_equal(test_string(test_wait_result(f.client, anywhere), "run.device"), "cuda:1");
  assert_true(test_bool(test_call(f.client, "status", "{}"), "ready"));
  finish(f);
}

static void the_setting_gpus_picks_and_orders_the_cards(void **state) {
  (void)state;
  Fixture f = start_scripted("gpu", "[daemon]\ngpus = 3, 0,3");
  const GmValue *devices = test_call(f.client, "devices", "{}");
  assert_string_equal(test_string(devices, "devices.0.--ordinal"), "3");
  assert_string_equal(test_string(devices, "devices.1.--ordinal"), "0");
  assert_string_equal(test_string(devices, "devices.2.--ordinal"), "3");
  assert_string_equal(test_string(devices, "devices.3.device"), "cpu");
  finish(f);
  static const char *const wrong[] = {"[daemon]\ngpus = 0,", "[daemon]\ngpus = 0 1", "[daemon]\ngpus = -1",
                                      "[daemon]\ngpus =", "[daemon]\ngpus = 99999999999999999999"};
  f = start_scripted(NULL, NULL);
  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
    assert_int_equal(test_wait_for_exit(test_daemon_spawn(
                         f.daemon, (TestDaemonOptions){"gpumatd-scripted", "gpu", wrong[i]})),
                     2);
  assert_contains(test_daemon_log(f.daemon), "`gpus` must be");
  finish(f);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(jobs_go_where_the_load_is_least),
      cmocka_unit_test(a_job_follows_its_kept_array_while_that_pays),
      cmocka_unit_test(copies_are_forgotten_with_their_worker),
      cmocka_unit_test(a_free_gpu_takes_waiting_jobs_unless_they_named_theirs),
      cmocka_unit_test(a_private_daemon_starts_a_gpu_only_for_a_long_job),
      cmocka_unit_test(a_gpu_that_never_opens_does_not_hide_the_next),
      cmocka_unit_test(the_cpu_is_used_once_every_gpu_has_failed_to_open),
      cmocka_unit_test(the_jobs_of_a_lost_gpu_go_to_another),
      cmocka_unit_test(the_setting_gpus_picks_and_orders_the_cards),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
