#include "support/daemon.h"
#include "support/folder.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAUSE_US = 2000, MOST_PAUSES = 30000, MOST_ARGUMENTS = 32 };

void test_pause(int *tries) {
  if (++*tries > MOST_PAUSES)
    fail_msg("waited a minute in vain");
  usleep(PAUSE_US);
}

const char *test_program_path(const char *name) {
  static char path[2 * PATH_MAX];
  ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
  assert_true(length > 0);
  path[length] = '\0';
  snprintf(strrchr(path, '/') + 1, PATH_MAX, "%s", name);
  return path;
}

TestDaemon *test_daemon_new(void) {
  TestDaemon *daemon = calloc(1, sizeof *daemon);
  assert_non_null(daemon);
  const char *base = getenv("TMPDIR");
  snprintf(daemon->folder, sizeof daemon->folder, "%s/gpumat-test-XXXXXX",
           base && *base == '/' && strlen(base) < 56 ? base : "/tmp");
  assert_non_null(mkdtemp(daemon->folder));
  snprintf(daemon->socket, sizeof daemon->socket, "%s/socket", daemon->folder);
  return daemon;
}

static bool write_config(const char *text) {
  FILE *file = fopen("config", "we");
  return file && fputs(text, file) >= 0 && fclose(file) == 0;
}

static void set_environment(const char *const *further) {
  unsetenv("CACHE_DIRECTORY");
  unsetenv("NOTIFY_SOCKET");
  setenv("GPUMAT_STRICT", "1", true); // see job_reserve
  setenv("GPUMAT_CACHE", test_program_path("../test-cache"), false);
  for (; further && *further; further++)
    putenv((char *)*further);
}

static void exec_wrapped(const char *wrapper, const char *path, const char *const arguments[MOST_ARGUMENTS]) {
  char script[1024];
  snprintf(script, sizeof script, "exec %s \"$0\" \"$@\"", wrapper);
  const char *shell[MOST_ARGUMENTS + 3] = {"sh", "-c", script, path};
  memcpy(shell + 4, arguments + 1, (MOST_ARGUMENTS - 1) * sizeof *arguments);
  execv("/bin/sh", (char **)shell);
}

// It dies with the test, so that a failed assertion leaves nothing running.
static void become_daemon(const TestDaemon *daemon, TestDaemonOptions options) {
  const char *arguments[MOST_ARGUMENTS] = {"gpumatd", "--socket", daemon->socket, "--device",
                                           options.device ? options.device : "cpu"};
  int count = 5;
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || chdir(daemon->folder) != 0)
    return;
  int log = open("log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0 ||
      (options.config && !write_config(options.config)))
    return;
  if (options.config)
    arguments[count++] = "--config=config";
  for (const char *const *each = options.arguments; each && *each && count < MOST_ARGUMENTS - 1; each++)
    arguments[count++] = *each;
  set_environment(options.environment);
  const char *path = test_program_path(options.executable ? options.executable : "gpumatd");
  if (options.wrapper)
    exec_wrapped(options.wrapper, path, arguments);
  else
    execv(path, (char **)arguments);
  perror("cannot run the daemon");
}

pid_t test_daemon_spawn(const TestDaemon *daemon, TestDaemonOptions options) {
  pid_t pid = fork();
  assert_true(pid >= 0);
  if (pid == 0) {
    become_daemon(daemon, options);
    _exit(127);
  }
  return pid;
}

// Waits for the daemon to hang up in turn, so that the probe does not count against a limit afterwards.
static bool accepts(const TestDaemon *daemon) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  memcpy(address.sun_path, daemon->socket, sizeof daemon->socket);
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  assert_true(fd >= 0);
  bool accepted = connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                  shutdown(fd, SHUT_WR) == 0 && read(fd, &(char){0}, 1) >= 0;
  close(fd);
  return accepted;
}

void test_daemon_await_socket(TestDaemon *daemon) {
  for (int tries = 0; !accepts(daemon); test_pause(&tries)) {
    if (daemon->pid && waitpid(daemon->pid, NULL, WNOHANG) != 0) {
      daemon->pid = 0;
      fail_msg("the daemon did not start:\n%s", test_daemon_log(daemon));
    }
  }
}

TestDaemon *test_daemon_start(TestDaemonOptions options) {
  TestDaemon *daemon = test_daemon_new();
  daemon->pid = test_daemon_spawn(daemon, options);
  test_daemon_await_socket(daemon);
  return daemon;
}

int test_wait_for_exit(pid_t pid) {
  int status = 0;
  pid_t ended;
  for (int tries = 0; (ended = waitpid(pid, &status, WNOHANG)) == 0;)
    test_pause(&tries);
  assert_int_equal(ended, pid);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

const char *test_daemon_log(const TestDaemon *daemon) {
  static char text[1 << 20];
  snprintf(text, sizeof text, "%s/log", daemon->folder);
  FILE *file = fopen(text, "re");
  text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
  if (file)
    fclose(file);
  return text;
}

// A worker's sanitizer report changes no exit status that we see, so the log is searched for one.
void test_daemon_stop(TestDaemon *daemon) {
  int status = daemon->pid && kill(daemon->pid, SIGTERM) == 0 ? test_wait_for_exit(daemon->pid) : 0;
  const char *log = test_daemon_log(daemon);
  test_remove_folder(daemon->folder);
  free(daemon);
  if (status != 0 || strstr(log, "SUMMARY: ") || strstr(log, "runtime error: ")) {
    fputs(log, stderr);
    fail_msg("the daemon ended with status %d, and the log above", status);
  }
}
