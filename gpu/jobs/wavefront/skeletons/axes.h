// Kernels count rows and columns in the order of the loops, so that a cell's neighbours are always above it
// or to its left. The plan defines ROW_AXIS, ROWS, TABLE_COLUMNS, ROWS_ASCEND and COLUMNS_ASCEND.

// Each row may be laid SHEAR places to the right of the one before, which brings cells that lie above and to
// the right into line. INDICES takes the table's own columns.
#define COLUMNS (TABLE_COLUMNS + SHEAR * (ROWS - 1))

// Each is its own inverse.
INLINE i64 row_index(const Item *it, i64 row) { return ROWS_ASCEND ? row : ROWS - 1 - row; }
INLINE i64 column_index(const Item *it, i64 column) {
  return COLUMNS_ASCEND ? column : TABLE_COLUMNS - 1 - column;
}

// Declares the formula's own indices.
#define INDICES(row, column)                                                                                 \
  const i64 i0 = ROW_AXIS == 0 ? row_index(it, row) : column_index(it, column);                              \
  const i64 i1 = ROW_AXIS == 0 ? column_index(it, column) : row_index(it, row);

// If IS_BANDED, a cell can be in the window, or in a sheared table, only if its column - SLOPE * row is from
// band_low to band_high.
enum { SLOPE = SHEAR ? SHEAR : 1 };
INLINE i64 band_low(const Item *it) { return (SHEAR || ROWS_ASCEND ? 0 : COLUMNS - ROWS) - WINDOW; }
INLINE i64 band_high(const Item *it) { return band_low(it) + 2 * WINDOW + (SHEAR ? TABLE_COLUMNS : 0); }
