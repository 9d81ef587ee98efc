// Runs the gpumat command in the scratch folder.
#ifndef GPUMAT_TESTS_CLIENT_PROCESS_H
#define GPUMAT_TESTS_CLIENT_PROCESS_H

#include "scratch.h"
#include "support/daemon.h"

typedef struct {
  pid_t pid;
  int pipes[2]; // from its standard output and error
  int status;
  char out[16384], err[4096];
} Process;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

// A cmocka setup and teardown for a group: a daemon that the command finds by $GPUMAT_SOCKET.
int process_start_daemon(void **state);
int process_stop_daemon(void **state);

// `input` is a file for its standard input.
void process_start(Process *process, const char *program, const char *input, const char *const *words);
void process_finish(Process *process); // reads both pipes to their end, so a stray heir of them would hang it

// Runs the built command, and expects this exit status. The result is valid until the next call.
const Process *run_words(int status, const char *const *words);
#define RUN(status, ...) run_words(status, WORDS(__VA_ARGS__))

#endif
