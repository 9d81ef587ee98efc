// Any tile, in memory, front by front. No cell of a front reads another of the same front, unless one thread
// walks that front alone; a barrier follows each front.
//
// The plan defines IS_SERIAL, HAS_SERIAL_ROWS and SKEW (0 for rows), and prints plain_cell and any_cell.

enum { ROWS_ABREAST = 4 };

INLINE Cell cell_in_tile(const Tracing *args, const Cell *cells, i64 row, i64 column) {
  return cells[row * tile_stride(args) + column];
}

// Declares `here` and `stride`, by which a step back reads a cell's neighbours.
#define NEIGHBOURHOOD(args, cells, row, column)                                                              \
  const i64 stride = tile_stride(args);                                                                      \
  const Cell *here = (cells) + (row)*stride + (column)

INLINE void run_cell(Item *it, const Tile *tile, bool is_plain, i64 row, i64 column) {
  Cell *here = tile->cells + row * tile->stride + column;
  if (is_plain)
    *here = plain_cell(it, tile->row + row, tile->column + column, here, tile->stride);
  else if (may_go_on(it, 1))
    *here = any_cell(it, tile->row + row, tile->column + column, here, tile->stride);
}

// A few rows at once, each a column behind the last, so that one thread has several chains to overlap.
INLINE void run_plain_alone(Item *it, const Tile *tile) {
  for (i64 first = 0; first < tile->rows; first += ROWS_ABREAST)
    for (i64 front = 0; front < tile->columns + ROWS_ABREAST - 1; front++)
      for (int k = 0; k < ROWS_ABREAST; k++)
        if (first + k < tile->rows && is_within(front - k, tile->columns))
          run_cell(it, tile, true, first + k, front - k);
}

INLINE void run_rows(Item *it, Team *team, const Tile *tile) {
  for (i64 row = 0; row < tile->rows; row++) {
    // Nothing reads the cells outside the window.
    const i64 middle = column_index(it, row_index(it, tile->row + row - 1)) + 1 - tile->column;
    const i64 reach = min_i64(WIDEST_GAP, 1LL << 40);
    const i64 first = max_i64(0, middle - reach),
              end = max_i64(first, min_i64(tile->columns, middle + reach + 1));
    if (IS_SERIAL || (HAS_SERIAL_ROWS && has_fixed_row(it, tile->row + row, 1))) {
      for (i64 column = first; team->rank == 0 && column < end; column++)
        run_cell(it, tile, false, row, column);
    } else {
      FOR_SHARE(team, column, first, end) { run_cell(it, tile, tile->is_plain, row, column); }
    }
    team_barrier(team);
  }
}

INLINE void run_skewed(Item *it, Team *team, const Tile *tile) {
  const i64 skew = SKEW > 0 ? SKEW : 1;
  for (i64 front = 0; front < (tile->rows - 1) * skew + tile->columns; front++) {
    const i64 first = (max_i64(0, front + 1 - tile->columns) + skew - 1) / skew;
    FOR_SHARE(team, row, first, min_i64(tile->rows, front / skew + 1)) {
      run_cell(it, tile, tile->is_plain, row, front - row * skew);
    }
    team_barrier(team);
  }
}

// Between a line and the tile's cells from `corner` on.
INLINE void copy_border(Team *team, Cell *line, Cell *corner, i64 rows, i64 columns, i64 stride, bool saves) {
  if (!line)
    return;
  FOR_SHARE(team, k, 0, rows * columns) {
    const i64 row = quotient(k, columns);
    Cell *cell = corner + row * stride + (k - row * columns);
    if (saves)
      line[k] = *cell;
    else
      *cell = line[k];
  }
}

INLINE void copy_borders(const Tracing *args, Team *team, const Tile *tile, bool saves) {
  Cell *const *lines = saves ? tile->after : tile->before;
  Cell *top = tile->cells - HALO_ROWS * tile->stride;
  copy_border(team, lines[0], top + saves * args->tile[0] * tile->stride, HALO_ROWS, args->tile[1],
              tile->stride, saves);
  copy_border(team, lines[1], top + saves * args->tile[1] - HALO_COLUMNS, tile->rows + HALO_ROWS,
              HALO_COLUMNS, tile->stride, saves);
  team_barrier(team);
}

INLINE void run_in_memory(const Tracing *args, Team *team, Item *it, const Tile *tile) {
  copy_borders(args, team, tile, false);
  if (TEAM_IS_THREAD && tile->is_plain)
    run_plain_alone(it, tile);
  else if (SKEW > 0 && !IS_SERIAL)
    run_skewed(it, team, tile);
  else
    run_rows(it, team, tile);
  copy_borders(args, team, tile, true);
}

TILE_KERNEL(run_in_memory)
