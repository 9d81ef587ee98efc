// A tracer's life.
#include "gpu/jobs/path/tracer.h"
#include "gpu/jobs/path/winners.h"
#include "gpu/jobs/wavefront/reference.h"

#include <math.h>

// Most local paths in a batch are between unrelated sequences, and short however long those are.
static const double LOCAL_STEPS = 16;

// From corner to corner. Where `return` is a fold, the path may end anywhere, and a short sequence that is
// sought in a long one should not count as long.
double usual_steps(const Tracer *tracer, double rows, double columns) {
  if (tracer->tiling.order == TILE_BY_ROWS)
    return rows;
  return tracer->ends_anywhere ? 2 * fmin(rows, columns) : rows + columns;
}

static double mean_places(const Program *program, int loop) {
  const Dimension *dimension = loop_dimension(program, loop);
  if (dimension->ragged_array == NONE)
    return (double)dimension->size + 2;
  return program->arrays[dimension->ragged_array].input->mean_length + 2;
}

double path_reckoned_steps(const Tracer *tracer) {
  const Program *program = tracer->program;
  double steps = ceil(usual_steps(tracer, mean_places(program, 0), mean_places(program, 1)));
  double all = (double)tracer->count * steps;
  return tracer->is_local ? fmin(all, steps + (double)tracer->count * LOCAL_STEPS) : all;
}

bool path_sizes_differ(const Tracer *tracer) {
  const Dimension *rows = loop_dimension(tracer->program, 0), *columns = loop_dimension(tracer->program, 1);
  return rows->least != rows->size || columns->least != columns->size;
}

Tracer *path_open(Job *job, const FormulaRequest *request, int64_t count) {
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
  tracer->count = count;
  const Expr *fold = expr_find_op(program->finish->value, OP_FOLD);
  tracer->ends_anywhere = fold != NULL;
  tracer->is_local = fold && fold_loop_count(fold) > 1;
  choose_tiling(job, program, &tracer->tiling);
  tracer->team = choose_tile_team(job, tracer);
  job_reserve(job, 0, (double)count * sizeof(Path) + path_reckoned_steps(tracer) * sizeof(PathStep));
  return tracer;
}

void path_free(Tracer *tracer) {
  if (tracer)
    program_free(tracer->program);
}

bool path_reserve(Job *job, Tracer *tracer) {
  if (!job_ok(job) || tracer->count == 0)
    return job_ok(job);
  if (job->executor == EXECUTOR_REFERENCE)
    return job_reserve(job, reference_tables_bytes(tracer->program), 0);
  return reserve_tracing(job, tracer);
}

bool path_prepare(Job *job, Tracer *tracer, const int64_t *items) {
  tracer->items = items;
  if (!job_ok(job) || tracer->count == 0)
    return job_ok(job);
  if (job->executor == EXECUTOR_REFERENCE)
    return (tracer->tables = open_reference_tables(job, tracer->program)) != NULL;
  return prepare_tracing(job, tracer);
}

void path_start(Job *job, Tracer *tracer, const Frame *frame) {
  const Program *program = tracer->program;
  tracer->args.work.frame = *frame;
  tracer->args.coords = program->coords == NONE ? NULL : frame->data[program->coords];
  tracer->paths = job_alloc_host(job, tracer->count * (int64_t)sizeof(Path));
  if (tracer->paths && tracer->count > 0 && job->executor != EXECUTOR_REFERENCE)
    start_tracing(job, tracer);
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

PathStep *alloc_steps(Job *job, Tracer *tracer, int64_t count) {
  tracer->found_steps += count;
  job->may_outgrow |= (double)tracer->found_steps > path_reckoned_steps(tracer);
  return job_alloc_host(job, count * (int64_t)sizeof(PathStep));
}
