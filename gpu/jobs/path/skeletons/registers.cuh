// A tile whose cells need only their three neighbours. The team is one warp: a lane holds WIDTH columns of
// one row, and runs a row behind the lane before it. The warp has read both borders before it overwrites
// them.
//
// The plan defines WIDTH, MAY_NARROW and PASSED, a bit for each table that the next column reads. It prints
// plain_cell, narrow_cell (the same unless MAY_NARROW) and any_cell; the last needs the tables' edges in each
// neighbour that is undefined.

enum { MOST_ROWS = 256 };

typedef Cell CellFunction(Item *it, i64 row, i64 column, Cell above, Cell left, Cell between);

// ---- A kept tile lies as it is written: a line for each step of the warp, in which the lanes' values are
// side by side. Row by row, each lane would write a sector of its own, which is several times slower. The
// lines wrap around, so that the tile is no larger; the column before it comes last.

typedef struct {
  Value *first;
  int between_tables;
} Stored;

INLINE Stored stored_in_line(const Tracing *args, const Cell *cells, int line, int k, int lane) {
  Stored stored = {(Value *)(cells - tile_stride(args) - 1) + (line * WIDTH + k) * (TABLES * LANES) + lane,
                   LANES};
  return stored;
}

// Either index may be -1.
INLINE Stored stored_at(const Tracing *args, const Cell *cells, int row, int column) {
  const int lines = (int)args->tile[0] + 1, lane = max_i32(column, 0) / WIDTH;
  int line = row + 1 + lane;
  while (line >= lines) // once at most, unless the tile is very short
    line -= lines;
  const Stored before = {stored_in_line(args, cells, lines, 0, 0).first + (row + 1) * TABLES, 1};
  return column < 0 ? before : stored_in_line(args, cells, line, column - lane * WIDTH, lane);
}

INLINE void store(Stored stored, Cell cell) {
#pragma unroll
  for (int t = 0; t < TABLES; t++)
    stored.first[t * stored.between_tables] = cell.of[t];
}

INLINE Cell cell_in_tile(const Tracing *args, const Cell *cells, i64 row, i64 column) {
  const Stored stored = stored_at(args, cells, (int)row, (int)column);
  Cell cell;
#pragma unroll
  for (int t = 0; t < TABLES; t++)
    cell.of[t] = stored.first[t * stored.between_tables];
  return cell;
}

// Declares `here` and `stride`, by which a step back reads a cell's neighbours.
#define NEIGHBOURHOOD(args, cells, row, column)                                                              \
  const Cell square[] = {                                                                                    \
      cell_in_tile(args, cells, (row)-1, (column)-1), cell_in_tile(args, cells, (row)-1, column),            \
      cell_in_tile(args, cells, row, (column)-1), cell_in_tile(args, cells, row, column)};                   \
  const Cell *here = square + 3;                                                                             \
  const i64 stride = 2

// ---- Computing

INLINE Cell from_lane_before(Cell cell) {
#pragma unroll
  for (int t = 0; t < TABLES; t++)
    if (PASSED >> t & 1)
      cell.of[t] = (Value)__shfl_up_sync(ALL_LANES, cell.of[t], 1);
  return cell;
}

// `inbox` holds the column before the tile, from the row above it on.
template <CellFunction next_cell>
INLINE void run_steps(const Tracing *args, Item *it, const Tile *tile, int lane, bool keeps,
                      const Cell *inbox, Cell *above) {
  const int rows = (int)tile->rows, steps = rows + (int)(tile->columns - 1) / WIDTH, first = lane * WIDTH;
  const bool passes_on = lane == LANES - 1 && tile->after[1];
  Cell between = from_lane_before(above[WIDTH - 1]);
  if (lane == 0)
    between = inbox[0];
  if (passes_on)
    tile->after[1][0] = above[WIDTH - 1];
  for (int step = 0, line = 0; step < steps; step++) {
    line = line < args->tile[0] ? line + 1 : 0;
    const int row = step - lane;
    Cell left = from_lane_before(above[WIDTH - 1]);
    if (row < 0 || row >= rows)
      continue;
    if (lane == 0)
      left = inbox[row + 1];
    const Cell next_between = left;
#pragma unroll
    for (int k = 0; k < WIDTH; k++) {
      left = next_cell(it, tile->row + row, tile->column + first + k, above[k], left, between);
      between = above[k];
      above[k] = left;
    }
#pragma unroll
    for (int k = 0; keeps && k < WIDTH; k++)
      store(stored_in_line(args, tile->cells, line, k, lane), above[k]);
    between = next_between;
    if (passes_on)
      tile->after[1][row + 1] = left;
  }
}

// A tile outside the window has passed nothing on.
INLINE Cell border_cell(Item *it, const Cell *line, int k, i64 row, i64 column) {
  const i64 gap = row_index(it, row - 1) - column_index(it, column - 1);
  const Cell unread = {};
  return line && abs_i64(gap) <= WIDEST_GAP ? line[k] : any_cell(it, -1, -1, unread, unread, unread);
}

INLINE bool is_small(Cell cell, i64 limit) {
  bool all = true;
#pragma unroll
  for (int t = 0; t < TABLES; t++)
    all &= cell.of[t] > -limit && cell.of[t] < limit;
  return all;
}

INLINE void run_in_registers(const Tracing *args, Team *team, Item *it, const Tile *tile) {
  __shared__ Cell inbox[MOST_ROWS + 1];
  const int lane = team->lane, first = lane * WIDTH;
  const bool keeps = args->level.keeps_tiles;
  bool is_narrow = MAY_NARROW;
  __syncwarp();
  for (int row = lane; row <= tile->rows; row += LANES) {
    inbox[row] = border_cell(it, tile->before[1], row, tile->row + row - 1, tile->column - 1);
    is_narrow = is_narrow && is_small(inbox[row], args->narrow_limit);
    if (keeps)
      store(stored_at(args, tile->cells, row - 1, -1), inbox[row]);
  }
  Cell above[WIDTH];
#pragma unroll
  for (int k = 0; k < WIDTH; k++) {
    above[k] = border_cell(it, tile->before[0], first + k, tile->row - 1, tile->column + first + k);
    is_narrow = is_narrow && is_small(above[k], args->narrow_limit);
    if (keeps)
      store(stored_at(args, tile->cells, -1, first + k), above[k]);
  }
  __syncwarp();
  is_narrow = MAY_NARROW && __all_sync(ALL_LANES, is_narrow);
  if (!tile->is_plain)
    run_steps<any_cell>(args, it, tile, lane, keeps, inbox, above);
  else if (!keeps && is_narrow == MAY_NARROW) // by far the most tiles, so they have a loop without the stores
    run_steps<narrow_cell>(args, it, tile, lane, false, inbox, above);
  else if (is_narrow)
    run_steps<narrow_cell>(args, it, tile, lane, true, inbox, above);
  else
    run_steps<plain_cell>(args, it, tile, lane, keeps, inbox, above);
#pragma unroll
  for (int k = 0; k < WIDTH; k++)
    if (tile->after[0])
      tile->after[0][first + k] = above[k];
}

TILE_KERNEL(run_in_registers)
