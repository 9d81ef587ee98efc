#include "gpu/jobs/pairs/pairs.h"

#include "gpu/jobs/statement/request.h"

#include <string.h>

static const int64_t BLOCK_PAIRS = 1 << 24;

// An estimate of the engine's scratch for the winners, which is a few lines of each table.
static const double ENGINE_BYTES_A_STEP = 16;

// ---- The request

static bool read_side(Job *job, PairBatch *whole, int side, const char *name, int rank) {
  Input *input = &whole->inputs[side];
  const GmValue *value = gm_get(job->params, name);
  if (!read_input(job, name, value ? value : gm_get(job->params, whole->inputs[0].name), input))
    return false;
  if (input->rank < 1 || input->rank > rank + 1)
    return gm_fail(&job->error, GM_BAD_REQUEST, "%s has %d axes; give one sequence, or one in each row%s",
                   name, input->rank, rank > 1 ? ", or rows x time x channels" : "");
  bool is_zipped = gm_text_is(gm_get(job->params, "pairs"), "zip");
  if (input->rank > 1 && !batch_input(job, &whole->request, input, is_zipped ? 0 : whole->request.batch_rank))
    return false;
  if (input->offsets && input->shortest == input->shape[0])
    input->offsets = NULL; // equal lengths need no offsets
  return job_ok(job);
}

bool pairs_read(Job *job, Pairs *pairs, const char *first, const char *second, int rank) {
  PairBatch *whole = &pairs->whole;
  whole->request = (FormulaRequest){FORMULA_WAVEFRONT, .inputs = whole->inputs, .input_count = 2, .items = 1,
                                    .omits_coords = true};
  pairs->has_top = gm_get(job->params, "top") != NULL;
  pairs->has_paths |= gm_bool(gm_get(job->params, "path"), false);
  pairs->top.skips_self = !gm_get(job->params, second);
  if (pairs->has_top && gm_text_is(gm_get(job->params, "pairs"), "zip"))
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "`top` picks among all partners, but `pairs: zip` gives each row only one; leave one out");
  if (!read_side(job, whole, 0, first, rank) || !read_side(job, whole, 1, second, rank))
    return false;
  Input *inputs = whole->inputs;
  inputs[0].on_device = job_input(job, &inputs[0].values);
  bool is_shared = pairs->top.skips_self && !job->batch.is_piece;
  inputs[1].on_device = is_shared ? inputs[0].on_device : job_input(job, &inputs[1].values);
  memcpy(pairs->given, inputs, sizeof pairs->given);
  return job_ok(job);
}

void pairs_add_input(Pairs *pairs, Input input) {
  input.batch_axis = NONE;
  pairs->whole.inputs[pairs->whole.request.input_count++] = input;
}

void pairs_add_integer(Pairs *pairs, const char *name, int64_t value) {
  pairs_add_input(pairs, (Input){name, .is_number = true, .number.integer = value, .dtype = GM_INT64});
}

// ---- Blocks

// Blocks are equal, so that they share a plan and its kernel.
static int64_t block_rows(const Job *job, const Pairs *pairs) {
  int64_t rows = side_count(pairs, 0), columns = side_count(pairs, 1);
  int64_t most = job_forced(job, "pairs", BLOCK_PAIRS) / (columns > 0 ? columns : 1);
  if (!pairs->has_top || rows <= most || rows == 0 || columns == 0)
    return rows;
  int64_t blocks = most < 1 ? rows : gm_divide_up(rows, most);
  return gm_divide_up(rows, blocks);
}

static PairBatch *copy_of_whole(Pairs *pairs) {
  pairs->block = pairs->whole;
  pairs->block.request.inputs = pairs->block.inputs;
  return &pairs->block;
}

static bool open_engine(Job *job, Pairs *pairs, PairStage stage) {
  Wavefront *wavefront = &pairs->wavefront;
  pairs->stage = stage;
  pairs->block.request.omits_coords = stage != PAIRS_LOCATING;
  wavefront->is_part = job->slice_seconds > 0 || job->parts > 1;
  if (!job_ok(job) || !wavefront_open(job, wavefront, &pairs->block.request))
    return false;
  pairs->scores = wavefront->args.work.frame.data[wavefront->program->value];
  return true;
}

static bool open_block(Job *job, Pairs *pairs) {
  int64_t all_rows = side_count(pairs, 0), rows = block_rows(job, pairs);
  pairs->first_row = pairs->end_row;
  job->part = rows > 0 ? pairs->first_row / rows : 0;
  job->parts = rows > 0 ? gm_divide_up(all_rows, rows) : 0;
  rows = rows < all_rows - pairs->first_row ? rows : all_rows - pairs->first_row;
  pairs->end_row += rows;
  pairs->stage = PAIRS_SCORING;
  if (pairs->shortcut)
    return pairs->shortcut->open(job, pairs);
  PairBatch *block = copy_of_whole(pairs);
  if (rows < all_rows) {
    block->request.batch[0] = rows;
    block->request.items = rows * side_count(pairs, 1);
    take_item_range(job, &block->inputs[0], pairs->first_row, rows);
  }
  return open_engine(job, pairs, pairs->has_paths && !pairs->has_top ? PAIRS_LOCATING : PAIRS_SCORING);
}

static bool close_block(Job *job, Pairs *pairs) {
  wavefront_free(&pairs->wavefront);
  pairs->wavefront = (Wavefront){0};
  return job_release_since(job, pairs->before_block);
}

// Only a stand-in, since the winners will be a batch of their own.
static bool reserve_winners_paths(Job *job, Pairs *pairs) {
  FormulaRequest request = pairs->whole.request;
  request.omits_coords = false;
  return (pairs->tracer = path_open(job, &request, pairs_result_count(pairs))) &&
         path_reserve(job, pairs->tracer) && reserve_winners(job, pairs, &pairs->whole.inputs[0]) &&
         reserve_winners(job, pairs, &pairs->whole.inputs[1]) &&
         job_reserve(job, path_reckoned_steps(pairs->tracer) * ENGINE_BYTES_A_STEP, 0);
}

static bool prepare_paths(Job *job, Pairs *pairs) {
  const FormulaRequest *request = &pairs->wavefront.program->request;
  path_free(pairs->tracer);
  return (pairs->tracer = path_open(job, request, request->items)) && path_prepare(job, pairs->tracer, NULL);
}

bool pairs_open(Job *job, Pairs *pairs, const char *formula, GmDtype dtype) {
  FormulaRequest *request = &pairs->whole.request;
  request->text = gm_text_of(formula);
  request->has_dtype = true;
  request->dtype = dtype;
  Top *top = &pairs->top;
  top->dtype = dtype;
  top->is_largest = pairs->is_largest;
  top->rows = side_count(pairs, 0);
  top->columns = side_count(pairs, 1);
  if (pairs->has_top ? !top_open(job, top, block_rows(job, pairs))
                     : !job_reserve_result(job, (double)request->items * (double)gm_dtype_size(dtype)))
    return false;
  if (pairs->has_top && pairs->has_paths && !reserve_winners_paths(job, pairs))
    return false;
  pairs->before_block = job_mark(job);
  return open_block(job, pairs) && (pairs->has_top || !pairs->has_paths || prepare_paths(job, pairs));
}

// ---- The winners

int64_t item_of_pair(const Pairs *pairs, int side, int64_t pair) {
  if (pairs->has_top)
    return side ? pairs->top.index[pair] : pair / pairs->top.count;
  if (pairs_are_zipped(pairs))
    return pair;
  return side ? pair % side_count(pairs, 1) : pair / side_count(pairs, 1);
}

bool take_winners(Job *job, const Pairs *pairs, int side, Input *input) {
  if (input->batch_axis == NONE)
    return true;
  int64_t winners = pairs->top.rows * pairs->top.count, *list = job_alloc_host(job, winners * 8);
  for (int64_t pair = 0; list && pair < winners; pair++)
    list[pair] = item_of_pair(pairs, side, pair);
  input->batch_axis = 0;
  return list && take_items(job, input, list, winners, NONE);
}

double winners_bytes(const Pairs *pairs, const Input *input) {
  double bytes = (double)gm_dense_bytes(&input->values);
  int64_t items = item_count(&pairs->whole.request, input);
  return input->batch_axis == NONE || items == 0 ? bytes
                                                 : bytes / (double)items * (double)pairs_result_count(pairs);
}

// Besides the copy, there are the list, its starts and its offsets; the last two also on the device.
bool reserve_winners(Job *job, const Pairs *pairs, const Input *input) {
  double list_bytes = 8 * ((double)pairs_result_count(pairs) + 1);
  return input->batch_axis == NONE ||
         job_reserve(job, winners_bytes(pairs, input) + 2 * list_bytes, 3 * list_bytes);
}

static bool open_winners(Job *job, Pairs *pairs) {
  PairBatch *block = copy_of_whole(pairs);
  FormulaRequest *request = &block->request;
  job->parts = 0;
  request->batch_rank = request->batch_rank > 0;
  request->items = request->batch[0] = pairs->top.rows * pairs->top.count;
  return take_winners(job, pairs, 0, &block->inputs[0]) && take_winners(job, pairs, 1, &block->inputs[1]) &&
         open_engine(job, pairs, PAIRS_LOCATING) && prepare_paths(job, pairs);
}

// ---- Slices

// Planning may compile, so it gets a slice of its own, which keeps no other job waiting.
static Slice then(Job *job, Pairs *pairs, Slice slice, PairStage stage) {
  if (slice != SLICE_ENQUEUED) {
    pairs->stage = stage;
    job->fills_device = false;
  }
  return SLICE_ENQUEUED;
}

static Slice score(Job *job, Pairs *pairs) {
  Slice slice = pairs->shortcut ? pairs->shortcut->advance(job, pairs) : wavefront_advance(job, pairs);
  return pairs->has_top ? then(job, pairs, slice, PAIRS_RANKING) : slice;
}

static Slice rank_block(Job *job, Pairs *pairs) {
  const Top *top = &pairs->top;
  bool has_more = pairs->end_row < top->rows;
  if (!top_select(job, top, pairs->first_row, pairs->end_row - pairs->first_row, pairs->scores) ||
      !(has_more || (pairs->has_paths && top->rows * top->count > 0)))
    return SLICE_NONE;
  // The engine plans afresh, and may choose otherwise; and only now are the winners' lengths known.
  job->may_outgrow = true;
  bool is_open = close_block(job, pairs) && (has_more ? open_block : open_winners)(job, pairs);
  job->may_outgrow = !has_more && (pairs->given[0].offsets || pairs->given[1].offsets);
  return is_open ? SLICE_ENQUEUED : SLICE_NONE;
}

static Slice start_trace(Job *job, Pairs *pairs) {
  pairs->stage = PAIRS_TRACING;
  path_start(job, pairs->tracer, &pairs->wavefront.args.work.frame);
  return SLICE_ENQUEUED;
}

Slice pairs_advance(Job *job, void *state) {
  Pairs *pairs = state;
  switch (pairs->stage) {
  case PAIRS_SCORING:
    return score(job, pairs);
  case PAIRS_RANKING:
    return rank_block(job, pairs);
  case PAIRS_LOCATING:
    return then(job, pairs, wavefront_advance(job, pairs), PAIRS_STARTING_TRACE);
  case PAIRS_STARTING_TRACE:
    return start_trace(job, pairs);
  default:
    return path_advance(job, pairs->tracer);
  }
}

// ---- The result

GmDense pairs_result_shape(const Pairs *pairs) {
  const FormulaRequest *request = &pairs->whole.request;
  GmDense shape = {request->dtype, request->batch_rank, {request->batch[0], request->batch[1]}, .fd = -1};
  if (pairs->has_top) {
    shape.rank = pairs->whole.inputs[0].batch_axis != NONE;
    shape.shape[shape.rank++] = pairs->top.count;
  }
  return shape;
}

int64_t pairs_result_count(const Pairs *pairs) {
  return pairs->has_top ? pairs->top.rows * pairs->top.count : pairs->whole.request.items;
}

const Path *pairs_paths(const Pairs *pairs) { return pairs->tracer ? path_results(pairs->tracer) : NULL; }

bool write_for_each_pair(Job *job, const Pairs *pairs, const char *key, const int64_t *numbers, int width) {
  GmDense dense = pairs_result_shape(pairs);
  GmWriter *writer = job_result(job, key);
  if (dense.rank == 0 && width > 1) {
    gm_write_list(writer, (size_t)width);
    for (int at = 0; at < width; at++)
      gm_write_integer(writer, numbers[at]);
    return true;
  }
  dense.dtype = GM_INT64;
  dense.data = numbers;
  if (width > 1)
    dense.shape[dense.rank++] = width;
  return job_write_host_array(job, &dense);
}

bool pairs_finish(Job *job, void *state) {
  const Pairs *pairs = state;
  GmDense value = pairs_result_shape(pairs);
  if (pairs->has_top)
    return top_write(job, &pairs->top, value.rank - 1, value.shape);
  value.data = pairs->scores;
  job_result(job, "value");
  return job_write_device_array(job, &value);
}

void pairs_free(void *state) {
  path_free(((Pairs *)state)->tracer);
  wavefront_free(state);
}
