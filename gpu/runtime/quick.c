#include "gpu/runtime/quick.h"

#include "protocol/memfd.h"

#include <string.h>

static const atomic_bool never_cancelled;

bool job_may_wait(Job *job) {
  return job_ok(job) && (!job->own->is_hurried || gm_fail(&job->error, GM_BUSY, "the job is not quick"));
}

const void *quick_input(Job *job, const GmDense *dense) {
  const struct JobPrivate *own = job->own;
  size_t bytes = (size_t)gm_dense_bytes(dense);
  bool is_at_hand = dense->fd < 0 && job_charge_device(job, (int64_t)bytes);
  void *room = is_at_hand ? own->runtime->backend->readback(own->stream, bytes) : NULL;
  if (!room)
    job_may_wait(job);
  return room && bytes > 0 ? memcpy(room, dense->data, bytes) : room;
}

unsigned *job_signal(Job *job) {
  struct JobPrivate *own = job->own;
  if (own->may_signal && (own->signal = own->runtime->backend->readback(own->stream, sizeof *own->signal)))
    *own->signal = 0;
  return own->signal;
}

void quick_open(QuickBatch *batch, Runtime *runtime, Stream *stream) {
  batch->runtime = runtime;
  batch->stream = runtime->backend->begin_quick_jobs && runtime->settings.pooled ? stream : NULL;
  batch->words = NULL;
  batch->count = 0;
  batch->failure = NULL;
}

static void close_job(QuickJob *quick) {
  if (quick->state && quick->family->free)
    quick->family->free(quick->state);
  gm_writer_free(&quick->job.reply);
  job_release_holdings(&quick->job);
}

static bool plan(QuickJob *quick) {
  Job *job = &quick->job;
  job->method = gm_method_named(job->request->method, &job->error);
  quick->family = job->method ? job_family_named(job->method->family) : NULL;
  quick->state = quick->family && quick->family->is_quick
                     ? job_alloc_host(job, (int64_t)quick->family->state_size)
                     : NULL;
  return quick->state && quick->family->plan(job, quick->state) && quick->family->is_quick(quick->state);
}

// Whatever fails here, the user's mistakes included, is met again and reported when the job runs alone.
bool quick_add(QuickBatch *batch, GmMessage *request) {
  Runtime *runtime = batch->runtime;
  if (!batch->stream || batch->count == MOST_QUICK_JOBS || request->kind != GM_REQUEST ||
      request->fd_count > 0 || request->frame_size > GM_INLINE_BYTES || gm_get(request->params, "explain"))
    return false;
  if (!batch->words && !(batch->words = runtime->backend->begin_quick_jobs(batch->stream)))
    return false;
  QuickJob *quick = &batch->jobs[batch->count];
  request->from_daemon = true;
  quick->own = (struct JobPrivate){.runtime = runtime,
                                   .stream = batch->stream,
                                   .cancelled = &never_cancelled,
                                   .last_progress = clock_seconds(),
                                   .is_hurried = true};
  quick->job = (Job){.request = request,
                     .params = request->params,
                     .executor = EXECUTOR_CUDA,
                     .device = &runtime->facts,
                     .status = &batch->words->status,
                     .counter = &batch->words->counter,
                     .own = &quick->own};
  bool is_quick = plan(quick);
  if (!is_quick)
    close_job(quick);
  batch->count += is_quick;
  return is_quick;
}

static void finish(QuickJob *quick, double ended) {
  Job *job = &quick->job;
  gm_write_result_head(&job->reply, job->request->id);
  job->result = gm_open_map(&job->reply);
  if (!quick->family->finish(job, quick->state)) {
    gm_fail(&job->error, GM_INTERNAL, "%s failed without giving a reason", job->method->name);
    return;
  }
  job_extend_plan(job, ", straight from host memory");
  write_run(job, ended - quick->launched);
  gm_write_fd_count(&job->reply, &job->result);
  if (job->reply.failed)
    gm_fail_memory(&job->error);
}

// A failed launch stops all that is on the stream, so it is the failure of the whole batch.
void quick_launch(QuickBatch *batch) {
  for (QuickJob *quick = batch->jobs; quick < batch->jobs + batch->count && !batch->failure; quick++) {
    quick->own.may_signal = batch->count == 1;
    quick->launched = clock_seconds();
    quick->family->advance(&quick->job, quick->state);
    batch->failure = job_ok(&quick->job) ? NULL : &quick->job.error;
  }
}

static void await_kernels(const QuickBatch *batch, GmError *error) {
  batch->runtime->backend->end_job(batch->stream, error);
  if (error->cuda.sticky)
    exit_with_notice(batch->runtime, "fault", error);
}

void quick_finish(QuickBatch *batch) {
  GmError error = batch->failure ? *batch->failure : (GmError){0};
  QuickJob *end = batch->jobs + batch->count;
  const unsigned *signal = batch->failure ? NULL : batch->jobs->own.signal;
  batch->was_signalled = signal && batch->runtime->backend->await_signal(batch->stream, signal);
  if (!batch->was_signalled)
    await_kernels(batch, &error);
  double ended = clock_seconds();
  for (QuickJob *quick = batch->jobs; quick < end; quick++) {
    if (error.code == GM_OK)
      finish(quick, ended);
    else
      quick->job.error = error;
  }
}

static void send_singly(const QuickBatch *batch, Job *job) {
  if (job_ok(job))
    send_to_daemon(batch->runtime, &job->reply);
  else
    send_error(batch->runtime, job->request->id, &job->error);
}

static bool may_join(const Job *job) { return job_ok(job) && job->reply.fd_count == 0; }

void quick_answer(QuickBatch *batch) {
  QuickJob *end = batch->jobs + batch->count;
  GmWriter all = {0};
  for (QuickJob *quick = batch->jobs; quick < end; quick++)
    if (may_join(&quick->job))
      gm_write_encoded(&all, quick->job.reply.bytes, quick->job.reply.size);
  bool were_joined = !all.failed;
  send_to_daemon(batch->runtime, &all);
  if (batch->was_signalled)
    await_kernels(batch, &(GmError){0});
  for (QuickJob *quick = batch->jobs; quick < end; quick++) {
    if (!were_joined || !may_join(&quick->job))
      send_singly(batch, &quick->job);
    close_job(quick);
    gm_message_free(quick->job.request);
  }
}
