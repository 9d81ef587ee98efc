// Starting and stopping.
#include "fixture.h"

#include <signal.h>
#include <sys/resource.h>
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
      {"[daemon]\nstop_seconds = soon", "seconds or more, not `soon`"},
      {"[daemon]\nsocket_mode = 0400", "permissions from 0600 to 0777"},
      {"[limits]\narray_axes = 9", "to 8, not `9`"},
      {"[daemon]\nsource_from_anyone = true", "must be yes or no"},
      {"[daemon]\nsocket =", "`socket` must be a path"},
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

#define TWENTY "abcdefghijklmnopqrs/"

static void wrong_arguments_are_named(void **state) {
  (void)state;
  static const struct {
    const char *argument;
    int status;
    const char *said;
  } cases[] = {
      {"--bogus", 2, "see gpumatd --help"},
      {"start", 2, "`start` is no option"},
      {"--config=absent", 2, "cannot read absent: No such file"},
      {"--config=.", 2, "cannot read .: Is a directory"},
      {"--socket=absent/socket", 1, "choose another place with --socket"},
      {"--socket=" TWENTY TWENTY TWENTY TWENTY TWENTY TWENTY, 1, "a socket's path may have 107 bytes"},
      {"--help", 0, "--idle-exit"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    TestDaemon *daemon = test_daemon_new();
    TestDaemonOptions options = {"gpumatd-scripted", .arguments = (const char *[]){cases[i].argument, NULL}};
    assert_int_equal(test_wait_for_exit(test_daemon_spawn(daemon, options)), cases[i].status);
    assert_contains(test_daemon_log(daemon), cases[i].said);
    test_daemon_stop(daemon);
  }
}

static void a_wrong_socket_from_systemd_is_refused(void **state) {
  (void)state;
  TestDaemon *daemon = test_daemon_new();
  TestDaemonOptions options = {"gpumatd-scripted", .wrapper = "3</dev/null env LISTEN_PID=$$ LISTEN_FDS=1"};
  assert_int_equal(test_wait_for_exit(test_daemon_spawn(daemon, options)), 1);
  assert_contains(test_daemon_log(daemon), "one listening Unix stream socket");
  test_daemon_stop(daemon);
}

// Callers wait in the socket's backlog meanwhile, and a worker is tried again later.
static void running_out_of_descriptors_is_survived(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  await_ready(f.client);
  struct rlimit usual;
  assert_int_equal(prlimit(f.daemon->pid, RLIMIT_NOFILE, NULL, &usual), 0);
  assert_int_equal(prlimit(f.daemon->pid, RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}, NULL), 0);
  TestClient *late = test_client_open(f.daemon);
  uint64_t id = test_send(late, "status", "{}");
  kill((pid_t)test_integer(test_call(f.client, "status", "{}"), "workers.0.pid"), SIGKILL);
  for (int tries = 0; !strstr(test_daemon_log(f.daemon), "Too many open files");)
    test_pause(&tries);
  assert_int_equal(prlimit(f.daemon->pid, RLIMIT_NOFILE, &usual, NULL), 0);
  test_wait_result(late, id);
  await_ready(late);
  assert_still_serves(late);
  test_client_close(late);
  finish(f);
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
      cmocka_unit_test(wrong_arguments_are_named),
      cmocka_unit_test(a_wrong_socket_from_systemd_is_refused),
      cmocka_unit_test(running_out_of_descriptors_is_survived),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
