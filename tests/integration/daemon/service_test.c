// Life under systemd and a package manager.
#include "fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOTICE_SIZE = 64 };

typedef struct {
  Fixture fixture;
  pid_t relay;
  int notices; // a pipe, with NOTICE_SIZE bytes for each
} Service;

// The socket may hold as few as ten notices, and the daemon would wait while it is full.
static void start_relay(Service *service, const char *path) {
  int socket = bind_to(path, SOCK_DGRAM), ends[2];
  assert_int_equal(pipe2(ends, O_CLOEXEC | O_NONBLOCK), 0);
  service->notices = ends[0];
  service->relay = fork();
  assert_true(service->relay >= 0);
  while (service->relay == 0) {
    char notice[NOTICE_SIZE] = "";
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || recv(socket, notice, sizeof notice - 1, 0) < 0 ||
        write(ends[1], notice, sizeof notice) < 0)
      _exit(1);
  }
  close(socket);
  close(ends[1]);
}

// Empty if there is none yet.
static const char *next_notice(const Service *service) {
  static char notice[NOTICE_SIZE];
  return read(service->notices, notice, sizeof notice) > 0 ? notice : "";
}

static void await_notice(const Service *service, const char *wanted) {
  for (int tries = 0; strcmp(next_notice(service), wanted) != 0;)
    test_pause(&tries);
}

static void await_fresh_pings(const Service *service) {
  while (*next_notice(service))
    continue;
  for (int ping = 0; ping < 3; ping++)
    await_notice(service, "WATCHDOG=1");
}

static void skip_without_systemd(void) {
  if (access("/usr/bin/systemd-socket-activate", X_OK) != 0) {
    print_message("systemd-socket-activate is not installed\n");
    skip();
  }
}

// The tool listens, and becomes the daemon when a client connects.
static Service activate(const char *config) {
  skip_without_systemd();
  TestDaemon *daemon = test_daemon_new();
  Service service = {{daemon}};
  start_relay(&service, path_in(daemon, "notify"));
  daemon->pid = test_daemon_spawn(
      daemon, (TestDaemonOptions){"gpumatd-scripted", .config = config,
                                  .wrapper = "systemd-socket-activate --listen \"$PWD/socket\" "
                                             "-E NOTIFY_SOCKET=\"$PWD/notify\" -E WATCHDOG_USEC=150000"});
  for (int tries = 0; !strstr(test_daemon_log(daemon), "Listening on");)
    test_pause(&tries);
  assert_string_equal(next_notice(&service), "");
  service.fixture.client = test_client_open(daemon);
  return service;
}

static void await_end(Service *service) {
  TestDaemon *daemon = service->fixture.daemon;
  assert_int_equal(test_wait_for_exit(daemon->pid), 0);
  kill(service->relay, SIGKILL);
  test_wait_for_exit(service->relay);
  close(service->notices);
  daemon->pid = 0;
  assert_int_equal(access(daemon->socket, F_OK), 0); // it is systemd's
  finish(service->fixture);
}

static void an_activated_daemon_is_ready_pings_and_drains(void **state) {
  (void)state;
  Service service = activate("[daemon]\nstop_seconds = 100\n[limits]\nrunning_jobs = 1");
  Fixture f = service.fixture;
  uint64_t running = test_send(f.client, "dtw", HELD), waiting = test_send(f.client, "dtw", HELD);
  await_notice(&service, "READY=1");
  await_fresh_pings(&service);
  await_status(f.client, "running", 1);
  assert_int_equal(test_integer(test_call(f.client, "status", "{}"), "pid"), f.daemon->pid);
  kill(f.daemon->pid, SIGTERM);
  await_notice(&service, "STOPPING=1");
  await_notice(&service, "EXTEND_TIMEOUT_USEC=115000000");
  await_fresh_pings(&service);
  assert_true(test_refused(f.client, GM_BUSY, "sum", "{x: [1]}")->retry);
  make_file(f.daemon, "release");
  test_wait_result(f.client, running);
  test_wait_result(f.client, waiting);
  await_end(&service);
}

static void what_misses_the_deadline_is_told_to_retry(void **state) {
  (void)state;
  Service service = activate("[daemon]\nstop_seconds = 0.05");
  Fixture f = service.fixture;
  uint64_t id = test_send(f.client, "dtw", HELD);
  await_notice(&service, "READY=1");
  await_status(f.client, "running", 1);
  kill(f.daemon->pid, SIGTERM);
  const GmError *error = test_wait_refusal(f.client, id, GM_CANCELLED);
  assert_true(error->retry);
  assert_contains(error->message, "send it again");
  await_end(&service);
}

static Fixture log_a_job_and_a_fault(bool log_is_journal) {
  TestDaemon *daemon = test_daemon_new();
  char stream[96];
  struct stat log;
  make_file(daemon, "log");
  assert_int_equal(stat(path_in(daemon, "log"), &log), 0);
  snprintf(stream, sizeof stream, "JOURNAL_STREAM=%llu:%llu", (unsigned long long)log.st_dev,
           (unsigned long long)log.st_ino + !log_is_journal);
  daemon->pid =
      test_daemon_spawn(daemon, (TestDaemonOptions){"gpumatd-scripted", .config = "[daemon]\nlog_jobs = yes",
                                                    .environment = (const char *[]){stream, NULL}});
  test_daemon_await_socket(daemon);
  Fixture f = {daemon, test_client_open(daemon)};
  test_call(f.client, "sum", "{x: [1], keep: 'secret'}");
  test_refused(f.client, GM_CUDA_ERROR, "max", "{x: [1], force: 'fault'}");
  assert_null(strstr(test_daemon_log(daemon), "secret"));
  return f;
}

static void the_journal_gets_fields_and_a_file_gets_lines(void **state) {
  (void)state;
  char job[128];
  snprintf(job, sizeof job, "|GPUMAT_EVENT=job|GPUMAT_UID=%u|GPUMAT_METHOD=sum|GPUMAT_OUTCOME=ok|",
           geteuid());
  Fixture f = log_a_job_and_a_fault(true);
  assert_contains(test_daemon_log(f.daemon), job);
  assert_contains(test_daemon_log(f.daemon),
                  "\nMESSAGE=the cpu worker met a CUDA fault (700)|PRIORITY=4|SYSLOG_IDENTIFIER=gpumatd|"
                  "GPUMAT_EVENT=cuda_fault|GPUMAT_DEVICE=cpu\n");
  finish(f);
  f = log_a_job_and_a_fault(false);
  assert_contains(test_daemon_log(f.daemon), "\ngpumatd: the cpu worker met a CUDA fault (700)\n");
  assert_null(strstr(test_daemon_log(f.daemon), "PRIORITY"));
  finish(f);
}

static void assert_compiles_and_runs(TestClient *client, const char *formula, int64_t wanted) {
  const GmValue *result = test_call(client, "iterate", "{formula: %s, steps: 5}", formula);
  assert_int_equal(test_integer(result, "value"), wanted);
  assert_string_equal(test_string(result, "run.cache"), "miss");
}

// What takes the program's place can run nothing, so every later worker and compiler must be the old program.
static void replacing_the_program_breaks_nothing(void **state) {
  (void)state;
  TestDaemon *daemon = test_daemon_start(
      (TestDaemonOptions){.config = "[daemon]\ncache_directory = cache",
                          .wrapper = "sh -c 'cp \"$0\" installed && exec ./installed \"$@\"'"});
  Fixture f = {daemon, test_client_open(daemon)};
  test_call(f.client, "put", "{name: 'a', x: [20, 22]}");
  remove_file(daemon, "installed");
  assert_int_equal(close(creat(path_in(daemon, "installed"), 0755)), 0);
  assert_compiles_and_runs(f.client, "s = 2*s + 1; return s", 31);
  kill_worker(f.client);
  assert_compiles_and_runs(f.client, "s = s + t; return s", 10);
  assert_int_equal(test_integer(test_call(f.client, "sum", "{x: {name: 'a'}}"), "value"), 42);
  assert_non_null(test_find(test_call(f.client, "doctor", "{}"), "healthy")); // in a process of its own
  finish(f);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_activated_daemon_is_ready_pings_and_drains),
      cmocka_unit_test(what_misses_the_deadline_is_told_to_retry),
      cmocka_unit_test(the_journal_gets_fields_and_a_file_gets_lines),
      cmocka_unit_test(replacing_the_program_breaks_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
