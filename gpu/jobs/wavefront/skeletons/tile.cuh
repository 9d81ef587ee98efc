// What a lane holds of a table: WIDTH columns of the row it last computed. Columns past the table's end
// repeat its last one; nothing real depends on them, and they neither store nor fault.
//
// The plan defines GROUP, WIDTH, TABLES and PASSED, and prints Cell, Row, Column, row_at, column_at,
// margin_cell, next_cell and finish_item.

enum { LANES = 32 };
#define ALL_LANES 0xffffffffu

typedef struct {
  Cell above[WIDTH];
  Cell between; // left of above[0]
} Held;

typedef struct {
  int first, last; // the lane's first column, and the table's last
  bool is_real;
  Column column[WIDTH];
  Held held;
} Tile;

INLINE int at_most(int value, int limit) { return value < limit ? value : limit; }

INLINE void open_tile(Item *it, Tile *tile, int first, bool is_real) {
  tile->is_real = is_real;
  tile->first = first;
  tile->last = (int)COLUMNS - 1;
  tile->held.between = margin_cell(it, -1, at_most(first - 1, tile->last));
#pragma unroll
  for (int k = 0; k < WIDTH; k++) {
    tile->column[k] = column_at(it, at_most(first + k, tile->last));
    tile->held.above[k] = margin_cell(it, -1, at_most(first + k, tile->last));
  }
}

// Returns the row's last cell.
INLINE Cell run_row(Item *it, Tile *tile, int row, Row of_row, Cell left) {
  Cell between = tile->held.between;
  tile->held.between = left;
#pragma unroll
  for (int k = 0; k < WIDTH; k++) {
    Cell above = tile->held.above[k];
    int column = tile->first + k;
    left = next_cell(it, tile->is_real && column <= tile->last, row, at_most(column, tile->last), of_row,
                     tile->column[k], above, left, between);
    tile->held.above[k] = left;
    between = above;
  }
  return left;
}

INLINE Cell from_lane_before(Cell cell) {
#pragma unroll
  for (int t = 0; t < TABLES; t++)
    if (PASSED >> t & 1)
      cell.of[t] = __shfl_up_sync(ALL_LANES, cell.of[t], 1, GROUP);
  return cell;
}

// After the last row.
INLINE void finish_tile(Item *it, const Tile *tile) {
  int wanted = tile->last - tile->first;
  Cell last = tile->held.above[0];
#pragma unroll
  for (int k = 1; k < WIDTH; k++)
#pragma unroll
    for (int t = 0; t < TABLES; t++)
      last.of[t] = k == wanted ? tile->held.above[k].of[t] : last.of[t];
  if (tile->is_real && wanted >= 0 && wanted < WIDTH)
    finish_item(it, last);
}
