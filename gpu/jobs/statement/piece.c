#include "gpu/jobs/statement/piece.h"

_Static_assert((int)MAX_AXES <= (int)MOST_BATCH_AXES, "a piece has every axis of its batch");

int64_t items_in_piece(const Job *job, FormulaRequest *request, int axis, int64_t whole) {
  request->is_piece = job->batch.is_piece;
  request->whole[axis] = whole;
  request->first[axis] = job->batch.first[axis];
  return request->is_piece ? job->batch.count[axis] : whole;
}

static bool cut_ragged(Job *job, Input *input, int64_t *first, int64_t *count) {
  int64_t *offsets = job_alloc_host(job, (*count + 1) * (int64_t)sizeof *offsets);
  if (!offsets)
    return false;
  for (int64_t item = 0; item <= *count; item++)
    offsets[item] = input->offsets[*first + item] - input->offsets[*first];
  *first = input->offsets[*first];
  *count = offsets[*count];
  input->offsets = offsets;
  return true;
}

bool cut_to_piece(Job *job, const FormulaRequest *request, Input *input) {
  JobBatch *batch = &job->batch;
  int axis = input->batch_axis;
  if (!batch->is_piece) {
    batch->rank = request->batch_rank;
    batch->whole[axis] = request->batch[axis];
    batch->input_bytes[axis] += (double)gm_dense_bytes(&input->values);
    return true;
  }
  int64_t first = batch->first[axis], count = batch->count[axis];
  if (input->offsets && !cut_ragged(job, input, &first, &count))
    return false;
  GmDense *values = &input->values;
  int64_t row = batch_items(values->shape + 1, values->rank - 1);
  GmDense run = gm_dense_run(values, first * row, count * row);
  values->shape[0] = count;
  values->data = run.data;
  values->offset = run.offset;
  values->kept = run.kept;
  return true;
}
