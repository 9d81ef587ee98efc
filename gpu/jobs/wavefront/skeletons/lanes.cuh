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

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) run_lanes(const __grid_constant__ Front args) {
  const Work *work = &args.work;
  const int lane = threadIdx.x % GROUP;
  const i64 item = work->first_item + (i64)blockIdx.x * (BLOCK_THREADS / GROUP) + threadIdx.x / GROUP;
  const bool has_stopped = is_stopped(work->frame.status);
  Item own = item_at(&work->frame, min_i64(item, work->end_item - 1), 0), *it = &own;
  Tile tile;
  open_tile(it, &tile, lane * WIDTH);
  Row next = row_at(it, 0);
  if (__any_sync(ALL_LANES, has_stopped))
    return;
  const int rows = item < work->end_item ? (int)ROWS : 0, steps = greatest_in_warp(rows) + GROUP - 1;
#pragma unroll UNROLL
  for (int step = 0; step < steps; step++) {
    const int row = step - lane;
    Cell left = from_lane_before(tile.held.above[WIDTH - 1]);
    if (row >= 0 && row < rows) {
      Row of_row = next;
      next = row_at(it, at_most(row + 1, rows - 1));
      if (lane == 0)
        left = margin_cell(it, row, -1);
      run_row(it, &tile, row, of_row, left);
    }
  }
  if (rows)
    finish_tile(it, &tile);
}
