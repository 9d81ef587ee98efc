#include "gpu/jobs/statement/storage.h"

#include "gpu/formula/evaluate.h"

#include <string.h>

int64_t array_bytes(const Program *program, int index, int64_t copies) {
  const Array *array = &program->arrays[index];
  int64_t shape[MAX_AXES + 1] = {copies}, bytes = 0;
  for (int axis = 0; axis < array->rank; axis++)
    shape[axis + 1] = program->dimensions[array->dimension[axis]].size;
  return gm_shape_bytes(array->dtype, array->rank + 1, shape, &bytes) ? bytes : -1;
}

static void *upload_offsets(Job *job, const Program *program, const Input *input) {
  int64_t bytes = (program->request.batch[input->batch_axis] + 1) * (int64_t)sizeof *input->offsets;
  return job_uploaded(job, input->offsets, bytes);
}

static const void *input_on_device(Job *job, const Input *input) {
  return input->on_device ? input->on_device : job_input(job, &input->values);
}

static bool load_inputs(Job *job, const Program *program, Frame *frame) {
  for (int i = 0; i < program->array_count; i++) {
    const Array *array = &program->arrays[i];
    if (array->storage == ARRAY_INPUT && !frame->data[i])
      frame->data[i] = (void *)input_on_device(job, array->input);
    else if (array->storage == ARRAY_OFFSETS && !frame->data[i])
      frame->data[i] = upload_offsets(job, program, array->input);
  }
  return job_ok(job);
}

static bool has_fixed_shape(const Program *program, const Array *array, int from_axis) {
  for (int axis = from_axis; axis < array->rank; axis++)
    if (program->dimensions[array->dimension[axis]].least != program->dimensions[array->dimension[axis]].size)
      return false;
  return true;
}

// The padding of ragged items is copied about with them, so it too starts as zeros.
static bool starts_as_zeros(const Program *program, const Array *array) {
  return array->storage == ARRAY_PER_ITEM &&
         ((!array->is_hidden && !array->input && !array->is_table) || !has_fixed_shape(program, array, 0));
}

bool open_frame(Job *job, const Program *program, int64_t teams, Frame *frame) {
  const FormulaRequest *request = &program->request;
  for (int d = 0; d < program->dimension_count; d++)
    frame->size[d] = program->dimensions[d].size;
  for (int i = 0; i < program->number_count; i++)
    frame->number[i] = program->numbers[i]->number;
  for (int axis = 0; axis < request->batch_rank; axis++)
    frame->batch[axis] = request->batch[axis];
  memcpy(frame->first, request->first, sizeof frame->first);
  memcpy(frame->whole, request->whole, sizeof frame->whole);
  frame->items = request->items;
  const GmValue *seed = gm_get(job->params, "seed");
  frame->seed = seed ? seed->via.u64 : 0;
  frame->status = job->status;
  // All memory is taken before any is touched, so that a job too large is refused at once.
  for (int i = 0; i < program->array_count; i++) {
    Storage storage = program->arrays[i].storage;
    if ((storage == ARRAY_PER_ITEM || storage == ARRAY_PER_TEAM) && !frame->data[i])
      frame->data[i] =
          job_alloc(job, array_bytes(program, i, storage == ARRAY_PER_TEAM ? teams : request->items));
  }
  for (int i = 0; i < program->array_count; i++)
    if (starts_as_zeros(program, &program->arrays[i]))
      job_fill(job, frame->data[i], 0, array_bytes(program, i, request->items));
  return load_inputs(job, program, frame);
}

GmDense batch_shaped(const Program *program, GmDtype dtype, const void *data) {
  GmDense dense = {.dtype = dtype, .rank = program->request.batch_rank, .data = data, .fd = -1};
  memcpy(dense.shape, program->request.batch, sizeof program->request.batch);
  return dense;
}

// ---- Arrays whose items are smaller than their storage: ragged ones, and records

typedef struct {
  Job *job;
  const Program *program;
  int array;
  const long long *records; // on the host
  char *cells;              // likewise
} Padded;

static GmDense item_shape(const Padded *padded, int64_t item) {
  const Array *array = &padded->program->arrays[padded->array];
  GmDense dense = {.dtype = array->dtype, .rank = array->rank, .fd = -1};
  for (int axis = 0; axis < array->rank; axis++)
    dense.shape[axis] = item < padded->program->request.items
                            ? item_extent(padded->program, array->dimension[axis], item, padded->records)
                            : padded->program->dimensions[array->dimension[axis]].size;
  return dense;
}

// Rows only ever move towards the start, so `to` may lie in the cells themselves.
static void crop(const Padded *padded, int64_t item, char *to) {
  GmDense dense = item_shape(padded, item);
  int64_t element = (int64_t)gm_dtype_size(dense.dtype), row = dense.shape[dense.rank - 1];
  const char *cells = padded->cells + array_bytes(padded->program, padded->array, item);
  for (int64_t done = 0, count = gm_dense_count(&dense); done < count; done += row) {
    int64_t at[MAX_AXES], rest = done;
    for (int axis = dense.rank - 1; axis >= 0; rest /= dense.shape[axis--])
      at[axis] = rest % dense.shape[axis];
    memmove(to + done * element, cells + array_offset(padded->program, padded->array, at) * element,
            (size_t)(row * element));
  }
}

static void write_nested(const Padded *padded, int axis, int64_t *item) {
  const FormulaRequest *request = &padded->program->request;
  if (axis < request->batch_rank) {
    gm_write_list(&padded->job->reply, (size_t)request->batch[axis]);
    for (int64_t i = 0; i < request->batch[axis]; i++)
      write_nested(padded, axis + 1, item);
    return;
  }
  GmDense dense = item_shape(padded, *item);
  char *space = gm_write_dense_space(&padded->job->reply, &dense);
  if (space)
    crop(padded, *item, space);
  ++*item;
}

static bool items_are_alike(const Padded *padded) {
  GmDense first = item_shape(padded, 0);
  for (int64_t item = 1; item < padded->program->request.items; item++)
    if (memcmp(first.shape, item_shape(padded, item).shape, sizeof first.shape) != 0)
      return false;
  return true;
}

static bool needs_cropping(const Program *program, const Array *array) {
  return !has_fixed_shape(program, array, program->request.items <= 1);
}

// With a stop rule, `steps` is only a cap, and often far beyond what the reply will hold.
static bool may_end_early(const Job *job, const Program *program, const Array *array) {
  bool is_record = false;
  for (int axis = 0; axis < array->rank; axis++)
    is_record |= program->dimensions[array->dimension[axis]].counts_records;
  return is_record && (gm_get(job->params, "tol") || gm_get(job->params, "until"));
}

bool reserve_array(Job *job, const Program *program, int index) {
  const Array *array = &program->arrays[index];
  int64_t items = program->request.items;
  double bytes = (double)array_bytes(program, index, items);
  if (!has_fixed_shape(program, array, 0))
    job_reserve(job, 0, (double)items * 8 + (needs_cropping(program, array) ? bytes : 0));
  return job_reserve_result(job, may_end_early(job, program, array) ? 0 : bytes);
}

bool write_array(Job *job, const Program *program, const Frame *frame, int index) {
  const Array *array = &program->arrays[index];
  int64_t items = program->request.items;
  Padded padded = {job, program, index};
  bool is_fixed = has_fixed_shape(program, array, 0);
  job->may_outgrow |= may_end_early(job, program, array);
  if (!is_fixed && frame->records && !(padded.records = job_downloaded(job, frame->records, items * 8)))
    return false;
  GmDense first = item_shape(&padded, 0), all = batch_shaped(program, array->dtype, frame->data[index]);
  memcpy(all.shape + all.rank, first.shape, (size_t)first.rank * sizeof *first.shape);
  all.rank += first.rank;
  if (!needs_cropping(program, array))
    return job_write_device_array(job, &all);
  if (!(padded.cells = job_downloaded(job, frame->data[index], array_bytes(program, index, items))))
    return false;
  if (!items_are_alike(&padded)) {
    write_nested(&padded, 0, &(int64_t){0});
    return true;
  }
  for (int64_t item = 0; item < items; item++)
    crop(&padded, item, padded.cells + item * gm_dense_bytes(&first));
  all.data = padded.cells;
  return job_write_host_array(job, &all);
}
