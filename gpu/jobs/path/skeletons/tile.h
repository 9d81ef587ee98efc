// A launch computes one diagonal of tiles. A team owns a tile: it reads that tile's part of the two lines
// before it, which earlier launches wrote, and then writes its part of the two after it. No other tile of
// the diagonal is in the same row or column of tiles, so none touches those parts.
//
// The plan defines Value, TABLES, HALO_ROWS, HALO_COLUMNS, CUTS_COLUMNS and WIDEST_GAP, and prints
// has_fixed_row and has_fixed_column.

typedef struct {
  Value of[TABLES];
} Cell;

typedef struct {
  i64 row, column;   // its first place
  i64 rows, columns; // as far as the item's margin
  Cell *cells;       // its first place, with the halo before it
  i64 stride;
  Cell *before[2], *after[2]; // null where there is no such tile
  bool is_plain;              // general statements define all of it, and its halo
} Tile;

// In memory, to the cell whose indices are so much higher.
INLINE i64 distance(i64 along_i, i64 along_j, i64 stride) {
  const i64 rows = ROW_AXIS == 0 ? along_i : along_j, columns = ROW_AXIS == 0 ? along_j : along_i;
  return (ROWS_ASCEND ? rows : -rows) * stride + (COLUMNS_ASCEND ? columns : -columns);
}

INLINE Item item_in_slot(const Tracing *args, i64 slot) {
  const i64 position = args->first_position + slot;
  return item_at(&args->work.frame, args->items ? args->items[position] : position, 0);
}

INLINE i64 tile_stride(const Tracing *args) { return args->tile[1] + HALO_COLUMNS; }

INLINE Cell *tile_cells(const Tracing *args, i64 number) {
  return (Cell *)args->tiles + (number * (args->tile[0] + HALO_ROWS) + HALO_ROWS) * tile_stride(args) +
         HALO_COLUMNS;
}

// `a` and `b` count tiles within the level.
INLINE Cell *kept_tile(const Tracing *args, i64 slot, i64 a, i64 b) {
  return tile_cells(args, (slot * args->level.room[0] + a) * args->level.room[1] + b);
}

// What the tile `along` this loop and `across` it needs from the one before.
INLINE Cell *border(const Tracing *args, i64 slot, int loop, i64 along, i64 across) {
  const Level *level = &args->level;
  const i64 cells = loop == 0 ? HALO_ROWS * args->tile[1] : HALO_COLUMNS * (args->tile[0] + HALO_ROWS);
  if (along == level->count[loop] || (along == 0 && !level->inputs[loop]))
    return 0;
  if (along == 0)
    return (Cell *)level->inputs[loop] + across * cells;
  const i64 kept = quotient(along, level->every), line = kept * level->every == along ? kept : 0;
  return (Cell *)level->lines[loop] +
         ((slot * level->line_count[loop] + line) * level->room[!loop] + across) * cells;
}

// The least and the greatest i - j in the tile and its halo.
INLINE void find_gaps(const Item *it, const Tile *tile, i64 gaps[2]) {
  const i64 top = row_index(it, tile->row - HALO_ROWS - 1),
            bottom = row_index(it, tile->row + tile->rows - 2);
  const i64 left = column_index(it, tile->column - HALO_COLUMNS - 1),
            right = column_index(it, tile->column + tile->columns - 2);
  const i64 low = min_i64(top, bottom) - max_i64(left, right),
            high = max_i64(top, bottom) - min_i64(left, right);
  gaps[0] = ROW_AXIS == 0 ? low : -high;
  gaps[1] = ROW_AXIS == 0 ? high : -low;
}

INLINE bool is_plain(const Tracing *args, const Item *it, const Tile *tile) {
  return CUTS_COLUMNS && tile->row > HALO_ROWS && tile->column > HALO_COLUMNS &&
         tile->row + args->tile[0] <= ROWS + 1 && tile->column + args->tile[1] <= COLUMNS + 1 &&
         !has_fixed_row(it, tile->row, tile->rows) && !has_fixed_column(it, tile->column, tile->columns);
}

// False if it lies outside the item or the window: then no cell that is defined reads what it would pass on.
INLINE bool open_tile(const Tracing *args, const Team *team, const Item *it, i64 slot, i64 a, Tile *tile) {
  const i64 b = args->diagonal - a;
  tile->row = (args->level.first[0] + a) * args->tile[0];
  tile->column = (args->level.first[1] + b) * args->tile[1];
  tile->rows = min_i64(args->tile[0], ROWS + 2 - tile->row);
  tile->columns = min_i64(args->tile[1], COLUMNS + 2 - tile->column);
  i64 gaps[2];
  find_gaps(it, tile, gaps);
  if (tile->rows <= 0 || tile->columns <= 0 || gaps[0] > WIDEST_GAP || gaps[1] < -WIDEST_GAP)
    return false;
  tile->cells = args->level.keeps_tiles ? kept_tile(args, slot, a, b) : tile_cells(args, team->index);
  tile->stride = tile_stride(args);
  tile->before[0] = border(args, slot, 0, a, b);
  tile->before[1] = border(args, slot, 1, b, a);
  tile->after[0] = border(args, slot, 0, a + 1, b);
  tile->after[1] = border(args, slot, 1, b + 1, a);
  tile->is_plain = is_plain(args, it, tile) && gaps[0] >= -WIDEST_GAP && gaps[1] <= WIDEST_GAP;
  return true;
}

#define TILE_KERNEL(run_tile)                                                                                \
  KERNEL(run_tiles, Tracing) {                                                                               \
    FOR_ITEMS(team, unit, &args->work) {                                                                     \
      const i64 a = quotient(unit, args->slots), slot = unit - a * args->slots;                              \
      Item it = item_in_slot(args, slot);                                                                    \
      Tile tile;                                                                                             \
      if (open_tile(args, team, &it, slot, args->first_row + a, &tile))                                      \
        run_tile(args, team, &it, &tile);                                                                    \
    }                                                                                                        \
  }
