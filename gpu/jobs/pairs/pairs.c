#include "gpu/jobs/pairs/pairs.h"

#include "gpu/jobs/statement/request.h"

#include <string.h>

static const int64_t BLOCK_PAIRS = 1 << 24;

// ---- The request

static bool read_side(Job *job, PairBatch *whole, int side, const char *name, int rank) {
  Input *input = &whole->inputs[side];
  const GmValue *value = gm_get(job->params, name);
  if (!read_input(job, name, value ? value : gm_get(job->params, whole->inputs[0].name), input))
    return false;
  if (input->rank < 1 || input->rank > rank + 1)
    return gm_fail(&job->error, GM_BAD_REQUEST, "%s has %d axes; give one sequence, or one in each row%s",
                   name, input->rank, rank > 1 ? ", or rows x time x channels" : "");
  input->on_device = value ? job_input(job, &input->values) : whole->inputs[0].on_device;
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
  pairs->top.skips_self = !gm_get(job->params, second);
  if (pairs->has_top && gm_text_is(gm_get(job->params, "pairs"), "zip"))
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "`top` picks among all partners, but `pairs: zip` gives each row only one; leave one out");
  return read_side(job, whole, 0, first, rank) && read_side(job, whole, 1, second, rank);
}

void pairs_add_input(Pairs *pairs, Input input) {
  input.batch_axis = NONE;
  pairs->whole.inputs[pairs->whole.request.input_count++] = input;
}

void pairs_add_integer(Pairs *pairs, const char *name, int64_t value) {
  pairs_add_input(pairs, (Input){name, .is_number = true, .number.integer = value, .dtype = GM_INT64});
}

// ---- Blocks

static int64_t side_count(const Pairs *pairs, int side) {
  return item_count(&pairs->whole.request, &pairs->whole.inputs[side]);
}

// Blocks are equal, so that they share a plan and its kernel.
static int64_t block_rows(const Job *job, const Pairs *pairs) {
  int64_t rows = side_count(pairs, 0), columns = side_count(pairs, 1);
  int64_t most = job_forced(job, "pairs", BLOCK_PAIRS) / (columns > 0 ? columns : 1);
  if (!pairs->has_top || rows <= most || rows == 0 || columns == 0)
    return rows;
  int64_t blocks = most < 1 ? rows : (rows + most - 1) / most;
  return (rows + blocks - 1) / blocks;
}

static bool open_block(Job *job, Pairs *pairs) {
  PairBatch *block = &pairs->block;
  int64_t all_rows = side_count(pairs, 0), rows = block_rows(job, pairs);
  pairs->first_row = pairs->end_row;
  rows = rows < all_rows - pairs->first_row ? rows : all_rows - pairs->first_row;
  pairs->end_row += rows;
  pairs->is_scored = false;
  *block = pairs->whole;
  block->request.inputs = block->inputs;
  if (rows < all_rows) {
    block->request.batch[0] = rows;
    block->request.items = rows * side_count(pairs, 1);
    take_item_range(job, &block->inputs[0], pairs->first_row, rows);
  }
  return job_ok(job) && wavefront_open(job, &pairs->wavefront, &block->request);
}

static bool close_block(Job *job, Pairs *pairs) {
  wavefront_free(&pairs->wavefront);
  pairs->wavefront = (Wavefront){0};
  return job_release_since(job, pairs->before_block);
}

static const void *block_scores(const Pairs *pairs) {
  return pairs->wavefront.args.work.frame.data[pairs->wavefront.program->value];
}

bool pairs_open(Job *job, Pairs *pairs, const char *formula, GmDtype dtype) {
  FormulaRequest *request = &pairs->whole.request;
  request->text = (GmText){formula, strlen(formula)};
  request->has_dtype = true;
  request->dtype = dtype;
  Top *top = &pairs->top;
  top->dtype = dtype;
  top->is_largest = pairs->is_largest;
  top->rows = side_count(pairs, 0);
  top->columns = side_count(pairs, 1);
  if (pairs->has_top && !top_open(job, top))
    return false;
  pairs->before_block = job_mark(job);
  return open_block(job, pairs);
}

Slice pairs_advance(Job *job, void *state) {
  Pairs *pairs = state;
  if (!pairs->is_scored) {
    Slice slice = wavefront_advance(job, &pairs->wavefront);
    if (slice == SLICE_ENQUEUED || !pairs->has_top)
      return slice;
    pairs->is_scored = true;
    job->fills_device = false; // others may run while the next block is planned
    return SLICE_ENQUEUED;
  }
  top_select(job, &pairs->top, pairs->first_row, pairs->end_row - pairs->first_row, block_scores(pairs));
  if (pairs->end_row == pairs->top.rows)
    return SLICE_NONE;
  return close_block(job, pairs) && open_block(job, pairs) ? SLICE_ENQUEUED : SLICE_NONE;
}

bool pairs_finish(Job *job, void *state) {
  const Pairs *pairs = state;
  if (pairs->has_top)
    return top_write(job, &pairs->top, pairs->whole.inputs[0].batch_axis != NONE, &pairs->top.rows);
  return wavefront_finish(job, state);
}
