// A spare worker's wait for its turn, and what it owes to the worker that it replaces.
#include "gpu/runtime/runtime.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const double PATIENCE_SECONDS = 30, NAP_SECONDS = 2e-3;

// Some faults reach every process on the card, so a spare must not take its device for granted.
static void try_device(Runtime *runtime, Stream *stream) {
  const Backend *backend = runtime->backend;
  GmError error = {0};
  JobWords *words = backend->begin_job(stream, &error);
  if (words && backend->fill(stream, words, 0, sizeof *words, &error))
    backend->end_job(stream, &error);
  if (error.code != GM_OK)
    exit_with_notice(runtime, "failed", &error);
}

void stand_by(Runtime *runtime, Stream *stream, GmReader *reader) {
  try_device(runtime, stream);
  send_notice(runtime, "standing_by");
  GmError error = {0};
  GmMessage *order;
  while (gm_reader_next(reader, &order, &(uint64_t){0}, &error) != GM_NEXT_MESSAGE)
    if (error.code != GM_OK || gm_reader_fill(reader, DAEMON_FD, 0, &error) != GM_IO_DONE)
      _exit(error.code == GM_OK ? EXIT_SUCCESS : EXIT_FAILURE);
  runtime->predecessor = (pid_t)gm_integer(gm_get(order->params, "predecessor"), 0);
  runtime->took_over = clock_seconds();
  gm_message_free(order);
  try_device(runtime, stream);
}

// A process that is stuck in the driver may never go, and a pid is reused in the end.
bool predecessor_remains(const Runtime *runtime) {
  return runtime->predecessor > 0 && clock_seconds() - runtime->took_over < PATIENCE_SECONDS &&
         kill(runtime->predecessor, 0) == 0;
}

bool outwait_predecessor(Job *job) {
  while (predecessor_remains(job->own->runtime) && job_may_go_on(job))
    sleep_seconds(NAP_SECONDS);
  return job_ok(job);
}
