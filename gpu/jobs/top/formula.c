#include "gpu/jobs/top/formula.h"

#include "gpu/formula/order.h"
#include "gpu/jobs/statement/storage.h"
#include "gpu/jobs/top/top.h"

bool check_formula_top(Job *job, const Program *program) {
  if (!gm_get(job->params, "top"))
    return !gm_bool(gm_get(job->params, "largest"), false) ||
           gm_fail(&job->error, GM_BAD_REQUEST, "`largest` says which values `top` picks; give `top` too");
  if (program->request.batch_rank == 0)
    return gm_fail(&job->error, GM_BAD_REQUEST, "`top` picks among the items of a batch; give `batch` too");
  return program->arrays[program->value].rank == 0 ||
         gm_fail(&job->error, GM_BAD_REQUEST,
                 "`top` needs one number for each item, but `return` gives an array");
}

static bool returns_max_fold(const Program *program) {
  for (const Statement *statement = program->finish; statement; statement = statement->next)
    if (statement->target->array == program->value) {
      const Expr *value = statement->value;
      while (value->op == OP_CONVERT || value->op == OP_NARROW)
        value = value->args[0];
      return value->op == OP_FOLD && value->fold == FOLD_MAX;
    }
  return false;
}

static bool write_winning_coords(Job *job, const Program *program, const Top *top, const void *device_keys) {
  int64_t items = program->request.items, winners = top->rows * top->count;
  int64_t *keys = job_alloc_host(job, items * 8), *coords = job_alloc_host(job, winners * 2 * 8);
  if (!job_download(job, keys, device_keys, items * 8))
    return false;
  for (int64_t at = 0; at < winners; at++) {
    int64_t key = keys[at / top->count * top->columns + top->index[at]];
    coords[2 * at] = key < 0 ? -1 : key / COORDS_ROW - 1;
    coords[2 * at + 1] = key < 0 ? -1 : key % COORDS_ROW - 1;
  }
  GmDense dense = batch_shaped(program, GM_INT64, coords);
  dense.shape[dense.rank - 1] = top->count;
  dense.shape[dense.rank++] = 2;
  job_result(job, "coords");
  return job_write_host_array(job, &dense);
}

bool open_formula_top(Job *job, const Program *program, Top *top) {
  const FormulaRequest *request = &program->request;
  int last = request->batch_rank - 1;
  *top = (Top){program->arrays[program->value].dtype,
               gm_bool(gm_get(job->params, "largest"), returns_max_fold(program)), .rows = 1,
               .columns = request->batch[last]};
  for (int axis = 0; axis < last; axis++)
    top->rows *= request->batch[axis];
  if (!top_open(job, top, top->rows) || program->coords == NONE)
    return job_ok(job);
  double coords_bytes = 2.0 * 8 * (double)(top->rows * top->count);
  return job_reserve(job, 0, 8 * (double)request->items + coords_bytes) &&
         job_reserve_result(job, coords_bytes);
}

bool write_formula_top(Job *job, const Program *program, const Frame *frame, const Top *top) {
  return top_write(job, top, program->request.batch_rank - 1, program->request.batch) &&
         (program->coords == NONE || write_winning_coords(job, program, top, frame->data[program->coords]));
}
