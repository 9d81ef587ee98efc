// The daemon that the command starts by itself. --private keeps these tests away from any system service.
#include "process.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS "status", "--private", "--json"

static int enter(void **state) {
  return scratch_enter(state) || setenv("XDG_RUNTIME_DIR", scratch_folder(), 1) ||
         setenv("GPUMAT_CACHE", scratch_folder(), 1) || setenv("CUDA_VISIBLE_DEVICES", "", 1) ||
         unsetenv("GPUMAT_SOCKET") || unsetenv("SLURM_JOB_ID");
}

static void stop_daemon_at(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  struct ucred peer;
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
      getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0)
    kill(peer.pid, SIGTERM);
  close(fd);
}

// This process adopts the daemons, so it knows when the last has gone; one that no socket leads to fails the
// test. The loser of a race may still be starting, and take over, so the sockets are tried again and again.
static int leave(void **state) {
  for (int tries = 0; waitpid(-1, NULL, WNOHANG) >= 0; test_pause(&tries)) {
    glob_t sockets = {0};
    glob("gpumat/*.sock", 0, NULL, &sockets);
    for (size_t k = 0; k < sockets.gl_pathc; k++)
      stop_daemon_at(sockets.gl_pathv[k]);
    globfree(&sockets);
  }
  return scratch_leave(state);
}

static pid_t daemon_pid(const Process *process) {
  assert_contains(process->out, "\"pid\": ");
  return (pid_t)strtol(strstr(process->out, "\"pid\": ") + strlen("\"pid\": "), NULL, 10);
}

static void racing_clients_share_one_daemon(void **state) {
  (void)state;
  enum { CLIENTS = 12 };
  static Process clients[CLIENTS];
  for (int k = 0; k < CLIENTS; k++)
    process_start(&clients[k], test_program_path("gpumat"), "/dev/null", WORDS(STATUS));
  for (int k = 0; k < CLIENTS; k++) {
    process_finish(&clients[k]);
    assert_string_equal(clients[k].err, "");
    assert_int_equal(daemon_pid(&clients[k]), daemon_pid(&clients[0]));
  }
}

static void the_daemon_is_detached_and_stays(void **state) {
  (void)state;
  pid_t pid = daemon_pid(RUN(0, STATUS));
  assert_int_not_equal(getsid(pid), getsid(0));
  struct stat folder;
  assert_int_equal(stat("gpumat", &folder), 0);
  assert_int_equal(folder.st_mode & 0777, 0700);
  RUN(0, "put", "x", "2.5", "--private");
  assert_contains(RUN(0, "get", "x", "--private")->out, "2.5");
}

static void a_killed_daemon_is_replaced(void **state) {
  (void)state;
  pid_t first = daemon_pid(RUN(0, STATUS));
  kill(first, SIGKILL);
  assert_int_equal(test_wait_for_exit(first), 128 + SIGKILL);
  // A worker that was just being started holds the socket until it runs or ends.
  for (int tries = 0; waitpid(-1, NULL, WNOHANG) >= 0;)
    test_pause(&tries);
  assert_int_not_equal(daemon_pid(RUN(0, STATUS)), first);
}

static void each_batch_job_and_gpu_choice_has_its_own(void **state) {
  (void)state;
  pid_t first = daemon_pid(RUN(0, STATUS));
  setenv("SLURM_JOB_ID", "17", 1);
  assert_int_not_equal(daemon_pid(RUN(0, STATUS)), first);
  unsetenv("SLURM_JOB_ID");
  assert_int_equal(daemon_pid(RUN(0, STATUS)), first);
  setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
  assert_int_not_equal(daemon_pid(RUN(0, STATUS)), first);
}

static void the_user_service_stands_in_unless_a_gpu_is_chosen(void **state) {
  (void)state;
  static Process service;
  assert_int_equal(mkdir("gpumat", 0700), 0);
  process_start(&service, test_program_path("gpumatd"), "/dev/null",
                WORDS("--socket", "gpumat/gpumat.sock", "--device", "cpu"));
  for (int tries = 0; access("gpumat/gpumat.sock", F_OK) != 0;)
    test_pause(&tries);
  assert_int_not_equal(daemon_pid(RUN(0, STATUS)), service.pid);
  unsetenv("CUDA_VISIBLE_DEVICES");
  assert_int_equal(daemon_pid(RUN(0, STATUS)), service.pid);
  kill(service.pid, SIGTERM);
  process_finish(&service);
}

static void it_does_not_speak_to_systemd_for_its_caller(void **state) {
  (void)state;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s/notify", scratch_folder());
  int notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  assert_int_equal(bind(notices, (struct sockaddr *)&address, sizeof address), 0);
  setenv("NOTIFY_SOCKET", address.sun_path, 1);
  RUN(0, STATUS);
  unsetenv("NOTIFY_SOCKET");
  assert_int_equal(recv(notices, &(char){0}, 1, MSG_DONTWAIT), -1);
  close(notices);
}

static void a_folder_open_to_others_is_refused(void **state) {
  (void)state;
  assert_int_equal(mkdir("gpumat", 0700) || chmod("gpumat", 0777), 0);
  assert_contains(RUN(3, STATUS)->err, "mode 700");
  assert_int_equal(chmod("gpumat", 0700) || rename("gpumat", "other") || symlink("other", "gpumat"), 0);
  assert_contains(RUN(3, STATUS)->err, "mode 700");
}

static void a_missing_or_broken_daemon_is_explained(void **state) {
  (void)state;
  static Process process;
  size_t size;
  const char *bytes = scratch_read(test_program_path("gpumat"), &size);
  assert_int_equal(chmod(scratch_write("alone", bytes, size), 0700) || mkdir("bin", 0700), 0);
  char *before = strdup(getenv("PATH")), path[128];
  snprintf(path, sizeof path, "/nowhere:%s/bin", scratch_folder());
  setenv("PATH", path, 1);
  const char *expected[] = {"no gpumatd beside this program or on PATH",
                            "ends with: broken: --idle-exit 600"};
  for (int k = 0; k < 2; k++) {
    process_start(&process, "./alone", "/dev/null", WORDS(STATUS));
    process_finish(&process);
    assert_int_equal(process.status, 3);
    assert_contains(process.err, expected[k]);
    chmod(scratch_write_text("bin/gpumatd", "#!/bin/sh\necho broken: $3 $4 >&2\nexit 1\n"), 0700);
  }
  setenv("PATH", before, 1);
  free(before);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter, leave)

int main(void) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const struct CMUnitTest tests[] = {
      TEST(racing_clients_share_one_daemon),
      TEST(the_daemon_is_detached_and_stays),
      TEST(a_killed_daemon_is_replaced),
      TEST(each_batch_job_and_gpu_choice_has_its_own),
      TEST(a_folder_open_to_others_is_refused),
      TEST(a_missing_or_broken_daemon_is_explained),
      TEST(the_user_service_stands_in_unless_a_gpu_is_chosen),
      TEST(it_does_not_speak_to_systemd_for_its_caller),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
