// What the printed parts of the walk use.

typedef struct {
  int table; // -1 for no cell
  i64 i, j;
} Link;

INLINE Link link_to(int table, i64 i, i64 j) {
  Link link = {table, i, j};
  return link;
}

INLINE Link no_link(void) { return link_to(-1, 0, 0); }

// The first NaN wins, as it is the value that min and max pass on.
#define BEATS(value, better, best) ((best) == (best) && ((value) != (value) || (value)better(best)))

INLINE i64 row_place(const Item *it, i64 i, i64 j) { return row_index(it, ROW_AXIS == 0 ? i : j) + 1; }
INLINE i64 column_place(const Item *it, i64 i, i64 j) { return column_index(it, ROW_AXIS == 0 ? j : i) + 1; }

typedef struct {
  const Cell *cells; // null if the level does not hold the tile
  i64 top, left;     // its first place
} KeptTile;

INLINE KeptTile tile_around(const Tracing *args, i64 slot, i64 row, i64 column) {
  const Level *level = &args->level;
  const i64 a = quotient(row, args->tile[0]), b = CUTS_COLUMNS ? quotient(column, args->tile[1]) : 0;
  KeptTile tile = {0, a * args->tile[0], b * args->tile[1]};
  if (is_within(a - level->first[0], level->count[0]) && is_within(b - level->first[1], level->count[1]))
    tile.cells = kept_tile(args, slot, a - level->first[0], b - level->first[1]);
  return tile;
}

INLINE Cell kept_cell(const Tracing *args, i64 slot, i64 row, i64 column) {
  const KeptTile tile = tile_around(args, slot, row, column);
  return cell_in_tile(args, tile.cells, row - tile.top, column - tile.left);
}

// For a read in `return`, of which one index at most varies if it has been gathered.
INLINE Cell returned_place(const Tracing *args, const Item *it, i64 slot, i64 i, i64 j, int read,
                           bool i_varies, bool j_varies) {
  const i64 row = row_place(it, i, j), column = column_place(it, i, j);
  if (!args->gathered[0])
    return kept_cell(args, slot, row, column);
  return ((const Cell *)args->gathered[read])[((ROW_AXIS == 0 ? i_varies : j_varies) ? row : 0) +
                                              ((ROW_AXIS == 0 ? j_varies : i_varies) ? column : 0)];
}
