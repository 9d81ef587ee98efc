// The method `wavefront`: a user's formula on the engine, then its `top`, then the paths of what is returned.
#include "gpu/jobs/top/formula.h"
#include "gpu/jobs/path/path.h"
#include "gpu/jobs/statement/request.h"
#include "gpu/jobs/statement/storage.h"
#include "gpu/jobs/wavefront/wavefront.h"

#include <string.h>

typedef struct {
  Wavefront wavefront; // first, so that the engine's functions can take the whole state
  enum { SCORING, STARTING_TRACE, TRACING } stage;
  bool has_top;
  Top top;
  int64_t *winners; // their items, if they are to be traced
  Tracer *tracer;   // NULL if no path is wanted
} FormulaJob;

static bool reserve_values(Job *job, const Program *program) {
  double coords_bytes = program->coords == NONE ? 0 : 2.0 * 8 * (double)program->request.items;
  return reserve_array(job, program, program->value) && job_reserve(job, 0, coords_bytes) &&
         job_reserve_result(job, coords_bytes);
}

static bool plan_paths(Job *job, FormulaJob *formula) {
  const FormulaRequest *request = &formula->wavefront.program->request;
  int64_t count = formula->has_top ? formula->top.rows * formula->top.count : request->items;
  if (!(formula->tracer = path_open(job, request, count)) || !reserve_written_paths(job, formula->tracer))
    return false;
  if (!formula->has_top)
    return path_prepare(job, formula->tracer, NULL);
  formula->winners = job_alloc_host(job, count * (int64_t)sizeof *formula->winners);
  return path_reserve(job, formula->tracer);
}

static bool plan(Job *job, void *state) {
  FormulaJob *formula = state;
  FormulaRequest request;
  if (!read_formula_request(job, FORMULA_WAVEFRONT, &request) || !wavefront_open(job, state, &request))
    return false;
  const Program *program = formula->wavefront.program;
  formula->has_top = gm_get(job->params, "top") != NULL;
  return check_formula_top(job, program) &&
         (formula->has_top ? open_formula_top(job, program, &formula->top) : reserve_values(job, program)) &&
         (!gm_bool(gm_get(job->params, "path"), false) || plan_paths(job, formula));
}

static bool select_winners(Job *job, const FormulaJob *formula) {
  const Wavefront *wavefront = &formula->wavefront;
  return top_select(job, &formula->top, 0, formula->top.rows,
                    wavefront->args.work.frame.data[wavefront->program->value]);
}

static bool prepare_winners_paths(Job *job, FormulaJob *formula) {
  const Top *top = &formula->top;
  if (!select_winners(job, formula))
    return false;
  for (int64_t at = 0; at < top->rows * top->count; at++)
    formula->winners[at] = at / top->count * top->columns + top->index[at];
  job->may_outgrow = path_sizes_differ(formula->tracer);
  return path_prepare(job, formula->tracer, formula->winners);
}

static Slice advance(Job *job, void *state) {
  FormulaJob *formula = state;
  if (formula->stage == TRACING)
    return path_advance(job, formula->tracer);
  if (formula->stage == STARTING_TRACE) {
    formula->stage = TRACING;
    if (!formula->has_top || prepare_winners_paths(job, formula))
      path_start(job, formula->tracer, &formula->wavefront.args.work.frame);
    return SLICE_ENQUEUED;
  }
  Slice slice = wavefront_advance(job, state);
  if (slice == SLICE_ENQUEUED || !formula->tracer)
    return slice;
  formula->stage = STARTING_TRACE;
  job->fills_device = false; // it may compile, and should keep no other job waiting
  return SLICE_ENQUEUED;
}

static void write_coords(Job *job, const Program *program, const void *keys) {
  int64_t items = program->request.items, *coords = job_alloc_host(job, 2 * items * 8);
  if (!job_download(job, coords, keys, items * 8))
    return;
  for (int64_t item = items - 1; item >= 0; item--) {
    int64_t key = coords[item];
    coords[2 * item] = key < 0 ? -1 : key / COORDS_ROW - 1;
    coords[2 * item + 1] = key < 0 ? -1 : key % COORDS_ROW - 1;
  }
  GmWriter *writer = job_result(job, "coords");
  GmDense dense = batch_shaped(program, GM_INT64, coords);
  dense.shape[dense.rank++] = 2;
  if (dense.rank > 1) {
    job_write_host_array(job, &dense);
    return;
  }
  gm_write_list(writer, 2);
  gm_write_integer(writer, coords[0]);
  gm_write_integer(writer, coords[1]);
}

static bool write_values(Job *job, const Program *program, const Frame *frame) {
  job_result(job, "value");
  write_array(job, program, frame, program->value);
  if (program->coords != NONE)
    write_coords(job, program, frame->data[program->coords]);
  return job_ok(job);
}

static bool finish(Job *job, void *state) {
  const FormulaJob *formula = state;
  const Program *program = formula->wavefront.program;
  const Frame *frame = &formula->wavefront.args.work.frame;
  int64_t batch[MAX_AXES];
  memcpy(batch, program->request.batch, sizeof batch);
  if (!formula->has_top)
    write_values(job, program, frame);
  else if ((formula->tracer || select_winners(job, formula)) &&
           write_formula_top(job, program, frame, &formula->top))
    batch[program->request.batch_rank - 1] = formula->top.count;
  if (!formula->tracer || !job_ok(job))
    return job_ok(job);
  job_result(job, "path");
  return write_paths(job, path_results(formula->tracer), program->request.batch_rank, batch);
}

static void free_job(void *state) {
  path_free(((FormulaJob *)state)->tracer);
  wavefront_free(state);
}

const JobFamily wavefront_family = {"wavefront", sizeof(FormulaJob),       plan,    advance,
                                    finish,      wavefront_describe_fault, free_job};
