// Workers that are killed, crash, fault, hang or lose their device.
#include "fixture.h"

#include <unistd.h>

static const char impatient[] = "[daemon]\nhang_seconds = 2";

static const char *device_of(TestClient *client, const char *asked) {
  return test_string(test_call(client, "sum", "{x: [1], device: %s}", asked), "run.device");
}

static void jobs_and_kept_arrays_outlive_a_killed_worker(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  GmDense x = make_bytes(200000, 1);
  test_call(f.client, "put", "{name: 'a', x: %A}", &x);
  int before = count_descriptors(f.daemon);
  uint64_t named = test_send(f.client, "sum", "{x: {name: 'a'}, force: 'hold'}");
  uint64_t staged = test_send(f.client, "sum", "{x: %A, force: 'hold'}", &x);
  for (int kills = 0; kills < 2; kills++) {
    await_status(f.client, "running", 2);
    kill_worker(f.client);
  }
  make_file(f.daemon, "release");
  assert_same_array(test_array(f.client, test_wait_result(f.client, named), "value"), x);
  assert_same_array(test_array(f.client, test_wait_result(f.client, staged), "value"), x);
  await_status(f.client, "workers.0.restarts", 2);
  await_descriptors(f.daemon, before);
  free_bytes(x);
  finish(f);
}

static void a_fault_in_a_job_that_ran_alone_is_its_own(void **state) {
  (void)state;
  Fixture f = start_scripted("gpu", NULL);
  const GmError *error = test_refused(f.client, GM_CUDA_ERROR, "sum", "{x: [1], force: 'fault'}");
  assert_string_equal(error->cuda.launch, "cudaSuccess");
  assert_string_equal(error->cuda.sync, "cudaErrorIllegalAddress");
  assert_true(error->cuda.sticky);
  assert_string_equal(device_of(f.client, "auto"), "cuda:0");
  await_status(f.client, "workers.0.restarts", 1);
  finish(f);
}

static void only_the_culprit_fails(void **state) {
  (void)state;
  static const struct {
    const char *how, *message;
    GmCode code;
  } cases[] = {{"fault", "not its own", GM_CUDA_ERROR},
               {"crash", "crashed", GM_WORKER_LOST},
               {"freeze", "hung", GM_WORKER_LOST},
               {"kill", "4 workers", GM_WORKER_LOST}};
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    Fixture f = start_scripted("gpu", impatient);
    uint64_t bystanders[] = {test_send(f.client, "sum", HELD), test_send(f.client, "sum", HELD)};
    assert_contains(
        test_refused(f.client, cases[i].code, "sum", "{x: [1], force: %s}", cases[i].how)->message,
        cases[i].message);
    assert_still_serves(f.client); // while the other suspects are still being tried
    make_file(f.daemon, "release");
    for (int each = 0; each < 2; each++)
      assert_int_equal(test_integer(test_wait_result(f.client, bystanders[each]), "company"), 0);
    assert_int_equal(gm_count(test_find(test_call(f.client, "status", "{}"), "workers")), 1);
    finish(f);
  }
}

static void a_worker_that_ignores_a_cancel_is_replaced(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, impatient);
  uint64_t bystander = test_send(f.client, "sum", HELD);
  test_refused(f.client, GM_TIMEOUT, "sum", "{x: [1], force: 'deaf', timeout: 0.2}");
  await_status(f.client, "workers.0.restarts", 1);
  make_file(f.daemon, "release");
  test_wait_result(f.client, bystander);
  finish(f);
}

static void a_job_stuck_on_its_own_file_costs_no_worker(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, impatient);
  int ends[2];
  assert_int_equal(pipe(ends), 0);
  GmDense x = *TEST_ARRAY(GM_UINT8, NULL, 1);
  x.fd = ends[0];
  test_refused(f.client, GM_TIMEOUT, "sum", "{x: %A, force: 'deaf', timeout: 0.2}", &x);
  test_refused(f.client, GM_TIMEOUT, "sum", "{x: [1], force: 'hold', timeout: 3}"); // outlasts hang_seconds
  assert_still_serves(f.client);
  await_status(f.client, "workers.0.restarts", 0);
  close(ends[0]);
  close(ends[1]);
  finish(f);
}

static void jobs_wait_for_a_worker_that_is_starting(void **state) {
  (void)state;
  Fixture f = start_with_file("slow-start", "gpu", NULL);
  uint64_t job = test_send(f.client, "sum", "{x: [1]}"), devices = test_send(f.client, "devices", "{}");
  const GmValue *status = test_call(f.client, "status", "{}");
  assert_false(test_bool(status, "ready"));
  assert_int_equal(test_integer(status, "queued"), 1);
  assert_string_equal(test_string(status, "workers.0.state"), "starting");
  remove_file(f.daemon, "slow-start");
  test_wait_result(f.client, job);
  assert_string_equal(test_string(test_wait_result(f.client, devices), "devices.0.state"), "ready");
  finish(f);
}

static void a_worker_that_never_starts_is_given_up(void **state) {
  (void)state;
  Fixture f = start_with_file("slow-start", "gpu", "[daemon]\nstart_seconds = 0.1");
  assert_contains(test_refused(f.client, GM_NO_DEVICE, "sum", "{x: [1]}")->message, "start_seconds");
  remove_file(f.daemon, "slow-start");
  finish(f);
}

static void auto_takes_the_cpu_if_there_never_was_a_gpu(void **state) {
  (void)state;
  Fixture f = start_with_file("no-gpu", "auto", NULL);
  assert_string_equal(device_of(f.client, "auto"), "cpu");
  assert_contains(test_string(test_call(f.client, "status", "{}"), "fallback"), "unplugged");
  assert_contains(test_refused(f.client, GM_NO_DEVICE, "sum", "{x: [1], device: 'gpu'}")->message,
                  "unplugged");
  finish(f);
}

static void gpu_never_falls_back(void **state) {
  (void)state;
  Fixture f = start_with_file("no-gpu", "gpu", NULL);
  test_refused(f.client, GM_NO_DEVICE, "sum", "{x: [1]}");
  assert_false(test_bool(test_call(f.client, "status", "{}"), "ready"));
  assert_string_equal(device_of(f.client, "cpu"), "cpu");
  finish(f);
}

static void a_gpu_that_has_gone_is_reported_until_it_returns(void **state) {
  (void)state;
  Fixture f = start_scripted("auto", NULL);
  make_file(f.daemon, "no-gpu");
  kill_worker(f.client);
  const GmError *error = test_refused(f.client, GM_NO_DEVICE, "sum", "{x: [1]}");
  assert_contains(error->message, "is gone");
  assert_true(error->retry);
  const GmValue *status = test_call(f.client, "status", "{}");
  assert_false(test_bool(status, "ready"));
  assert_contains(test_string(status, "workers.0.problem"), "unplugged");
  remove_file(f.daemon, "no-gpu");
  await_ready(f.client);
  assert_string_equal(device_of(f.client, "auto"), "cuda:0");
  finish(f);
}

static void only_devices_that_exist_can_be_named(void **state) {
  (void)state;
  Fixture f = start_scripted("auto", NULL);
  assert_string_equal(device_of(f.client, "cuda:0"), "cuda:0");
  assert_string_equal(device_of(f.client, "reference"), "cpu");
  test_refused(f.client, GM_NO_DEVICE, "sum", "{x: [1], device: 'cuda:1'}");
  finish(f);
  f = start_scripted("cpu", NULL);
  test_refused(f.client, GM_NO_DEVICE, "sum", "{x: [1], device: 'gpu'}");
  finish(f);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(jobs_and_kept_arrays_outlive_a_killed_worker),
      cmocka_unit_test(a_fault_in_a_job_that_ran_alone_is_its_own),
      cmocka_unit_test(only_the_culprit_fails),
      cmocka_unit_test(a_worker_that_ignores_a_cancel_is_replaced),
      cmocka_unit_test(a_job_stuck_on_its_own_file_costs_no_worker),
      cmocka_unit_test(jobs_wait_for_a_worker_that_is_starting),
      cmocka_unit_test(a_worker_that_never_starts_is_given_up),
      cmocka_unit_test(auto_takes_the_cpu_if_there_never_was_a_gpu),
      cmocka_unit_test(gpu_never_falls_back),
      cmocka_unit_test(a_gpu_that_has_gone_is_reported_until_it_returns),
      cmocka_unit_test(only_devices_that_exist_can_be_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
