// An iteration with plain loops: copy the watched arrays, run a step, compare.
#include "gpu/jobs/statement/reference.h"

#include "gpu/jobs/iterate/iterate.h"
#include "gpu/jobs/statement/storage.h"

#include <math.h>
#include <string.h>

typedef struct {
  Job *job;
  const Iteration *iteration;
  Evaluator evaluator;
  PendingWrite *pending;
  void *before[MAX_ARRAYS];
} Reference;

typedef struct {
  double amount, size;
  bool diverged;
} Change;

static double gather(int norm, double total, double cell) {
  return norm == NORM_MAX ? fmax(total, cell) : total + (norm == NORM_L2 ? cell * cell : cell);
}

static double real_distance(GmDtype dtype, double old, double now) {
  if (now == old || (isnan(now) && isnan(old)))
    return 0;
  double distance = dtype == GM_FLOAT32 ? fabsf((float)now - (float)old) : fabs(now - old);
  return isnan(distance) ? INFINITY : distance;
}

static void compare_cell(Change *change, int norm, GmDtype dtype, Number old, Number now) {
  if (!gm_dtype_is_float(dtype)) {
    uint64_t difference = (uint64_t)now.integer - (uint64_t)old.integer;
    change->amount =
        gather(norm, change->amount, (double)(now.integer < old.integer ? -difference : difference));
    change->size = gather(norm, change->size, fabs((double)now.integer));
    return;
  }
  change->diverged |= (isnan(now.real) && !isnan(old.real)) || (isinf(now.real) && isfinite(old.real));
  change->amount = gather(norm, change->amount, real_distance(dtype, old.real, now.real));
  change->size = gather(norm, change->size, isfinite(now.real) ? fabs(now.real) : 0);
}

static void compare_cells(const Reference *r, int index, int axis, int64_t *at, Change *change) {
  const Evaluator *e = &r->evaluator;
  const Array *array = &e->program->arrays[index];
  if (axis < array->rank) {
    for (at[axis] = 0; at[axis] < e->extent[array->dimension[axis]]; at[axis]++)
      compare_cells(r, index, axis + 1, at, change);
    return;
  }
  int64_t offset = array_offset(e->program, index, at);
  if (r->iteration->rule.watches_residual)
    change->diverged |= fabs(gm_load_real(array->dtype, e->data[index], offset)) > LARGEST_RESIDUAL;
  compare_cell(change, r->iteration->rule.norm, array->dtype,
               load_number(array->dtype, r->before[index], offset),
               load_number(array->dtype, e->data[index], offset));
}

static double residual_of(const StopRule *rule, Change change) {
  if (rule->norm == NORM_L2)
    change = (Change){sqrt(change.amount), sqrt(change.size)};
  return rule->relative && change.amount != 0 ? change.amount / change.size : change.amount;
}

static bool until_holds(const Evaluator *e) {
  int until = e->program->until;
  return until != NONE && gm_load_real(e->program->arrays[until].dtype, e->data[until], 0) != 0;
}

static bool run_step(Reference *r, int64_t step) {
  Evaluator *e = &r->evaluator;
  const Program *program = e->program;
  const Steps *args = &r->iteration->args;
  for (int i = 0; i < program->array_count; i++)
    if (r->before[i] && r->iteration->rule.watches_residual)
      memset(r->before[i], 0, (size_t)array_bytes(program, i, 1));
    else if (r->before[i])
      memcpy(r->before[i], e->data[i], (size_t)array_bytes(program, i, 1));
  e->step = args->start + step;
  e->record = step % args->every == 0 ? step / args->every : NONE;
  if (!reference_run(e, program->body, r->pending))
    return false;
  Change change = {0};
  for (int i = 0; i < program->array_count; i++)
    if (r->before[i])
      compare_cells(r, i, 0, (int64_t[MAX_AXES]){0}, &change);
  if (change.diverged && __sync_bool_compare_and_swap(&r->job->status->word, STATUS_RUNNING, STATUS_FAULT)) {
    r->job->status->kind = FAULT_DIVERGED;
    r->job->status->item = e->item;
    r->job->status->step = step + 1;
  }
  double residual = args->progress.residual[e->item] = residual_of(&r->iteration->rule, change);
  if (args->history_length > 0 && e->record != NONE)
    ((double *)e->data[args->history])[e->record] = residual;
  args->progress.steps[e->item] = step + 1;
  args->progress.records[e->item] += e->record != NONE;
  args->progress.converged[e->item] =
      (r->iteration->rule.has_tolerance && residual < args->tolerance) || until_holds(e);
  return !change.diverged;
}

static bool run_item(Reference *r, int64_t item) {
  const Iteration *iteration = r->iteration;
  const Program *program = iteration->program;
  const Progress *progress = &iteration->args.progress;
  Frame frame = iteration->args.work.frame;
  evaluator_open(&r->evaluator, program, &frame, item);
  bool ok = !__atomic_load_n(&frame.status->word, __ATOMIC_RELAXED) &&
            reference_run(&r->evaluator, program->setup, r->pending);
  for (int64_t step = 0; ok && step < iteration->most_steps && !progress->converged[item]; step++) {
    ok = run_step(r, step);
    if (program->request.items == 1 && step % 16 == 0)
      job_progress(r->job, step + 1, iteration->most_steps,
                   iteration->rule.has_tolerance ? progress->residual[0] : NAN);
  }
  frame.records = progress->records;
  evaluator_open(&r->evaluator, program, &frame, item);
  return ok && reference_run(&r->evaluator, program->finish, r->pending);
}

bool open_reference(Job *job, Iteration *iteration) {
  const Program *program = iteration->program;
  Reference *r = iteration->own = job_alloc_host(job, sizeof *r);
  if (!r || program->request.items == 0)
    return job_ok(job);
  *r = (Reference){job, iteration, .pending = alloc_pending_writes(job, program)};
  for (int i = 0; i < program->array_count; i++)
    if (iteration->rule.watched[i])
      r->before[i] = job_alloc(job, array_bytes(program, i, 1));
  return job_ok(job);
}

void reference_iterate(Job *job, Iteration *iteration) {
  const Program *program = iteration->program;
  for (int64_t item = 0; item < program->request.items && job_ok(job) && run_item(iteration->own, item);
       item++)
    continue;
  iteration->args.work.frame.records = iteration->args.progress.records;
}

bool reference_steps(Job *job, Iteration *iteration) {
  Reference *r = iteration->own;
  evaluator_open(&r->evaluator, iteration->program, &iteration->args.work.frame, 0);
  for (int64_t step = 0; step < iteration->args.to; step++)
    if (!run_step(r, step))
      return false;
  return job_ok(job);
}
