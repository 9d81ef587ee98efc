#include "gpu/jobs/pairs/items.h"

#include <string.h>

enum { STRETCHES_IN_MEMORY = 32 };

Launch pass_launch(const Job *job, int64_t units) {
  int64_t blocks = units / PASS_THREADS + 1, most = 8LL * job->device->processors;
  return (Launch){blocks < most ? blocks : most, PASS_THREADS};
}

static bool launch(Job *job, const char *kernel, Launch grid, const void *args) {
  Text source = {0};
  job_start_source(job, &source);
  text_skeleton(&source, "pairs/arguments.h");
  text_skeleton(&source, "pairs/skeletons/prepare.cuh");
  return job_launch(job, job_kernel(job, job_compile(job, &source), kernel), grid, args);
}

// ---- Copies

static int64_t element_bytes(const Input *input) {
  return (int64_t)gm_dtype_size(input->dtype) * (input->rank == 2 ? input->shape[1] : 1);
}

static int64_t *offsets_of_list(Job *job, const Input *input, const int64_t *list, int64_t first,
                                int64_t count, int64_t least) {
  int64_t *offsets = job_alloc_host(job, (count + 1) * 8);
  for (int64_t at = 0; offsets && at < count; at++) {
    int64_t length = item_length(input, list ? list[at] : first + at);
    offsets[at + 1] = offsets[at] + (length < least ? least : length);
  }
  return offsets;
}

static void adopt(Input *input, const void *copy, const int64_t *offsets, int64_t count) {
  int64_t longest = 0, shortest = offsets[count];
  for (int64_t at = 0; at < count; at++) {
    int64_t length = offsets[at + 1] - offsets[at];
    longest = length > longest ? length : longest;
    shortest = length < shortest ? length : shortest;
  }
  input->values = (GmDense){input->dtype, input->rank, {offsets[count], input->shape[1]}, .fd = -1};
  input->on_device = copy;
  input->offsets = longest == shortest ? NULL : offsets;
  input->shape[0] = longest;
  input->shortest = shortest;
  input->mean_length = count > 0 ? (double)offsets[count] / (double)count : 0;
}

bool take_item_range(Job *job, Input *input, int64_t first, int64_t count) {
  const int64_t *offsets = offsets_of_list(job, input, NULL, first, count, 0);
  int64_t element = element_bytes(input), bytes = offsets ? offsets[count] * element : 0;
  void *copy = job_alloc(job, bytes);
  if (!offsets ||
      !job_copy(job, copy, (const char *)input->on_device + item_start(input, first) * element, bytes))
    return false;
  adopt(input, copy, offsets, count);
  return true;
}

static void gather_on_host(const Gather *gather) {
  for (int64_t item = 0; item < gather->items; item++) {
    unsigned char *to = gather->to + gather->offsets[item] * gather->element_bytes;
    size_t bytes = (size_t)((gather->offsets[item + 1] - gather->offsets[item]) * gather->element_bytes);
    if (gather->starts[item] < 0)
      memset(to, gather->filler, bytes);
    else
      memcpy(to, gather->from + gather->starts[item] * gather->element_bytes, bytes);
  }
}

bool take_items(Job *job, Input *input, const int64_t *list, int64_t count, int filler) {
  const int64_t *offsets = offsets_of_list(job, input, list, 0, count, filler != NONE);
  int64_t *starts = job_alloc_host(job, count * 8), bytes = 0;
  if (!offsets || !starts)
    return false;
  for (int64_t at = 0; at < count; at++) {
    int64_t item = list ? list[at] : at;
    starts[at] = item_length(input, item) > 0 ? item_start(input, item) : NONE;
  }
  if (__builtin_mul_overflow(offsets[count], element_bytes(input), &bytes))
    bytes = -1;
  Gather gather = {input->on_device,
                   job_alloc(job, bytes),
                   job_uploaded(job, starts, count * 8),
                   job_uploaded(job, offsets, (count + 1) * 8),
                   count,
                   element_bytes(input),
                   filler};
  if (job->executor == EXECUTOR_CUDA)
    launch(job, "gather_items", pass_launch(job, count * PASS_THREADS), &gather);
  else if (job_ok(job))
    gather_on_host(&gather);
  adopt(input, gather.to, offsets, count);
  return job_ok(job);
}

// ---- Letters

static LetterPass pass_over(const Input *input, void *out) {
  return (LetterPass){input->on_device, gm_dense_count(&input->values), out};
}

static bool are_the_same(const Input inputs[2]) {
  return inputs[0].on_device == inputs[1].on_device &&
         gm_dense_count(&inputs[0].values) == gm_dense_count(&inputs[1].values);
}

static void note_letters(Job *job, LetterPass pass) {
  if (job->executor == EXECUTOR_CUDA)
    launch(job, "note_letters", pass_launch(job, pass.count / 16), &pass);
  else if (job_ok(job))
    for (int64_t at = 0; at < pass.count; at++)
      pass.out[pass.letters[at]] = 1;
}

// One piece may hold only nucleotides where the whole does not.
static void note_letters_of_whole(Job *job, const char *name, void *found) {
  const char **surveyed = job->batch.surveyed;
  if (surveyed[0] == name || surveyed[1] == name)
    return;
  surveyed[surveyed[0] != NULL] = name;
  GmArray whole;
  if (!gm_get(job->params, name) ||
      !gm_array_read(job->request, gm_get(job->params, name), name, &whole, &job->error))
    return;
  int64_t count = gm_dense_count(&whole.values), step = job->device->memory_bytes / STRETCHES_IN_MEMORY + 1;
  for (int64_t at = 0; at < count && job_may_go_on(job); at += step) {
    JobMark mark = job_mark(job);
    GmDense stretch = gm_dense_run(&whole.values, at, count - at < step ? count - at : step);
    note_letters(job, (LetterPass){job_input(job, &stretch), stretch.shape[0], found});
    job_release_since(job, mark);
  }
}

bool find_letters(Job *job, const Input inputs[2], uint8_t present[LETTERS]) {
  JobBatch *batch = &job->batch;
  void *found = job_uploaded(job, batch->letters, LETTERS);
  for (int side = 0; side < 2 && batch->is_piece; side++)
    note_letters_of_whole(job, inputs[side].name, found);
  // A piece's own letters count too, since a client may have changed them meanwhile.
  for (int side = are_the_same(inputs); side < 2; side++)
    note_letters(job, pass_over(&inputs[side], found));
  if (job_download(job, present, found, LETTERS) && batch->is_piece)
    memcpy(batch->letters, present, LETTERS);
  else
    batch->surveyed[0] = batch->surveyed[1] = NULL;
  return job_ok(job);
}

static const void *recoded(Job *job, const Input *input, const uint8_t code[LETTERS]) {
  LetterPass pass = pass_over(input, job_alloc(job, gm_dense_count(&input->values)));
  memcpy(pass.code, code, LETTERS);
  if (job->executor == EXECUTOR_CUDA)
    launch(job, "recode_letters", pass_launch(job, pass.count / 16), &pass);
  else if (job_ok(job))
    for (int64_t at = 0; at < pass.count; at++)
      pass.out[at] = code[pass.letters[at]];
  return pass.out;
}

bool recode_letters(Job *job, Input inputs[2], const uint8_t code[LETTERS]) {
  bool is_shared = are_the_same(inputs);
  for (int side = 0; side < 2; side++) {
    inputs[side].on_device = side && is_shared ? inputs[0].on_device : recoded(job, &inputs[side], code);
    inputs[side].values.kept = 0;
  }
  return job_ok(job);
}
