// Several rows between grid barriers. A block has a thread for each of its columns, and keeps the last few
// rows in shared memory. With each row, SIDEWAYS more columns at either end go stale; the block owns those
// that never do, and only they are stored or may fault. The rows that it starts from lie apart, in the
// scratch, from those being stored.

enum { OVERLAP = FRONTS_AT_ONCE * SIDEWAYS, OWNED = BLOCK_THREADS - 2 * OVERLAP };

INLINE void run_trapezoid(Item *it, i64 first_row, int rows, i64 column, Value *near) {
  const bool exists = column >= -HAS_SIDE_MARGINS && column < COLUMNS + HAS_SIDE_MARGINS;
  const bool owns = (int)threadIdx.x >= OVERLAP && (int)threadIdx.x < OVERLAP + OWNED;
  // Loading all the rows' inputs at once brings them into the cache in the time of one. The sum is never
  // used, but storing it keeps the loads.
  f32 touched = 0;
  if (is_within(column, COLUMNS) && ROWS > 0)
#pragma unroll
    for (int r = 0; r < FRONTS_AT_ONCE; r++)
      touched += touch_inputs(it, clamp_index(first_row + r, ROWS), column);
  {
    const i64 row = first_row;
    NEAR(0, 0, 0) = (Value)f32_bits(touched);
  }
  for (i64 row = max_i64(-1, first_row - ROWS_BACK); exists && row < first_row; row++)
    load_near(it, row, column, near);
  __syncthreads();
  for (i64 row = first_row; row < first_row + rows; row++) {
    if (exists)
      run_cell(it, row, column, owns, near);
    __syncthreads();
  }
}

INLINE void run_trapezoids(Item *it, i64 first_row, int rows) {
  __shared__ Value lines[NEAR_TABLES * NEAR_ROWS * NEAR_LINE];
  for (i64 first = (i64)blockIdx.x * OWNED - 1; first <= COLUMNS; first += (i64)gridDim.x * OWNED)
    run_trapezoid(it, first_row, rows, first - OVERLAP + threadIdx.x, lines + SIDEWAYS + threadIdx.x);
}
