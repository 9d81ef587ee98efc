// Folds contiguous rows; a whole array is one row. A group of threads, from one to a block, owns a piece of a
// row: every `pieces`-th tile of DEPTH packs a thread, so that the grid as a whole reads memory front to
// back. Only the group's first thread writes, to a place of the unit's own.

INLINE Summary add_single(const ReduceArgs &args, Summary summary, i64 row_start, Index at) {
  Mask mask = MASKED ? ((const Mask *)args.mask)[row_start + at] : 0;
  return add_cell(&args, summary, ((const Stored *)args.x)[row_start + at], mask, at);
}

INLINE Summary add_pack(const ReduceArgs &args, Summary summary, const Cells &cells, Index first) {
#pragma unroll
  for (int k = 0; k < PACK; k++)
    summary = add_cell(&args, summary, cells.x.at[k], cells.mask.at[k], first + k);
  return summary;
}

INLINE Summary fold_piece(const ReduceArgs &args, i64 row, Index piece, int lane, Watch &watch) {
  Index length = (Index)args.length, group = 1 << args.group_shift;
  i64 row_start = row * args.length + (WINDOWED ? args.skew : 0);
  // Packs are aligned in the array, so a row may begin and end with single cells.
  Index head = (Index)(-row_start & (PACK - 1));
  head = head < length ? head : length;
  Index tail = length - (length - head) % PACK, stride = group * PACK;
  tail = pauses(args) ? head + (Index)args.to : tail;
  Summary *carried = (Summary *)args.carried; // only one row at a time is cut into windows
  Summary summary = resumes(args) ? carried[piece * group + lane] : no_cells();
#pragma unroll 1
  for (Index at = lane; at < (piece == 0 && !resumes(args) ? head : 0); at += group)
    summary = add_single(args, summary, row_start, at);
  Index at = head + piece * DEPTH * stride + lane * PACK, leap = (Index)args.pieces * DEPTH * stride;
  at += WINDOWED ? (Index)args.from : 0;
  for (; at + (DEPTH - 1) * stride < tail && goes_on(args, watch); at += leap) {
    Cells cells[DEPTH];
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
      cells[d] = load_cells(args, row_start + at + d * stride);
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
      summary = add_pack(args, summary, cells[d], at + d * stride);
  }
#pragma unroll 1
  for (; at < tail && goes_on(args, watch); at += stride)
    summary = add_pack(args, summary, load_cells(args, row_start + at), at);
  if (pauses(args))
    return carried[piece * group + lane] = summary;
#pragma unroll 1
  for (at = tail + lane; at < (piece == 0 ? length : 0); at += group)
    summary = add_single(args, summary, row_start, at);
  return settle(summary);
}

// The fences order every block's partial result before its count, and the last count before the merging.
INLINE bool is_last_block(const ReduceArgs &args) {
  bool is_last = false;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicAdd(args.finished, 1u) == gridDim.x - 1;
    __threadfence();
  }
  return __syncthreads_or(is_last);
}

INLINE void merge_only_row(const ReduceArgs &args) {
  Summary summary = no_cells();
  for (int piece = threadIdx.x; piece < args.pieces; piece += THREADS)
    summary = merge_summaries(summary, ((const Summary *)args.partials)[piece]);
  summary = merge_block(summary);
  if (threadIdx.x == 0) {
    args.tallies[0] = write_results(&args, 0, summary, Tally{0, 0});
    *args.finished = 0;
  }
}

KERNEL rows(const __grid_constant__ ReduceArgs args) {
  int lane = threadIdx.x & ((1 << args.group_shift) - 1), groups = THREADS >> args.group_shift;
  Tally tally = {0, 0};
  Watch watch = {0, false};
  for (i64 first = args.first_unit + (i64)blockIdx.x * groups; first < args.end_unit;
       first += (i64)gridDim.x * groups) {
    i64 unit = first + (threadIdx.x >> args.group_shift);
    i64 row = args.pieces == 1 ? unit : unit / args.pieces, piece = unit - row * args.pieces;
    Summary summary = unit < args.end_unit ? fold_piece(args, row, (Index)piece, lane, watch) : no_cells();
    if (pauses(args))
      continue;
    summary = merge_group(summary, args.group_shift);
    if (lane == 0 && unit < args.end_unit)
      tally = write_piece(&args, piece, row, summary, tally);
  }
  if (pauses(args))
    return;
  if (args.pieces == 1)
    write_tally(args, tally);
  else if (args.finished && is_last_block(args))
    merge_only_row(args);
}
