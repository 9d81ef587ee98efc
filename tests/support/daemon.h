// A real daemon for a test, on a socket in a temporary folder. Anything that goes wrong fails the test.
#ifndef GPUMAT_TESTS_SUPPORT_DAEMON_H
#define GPUMAT_TESTS_SUPPORT_DAEMON_H

#include "support/testing.h"

#include <stdbool.h>
#include <sys/types.h>

// Every member is optional.
typedef struct {
  const char *executable;         // beside the test's own; "gpumatd"
  const char *device;             // "cpu"
  const char *config;             // the text of a configuration file
  const char *const *arguments;   // further ones; ends with NULL
  const char *const *environment; // further NAME=VALUE; ends with NULL
  const char *wrapper;            // a shell command that is given the daemon's own as further arguments
} TestDaemonOptions;

typedef struct {
  pid_t pid;                   // 0 once it has been waited for
  char folder[80], socket[96]; // the folder is the daemon's working directory, and is removed with it
} TestDaemon;

// Returns when the socket accepts. Compiled kernels are cached in $GPUMAT_CACHE, or else in the build folder.
TestDaemon *test_daemon_start(TestDaemonOptions options);

// Sends SIGTERM, expects exit status 0, and frees it. Close its clients first.
void test_daemon_stop(TestDaemon *daemon);

// The steps of those two, for tests of starting and stopping.
TestDaemon *test_daemon_new(void);
pid_t test_daemon_spawn(const TestDaemon *daemon, TestDaemonOptions options); // writes to the file `log`
void test_daemon_await_socket(TestDaemon *daemon);
int test_wait_for_exit(pid_t pid); // the exit status, or 128 plus the signal

const char *test_daemon_log(const TestDaemon *daemon); // valid until the next call
const char *test_program_path(const char *name);       // beside the test's own; valid until the next call

// For `for (int tries = 0; !condition;) test_pause(&tries);`: sleeps briefly, and fails after a minute.
void test_pause(int *tries);

#endif
