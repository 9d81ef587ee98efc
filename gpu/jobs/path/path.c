// A tracer's life, and its paths on the host.
#include "gpu/jobs/path/tracer.h"
#include "gpu/jobs/path/winners.h"

#include <string.h>

Tracer *path_open(Job *job, const FormulaRequest *request) {
  Tracer *tracer = job_alloc_host(job, sizeof *tracer);
  Program *program = tracer ? program_check(request, &job->error) : NULL;
  if (!program || !check_winners(program, &job->error) || !pin_to_coords(program)) {
    program_free(program);
    return NULL;
  }
  for (int i = 0; i < program->array_count; i++)
    if (program->arrays[i].is_table)
      program->arrays[i].storage = ARRAY_UNSTORED;
  tracer->program = program;
  return tracer;
}

void path_free(Tracer *tracer) {
  if (tracer)
    program_free(tracer->program);
}

bool path_start(Job *job, Tracer *tracer, const Frame *frame, const int64_t *items, int64_t count) {
  const Program *program = tracer->program;
  tracer->items = items;
  tracer->count = count;
  tracer->args.work.frame = *frame;
  tracer->args.coords = program->coords == NONE ? NULL : frame->data[program->coords];
  tracer->paths = job_alloc_host(job, count < INT64_C(1) << 56 ? count * (int64_t)sizeof(Path) : -1);
  return tracer->paths && (count == 0 || job->executor == EXECUTOR_REFERENCE || start_tracing(job, tracer));
}

Slice path_advance(Job *job, Tracer *tracer) {
  if (tracer->count == 0 || !job_ok(job))
    return SLICE_NONE;
  if (job->executor != EXECUTOR_REFERENCE)
    return trace_slice(job, tracer);
  trace_by_reference(job, tracer);
  return SLICE_LAST;
}

const Path *path_results(const Tracer *tracer) { return tracer->paths; }

int path_table(const Tracer *tracer, const char *name) {
  for (int i = 0; i < tracer->program->array_count; i++)
    if (tracer->program->arrays[i].is_table && strcmp(tracer->program->arrays[i].name, name) == 0)
      return i;
  return NONE;
}

// ---- The log

PathStep *extend_log(Job *job, StepLog *log, int64_t count) {
  if (!log->steps || log->count + count > log->capacity) {
    int64_t capacity = most(2 * log->capacity, log->count + count);
    PathStep *steps = job_alloc_host(job, capacity * (int64_t)sizeof *steps);
    if (!steps)
      return NULL;
    if (log->steps)
      memcpy(steps, log->steps, (size_t)log->count * sizeof *steps);
    *log = (StepLog){steps, log->count, capacity};
  }
  log->count += count;
  return log->steps + log->count - count;
}

bool keep_logged_paths(Job *job, StepLog *log, Path *paths, int64_t slots) {
  int64_t total = 0;
  for (int64_t slot = 0; slot < slots; slot++)
    total += paths[slot].count;
  PathStep *next = job_alloc_host(job, total * (int64_t)sizeof *next);
  for (int64_t slot = 0; next && slot < slots; slot++) {
    paths[slot].steps = next;
    for (int64_t step = paths[slot].count - 1; step >= 0; step--)
      *next++ = log->steps[step * slots + slot];
  }
  log->count = 0;
  return job_ok(job);
}
