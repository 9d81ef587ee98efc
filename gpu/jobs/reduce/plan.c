// Divides a reduction among threads. The division, and so the order of every sum, follows from the shape, the
// types and the device alone.
//
// `force` takes the plans "whole" and "long" (a block for each piece of a row), "short" (part of a warp for
// each row), "wide" and "narrow" (columns), or on the CPU "strips"; and the keys read below.
#include "gpu/jobs/reduce/reduce.h"

enum { LOAD_BYTES = 16 };

// The tuning table, measured on an H100.
enum {
  THREADS = 256,
  BLOCKS_PER_SM = 4,
  BLOCKS_PER_SM_FOR_STATS = 3, // whose summaries need more registers
  BLOCKS_PER_SM_FOR_COLUMN_STATS = 2,
  DEPTH = 4,
  MOST_COLUMNS_PER_THREAD = 4,
  SHORT_ROW_PACKS = 1024, // a warp takes rows up to this long
  WIDE_ACROSS = 64,
  ROWS_PER_THREAD = 16, // the fewest that repay merging threads' columns
  TURNS_PER_PIECE = 2,  // the fewest that repay the merge kernel
  EVEN_WAVES = 4,       // with this many, a part-filled last wave matters little
  PIECES_PER_MERGER = 4,
  WAVES_WHEN_SLICED = 32,
};

enum {
  CPU_ROW_CELLS = 128,
  CPU_FEWEST_CELLS = 8,
  CPU_FEWEST_PASSES = 16,
  CPU_PIECE_PASSES = 2048,
  CPU_CELLS_PER_THREAD = 1 << 17
};

// Leaves room to step past the end of a row without overflow.
static const int64_t LONGEST_WITH_SHORT_INDICES = 1 << 30, MOST_PIECES = 4096;

static int floor_log2(int64_t value) { return value > 1 ? 63 - __builtin_clzll((uint64_t)value) : 0; }

static int forced_power_of_two(const Job *job, const char *key, int64_t fallback, int64_t low, int64_t high) {
  return 1 << floor_log2(job_forced_within(job, key, fallback, low, high));
}

static int widest_pack(const Reduction *reduction) {
  size_t size = gm_dtype_size(reduction->x.dtype),
         mask_size = reduction->masked ? gm_dtype_size(reduction->mask.dtype) : 1;
  return (int)(LOAD_BYTES / (size > mask_size ? size : mask_size));
}

// Narrow loads need more of them in flight.
static int choose_depth(const Job *job, const Reduction *reduction, int pack) {
  bool is_narrow = pack * gm_dtype_size(reduction->x.dtype) < LOAD_BYTES / 2;
  return job_forced_within(job, "depth", is_narrow ? 2 * DEPTH : DEPTH, 1, 16);
}

// A GPU reads all of its memory in some tens of milliseconds, so only a costly `where` needs several slices.
static bool is_sliced(const Job *job, const Reduction *reduction) {
  return job_forced(job, "sliced", reduction->is_costly);
}

// `sets` of outputs could each keep a block busy for `turns`; `grid` blocks run at once.
static int choose_pieces(const Job *job, const Reduction *reduction, int64_t sets, int64_t turns,
                         int64_t grid) {
  grid *= is_sliced(job, reduction) ? WAVES_WHEN_SLICED : 1;
  int64_t wanted = 2 * sets <= grid ? grid / sets : gm_divide_up(EVEN_WAVES * grid, sets);
  return job_forced_within(job, "pieces", gm_min(wanted, turns / TURNS_PER_PIECE), 1, MOST_PIECES);
}

static void plan_rows(Job *job, const Reduction *reduction, int64_t grid, Plan *plan, ReduceArgs *args) {
  Variant *variant = &plan->variant;
  int widest = widest_pack(reduction);
  // Single cells at the ends of a very short row cost more than packs save.
  int64_t aligned = reduction->length & -reduction->length;
  bool tiny = reduction->outer > 1 && reduction->length < 8 * (int64_t)widest;
  variant->kernel = "rows";
  variant->skeleton = "reduce/skeletons/rows.cuh";
  variant->pack = forced_power_of_two(job, "pack", tiny ? aligned : widest, 1, widest);
  variant->depth = job_forced_within(job, "depth", DEPTH, 1, 16);
  int64_t packs = reduction->length / variant->pack;
  bool is_short = job_forces_any_plan(job) ? job_forces_plan(job, "short")
                                           : packs <= SHORT_ROW_PACKS && reduction->outer >= WARP;
  int group =
      is_short ? forced_power_of_two(job, "group", packs / variant->depth, 1, WARP) : variant->threads;
  variant->streams = !is_short;
  args->group_shift = floor_log2(group);
  args->pieces =
      choose_pieces(job, reduction, reduction->outer, is_short ? 0 : packs / group / variant->depth, grid);
  args->finished = reduction->outer == 1 && !is_sliced(job, reduction) ? job->counter : NULL;
  plan->units = reduction->outer * args->pieces;
  plan->fold.blocks = gm_min(gm_divide_up(plan->units, variant->threads / group), grid);
  plan->slice_step = grid * (variant->threads / group);
  job_describe_plan(job, "%s: %d threads for each of %lld pieces, loading %d cells at a time",
                    is_short                ? "short rows"
                    : reduction->outer == 1 ? "whole array"
                                            : "long rows",
                    group, (long long)plan->units, variant->pack);
}

static void plan_columns(Job *job, const Reduction *reduction, int64_t grid, Plan *plan, ReduceArgs *args) {
  Variant *variant = &plan->variant;
  int64_t widest =
      gm_min(gm_min(widest_pack(reduction), MOST_COLUMNS_PER_THREAD), reduction->inner & -reduction->inner);
  variant->kernel = "columns";
  variant->skeleton = "reduce/skeletons/columns.cuh";
  variant->pack = forced_power_of_two(job, "pack", widest, 1, widest);
  variant->depth = choose_depth(job, reduction, variant->pack);
  int64_t packs = reduction->inner / variant->pack;
  bool is_wide = job_forces_any_plan(job) ? job_forces_plan(job, "wide") : packs >= WIDE_ACROSS;
  int64_t most_down = gm_clamp(reduction->length / ROWS_PER_THREAD, 1, variant->threads);
  int64_t across = is_wide ? WIDE_ACROSS : gm_min(packs, WIDE_ACROSS);
  args->across = job_forced_within(
      job, "across", gm_clamp(across, variant->threads / most_down, variant->threads), 1, variant->threads);
  args->down = variant->threads / args->across;
  args->tiles = gm_divide_up(reduction->outer * packs, args->across);
  args->pieces =
      choose_pieces(job, reduction, args->tiles, reduction->length / args->down / variant->depth, grid);
  variant->streams = true;
  plan->units = args->tiles * args->pieces;
  plan->fold.blocks = gm_min(plan->units, grid);
  plan->slice_step = grid;
  job_describe_plan(job, "%s columns: blocks of %d x %d threads with %d columns each, in %lld pieces",
                    is_wide ? "wide" : "narrow", args->down, args->across, variant->pack, args->pieces);
}

static void plan_merge(const Reduction *reduction, int64_t grid, Plan *plan, const ReduceArgs *args) {
  int threads = plan->variant.threads;
  int shift = floor_log2(args->pieces / PIECES_PER_MERGER);
  plan->merge_group_shift = 1 << shift > WARP ? floor_log2(threads) : shift;
  plan->merge =
      (Launch){gm_min(gm_divide_up(reduction->outputs, threads >> plan->merge_group_shift), grid), threads};
}

static int blocks_per_sm(const Reduction *reduction) {
  if (!reduction->wants[DEVIATION])
    return BLOCKS_PER_SM;
  return reduction->inner == 1 ? BLOCKS_PER_SM_FOR_STATS : BLOCKS_PER_SM_FOR_COLUMN_STATS;
}

static bool plan_gpu(Job *job, const Reduction *reduction, Plan *plan, ReduceArgs *args) {
  bool for_rows =
      job_forces_plan(job, "whole") || job_forces_plan(job, "long") || job_forces_plan(job, "short");
  bool for_columns = job_forces_plan(job, "wide") || job_forces_plan(job, "narrow");
  if (job_forces_any_plan(job) && !for_columns && !(for_rows && reduction->inner == 1))
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "force: the plans are wide and narrow, and for the last axis whole, long and short");
  Variant *variant = &plan->variant;
  variant->threads = plan->fold.threads =
      forced_power_of_two(job, "threads", THREADS, 2 * (int64_t)WARP, 512);
  plan->fold.args_bytes = sizeof *args;
  variant->blocks_per_sm = blocks_per_sm(reduction);
  int64_t grid =
      job_forced_within(job, "blocks", (int64_t)variant->blocks_per_sm * job->device->processors, 1, 1 << 20);
  (reduction->inner == 1 && !for_columns ? plan_rows : plan_columns)(job, reduction, grid, plan, args);
  if (!is_sliced(job, reduction))
    plan->slice_step = plan->units;
  if (args->pieces > 1 && !args->finished)
    plan_merge(reduction, grid, plan, args);
  return true;
}

static void plan_cpu(Job *job, const Reduction *reduction, Plan *plan, ReduceArgs *args) {
  plan->variant.kernel = "strips";
  plan->variant.skeleton = "reduce/skeletons/strips.c";
  args->across = (int)gm_min(reduction->inner, STRIP_CELLS);
  int64_t down = gm_min(CPU_ROW_CELLS / args->across, reduction->length / CPU_FEWEST_PASSES);
  args->down = job_forced_within(job, "down", down * args->across < CPU_FEWEST_CELLS ? 1 : down, 1,
                                 STRIP_CELLS / args->across);
  args->piece_rows = args->down * job_forced_within(job, "passes", CPU_PIECE_PASSES, 1, CPU_PIECE_PASSES);
  args->pieces = reduction->length ? gm_divide_up(reduction->length, args->piece_rows) : 1;
  args->tiles = gm_divide_up(reduction->inner, args->across);
  plan->units = reduction->outer * args->tiles * args->pieces;
  int64_t worthwhile = gm_min(plan->units, gm_dense_count(&reduction->x) / CPU_CELLS_PER_THREAD);
  plan->fold.blocks = job_forced_within(job, "blocks", worthwhile, 1, job->device->processors);
  plan->slice_step = plan->fold.blocks;
  if (args->pieces > 1)
    plan->merge.blocks = gm_clamp(reduction->outputs / STRIP_CELLS, 1, plan->fold.blocks);
  job_describe_plan(job, "strips of %d x %d cells in %lld pieces, on %lld threads", args->down, args->across,
                    args->pieces, (long long)plan->fold.blocks);
}

bool reduce_plan(Job *job, const Reduction *reduction, Plan *plan, ReduceArgs *args) {
  plan->variant.long_indices =
      reduction->length > LONGEST_WITH_SHORT_INDICES || job_forced(job, "long_indices", 0);
  if (job->executor == EXECUTOR_CUDA)
    return plan_gpu(job, reduction, plan, args);
  plan_cpu(job, reduction, plan, args);
  return true;
}
