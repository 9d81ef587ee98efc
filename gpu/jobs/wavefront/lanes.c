// Runs many tables on a GPU, each on a few lanes of a warp.
#include "gpu/jobs/wavefront/tiles.h"

#include <math.h>

enum { WORTH_SORTING = 32, LENGTH_CLASSES = 1 << 16 };

// ---- The order of a ragged batch

// The ragged inputs that give the tables their extents along one batch axis. The first decides the order.
typedef struct {
  const Input *inputs[2];
  int64_t step; // of length, from one class to the next
} Lengths;

// Class 0 has the longest, and `classes` those without cells.
static int64_t class_of(const Lengths *lengths, int64_t classes, int64_t place) {
  int64_t length = item_length(lengths->inputs[0], place);
  bool is_empty = length == 0 || (lengths->inputs[1] && item_length(lengths->inputs[1], place) == 0);
  return is_empty ? classes : classes - 1 - length / lengths->step;
}

// A warp runs as long as its longest item, and a launch as long as its last block: so like lengths go
// together, the longest first. A counting sort keeps this cheap beside the tables.
static Sorted sorted_by_length(Job *job, Lengths lengths, int64_t count) {
  int64_t longest = lengths.inputs[0]->shape[0];
  lengths.step = longest / LENGTH_CLASSES + 1;
  int64_t classes = longest / lengths.step + 1, bytes = count * (int64_t)sizeof(int);
  int *starts = job_alloc_host(job, (classes + 2) * (int64_t)sizeof(int)),
      *order = job_alloc_host(job, bytes);
  int *on_device = job_alloc(job, bytes);
  if (!job_ok(job))
    return (Sorted){0};
  for (int64_t place = 0; place < count; place++)
    starts[class_of(&lengths, classes, place) + 1]++;
  for (int64_t rank = 0; rank < classes; rank++)
    starts[rank + 1] += starts[rank];
  Sorted sorted = {on_device, starts[classes]};
  for (int64_t place = 0; place < count; place++)
    order[starts[class_of(&lengths, classes, place)]++] = (int)place;
  job_upload(job, on_device, order, bytes);
  return sorted;
}

static Lengths lengths_along(const Program *program, int batch_axis) {
  Lengths lengths = {0};
  for (int axis = 0, found = 0; axis < 2; axis++) {
    const Dimension *extent = table_axis(program, axis);
    const Input *input = extent->least < extent->size ? program->arrays[extent->ragged_array].input : NULL;
    if (input && input->batch_axis == batch_axis)
      lengths.inputs[found++] = input;
  }
  return lengths;
}

bool sort_batch(Job *job, Tiles *tiles, bool sets_aside) {
  const FormulaRequest *request = &tiles->program->request;
  bool sorts = job->executor == EXECUTOR_CUDA && request->batch_rank <= 2 &&
               (sets_aside || job_forced(job, "sorted", request->items >= WORTH_SORTING));
  for (int axis = 0; axis < 2; axis++) {
    Lengths lengths = lengths_along(tiles->program, axis);
    int64_t count = request->batch_rank == 2 ? request->batch[axis] : request->items;
    tiles->sorted[axis] = sorts && lengths.inputs[0] && count <= INT32_MAX
                              ? sorted_by_length(job, lengths, count)
                              : (Sorted){NULL, count};
  }
  return job_ok(job);
}

static int64_t slots_in_block(const Tiles *tiles) {
  return TILE_THREADS / tiles->shape.lanes * (1LL + tiles->is_paired);
}

static Slots arrange_slots(const Tiles *tiles) {
  const FormulaRequest *request = &tiles->program->request;
  Slots slots = {{NULL, tiles->sorted[0].order}, {1, tiles->sorted[0].count}, {0, 1}};
  for (int level = 0; level < 2 && tiles->inner_axis != NONE; level++) {
    int axis = level ? tiles->inner_axis : !tiles->inner_axis;
    slots.order[level] = tiles->sorted[axis].order;
    slots.count[level] = tiles->sorted[axis].count;
    slots.stride[level] = axis ? 1 : request->batch[1];
  }
  int64_t multiple = tiles->lookup.expr ? slots_in_block(tiles) : 1;
  slots.padded = gm_round_up(slots.count[1], multiple);
  return slots;
}

// ---- The plan

static bool has_bands(const Tiles *tiles) {
  return tile_columns(tiles) > (int64_t)tiles->shape.lanes * tiles->shape.columns;
}

// Each block of a launch has scratch of its own, so with bands there are only so many.
static int64_t open_borders(Job *job, Wavefront *wavefront, const Tiles *tiles, int64_t resident) {
  int64_t block_bytes = tile_rows(tiles) * passed_words(tiles) * 4 * (TILE_THREADS / tiles->shape.lanes);
  int64_t needed = gm_divide_up(wavefront->slots, slots_in_block(tiles));
  double affordable = (double)job->device->memory_bytes / 32 / (double)(block_bytes + 1);
  int64_t blocks = (int64_t)fmax(1, fmin(fmin((double)needed, (double)resident), affordable));
  wavefront->args.ticket = job_alloc(job, 8);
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
  int64_t blocks = gm_divide_up(work->end_item - work->first_item, slots_in_block(tiles));
  if (has_bands(tiles))
    job_fill(job, wavefront->args.ticket, 0, 8);
  Launch launch = {gm_min(blocks, tiles->most_blocks), TILE_THREADS};
  return job_launch(job, tiles->kernel, launch, &wavefront->args);
}

const WavefrontPlan lanes_plan = {prepare, run};
