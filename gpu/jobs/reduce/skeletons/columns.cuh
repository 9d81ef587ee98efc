// Folds along an axis that is not the last. A thread owns PACK neighbouring columns; a block is `across` such
// threads side by side and `down` above each other, so even a few columns are read as contiguous memory. A
// piece is every `pieces`-th band of DEPTH x down rows. Only the top row of threads writes, each to its own
// columns.

struct PackSummary {
  Summary of[PACK];
};

INLINE void add_row(const ReduceArgs &args, PackSummary &summaries, const Cells &cells, Index row) {
#pragma unroll
  for (int k = 0; k < PACK; k++)
    summaries.of[k] = add_cell(&args, summaries.of[k], cells.x.at[k], cells.mask.at[k], row);
}

INLINE void fold_piece(const ReduceArgs &args, PackSummary &summaries, i64 output, Index piece, int level,
                       Watch &watch) {
  i64 outer = args.outer == 1 ? 0 : output / args.inner;
  i64 top = output + outer * (args.length - 1) * args.inner, stride = args.down * args.inner;
  Index length = (Index)(WINDOWED ? args.to : args.length);
  Index row = (WINDOWED ? (Index)args.from : 0) + piece * DEPTH * args.down + level;
  Index leap = (Index)args.pieces * DEPTH * args.down;
  for (; row + (DEPTH - 1) * args.down < length && goes_on(args, watch); row += leap) {
    Cells cells[DEPTH];
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
      cells[d] = load_cells(args, top + row * args.inner + d * stride);
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
      add_row(args, summaries, cells[d], row + d * args.down);
  }
#pragma unroll 1
  for (; row < length && goes_on(args, watch); row += args.down)
    add_row(args, summaries, load_cells(args, top + row * args.inner), row);
}

// Right in the top row of threads. In each round the lower half hands its summaries up.
INLINE Summary merge_down(const ReduceArgs &args, Summary summary, int level) {
  __shared__ Summary handed[THREADS];
  for (int levels = args.down; levels > 1;) {
    int upper = (levels + 1) / 2;
    __syncthreads();
    if (level >= upper && level < levels)
      handed[threadIdx.x] = summary;
    __syncthreads();
    if (level + upper < levels)
      summary = merge_summaries(summary, handed[threadIdx.x + upper * args.across]);
    levels = upper;
  }
  return summary;
}

KERNEL columns(const __grid_constant__ ReduceArgs args) {
  int level = threadIdx.x / args.across, side = threadIdx.x % args.across;
  Tally tally = {0, 0};
  Watch watch = {0, false};
  for (i64 unit = args.first_unit + blockIdx.x; unit < args.end_unit; unit += gridDim.x) {
    i64 piece = args.pieces == 1 ? 0 : unit / args.tiles;
    i64 output = ((unit - piece * args.tiles) * args.across + side) * PACK;
    bool has_columns = level < args.down && output < args.outer * args.inner;
    PackSummary summaries = {};
    PackSummary *carried = (PackSummary *)args.carried;
    i64 slot = ((piece * args.down + level) * args.inner + output) / PACK; // windows have one `outer`
    if (has_columns && resumes(args))
      summaries = carried[slot];
    if (has_columns)
      fold_piece(args, summaries, output, (Index)piece, level, watch);
    if (has_columns && pauses(args))
      carried[slot] = summaries;
    if (pauses(args))
      continue;
#pragma unroll
    for (int k = 0; k < PACK; k++) {
      Summary summary = merge_down(args, settle(summaries.of[k]), level);
      if (has_columns && level == 0)
        tally = write_piece(&args, piece, output + k, summary, tally);
    }
  }
  if (args.pieces == 1)
    write_tally(args, tally);
}
