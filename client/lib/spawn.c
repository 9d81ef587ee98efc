#include "client/lib/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_LOG = 1 << 20, FIRST_FREE_FD = 3 };

static void close_inherited(void) {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, FIRST_FREE_FD, ~0U, 0) == 0)
    return;
#endif
  struct rlimit limit;
  for (rlim_t fd = FIRST_FREE_FD, end = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
       fd < end; fd++)
    close((int)fd);
}

static void reset_signals(void) {
  for (int number = 1; number < NSIG; number++)
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

// The caller may have threads, so only async-signal-safe calls follow the fork.
static _Noreturn void become_daemon(char *const *arguments, char *const *environment, int input, int log) {
  static const char failure[] = "it could not be run\n";
  if (setsid() < 0 || fork() != 0)
    _exit(0);
  // Either may itself be 0, 1 or 2, if the caller had closed those.
  input = fcntl(input, F_DUPFD, FIRST_FREE_FD);
  log = fcntl(log, F_DUPFD, FIRST_FREE_FD);
  if (dup2(input, STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 &&
      chdir("/") == 0) {
    close_inherited();
    reset_signals();
    execve(arguments[0], arguments, environment);
    (void)!write(STDERR_FILENO, failure, sizeof failure - 1);
  }
  _exit(1);
}

// If the caller is a service, systemd would take the daemon's "ready" and "stopping" for the caller's.
static char **environment_for_daemon(void) {
  static const char unwanted[] = "NOTIFY_SOCKET=";
  size_t count = 0, used = 0;
  while (environ && environ[count])
    count++;
  char **environment = (char **)calloc(count + 1, sizeof *environment);
  for (size_t k = 0; environment && k < count; k++)
    if (strncmp(environ[k], unwanted, sizeof unwanted - 1) != 0)
      environment[used++] = environ[k];
  return environment;
}

static bool fork_daemon(char *const *arguments, int input, int log) {
  char **environment = environment_for_daemon();
  if (!environment)
    return false;
  sigset_t all, before; // so that none of the caller's handlers runs in the child
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_t child = fork();
  if (child == 0)
    become_daemon(arguments, environment, input, log);
  if (child > 0)
    waitpid(child, NULL, 0);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  free((void *)environment);
  return child > 0;
}

// The daemon's standard input is a pipe, which tells its writer when the reader is gone.
int gm_spawn_daemon(const char *program, const char *socket, const char *log, GmError *error) {
  char *const arguments[] = {(char *)program, "--socket", (char *)socket, "--idle-exit", "600", NULL};
  struct stat status;
  int restart = stat(log, &status) == 0 && status.st_size > LONGEST_LOG ? O_TRUNC : 0;
  int log_fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | restart, 0600), ends[2] = {-1, -1};
  bool started = log_fd >= 0 && pipe2(ends, O_CLOEXEC) == 0 && fork_daemon(arguments, ends[0], log_fd);
  if (!started)
    gm_fail(error, GM_NO_DAEMON, "cannot start %s with its log in %s: %s", program, log, strerror(errno));
  int unwanted[] = {log_fd, ends[0], started ? -1 : ends[1]};
  for (size_t k = 0; k < sizeof unwanted / sizeof *unwanted; k++)
    if (unwanted[k] >= 0)
      close(unwanted[k]);
  return started ? ends[1] : -1;
}
