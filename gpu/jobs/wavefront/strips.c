// Runs large tables on a GPU, each cut into strips that follow one another down the rows.
#include "gpu/jobs/wavefront/tiles.h"

#include <math.h>

static const double ROUND_BYTES = 1 << 28;

static int64_t border_bytes(const Wavefront *wavefront, int64_t items) {
  const Front *args = &wavefront->args;
  return args->strips > 1 ? items * args->scratch_rows * passed_words(wavefront->own) * 8 : 0;
}

// At least the size of Held for all of an item's lanes.
static int64_t paused_bytes(const Tiles *tiles, int64_t strips) {
  return strips * WARP *
         ((tiles->shape.columns + 1LL) * (tiles->holding.count * tiles->value_words * 4 + 16));
}

static bool prepare(Job *job, Wavefront *wavefront) {
  Tiles *tiles = wavefront->own;
  Front *args = &wavefront->args;
  TileShape shape = tiles->shape;
  int64_t width = (int64_t)WARP * shape.columns;
  args->strips = gm_divide_up(tile_columns(tiles), width);
  args->scratch_rows = tile_rows(tiles);
  double item_bytes = (double)(border_bytes(wavefront, 1) + paused_bytes(tiles, args->strips));
  double rounds =
      fmax(1, ceil((double)wavefront->slots /
                   floor(fmax(1, fmin(ROUND_BYTES / item_bytes, 256.0 * job->device->processors)))));
  int64_t items = (int64_t)fmax(1, ceil((double)wavefront->slots / rounds));
  args->ticket = job_alloc(job, 8);
  args->strips_done = job_alloc(job, items * 4);
  args->scratch = job_alloc(job, border_bytes(wavefront, items));
  args->paused = job_alloc(job, items * paused_bytes(tiles, args->strips));
  wavefront->round_items = items;
  wavefront->round_steps = gm_divide_up(tile_rows(tiles), shape.rows) + (args->strips - 1) * STRIP_LAG;
  wavefront->one_round_at_once = true;
  wavefront->slice = (int64_t)ceil((double)wavefront->round_steps *
                                   fmin(1, TILE_SLICE_SECONDS * rounds / tile_seconds(job, tiles, shape)));
  job->fills_device = items * args->strips * WARP > (int64_t)TILE_THREADS * job->device->processors;
  job_describe_plan(job, "register tiles: a warp for each strip, %d x %d cells a lane and step", shape.rows,
                    shape.columns);
  Text source = {0};
  start_tile_source(job, tiles, &source);
  text_add(&source, "enum { STAGED_STEPS = %d };\n", staged_steps(job, tiles, shape));
  text_skeleton(&source, "wavefront/skeletons/staging.cuh");
  text_skeleton(&source, "wavefront/skeletons/strips.cuh");
  return (tiles->kernel = job_kernel(job, job_compile(job, &source), "run_strips"));
}

// A few strips that touch memory for each cell are spread out, since a multiprocessor has one way to it.
static Launch launch_for(Job *job, const Tiles *tiles, int64_t strips) {
  int64_t warps = gm_divide_up(strips, job->device->processors);
  bool spreads = accesses_of_cell(tiles, tiles->shape) > 0 && warps * WARP < TILE_THREADS;
  int threads = spreads ? (int)warps * WARP : TILE_THREADS;
  int64_t blocks = gm_divide_up(strips * WARP, threads),
          resident = job_resident_blocks(job, tiles->kernel, TILE_THREADS, 0);
  return (Launch){gm_min(blocks, resident), threads};
}

static bool run(Job *job, Wavefront *wavefront) {
  const Tiles *tiles = wavefront->own;
  Front *args = &wavefront->args;
  int64_t items = args->work.end_item - args->work.first_item, begun = gm_divide_up(args->to, STRIP_LAG);
  int64_t steps = wavefront->round_steps - (args->strips - 1) * STRIP_LAG;
  args->first_strip = args->from < steps ? 0 : (args->from - steps) / STRIP_LAG + 1;
  args->end_strip = gm_min(begun, args->strips);
  if (args->end_strip <= args->first_strip)
    return true;
  if (args->from == 0)
    job_fill(job, args->scratch, 0, border_bytes(wavefront, items));
  if (args->from == 0 && tiles->returns->tally)
    job_fill(job, args->strips_done, 0, items * 4);
  job_fill(job, args->ticket, 0, 8);
  return job_launch(job, tiles->kernel, launch_for(job, tiles, items * (args->end_strip - args->first_strip)),
                    args);
}

const WavefrontPlan strips_plan = {prepare, run};
