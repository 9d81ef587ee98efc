#include "gpu/jobs/path/formula.h"

#include "gpu/jobs/top/formula.h"

#include <string.h>

static bool start(Job *job, FormulaPath *path, const Program *program, const Frame *frame) {
  if (!gm_get(job->params, "top"))
    return path_start(job, path->tracer, frame, NULL, program->request.items);
  Top *top = &path->top;
  if (!select_formula_top(job, program, frame, top))
    return false;
  int64_t count = top->rows * top->count, *items = job_alloc_host(job, count * (int64_t)sizeof *items);
  for (int64_t at = 0; items && at < count; at++)
    items[at] = at / top->count * top->columns + top->index[at];
  return items && path_start(job, path->tracer, frame, items, count);
}

Slice advance_formula_path(Job *job, FormulaPath *path, const Program *program, const Frame *frame) {
  if (path->has_started)
    return path_advance(job, path->tracer);
  path->has_started = true;
  return start(job, path, program, frame) ? SLICE_ENQUEUED : SLICE_NONE;
}

bool write_formula_path(Job *job, const FormulaPath *path, const Program *program) {
  const FormulaRequest *request = &program->request;
  int64_t batch[MAX_AXES];
  memcpy(batch, request->batch, sizeof batch);
  if (gm_get(job->params, "top"))
    batch[request->batch_rank - 1] = path->top.count;
  job_result(job, "path");
  return write_paths(job, path_results(path->tracer), request->batch_rank, batch);
}
