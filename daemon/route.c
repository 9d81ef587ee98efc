#include "daemon/route.h"

#include "daemon/gpus.h"
#include "daemon/inputs.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BRIEF_BYTES = 1 << 20 };

const char *route_fallback_reason(const Daemon *daemon) {
  return daemon->config.device == USE_AUTO && gpus_never_worked(daemon) ? daemon->gpus[0]->problem.message
                                                                        : NULL;
}

const char *route_default_device(const Daemon *daemon) {
  if (daemon->config.device == USE_CPU || route_fallback_reason(daemon))
    return "cpu";
  const Supervised *gpu = gpus_first_usable(daemon);
  return gpu ? gpu->device : "cuda:0";
}

void route_wake_default(Daemon *daemon) {
  Supervised *worker = supervisor_get(daemon, route_default_device(daemon), ROLE_SHARED);
  if (worker)
    supervisor_wake(worker);
}

static bool may_use_gpu(const Daemon *daemon, int number, const GmValue *asked, GmError *error) {
  if (number < 0)
    return gm_fail(error, GM_BAD_REQUEST, "`device` must be auto, gpu, cuda:N, cpu or reference, not `%.*s`",
                   GM_SHOW(gm_text(asked)));
  if (daemon->config.device == USE_CPU)
    return gm_fail(error, GM_NO_DEVICE, "this daemon was started with `--device cpu`, and uses no GPU");
  return number < (daemon->knows_gpus ? daemon->gpu_count : MOST_GPUS) ||
         gm_fail(error, GM_NO_DEVICE, "there is no cuda:%d; `devices` lists what there is", number);
}

static Supervised *choose_gpu(Request *request, const GmValue *asked, GmError *error) {
  Daemon *daemon = request->user->daemon;
  request->job.may_move = request->job.automatic || gm_text_is(asked, "gpu");
  int number = request->job.may_move ? 0 : gpu_named(gm_text(asked));
  if (!may_use_gpu(daemon, number, asked, error))
    return NULL;
  if (request->job.may_move)
    return gpus_choose(daemon, request);
  char device[24];
  snprintf(device, sizeof device, "cuda:%d", number);
  return supervisor_get(daemon, device, ROLE_SHARED);
}

static bool has_source(const Request *request) { return gm_get(request->message->params, "source") != NULL; }

// It opens the GPUs itself, and must start though none of them works.
static bool is_doctor(const Request *request) { return strcmp(request->method->family, "doctor") == 0; }

static Supervised *choose_worker(Request *request, GmError *error) {
  Daemon *daemon = request->user->daemon;
  const GmValue *asked = gm_get(request->message->params, "device");
  request->job.automatic = !asked || gm_text_is(asked, "auto");
  request->job.may_hand_back =
      request->job.automatic && daemon->config.device == USE_AUTO && !request->job.handed_back;
  request->job.may_move = false;
  bool on_cpu = is_doctor(request) || request->job.handed_back ||
                (request->job.automatic ? daemon->config.device == USE_CPU || route_fallback_reason(daemon)
                                        : gm_text_is(asked, "cpu") || gm_text_is(asked, "reference"));
  Supervised *worker = on_cpu
                           ? supervisor_get(daemon, "cpu", is_doctor(request) ? ROLE_THROWAWAY : ROLE_SHARED)
                           : choose_gpu(request, asked, error);
  if (!worker)
    gm_fail_memory(error);
  return worker;
}

static void place(Request *request) {
  GmError error;
  gm_error_clear(&error);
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
  if (!worker || worker->state == WORKER_UNAVAILABLE) {
    request_fail(request, worker ? &worker->problem : &error);
    return;
  }
  gpus_note_copies(worker, request);
  queue_add(&worker->queue, request);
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
  GmError error;
  gm_error_clear(&error);
  if (!is_allowed(request, survey, &error)) {
    request_fail(request, &error);
    return;
  }
  request->job.input_bytes = survey.bytes;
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
  bool is_gpu = worker->role == ROLE_SHARED && worker->gpu >= 0;
  const Supervised *other = is_gpu ? gpus_first_usable(worker->daemon) : NULL;
  bool has_other = other && !other->given_up, falls_back = is_gpu && route_fallback_reason(worker->daemon);
  List waiting;
  list_init(&waiting);
  queue_take_waiting(&worker->queue, &waiting);
  if (has_other || falls_back)
    route_wake_default(worker->daemon);
  for (List *node; (node = list_pop(&waiting));) {
    Request *request = OWNER(node, Request, place);
    if ((has_other && request->job.may_move) || (falls_back && request->job.automatic))
      place(request);
    else
      request_fail(request, &worker->problem);
  }
}
