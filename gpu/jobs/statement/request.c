#include "gpu/jobs/statement/request.h"

#include "gpu/formula/lex.h"
#include "gpu/jobs/matrix/matrix.h"
#include "gpu/jobs/statement/entries.h"
#include "gpu/jobs/statement/piece.h"
#include "protocol/suggest.h"

#include <string.h>

enum { MAX_INPUTS = 128, SHOWN = 64 };

static int shown(GmText text) { return text.length < SHOWN ? (int)text.length : SHOWN; }

typedef struct {
  const char *name; // these two are for check_offsets to read
  int64_t length;
  const int64_t *offsets;
  int64_t longest, shortest;
} Ragged;

static bool check_offsets(Job *job, const void *from, void *value, const void *blocks[DERIVED_BLOCKS]) {
  const GmDense *dense = from;
  Ragged *ragged = value;
  int64_t count = gm_dense_count(dense), length = ragged->length;
  const void *given = job_input_on_host(job, dense);
  int64_t *offsets = given ? job_alloc_host(job, count * (int64_t)sizeof *offsets) : NULL;
  for (int64_t i = 0; offsets && i < count; i++) {
    offsets[i] = gm_load_integer(dense->dtype, given, i);
    if (offsets[i] > length || (i ? offsets[i] < offsets[i - 1] : offsets[i] != 0) ||
        (i == count - 1 && offsets[i] != length))
      return gm_fail(&job->error, GM_BAD_REQUEST,
                     "the offsets of '%s' must rise from 0 to its %lld values, but entry %lld is %lld",
                     ragged->name, (long long)length, (long long)i, (long long)offsets[i]);
    int64_t item = i ? offsets[i] - offsets[i - 1] : 0;
    ragged->longest = item > ragged->longest ? item : ragged->longest;
    ragged->shortest = i && item < ragged->shortest ? item : ragged->shortest;
  }
  blocks[0] = ragged->offsets = offsets;
  return offsets != NULL;
}

static bool read_offsets(Job *job, const GmDense *dense, Input *input) {
  int64_t count = gm_dense_count(dense);
  if (dense->rank != 1 || count < 1 || gm_dtype_is_float(dense->dtype) || input->rank < 1 ||
      input->rank == GM_MAX_RANK)
    return gm_fail(
        &job->error, GM_BAD_REQUEST,
        "ragged input '%s' needs values with an axis, and integer offsets: one more than its items",
        input->name);
  Ragged ragged = {input->name, input->shape[0], .shortest = input->shape[0]};
  if (!job_derive(job, (Derivation){derived_name(dense->kept, 1), check_offsets, dense, sizeof ragged},
                  &ragged))
    return false;
  memmove(input->shape + 1, input->shape, (size_t)input->rank++ * sizeof *input->shape);
  input->shape[0] = count - 1;
  input->shape[1] = ragged.longest;
  input->shortest = ragged.shortest;
  input->mean_length = count > 1 ? (double)ragged.length / (double)(count - 1) : 0;
  input->offsets = ragged.offsets;
  return true;
}

static void read_number(const GmValue *value, Input *input) {
  input->is_number = true;
  bool fits =
      gm_is_integer(value) && (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER || value->via.u64 <= INT64_MAX);
  input->dtype = fits ? GM_INT64 : GM_FLOAT64;
  if (fits)
    input->number.integer = gm_integer(value, 0);
  else
    input->number.real = gm_real(value, 0);
}

bool read_any_input(Job *job, const char *name, const GmValue *value, Input *input) {
  *input = (Input){.name = name, .batch_axis = NONE};
  if (gm_is_number(value)) {
    read_number(value, input);
    return true;
  }
  if (gm_matrix_input(value))
    return read_matrix_input(job, gm_text(gm_matrix_input(value)), input);
  GmArray array;
  if (!gm_array_read(job->request, value, name, &array, &job->error))
    return false;
  if (array.form == GM_SPARSE)
    return read_entries(job, &array, input);
  input->values = array.values;
  input->dtype = array.values.dtype;
  input->rank = array.values.rank;
  memcpy(input->shape, array.values.shape, sizeof input->shape);
  return array.form == GM_DENSE || read_offsets(job, &array.offsets, input);
}

bool read_input(Job *job, const char *name, const GmValue *value, Input *input) {
  return read_any_input(job, name, value, input) && (!input->entries.starts || spread_entries(job, input));
}

bool batch_input(Job *job, FormulaRequest *request, Input *input, int axis) {
  if (input->batch_axis != NONE)
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "batch names '%s' twice; give the array again under another name", input->name);
  if (input->entries.starts)
    return gm_fail(&job->error, GM_BAD_REQUEST, "'%s' is sparse, so it cannot be in batch; send it dense",
                   input->name);
  if (input->rank == 0)
    return gm_fail(&job->error, GM_BAD_REQUEST, "'%s' is in batch, but has no axis for its items",
                   input->name);
  if (axis == MAX_AXES)
    return gm_fail(&job->error, GM_TOO_LARGE, "a batch has %d axes at most", MAX_AXES);
  int64_t items = items_in_piece(job, request, axis, input->shape[0]);
  if (axis < request->batch_rank && request->batch[axis] != items)
    return gm_fail(&job->error, GM_BAD_REQUEST, "'%s' has %lld items, but is paired with an input of %lld",
                   input->name, (long long)items, (long long)request->batch[axis]);
  if (axis == request->batch_rank) {
    request->batch[request->batch_rank++] = items;
    if (__builtin_mul_overflow(request->items, items, &request->items) || request->items > INT64_C(1) << 48)
      return gm_fail(&job->error, GM_TOO_LARGE, "the batch has more than 2^48 items");
  }
  input->batch_axis = axis;
  memmove(input->shape, input->shape + 1, (size_t)--input->rank * sizeof *input->shape);
  return cut_to_piece(job, request, input);
}

static Input *input_named(Input *inputs, int count, GmText name) {
  for (int i = 0; i < count; i++)
    if (strlen(inputs[i].name) == name.length && !memcmp(inputs[i].name, name.bytes, name.length))
      return &inputs[i];
  return NULL;
}

static Input *read_inputs(Job *job, FormulaRequest *request) {
  const GmValue *map = gm_get(job->params, "inputs");
  uint32_t count = map ? map->via.map.size : 0;
  if (count > MAX_INPUTS)
    gm_fail(&job->error, GM_TOO_LARGE, "a formula takes %d inputs at most", MAX_INPUTS);
  Input *inputs = job_alloc_host(job, (int64_t)((count + 1) * sizeof *inputs));
  for (uint32_t i = 0; i < count && job_ok(job); i++) {
    GmText key = gm_text(&map->via.map.ptr[i].key);
    if (!is_name(key) || input_named(inputs, (int)i, key))
      gm_fail(&job->error, GM_BAD_REQUEST,
              "'%.*s' cannot name an input: use letters, digits and _, and each name once", shown(key),
              key.bytes);
    char *name = job_alloc_host(job, (int64_t)key.length + 1);
    if (name)
      (request->kind == FORMULA_ITERATE ? read_any_input : read_input)(
          job, memcpy(name, key.bytes, key.length), &map->via.map.ptr[i].val, &inputs[i]);
  }
  request->inputs = inputs;
  request->input_count = (int)count;
  return job_ok(job) ? inputs : NULL;
}

static bool refuse_batch_name(Job *job, const FormulaRequest *request, GmText name) {
  if (memchr(name.bytes, ',', name.length))
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "batch names '%.*s', which is no input; give a list, with an entry for each name",
                   shown(name), name.bytes);
  GmSuggestion suggestion = {.typed = name};
  for (int i = 0; i < request->input_count; i++)
    gm_suggestion_offer(&suggestion, request->inputs[i].name);
  return gm_fail(&job->error, GM_BAD_REQUEST, "batch names '%.*s', which is no input%s%s", shown(name),
                 name.bytes, suggestion.nearest ? "; the nearest is " : "",
                 suggestion.nearest ? suggestion.nearest : "");
}

// One entry of `batch`: names joined by '+'.
static bool read_batch_axis(Job *job, FormulaRequest *request, Input *inputs, GmText entry) {
  int axis = request->batch_rank;
  for (size_t from = 0, to = 0; from <= entry.length; from = ++to) {
    while (to < entry.length && entry.bytes[to] != '+')
      to++;
    GmText name = {entry.bytes + from, to - from};
    Input *input = input_named(inputs, request->input_count, name);
    if (!(input ? batch_input(job, request, input, axis) : refuse_batch_name(job, request, name)))
      return false;
  }
  return true;
}

static bool read_batch(Job *job, FormulaRequest *request, Input *inputs) {
  const GmValue *batch = gm_get(job->params, "batch");
  for (size_t i = 0; i < gm_count(batch); i++)
    if (!read_batch_axis(job, request, inputs, gm_text(gm_item(batch, i))))
      return false;
  for (int i = 0; i < request->input_count; i++)
    if (inputs[i].offsets && inputs[i].batch_axis == NONE)
      return gm_fail(&job->error, GM_BAD_REQUEST, "input '%s' has items of unequal length; name it in batch",
                     inputs[i].name);
  return true;
}

static bool read_shape(Job *job, FormulaRequest *request) {
  const GmValue *shape = gm_get(job->params, "shape");
  if (gm_count(shape) > MAX_AXES)
    return gm_fail(&job->error, GM_BAD_REQUEST, "shape has %d entries at most", MAX_AXES);
  request->shape_rank = (int)gm_count(shape);
  for (int axis = 0; axis < request->shape_rank; axis++)
    if ((request->shape[axis] = gm_integer(gm_item(shape, (size_t)axis), NONE)) > INT64_C(1) << 48)
      return gm_fail(&job->error, GM_TOO_LARGE, "entry %d of shape is over 2^48", axis);
  return true;
}

bool read_formula_request(Job *job, FormulaKind kind, FormulaRequest *request) {
  GmText dtype = gm_text(gm_get(job->params, "dtype"));
  *request = (FormulaRequest){kind, gm_text(gm_get(job->params, "formula")), .items = 1,
                              .limits = {job_formula_terms(job), job_formula_depth(job)}};
  request->has_dtype = dtype.length && gm_dtype_named(dtype.bytes, dtype.length, &request->dtype);
  Input *inputs = read_inputs(job, request);
  return inputs && read_batch(job, request, inputs) && read_shape(job, request);
}
