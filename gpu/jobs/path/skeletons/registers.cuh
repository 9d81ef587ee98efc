// A tile whose cells need only their three neighbours. The team is one warp: a lane holds WIDTH columns of
// one row, and runs a row behind the lane before it. The warp has read both borders before it overwrites
// them.
//
// The plan defines WIDTH and PASSED, a bit for each table that the next column reads, and prints plain_cell
// and any_cell.

enum { MOST_ROWS = 256 };

INLINE Cell from_lane_before(Cell cell) {
#pragma unroll
  for (int t = 0; t < TABLES; t++)
    if (PASSED >> t & 1)
      cell.of[t] = (Value)__shfl_up_sync(ALL_LANES, cell.of[t], 1);
  return cell;
}

// `inbox` holds the column before the tile, from the row above it on.
template <bool IS_PLAIN, bool MAY_KEEP>
INLINE void run_steps(Item *it, const Tile *tile, int lane, bool keeps, const Cell *inbox, Cell *above) {
  const int rows = (int)tile->rows, steps = rows + (int)(tile->columns - 1) / WIDTH, first = lane * WIDTH;
  const bool passes_on = lane == LANES - 1 && tile->after[1];
  Cell between = from_lane_before(above[WIDTH - 1]);
  if (lane == 0)
    between = inbox[0];
  if (passes_on)
    tile->after[1][0] = above[WIDTH - 1];
  for (int step = 0; step < steps; step++) {
    const int row = step - lane;
    Cell left = from_lane_before(above[WIDTH - 1]);
    if (row < 0 || row >= rows)
      continue;
    if (lane == 0)
      left = inbox[row + 1];
    const Cell next_between = left;
#pragma unroll
    for (int k = 0; k < WIDTH; k++) {
      left = IS_PLAIN ? plain_cell(it, tile->row + row, tile->column + first + k, above[k], left, between)
                      : any_cell(it, tile->row + row, tile->column + first + k, above[k], left, between);
      between = above[k];
      above[k] = left;
      if (MAY_KEEP && keeps)
        tile->cells[row * (LANES * WIDTH + 1) + first + k] = left;
    }
    between = next_between;
    if (passes_on)
      tile->after[1][row + 1] = left;
  }
}

INLINE void run_in_registers(const Tracing *args, Team *team, Item *it, const Tile *tile) {
  __shared__ Cell inbox[MOST_ROWS + 1];
  const int lane = team->lane;
  const bool keeps = args->level.keeps_tiles;
  const Cell unread = {};
  __syncwarp();
  for (int row = lane; row <= tile->rows; row += LANES) {
    inbox[row] = tile->before[1] ? tile->before[1][row] : unread;
    if (keeps)
      tile->cells[(row - 1) * tile->stride - 1] = inbox[row];
  }
  Cell above[WIDTH];
#pragma unroll
  for (int k = 0; k < WIDTH; k++) {
    above[k] = tile->before[0] ? tile->before[0][lane * WIDTH + k] : unread;
    if (keeps)
      tile->cells[lane * WIDTH + k - tile->stride] = above[k];
  }
  __syncwarp();
  if (!tile->is_plain)
    run_steps<false, true>(it, tile, lane, keeps, inbox, above);
  else if (keeps)
    run_steps<true, true>(it, tile, lane, true, inbox, above);
  else
    run_steps<true, false>(it, tile, lane, false, inbox, above);
#pragma unroll
  for (int k = 0; k < WIDTH; k++)
    if (tile->after[0])
      tile->after[0][lane * WIDTH + k] = above[k];
}

TILE_KERNEL(run_in_registers)
