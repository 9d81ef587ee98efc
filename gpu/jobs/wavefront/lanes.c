// Runs many tables on a GPU, each on a few lanes of a warp.
#include "gpu/jobs/wavefront/tiles.h"

#include <math.h>

enum { WORTH_SORTING = 32, LENGTH_CLASSES = 1 << 16, WAVES_A_LAUNCH = 8 };

// ---- The order of a ragged batch

// A warp runs as long as its longest item, and a launch as long as its last block: so like lengths go
// together, the longest first. A counting sort keeps this cheap beside the tables.
static const int *sorted_by_length(Job *job, const int64_t *offsets, int64_t count, int64_t longest) {
  int64_t step = longest / LENGTH_CLASSES + 1, classes = longest / step + 1;
  int *starts = job_alloc_host(job, (classes + 1) * (int64_t)sizeof(int)),
      *order = job_alloc_host(job, count * (int64_t)sizeof(int));
  int *on_device = job_alloc(job, count * (int64_t)sizeof(int));
  if (!job_ok(job))
    return NULL;
  for (int64_t item = 0; item < count; item++)
    starts[classes - (offsets[item + 1] - offsets[item]) / step]++;
  for (int64_t rank = 0; rank < classes; rank++)
    starts[rank + 1] += starts[rank];
  for (int64_t item = 0; item < count; item++)
    order[starts[classes - 1 - (offsets[item + 1] - offsets[item]) / step]++] = (int)item;
  return job_upload(job, on_device, order, count * (int64_t)sizeof(int)) ? on_device : NULL;
}

bool sort_batch(Job *job, Tiles *tiles) {
  const Program *program = tiles->program;
  if (job->executor != EXECUTOR_CUDA || program->request.batch_rank > 2 ||
      !job_forced(job, "sorted", program->request.items >= WORTH_SORTING))
    return true;
  for (int axis = 0; axis < 2; axis++) {
    const Dimension *lengths = table_axis(program, axis);
    const Input *input = lengths->least < lengths->size ? program->arrays[lengths->ragged_array].input : NULL;
    if (input && !tiles->sorted[input->batch_axis] && program->request.batch[input->batch_axis] <= INT32_MAX)
      tiles->sorted[input->batch_axis] =
          sorted_by_length(job, input->offsets, program->request.batch[input->batch_axis], lengths->size);
  }
  return job_ok(job);
}

static int64_t slots_in_block(const Tiles *tiles) {
  return TILE_THREADS / tiles->shape.lanes * (1LL + tiles->is_paired);
}

static Slots arrange_slots(const Tiles *tiles) {
  const FormulaRequest *request = &tiles->program->request;
  Slots slots = {{NULL, tiles->sorted[0]}, {1, request->items}, {0, 1}};
  for (int level = 0; level < 2 && tiles->inner_axis != NONE; level++) {
    int axis = level ? tiles->inner_axis : !tiles->inner_axis;
    slots.order[level] = tiles->sorted[axis];
    slots.count[level] = request->batch[axis];
    slots.stride[level] = axis ? 1 : request->batch[1];
  }
  int64_t multiple = tiles->lookup.expr ? slots_in_block(tiles) : 1;
  slots.padded = (slots.count[1] + multiple - 1) / multiple * multiple;
  return slots;
}

// ---- The plan

static bool has_bands(const Tiles *tiles) {
  return tile_columns(tiles) > (int64_t)tiles->shape.lanes * tiles->shape.columns;
}

// Each block of a launch has scratch of its own, so with bands there are only so many.
static int64_t open_borders(Job *job, Wavefront *wavefront, const Tiles *tiles, int64_t resident) {
  int64_t block_bytes = tile_rows(tiles) * passed_words(tiles) * 4 * (TILE_THREADS / tiles->shape.lanes);
  int64_t needed = (wavefront->slots + slots_in_block(tiles) - 1) / slots_in_block(tiles);
  double affordable = (double)job->device->memory_bytes / 32 / (double)(block_bytes + 1);
  int64_t blocks =
      (int64_t)fmax(1, fmin(fmin((double)needed, (double)(WAVES_A_LAUNCH * resident)), affordable));
  wavefront->args.scratch_rows = tile_rows(tiles);
  wavefront->args.scratch = job_alloc(job, blocks * block_bytes);
  return blocks;
}

static bool prepare(Job *job, Wavefront *wavefront) {
  Tiles *tiles = wavefront->own;
  Front *args = &wavefront->args;
  Text source = {0};
  start_tile_source(job, tiles, &source);
  text_add(&source, "#define HAS_BANDS %d\n", has_bands(tiles));
  text_append(&source, "#define BATCHED_INPUTS(X)");
  for (int i = 0; i < tiles->program->array_count; i++)
    if (tiles->program->arrays[i].storage == ARRAY_INPUT &&
        tiles->program->arrays[i].input->batch_axis != NONE)
      text_add(&source, " X(a%d)", i);
  text_append(&source, "\n");
  text_skeleton(&source, "wavefront/skeletons/lanes.cuh");
  if (!(tiles->kernel = job_kernel(job, job_compile(job, &source), "run_lanes")))
    return false;
  args->slots = arrange_slots(tiles);
  args->least_letter = tiles->lookup.least_letter;
  args->letters = tiles->lookup.letters;
  wavefront->slots = args->slots.count[0] * args->slots.padded;
  int64_t resident = job_resident_blocks(job, tiles->kernel, TILE_THREADS, 0);
  tiles->most_blocks = has_bands(tiles) ? open_borders(job, wavefront, tiles, resident) : INT32_MAX;
  wavefront->round_items = resident * slots_in_block(tiles);
  wavefront->round_steps = 1;
  double rounds = ceil((double)wavefront->slots / fmax(1, (double)wavefront->round_items));
  wavefront->slice =
      (int64_t)fmax(1, ceil(rounds * fmin(1, TILE_SLICE_SECONDS / tile_seconds(job, tiles, tiles->shape))));
  job->fills_device = wavefront->slots > slots_in_block(tiles) * job->device->processors;
  job_describe_plan(job, "register tiles: %d lanes for each table, %d columns a lane", tiles->shape.lanes,
                    tiles->shape.columns);
  return job_ok(job);
}

static bool run(Job *job, Wavefront *wavefront) {
  const Tiles *tiles = wavefront->own;
  const Work *work = &wavefront->args.work;
  int64_t blocks = (work->end_item - work->first_item + slots_in_block(tiles) - 1) / slots_in_block(tiles);
  Launch launch = {blocks < tiles->most_blocks ? blocks : tiles->most_blocks, TILE_THREADS};
  return job_launch(job, tiles->kernel, launch, &wavefront->args, sizeof wavefront->args);
}

const WavefrontPlan lanes_plan = {prepare, run};
