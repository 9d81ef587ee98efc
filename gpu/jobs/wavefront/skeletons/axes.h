// Kernels count rows and columns in the order of the loops, so that a cell's neighbours are always above it
// or to its left. The plan defines ROW_AXIS, ROWS, COLUMNS, ROWS_ASCEND and COLUMNS_ASCEND.

// Each is its own inverse.
INLINE i64 row_index(const Item *it, i64 row) { return ROWS_ASCEND ? row : ROWS - 1 - row; }
INLINE i64 column_index(const Item *it, i64 column) { return COLUMNS_ASCEND ? column : COLUMNS - 1 - column; }

// Declares the formula's own indices.
#define INDICES(row, column)                                                                                 \
  const i64 i0 = ROW_AXIS == 0 ? row_index(it, row) : column_index(it, column);                              \
  const i64 i1 = ROW_AXIS == 0 ? column_index(it, column) : row_index(it, row);

// If IS_BANDED, no cell is in the window unless its column - row is from band_low to band_high.
INLINE i64 band_low(const Item *it) { return (ROWS_ASCEND ? 0 : COLUMNS - ROWS) - WINDOW; }
INLINE i64 band_high(const Item *it) { return band_low(it) + 2 * WINDOW; }
