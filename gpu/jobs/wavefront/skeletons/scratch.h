// Where a cell lies in a team's scratch: in a line of LINE cells for each row, or for each of the last RING
// fronts. There is a margin of one cell all round. The plan defines IS_SKEWED, SKEW, RING and LINE.

INLINE i64 scratch_place(const Item *it, i64 i0, i64 i1) {
  i64 row = row_index(it, ROW_AXIS == 0 ? i0 : i1) + 1,
      column = column_index(it, ROW_AXIS == 0 ? i1 : i0) + 1;
  if (IS_SKEWED && RING)
    return ((row * SKEW + column) & (RING - 1)) * LINE + row;
  return (RING ? row & (RING - 1) : row) * LINE + column;
}

// What a thread does with the cell that it computes.
typedef struct {
  bool owns, stores; // it reports the cell's fault; and with both, it writes the scratch
  // In trapezoids only
  bool shares; // it writes `near`
  int turn;    // the row's place in `near`
  Value *near;
} Visit;
