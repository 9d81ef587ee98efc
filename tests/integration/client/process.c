#include "process.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_WORDS = 32 };

static TestDaemon *server;

int process_start_daemon(void **state) {
  (void)state;
  server = test_daemon_start((TestDaemonOptions){0});
  return setenv("GPUMAT_SOCKET", server->socket, 1);
}

int process_stop_daemon(void **state) {
  (void)state;
  test_daemon_stop(server);
  return 0;
}

void process_start(Process *process, const char *program, const char *input, const char *const *words) {
  char *arguments[MOST_WORDS] = {(char *)program};
  for (int k = 0; words[k] && k + 2 < MOST_WORDS; k++)
    arguments[k + 1] = (char *)words[k];
  int out[2], err[2];
  assert_int_equal(pipe2(out, O_CLOEXEC), 0);
  assert_int_equal(pipe2(err, O_CLOEXEC), 0);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input, O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err[1], STDERR_FILENO);
  *process = (Process){.pipes = {out[0], err[0]}};
  assert_int_equal(posix_spawn(&process->pid, program, &actions, NULL, arguments, environ), 0);
  posix_spawn_file_actions_destroy(&actions);
  close(out[1]);
  close(err[1]);
}

static void read_to_end(int fd, char *text, size_t size) {
  size_t length = 0;
  for (ssize_t got; (got = read(fd, text + length, size - 1 - length)) > 0;)
    length += (size_t)got;
  close(fd);
}

void process_finish(Process *process) {
  read_to_end(process->pipes[0], process->out, sizeof process->out);
  read_to_end(process->pipes[1], process->err, sizeof process->err);
  process->status = test_wait_for_exit(process->pid);
}

const Process *run_words(int status, const char *const *words) {
  static Process process;
  process_start(&process, test_program_path("gpumat"), "/dev/null", words);
  process_finish(&process);
  if (process.status != status)
    fail_msg("gpumat %s: exit status %d, not %d: %s", words[0], process.status, status, process.err);
  return &process;
}
