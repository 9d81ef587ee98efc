// Takes one job through its family's plan, slices and finish.
#include "gpu/runtime/runtime.h"

#include <stdlib.h>

static const double FASTEST_GROWTH = 8;

int64_t job_next_slice(const Job *job, int64_t previous) {
  double scale = job->slice_seconds > 0 ? SLICE_SECONDS / job->slice_seconds : 1;
  double next = (double)previous * (scale < FASTEST_GROWTH ? scale : FASTEST_GROWTH);
  return next < 1 ? 1 : next > 0x1p60 ? INT64_C(1) << 60 : (int64_t)next;
}

int job_formula_terms(const Job *job) { return (int)job->own->runtime->settings.formula_terms; }
int job_formula_depth(const Job *job) { return (int)job->own->runtime->settings.formula_depth; }

bool job_hand_back(Job *job) {
  return job->own->hands_back = job->executor == EXECUTOR_CUDA && !job->batch.is_piece &&
                                gm_get(job->params, "may_hand_back") && !gm_get(job->params, "force");
}

static Executor choose_executor(const Job *job) {
  const Runtime *runtime = job->own->runtime;
  if (!runtime->backend->host_memory)
    return EXECUTOR_CUDA;
  bool compiles = runtime->compiler.identity[0] && !gm_text_is(gm_get(job->params, "device"), "reference");
  return compiles ? EXECUTOR_CPU : EXECUTOR_REFERENCE;
}

static bool await_slice(Job *job, const JobFamily *family, void *state) {
  struct JobPrivate *own = job->own;
  Status status = {0};
  own->unchecked = false;
  if (!job_ok(job) ||
      !own->runtime->backend->wait(own->stream, family->never_faults ? NULL : &status, &job->error) ||
      !job_may_go_on(job))
    return false;
  if (status.word == STATUS_RUNNING)
    return true;
  if (family->describe_fault)
    family->describe_fault(job, state, &status);
  return gm_fail(&job->error, GM_INTERNAL, "a kernel stopped with fault %d at site %d", status.kind,
                 status.site);
}

// Whether another slice follows.
static bool run_slice(Job *job, const JobFamily *family, void *state) {
  struct JobPrivate *own = job->own;
  Runtime *runtime = own->runtime;
  Ticket ticket;
  bool takes_turn = job->fills_device && job->executor != EXECUTOR_REFERENCE;
  if (takes_turn && !(runtime->backend->lower_priority(own->stream, &job->error) &&
                      turn_begin(&runtime->turns, &ticket, own->cancelled, &job->error)))
    return false;
  double start = clock_seconds() - own->compile_seconds;
  Slice slice = family->advance(job, state);
  bool sound = await_slice(job, family, state);
  job->slice_seconds = clock_seconds() - own->compile_seconds - start;
  if (takes_turn)
    turn_end(&runtime->turns, &ticket);
  return sound && slice == SLICE_ENQUEUED;
}

static void run_stages(Job *job, const JobFamily *family, void *state) {
  bool done = family->plan(job, state);
  if (job->own->hands_back) {
    gm_write_bool(job_result(job, "hand_back"), true);
    return;
  }
  refuse_whole_if_forced(job);
  close_reservations(job);
  while (done && job_may_go_on(job) && run_slice(job, family, state))
    continue;
  done = done && job_ok(job) && family->finish(job, state);
  if (done && job->own->unchecked)
    await_slice(job, family, state);
  // A cancel can cut short a kernel that `finish` launched, so its result does not count either.
  if (job_may_go_on(job) && !done)
    gm_fail(&job->error, GM_INTERNAL, "%s failed without giving a reason", job->method->name);
}

void run_family(Job *job, const JobFamily *family) {
  void *state = job_alloc_host(job, (int64_t)family->state_size);
  if (!state)
    return;
  job->fills_device = false;
  job->slice_seconds = 0;
  job->part = job->parts = 0;
  run_stages(job, family, state);
  job->own->reserved = (Reserved){0};
  job->may_outgrow = false;
  if (family->free)
    family->free(state);
}

void start_reply(Job *job) {
  gm_writer_free(&job->reply);
  job->own->reply_used = 0;
  gm_write_result_head(&job->reply, job->request->id);
  job->result = gm_open_map(&job->reply);
}

void run_job(Job *job) {
  struct JobPrivate *own = job->own;
  job->method = gm_method_named(job->request->method, &job->error);
  if (!job->method)
    return;
  const JobFamily *family = job_family_named(job->method->family);
  if (!family) {
    gm_fail(&job->error, GM_BAD_REQUEST, "%s is not a job that this worker runs", job->method->name);
    return;
  }
  job->executor = choose_executor(job);
  JobMark start = job_mark(job);
  start_reply(job);
  run_family(job, family);
  if (batch_may_be_cut(job) && job_recover_memory(job, start))
    run_in_pieces(job, family);
  double kernel_seconds = own->runtime->backend->end_job(own->stream, &job->error);
  if (!job_ok(job))
    return;
  write_run(job, kernel_seconds > own->paused_seconds ? kernel_seconds - own->paused_seconds : 0);
  if (gm_bool(gm_get(job->params, "explain"), false) && !own->hands_back)
    write_explanation(job);
  gm_write_fd_count(&job->reply, &job->result);
  if (job->reply.failed)
    gm_fail_memory(&job->error);
}
