// Many small tables. GROUP lanes of one warp own a table, WIDTH columns each, and each runs one row behind
// the lane before it, from which a shuffle brings its left neighbour. Nothing else is shared, so nothing can
// race.

INLINE int greatest_in_warp(int value) {
#pragma unroll
  for (int distance = GROUP; distance < LANES; distance *= 2) {
    int other = __shfl_xor_sync(ALL_LANES, value, distance);
    value = other > value ? other : value;
  }
  return value;
}

// A step is steady if every lane of the warp has a row in it, and another after that. Without the tests, the
// compiler renames registers from one row to the next instead of moving them.
template <bool IS_STEADY> INLINE void run_step(Item *it, Tile *tile, int lane, int row, int rows, Row *next) {
  Cell left = from_lane_before(tile->held.above[WIDTH - 1]);
  if (!IS_STEADY && (row < 0 || row >= rows))
    return;
  Row of_row = *next;
  *next = row_at(it, IS_STEADY ? row + 1 : at_most(row + 1, rows - 1));
  if (lane == 0)
    left = margin_cell(it, row, -1);
  run_row(it, tile, row, of_row, left);
}

INLINE void run_rows(Item *it, Tile *tile, int lane, Row next) {
  const int rows = (int)ROWS, steps = greatest_in_warp(rows) + GROUP - 1,
            fewest_rows = -greatest_in_warp(-rows);
  int step = 0;
#pragma unroll 1
  for (int end = GROUP - 1; step < steps; end = steps) {
#pragma unroll 1
    for (; step < end; step++)
      run_step<false>(it, tile, lane, step - lane, rows, &next);
#pragma unroll 1
    for (; step + UNROLL < fewest_rows; step += UNROLL)
#pragma unroll
      for (int u = 0; u < UNROLL; u++)
        run_step<true>(it, tile, lane, step + u - lane, rows, &next);
  }
}

// Lanes past the last item repeat it, without effect.
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, LEAST_BLOCKS)
    run_lanes(const __grid_constant__ Front args) {
  const Work *work = &args.work;
  const int lane = threadIdx.x % GROUP;
  const i64 item = work->first_item + (i64)blockIdx.x * (BLOCK_THREADS / GROUP) + threadIdx.x / GROUP;
  const bool has_stopped = is_stopped(work->frame.status);
  Item it = item_at(&work->frame, min_i64(item, work->end_item - 1), 0);
  Tile tile;
  open_tile(&it, &tile, lane * WIDTH, item < work->end_item);
  Row first = row_at(&it, 0);
  if (__any_sync(ALL_LANES, has_stopped))
    return;
  run_rows(&it, &tile, lane, first);
  finish_tile(&it, &tile);
}
