// Starting and stopping.
#include "fixture.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const TestDaemonOptions scripted = {.executable = "gpumatd-scripted"};

static void await_clean_exit(TestDaemon *daemon) {
  assert_int_equal(test_wait_for_exit(daemon->pid), 0);
  daemon->pid = 0;
  assert_int_equal(access(daemon->socket, F_OK), -1);
}

static void begin_stopping(const TestDaemon *daemon) {
  kill(daemon->pid, SIGTERM);
  for (int tries = 0; access(daemon->socket, F_OK) == 0;)
    test_pause(&tries);
}

static void sigterm_lets_accepted_jobs_finish(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\nrunning_jobs = 1");
  uint64_t running = test_send(f.client, "dtw", HELD), waiting = test_send(f.client, "dtw", HELD);
  await_status(f.client, "queued", 1);
  pid_t worker = (pid_t)test_integer(test_call(f.client, "status", "{}"), "workers.0.pid");
  begin_stopping(f.daemon);
  assert_contains(test_refused(f.client, GM_BUSY, "sum", "{x: [1]}")->message, "stopping");
  make_file(f.daemon, "release");
  test_wait_result(f.client, running);
  test_wait_result(f.client, waiting);
  await_clean_exit(f.daemon);
  assert_int_equal(kill(worker, 0), -1);
  finish(f);
}

static void the_deadline_or_a_second_signal_cancels_the_rest(void **state) {
  (void)state;
  for (int twice = 0; twice < 2; twice++) {
    Fixture f =
        start_scripted(NULL, twice ? "[daemon]\nstop_seconds = 3600" : "[daemon]\nstop_seconds = 0.1");
    test_call(f.client, "put", "{name: 'a', x: [1]}");
    uint64_t id = test_send(f.client, "sum", "{x: {name: 'a'}, force: 'deaf'}");
    await_status(f.client, "running", 1);
    begin_stopping(f.daemon);
    if (twice)
      kill(f.daemon->pid, SIGINT);
    assert_true(test_wait_refusal(f.client, id, GM_CANCELLED)->retry);
    await_clean_exit(f.daemon);
    finish(f);
  }
}

static void a_stale_socket_is_replaced_by_a_private_one(void **state) {
  (void)state;
  TestDaemon *daemon = test_daemon_new();
  close(bind_to(daemon->socket, SOCK_STREAM));
  daemon->pid = test_daemon_spawn(daemon, scripted);
  test_daemon_await_socket(daemon);
  struct stat facts;
  assert_int_equal(stat(daemon->socket, &facts), 0);
  assert_int_equal(facts.st_mode & 0777, 0600);
  test_daemon_stop(daemon);
}

static void a_live_socket_or_a_file_is_left_alone(void **state) {
  (void)state;
  TestDaemon *daemon = test_daemon_new();
  int live = bind_to(daemon->socket, SOCK_STREAM);
  assert_int_equal(test_wait_for_exit(test_daemon_spawn(daemon, scripted)), 1);
  assert_contains(test_daemon_log(daemon), "another daemon");
  close(live);
  remove_file(daemon, "socket");
  make_file(daemon, "socket");
  assert_int_equal(test_wait_for_exit(test_daemon_spawn(daemon, scripted)), 1);
  assert_contains(test_daemon_log(daemon), "not a socket");
  remove_file(daemon, "socket");
  test_daemon_stop(daemon);
}

static void racing_starts_leave_one_daemon(void **state) {
  (void)state;
  enum { RACERS = 8 };
  TestDaemon *daemon = test_daemon_new();
  close(bind_to(daemon->socket, SOCK_STREAM));
  pid_t racers[RACERS];
  for (int i = 0; i < RACERS; i++)
    racers[i] = test_daemon_spawn(daemon, scripted);
  test_daemon_await_socket(daemon);
  Fixture f = {daemon, test_client_open(daemon)};
  daemon->pid = (pid_t)test_integer(test_call(f.client, "status", "{}"), "pid");
  for (int i = 0; i < RACERS; i++)
    if (racers[i] != daemon->pid)
      assert_int_equal(test_wait_for_exit(racers[i]), 1);
  assert_still_serves(f.client);
  finish(f);
}

static void an_idle_daemon_leaves_but_never_with_an_array(void **state) {
  (void)state;
  TestDaemon *daemon = test_daemon_start(
      (TestDaemonOptions){"gpumatd-scripted", .arguments = (const char *[]){"--idle-exit", "1", NULL}});
  TestClient *client = test_client_open(daemon);
  usleep(1300000);
  test_call(client, "put", "{name: 'a', x: [1]}");
  test_client_close(client);
  usleep(1300000);
  client = test_client_open(daemon);
  test_call(client, "drop", "{name: 'a'}");
  test_client_close(client);
  await_clean_exit(daemon);
  test_daemon_stop(daemon);
}

static void wrong_settings_are_named(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"[limits]\nkept_byts = 1", "config:2: there is no setting `kept_byts`; the nearest is `kept_bytes`"},
      {"[daemon]\nkept_bytes = 1", "belongs under [limits]"},
      {"[limits]\nkept_bytes = 1GB", "not `1GB`"},
      {"[limits]\nkept_bytes = -1", "not `-1`"},
      {"[limits]\nkept_bytes = 99999999999T", "not `99999999999T`"},
      {"[daemon]\ndevice = tpu", "auto, gpu or cpu"},
      {"[daemon]\nmetrics_reader = no-such-user", "there is no user `no-such-user`"},
      {"[daemon]\nnonsense", "config:2: expected"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    TestDaemon *daemon = test_daemon_new();
    assert_int_equal(test_wait_for_exit(test_daemon_spawn(
                         daemon, (TestDaemonOptions){"gpumatd-scripted", .config = cases[i][0]})),
                     2);
    assert_contains(test_daemon_log(daemon), cases[i][1]);
    test_daemon_stop(daemon);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sigterm_lets_accepted_jobs_finish),
      cmocka_unit_test(the_deadline_or_a_second_signal_cancels_the_rest),
      cmocka_unit_test(a_stale_socket_is_replaced_by_a_private_one),
      cmocka_unit_test(a_live_socket_or_a_file_is_left_alone),
      cmocka_unit_test(racing_starts_leave_one_daemon),
      cmocka_unit_test(an_idle_daemon_leaves_but_never_with_an_array),
      cmocka_unit_test(wrong_settings_are_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
