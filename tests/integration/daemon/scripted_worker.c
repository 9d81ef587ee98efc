// gpumatd with a worker that computes nothing. A job's `value` is its `x`, and `force` says what else to do:
//
//   hold    run until cancelled, or until the file `release` exists; report progress once
//   deaf    the same, but ignore a cancel
//   fault   report a sticky CUDA error, and exit
//   full    fail as out_of_memory
//   crash, kill, freeze   raise SIGUSR1, SIGKILL or SIGSTOP
//
// It has one GPU, or two if the file `two-gpus` exists. None opens while `no-gpu` exists, nor cuda:N while
// `no-cuda:N` does; and no worker is ready while `slow-start` exists. A spare fails while `no-spare` exists,
// and is found broken when its turn comes while `broken-spare` does.
#include "daemon/run.h"
#include "protocol/channel.h"
#include "protocol/entries.h"
#include "protocol/memfd.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { DAEMON = 3, LANES = 64, NAP_MS = 10 };

typedef struct {
  const char *device;
  GmMessage *held[LANES];
  int held_count;
  int64_t drops;
} Script;

static bool exists(const char *file) { return access(file, F_OK) == 0; }
static bool asks(const GmMessage *job, const char *what) {
  return gm_text_is(gm_get(job->params, "force"), what);
}

static void post(GmWriter *writer) {
  if (gm_send(DAEMON, writer, &(size_t){0}, 0) != GM_IO_DONE)
    _exit(0);
  gm_writer_free(writer);
}

static void exit_with(const char *method, const GmError *error) {
  GmWriter writer = {0};
  gm_write_notification_head(&writer, method);
  GmOpenMap map = gm_open_map(&writer);
  gm_write_key(&writer, &map, "error");
  gm_write_error(&writer, error);
  entry_integer(&writer, &map, "device_count", exists("two-gpus") ? 2 : 0);
  post(&writer);
  _exit(1);
}

static void answer(const Script *script, GmMessage *job) {
  GmWriter writer = {0};
  GmArray x;
  if (!gm_array_read(job, gm_get(job->params, "x"), "x", &x, &(GmError){0}))
    _exit(2);
  gm_write_result_head(&writer, job->id);
  GmOpenMap map = gm_open_map(&writer);
  entry_bool(&writer, &map, "by_descriptor", x.values.fd >= 0);
  entry_integer(&writer, &map, "serial", (int64_t)x.values.kept);
  entry_integer(&writer, &map, "drops", script->drops);
  entry_integer(&writer, &map, "company", script->held_count);
  gm_write_key(&writer, &map, "value");
  x.values.kept = x.offsets.kept = x.indices.kept = 0;
  gm_write_array(&writer, &x);
  gm_write_key(&writer, &map, "run");
  GmOpenMap run = gm_open_map(&writer);
  entry_string(&writer, &run, "device", script->device);
  gm_write_fd_count(&writer, &map);
  post(&writer);
  gm_message_free(job);
}

static void refuse(GmMessage *job, const GmError *error) {
  GmWriter writer = {0};
  gm_write_error_reply(&writer, job->id, error);
  post(&writer);
  gm_message_free(job);
}

static void notify(const char *method) {
  GmWriter writer = {0};
  gm_write_notification_head(&writer, method);
  gm_write_map(&writer, 0);
  post(&writer);
}

static void hold(Script *script, GmMessage *job) {
  if (script->held_count == LANES)
    _exit(2);
  script->held[script->held_count++] = job;
  GmWriter writer = {0};
  gm_write_notification_head(&writer, "progress");
  GmOpenMap map = gm_open_map(&writer);
  entry_integer(&writer, &map, "id", (int64_t)job->id);
  entry_integer(&writer, &map, "done", 3);
  entry_integer(&writer, &map, "total", 7);
  post(&writer);
}

static void start(Script *script, GmMessage *job) {
  if (asks(job, "fault")) {
    GmError error = {.cuda = {"cudaSuccess", "cudaErrorIllegalAddress", "stray", 700, true}};
    gm_fail(&error, GM_CUDA_ERROR, "a kernel touched memory that is not its own");
    exit_with("fault", &error);
  }
  if (asks(job, "crash") || asks(job, "kill") || asks(job, "freeze"))
    raise(asks(job, "crash") ? SIGUSR1 : asks(job, "kill") ? SIGKILL : SIGSTOP);
  if (asks(job, "full"))
    refuse(job, &(GmError){.code = GM_OUT_OF_MEMORY, .message = "the card is full"});
  else if ((asks(job, "hold") || asks(job, "deaf")) && !exists("release"))
    hold(script, job);
  else
    answer(script, job);
}

static void cancel(Script *script, uint64_t id) {
  for (int i = 0; i < script->held_count; i++) {
    if (script->held[i]->id != id || asks(script->held[i], "deaf"))
      continue;
    refuse(script->held[i], &(GmError){.code = GM_CANCELLED, .message = "cancelled"});
    script->held[i] = script->held[--script->held_count];
  }
}

static void take(Script *script, GmMessage *message) {
  message->from_daemon = true;
  if (message->kind == GM_REQUEST) {
    start(script, message);
    return;
  }
  if (gm_text_equals(message->method, "cancel"))
    cancel(script, (uint64_t)gm_integer(gm_get(message->params, "id"), 0));
  script->drops += gm_text_equals(message->method, "drop");
  gm_message_free(message);
}

static void tend_held_jobs(Script *script) {
  while (script->held_count > 0 && exists("release"))
    answer(script, script->held[--script->held_count]);
  if (script->held_count > 0)
    notify("alive");
}

static void stand_by(void) {
  if (exists("no-spare"))
    exit_with("failed", &(GmError){.code = GM_NO_DEVICE, .message = "the card takes one process"});
  notify("standing_by");
  poll(&(struct pollfd){DAEMON, POLLIN}, 1, -1);
  if (exists("broken-spare"))
    exit_with("failed", &(GmError){.code = GM_CUDA_ERROR, .message = "the fault reached every process"});
}

static void announce(const char *device, char **options) {
  while (exists("slow-start"))
    usleep(NAP_MS * 1000);
  char absence[32];
  snprintf(absence, sizeof absence, "no-%s", device);
  if (strcmp(device, "cpu") != 0 && (exists("no-gpu") || exists(absence)))
    exit_with("failed", &(GmError){.code = GM_NO_DEVICE, .message = "the card is unplugged"});
  GmWriter writer = {0};
  gm_write_notification_head(&writer, "ready");
  GmOpenMap map = gm_open_map(&writer);
  entry_string(&writer, &map, "device", device);
  entry_integer(&writer, &map, "device_count", exists("two-gpus") ? 2 : 1);
  for (; options[0] && options[1]; options += 2)
    entry_string(&writer, &map, options[0], options[1]);
  post(&writer);
}

int main(int argc, char **argv) {
  if (argc < 3 || strcmp(argv[1], "--worker") != 0)
    return daemon_main(argc, argv);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Script script = {.device = argv[2]};
  for (int i = 3; i < argc; i++)
    if (strcmp(argv[i], "--spare") == 0)
      stand_by();
  announce(script.device, argv + 3);
  GmReader *reader = gm_reader_new((GmFrameLimits){SIZE_MAX / 2, SIZE_MAX / 64, 32});
  GmError error = {0};
  for (;;) {
    if (poll(&(struct pollfd){DAEMON, POLLIN}, 1, script.held_count ? NAP_MS : -1) == 0)
      tend_held_jobs(&script);
    else if (!reader || gm_reader_fill(reader, DAEMON, 0, &error) != GM_IO_DONE)
      _exit(0);
    GmMessage *message;
    while (gm_reader_next(reader, &message, &(uint64_t){0}, &error) == GM_NEXT_MESSAGE)
      take(&script, message);
  }
}
