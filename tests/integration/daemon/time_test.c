// Timeouts, cancelling, progress, and who goes first.
#include "fixture.h"

#include <signal.h>

static void a_timeout_stops_a_job_that_runs_or_waits(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\nrunning_jobs = 1");
  assert_contains(
      test_refused(f.client, GM_TIMEOUT, "dtw", "{x: [1], force: 'hold', timeout: 0.05}")->message, "0.05 s");
  await_status(f.client, "running", 0);
  test_send(f.client, "dtw", HELD);
  assert_contains(test_refused(f.client, GM_TIMEOUT, "dtw", "{x: [1], timeout: 0.05}")->message, "waiting");
  await_status(f.client, "queued", 0);
  test_call(f.client, "sum", "{x: [1], timeout: 1e300}");
  finish(f);
}

static void a_job_is_cancelled_by_id_or_by_number(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  TestClient *other = test_client_open(f.daemon);
  uint64_t first = test_send(f.client, "sum", HELD), second = test_send(f.client, "dtw", HELD);
  await_status(f.client, "running", 2);
  assert_false(test_bool(test_call(other, "cancel", "{id: %l}", first), "cancelled"));
  assert_true(test_bool(test_call(f.client, "cancel", "{id: %l}", first), "cancelled"));
  test_wait_refusal(f.client, first, GM_CANCELLED);
  assert_false(test_bool(test_call(f.client, "cancel", "{id: %l}", first), "cancelled"));

  const GmValue *jobs = test_find(test_call(other, "jobs", "{}"), "jobs");
  assert_int_equal(gm_count(jobs), 1);
  assert_string_equal(test_string(jobs, "0.method"), "dtw");
  assert_string_equal(test_string(jobs, "0.state"), "running");
  assert_true(test_bool(test_call(other, "cancel", "{job: %l}", test_integer(jobs, "0.job")), "cancelled"));
  test_wait_refusal(f.client, second, GM_CANCELLED);
  test_refused(other, GM_BAD_REQUEST, "cancel", "{}");
  await_status(f.client, "running", 0);
  await_status(f.client, "workers.0.restarts", 0);
  test_client_close(other);
  finish(f);
}

static void closing_a_paused_connection_stops_its_jobs(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\npipeline = 3");
  TestClient *other = test_client_open(f.daemon);
  for (int i = 0; i < 10; i++)
    test_send(other, "sum", HELD);
  await_status(f.client, "running", 3);
  test_client_close(other);
  await_status(f.client, "running", 0);
  finish(f);
}

static void progress_goes_only_to_a_job_that_asked(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  test_send(f.client, "sum", HELD);
  uint64_t id = test_send(f.client, "sum", "{x: [1], force: 'hold', progress: true}");
  GmMessage *progress = test_wait_notification(f.client);
  assert_true(gm_text_equals(progress->method, "progress"));
  assert_int_equal(test_integer(progress->params, "id"), id);
  assert_int_equal(test_integer(progress->params, "done"), 3);
  assert_int_equal(test_integer(test_call(f.client, "jobs", "{}"), "jobs.1.total"), 7);
  finish(f);
}

static void a_small_job_passes_any_number_of_long_ones(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\nrunning_jobs = 56");
  for (int i = 0; i < 200; i++)
    test_send(f.client, "dtw", HELD);
  await_status(f.client, "running", 56);
  assert_still_serves(f.client);
  await_status(f.client, "queued", 200 - 56);
  finish(f);
}

static void a_free_lane_goes_to_the_user_with_fewest(void **state) {
  (void)state;
  skip_unless_root();
  Fixture f = start_scripted(NULL, "[daemon]\nsocket_mode = 0666");
  TestClient *other = connect_as_other_user(f.daemon);
  uint64_t first = test_send(f.client, "sum", HELD);
  for (int i = 1; i < 200; i++)
    test_send(f.client, "sum", HELD);
  await_status(f.client, "queued", 200 - 64);
  uint64_t late = test_send(other, "sum", "{x: [1]}");
  await_status(other, "queued", 201 - 64);
  test_call(f.client, "cancel", "{id: %l}", first);
  assert_int_equal(test_integer(test_wait_result(other, late), "company"), 63);
  test_client_close(other);
  finish(f);
}

// The daemon is stopped meanwhile, so that it finds a row of requests on every connection.
static void streams_are_read_though_no_job_of_their_user_ends(void **state) {
  (void)state;
  enum { CLIENTS = 6, ROW = 20, ROUNDS = 3 };
  Fixture f = start_scripted(NULL, NULL);
  TestClient *clients[CLIENTS];
  uint64_t last[CLIENTS];
  for (int i = 0; i < CLIENTS; i++)
    clients[i] = test_client_open(f.daemon);
  for (int round = 1; round <= ROUNDS; round++) {
    assert_int_equal(kill(f.daemon->pid, SIGSTOP), 0);
    for (int i = 0; i < CLIENTS * ROW; i++)
      last[i % CLIENTS] = test_send(clients[i % CLIENTS], "sum", "{x: [%d], force: 'hold'}", i % CLIENTS);
    assert_int_equal(kill(f.daemon->pid, SIGCONT), 0);
    await_status(f.client, "queued", round * CLIENTS * ROW - 64);
  }
  assert_true(test_bool(test_call(clients[0], "cancel", "{id: %l}", last[0]), "cancelled"));
  test_send(clients[1], "sum", HELD);
  test_client_close(clients[1]);
  test_client_close(clients[0]);
  make_file(f.daemon, "release");
  for (int i = 2; i < CLIENTS; i++) {
    GmDense echo = test_array(clients[i], test_wait_result(clients[i], last[i]), "value");
    assert_int_equal(gm_load_integer(echo.dtype, echo.data, 0), i);
    test_client_close(clients[i]);
  }
  finish(f);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_timeout_stops_a_job_that_runs_or_waits),
      cmocka_unit_test(a_job_is_cancelled_by_id_or_by_number),
      cmocka_unit_test(closing_a_paused_connection_stops_its_jobs),
      cmocka_unit_test(progress_goes_only_to_a_job_that_asked),
      cmocka_unit_test(a_small_job_passes_any_number_of_long_ones),
      cmocka_unit_test(a_free_lane_goes_to_the_user_with_fewest),
      cmocka_unit_test(streams_are_read_though_no_job_of_their_user_ends),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
