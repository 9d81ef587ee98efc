// Each limit, and what one user can learn of another.
#include "fixture.h"

#include "protocol/memfd.h"

#include <poll.h>
#include <unistd.h>

static void refuses_frame(const char *config, const char *params, const GmDense *x, const char *message) {
  Fixture f = start_scripted(NULL, config);
  TestClient *other = test_client_open(f.daemon);
  assert_contains(test_refused(other, GM_TOO_LARGE, "sum", params, x)->message, message);
  test_client_close(other);
  assert_still_serves(f.client);
  finish(f);
}

static void frames_and_arrays_are_bounded(void **state) {
  (void)state;
  GmDense x = make_bytes(4000000, 1);
  refuses_frame("[limits]\nframe_bytes = 1M", "{x: %A}", &x, "1048576 bytes");
  refuses_frame("[limits]\nqueued_bytes = 1M", "{x: %A}", &x, "queued_bytes");
  refuses_frame("[limits]\narray_bytes = 1M", "{x: %A}", &x, "array_bytes");
  refuses_frame("[limits]\narray_axes = 2", "{x: [[[1]]]}", NULL, "3 axes is over the limit `array_axes`, 2");
  refuses_frame(NULL, "{x: [[[[[[[[[1]]]]]]]]]}", NULL, "8 axes");
  refuses_frame("[limits]\nframe_depth = 5", "{x: [[[1]]]}", NULL, "5 deep");
  refuses_frame(
      "[limits]\nframe_values = 64",
      "{x: [[1,2,3,4,5,6,7,8,9,0], [1,2,3,4,5,6,7,8,9,0], [1,2,3,4,5,6,7,8,9,0], [1,2,3,4,5,6,7,8,9,0],"
      "[1,2,3,4,5,6,7,8,9,0], [1,2,3,4,5,6,7,8,9,0]]}",
      NULL, "64 values");
  free_bytes(x);
}

static void connections_are_bounded(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\nconnections = 2");
  TestClient *second = test_client_open(f.daemon), *third = test_client_open(f.daemon);
  assert_contains(test_wait_refusal(third, 0, GM_BUSY)->message, "`connections`");
  assert_still_serves(second);
  test_client_close(second);
  test_client_close(third);
  finish(f);
}

static void more_connections_buy_no_more_jobs(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\nqueued_jobs = 2");
  TestClient *other = test_client_open(f.daemon);
  uint64_t id = test_send(f.client, "sum", HELD);
  test_send(f.client, "sum", HELD);
  await_status(f.client, "running", 2);
  const GmError *error = test_refused(other, GM_BUSY, "sum", "{x: [1]}");
  assert_contains(error->message, "`queued_jobs`");
  assert_true(error->retry);
  test_call(f.client, "cancel", "{id: %l}", id);
  await_status(f.client, "running", 1);
  assert_still_serves(other);
  test_client_close(other);
  finish(f);
}

static void queued_bytes_are_summed_over_connections(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\nqueued_bytes = 100K");
  TestClient *other = test_client_open(f.daemon);
  GmDense x = make_bytes(60000, 1);
  test_send(other, "sum", "{x: %A, force: 'hold'}", &x);
  await_status(f.client, "running", 1);
  assert_contains(test_refused(f.client, GM_BUSY, "sum", "{x: %A}", &x)->message, "`queued_bytes`");
  test_client_close(other);
  await_status(f.client, "running", 0);
  test_call(f.client, "sum", "{x: %A}", &x);
  free_bytes(x);
  finish(f);
}

static void a_long_pipeline_is_slowed_and_not_refused(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\npipeline = 4\nqueued_jobs = 4");
  TestClient *other = test_client_open(f.daemon);
  for (int i = 0; i < 50; i++)
    test_send(other, "sum", HELD);
  await_status(f.client, "running", 4);
  make_file(f.daemon, "release");
  for (uint64_t id = 1; id <= 50; id++)
    test_wait_result(other, id);
  test_client_close(other);
  finish(f);
}

static void descriptors_are_bounded(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\ndescriptors = 3");
  GmDense x = *TEST_ARRAY(GM_UINT8, NULL, 1);
  x.fd = gm_memfd_of("a", 1, &(GmError){0});
  test_send(f.client, "sum", "{x: %A, force: 'hold'}", &x);
  test_send(f.client, "sum", "{x: %A, force: 'hold'}", &x);
  assert_contains(test_refused(f.client, GM_BUSY, "sum", "{x: %A}", &x)->message, "`descriptors`");
  assert_still_serves(f.client);
  close(x.fd);
  finish(f);
}

static void unread_replies_are_bounded(void **state) {
  (void)state;
  static const char *const requests[] = {"{name: 'a'}", "{name: 'a', reply_fds: true}"};
  Fixture f = start_scripted(NULL, "[limits]\nunread_bytes = 1M");
  GmDense x = make_bytes(8000000, 1);
  test_call(f.client, "put", "{name: 'a', x: %A}", &x);
  for (int i = 0; i < 2; i++) {
    TestClient *slow = test_client_open(f.daemon);
    uint64_t id = test_send(slow, "get", requests[i]);
    assert_int_equal(poll(&(struct pollfd){test_client_socket(slow), POLLIN}, 1, -1), 1);
    assert_contains(test_refused(f.client, GM_BUSY, "get", requests[1])->message, "`unread_bytes`");
    assert_still_serves(f.client);
    assert_same_array(test_array(slow, test_wait_result(slow, id), "value"), x);
    test_call(f.client, "get", requests[i]);
    test_client_close(slow);
  }
  free_bytes(x);
  finish(f);
}

static void kept_arrays_are_bounded(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\nkept_bytes = 24\nkept_arrays = 2");
  test_call(f.client, "put", "{name: 'a', x: [1, 2]}");
  assert_contains(test_refused(f.client, GM_TOO_LARGE, "put", "{name: 'b', x: [1, 2]}")->message,
                  "`kept_bytes`");
  assert_contains(test_refused(f.client, GM_TOO_LARGE, "sum", "{keep: 'b', x: [1, 2]}")->message,
                  "`kept_bytes`");
  test_call(f.client, "put", "{name: 'b', x: [1]}");
  assert_contains(test_refused(f.client, GM_TOO_LARGE, "put", "{name: 'c', x: []}")->message,
                  "`kept_arrays`");
  test_call(f.client, "drop", "{name: 'a'}");
  test_call(f.client, "put", "{name: 'c', x: [1, 2]}");
  finish(f);
}

static void the_workers_are_told_their_limits(void **state) {
  (void)state;
  Fixture f = start_scripted(
      NULL, "[daemon]\ncache_directory = here\n"
            "[limits]\njob_bytes = 1G\ncompile_seconds = 7\ncompile_bytes = 2M\ncache_bytes = 3K");
  const GmValue *told = test_find(test_call(f.client, "devices", "{}"), "devices.0");
  assert_string_equal(test_string(told, "--cache-dir"), "here");
  assert_string_equal(test_string(told, "--job-bytes"), "1073741824");
  assert_string_equal(test_string(told, "--compile-seconds"), "7");
  assert_string_equal(test_string(told, "--compile-bytes"), "2097152");
  assert_string_equal(test_string(told, "--cache-bytes"), "3072");
  finish(f);
}

static void users_neither_see_nor_use_up_what_is_anothers(void **state) {
  (void)state;
  skip_unless_root();
  Fixture f =
      start_scripted(NULL, "[daemon]\nsocket_mode = 0666\n[limits]\nkept_arrays = 1\nqueued_jobs = 1");
  TestClient *other = connect_as_other_user(f.daemon);
  test_call(f.client, "put", "{name: 'secret', x: [1]}");
  uint64_t id = test_send(f.client, "sum", HELD);
  int64_t job = test_integer(test_call(f.client, "jobs", "{}"), "jobs.0.job");

  assert_int_equal(gm_count(test_find(test_call(other, "jobs", "{}"), "jobs")), 0);
  assert_int_equal(gm_count(test_find(test_call(other, "list", "{}"), "arrays")), 0);
  assert_false(test_bool(test_call(other, "cancel", "{job: %l}", job), "cancelled"));
  assert_null(strstr(test_refused(other, GM_NOT_FOUND, "get", "{name: 'secrte'}")->message, "secret"));
  test_refused(other, GM_NOT_FOUND, "sum", "{x: {name: 'secret'}}");
  test_refused(other, GM_NOT_FOUND, "drop", "{name: 'secret'}");
  test_call(other, "put", "{name: 'secret', x: [1, 2]}");
  assert_still_serves(other);

  make_file(f.daemon, "release");
  test_wait_result(f.client, id);
  assert_int_equal(test_integer(test_call(f.client, "get", "{name: 'secret'}"), "value.shape.0"), 1);
  assert_null(strstr(test_daemon_log(f.daemon), "secret"));
  test_client_close(other);
  finish(f);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(frames_and_arrays_are_bounded),
      cmocka_unit_test(connections_are_bounded),
      cmocka_unit_test(more_connections_buy_no_more_jobs),
      cmocka_unit_test(queued_bytes_are_summed_over_connections),
      cmocka_unit_test(a_long_pipeline_is_slowed_and_not_refused),
      cmocka_unit_test(descriptors_are_bounded),
      cmocka_unit_test(unread_replies_are_bounded),
      cmocka_unit_test(kept_arrays_are_bounded),
      cmocka_unit_test(the_workers_are_told_their_limits),
      cmocka_unit_test(users_neither_see_nor_use_up_what_is_anothers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
