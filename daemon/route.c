#include "daemon/route.h"

#include "daemon/inputs.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_GPUS = 64, BRIEF_BYTES = 1 << 20 };

const char *route_fallback_reason(const Daemon *daemon) {
  const Supervised *gpu =
      daemon->config.device == USE_AUTO ? supervisor_find(daemon, "cuda:0", ROLE_SHARED) : NULL;
  return gpu && gpu->given_up && !gpu->hello ? gpu->problem.message : NULL;
}

const char *route_default_device(const Daemon *daemon) {
  return daemon->config.device == USE_CPU || route_fallback_reason(daemon) ? "cpu" : "cuda:0";
}

int route_gpu_count(const Daemon *daemon) {
  LIST_EACH (node, &daemon->workers) {
    const Supervised *worker = OWNER(node, Supervised, node);
    if (worker->hello && strcmp(worker->device, "cpu") != 0) {
      int64_t count = gm_integer(gm_get(worker->hello->params, "device_count"), 1);
      return count < MOST_GPUS ? (int)count : MOST_GPUS;
    }
  }
  return 0;
}

void route_wake_default(Daemon *daemon) {
  Supervised *worker = supervisor_get(daemon, route_default_device(daemon), ROLE_SHARED);
  if (worker)
    supervisor_wake(worker);
}

// -1 unless it is `gpu` or `cuda:N`.
static int gpu_number(GmText name) {
  const size_t prefix = sizeof "cuda:" - 1;
  if (gm_text_equals(name, "gpu"))
    return 0;
  if (name.length <= prefix || name.length > prefix + 4 || memcmp(name.bytes, "cuda:", prefix) != 0)
    return -1;
  int number = 0;
  for (size_t i = prefix; i < name.length; i++) {
    if (!isdigit((unsigned char)name.bytes[i]))
      return -1;
    number = 10 * number + (name.bytes[i] - '0');
  }
  return number;
}

static bool name_gpu(const Daemon *daemon, GmText asked, char device[static 16], GmError *error) {
  int number = gpu_number(asked), count = route_gpu_count(daemon);
  if (number < 0)
    return gm_fail(error, GM_BAD_REQUEST, "`device` must be auto, gpu, cuda:N, cpu or reference, not `%.*s`",
                   GM_SHOW(asked));
  if (daemon->config.device == USE_CPU)
    return gm_fail(error, GM_NO_DEVICE, "this daemon was started with `--device cpu`, and uses no GPU");
  if (number >= (count ? count : MOST_GPUS))
    return gm_fail(error, GM_NO_DEVICE, "there is no cuda:%d; `devices` lists what there is", number);
  snprintf(device, 16, "cuda:%d", number);
  return true;
}

static bool has_source(const Request *request) { return gm_get(request->message->params, "source") != NULL; }

// It opens the GPUs itself, and must start though none of them works.
static bool is_doctor(const Request *request) { return strcmp(request->method->family, "doctor") == 0; }

static Supervised *choose_worker(Request *request, GmError *error) {
  Daemon *daemon = request->user->daemon;
  const GmValue *asked = gm_get(request->message->params, "device");
  char gpu[16];
  const char *device = gpu;
  request->job.automatic = !asked || gm_text_is(asked, "auto");
  request->job.may_hand_back =
      request->job.automatic && daemon->config.device == USE_AUTO && !request->job.handed_back;
  if (is_doctor(request) || request->job.handed_back)
    device = "cpu";
  else if (request->job.automatic)
    device = route_default_device(daemon);
  else if (gm_text_is(asked, "cpu") || gm_text_is(asked, "reference"))
    device = "cpu";
  else if (!name_gpu(daemon, gm_text(asked), gpu, error))
    return NULL;
  Supervised *worker = supervisor_get(daemon, device, is_doctor(request) ? ROLE_THROWAWAY : ROLE_SHARED);
  if (!worker)
    gm_fail_memory(error);
  return worker;
}

static void place(Request *request) {
  GmError error = {0};
  Supervised *worker = choose_worker(request, &error);
  if (worker)
    supervisor_wake(worker);
  if (worker && worker->state != WORKER_UNAVAILABLE && has_source(request)) {
    // Only the shared worker's first start shows whether the device exists.
    if (!worker->hello) {
      list_append(&worker->daemon->awaiting_starts, &request->place);
      return;
    }
    if ((worker = supervisor_get(worker->daemon, worker->device, ROLE_THROWAWAY)))
      supervisor_wake(worker);
    else
      gm_fail_memory(&error);
  }
  if (worker && worker->state != WORKER_UNAVAILABLE)
    queue_add(&worker->queue, request);
  else
    request_fail(request, worker ? &worker->problem : &error);
}

static bool is_allowed(const Request *request, InputSurvey survey, GmError *error) {
  const User *user = request->user;
  if (has_source(request) && user->uid != geteuid() && !user->daemon->config.source_from_anyone)
    return gm_fail(error, GM_FORBIDDEN,
                   "only the daemon's own user may send CUDA source; use a private daemon (--private), or "
                   "have `source_from_anyone = yes` set in this one's configuration");
  return survey.fds <= GM_MAX_FDS ||
         gm_fail(error, GM_TOO_LARGE,
                 "a job may have at most %d arrays that are kept, large or by descriptor", GM_MAX_FDS);
}

// Only a reduction's cost is bounded by the size of its input.
void route_job(Request *request) {
  InputSurvey survey = inputs_survey(request);
  GmError error = {0};
  if (!is_allowed(request, survey, &error)) {
    request_fail(request, &error);
    return;
  }
  request->job.may_stall = survey.may_stall;
  request->job.brief =
      survey.bytes <= BRIEF_BYTES && !survey.may_stall && strcmp(request->method->family, "reduce") == 0;
  place(request);
}

bool route_if_handed_back(Request *request, GmMessage *answer) {
  if (!request->connection || !request->job.may_hand_back || answer->failure ||
      !gm_get(answer->result, "hand_back"))
    return false;
  gm_message_free(answer);
  request->job.handed_back = true;
  place(request);
  return true;
}

void route_away_from(Supervised *worker) {
  bool falls_back = worker->role == ROLE_SHARED && strcmp(worker->device, "cuda:0") == 0 &&
                    route_fallback_reason(worker->daemon);
  List waiting;
  list_init(&waiting);
  queue_take_waiting(&worker->queue, &waiting);
  if (falls_back)
    route_wake_default(worker->daemon);
  for (List *node; (node = list_pop(&waiting));) {
    Request *request = OWNER(node, Request, place);
    if (falls_back && request->job.automatic)
      place(request);
    else
      request_fail(request, &worker->problem);
  }
}
