// Several rows between grid barriers. A block has a thread for each of its columns, and keeps the last few
// rows in shared memory, with the edge wherever a table has no cell. With each row, SIDEWAYS more columns at
// either end go stale; the block owns those that never do, and only they are stored or may fault. The rows
// that it starts from lie apart, in the scratch, from those being stored.
//
// The plan defines BUNCH, LEADING_ROWS and TRAILING_ROWS, and prints load_near, parts_at, run_inner_cell and
// run_margin_cell.

enum { OVERLAP = FRONTS_AT_ONCE * SIDEWAYS, OWNED = BLOCK_THREADS - 2 * OVERLAP };

typedef struct {
  i64 column;
  int nearest; // column inside the table
  bool is_inside, exists, owns;
  Value *near;
} Thread;

// Parts that need no table are worked out a bunch ahead, so that no row waits for memory.
INLINE void work_out_parts(Item *it, const Thread *thread, int first_row, Parts *parts) {
  const i64 first = min_i32(max_i32(first_row, 0), (int)ROWS - BUNCH);
#pragma unroll
  for (int turn = 0; turn < BUNCH; turn++)
    parts[turn] = parts_at(it, first + turn, thread->nearest);
}

// A ring needs only the rows that the next trapezoid or `return` could read.
INLINE void run_inner_rows(Item *it, const Thread *thread, int first_row, const Parts *parts) {
#pragma unroll
  for (int turn = 0; turn < BUNCH; turn++) {
    const bool stores = !RING || turn + max_i32(ROWS_BACK, 1) >= BUNCH;
    run_inner_cell(it, (i64)first_row + turn, thread->nearest,
                   Visit{thread->owns && thread->is_inside, stores, thread->is_inside, turn, thread->near},
                   parts[turn]);
    if (HAS_SIDE_MARGINS && thread->exists && !thread->is_inside)
      run_margin_cell(it, first_row + turn, thread->column,
                      Visit{thread->owns, stores, true, turn, thread->near});
    __syncthreads();
  }
}

INLINE void run_any_rows(Item *it, const Thread *thread, i64 first_row, int rows) {
#pragma unroll 1
  for (int turn = 0; turn < rows; turn++) {
    if (thread->exists)
      run_cell(it, first_row + turn, thread->column, Visit{thread->owns, true, true, turn, thread->near});
    __syncthreads();
  }
}

INLINE void run_trapezoid(Item *it, const Thread *thread, int first_row, int end_row) {
  const bool has_bunch = ROWS >= BUNCH && COLUMNS > 0;
  Parts coming[BUNCH] = {}, parts[BUNCH];
  if (has_bunch)
    work_out_parts(it, thread, first_row, coming);
#pragma unroll
  for (int turn = -NEAR_ROWS; turn < 0; turn++)
    load_near(it, first_row + turn, thread->column,
              thread->exists && turn >= -ROWS_BACK && first_row + turn >= -1, turn, thread->near);
  __syncthreads();
#pragma unroll 1
  for (int row = first_row; row < end_row; row += BUNCH) {
#pragma unroll
    for (int turn = 0; turn < BUNCH; turn++)
      parts[turn] = coming[turn];
    if (has_bunch)
      work_out_parts(it, thread, row + BUNCH, coming);
    if (has_bunch && row >= LEADING_ROWS && row + BUNCH <= min_i64(end_row, ROWS - TRAILING_ROWS))
      run_inner_rows(it, thread, row, parts);
    else
      run_any_rows(it, thread, row, min_i32(BUNCH, end_row - row));
  }
}

INLINE void run_trapezoids(Item *it, i64 first_row, int rows) {
  __shared__ Value lines[NEAR_TABLES * NEAR_ROWS * NEAR_LINE];
  for (i64 first = (i64)blockIdx.x * OWNED - 1; first <= COLUMNS; first += (i64)gridDim.x * OWNED) {
    const i64 column = first - OVERLAP + threadIdx.x;
    const Thread thread = {column,
                           (int)max_i64(0, min_i64(column, COLUMNS - 1)),
                           is_within(column, COLUMNS),
                           column >= -HAS_SIDE_MARGINS && column < COLUMNS + HAS_SIDE_MARGINS,
                           threadIdx.x - OVERLAP < OWNED,
                           lines + SIDEWAYS + threadIdx.x};
    run_trapezoid(it, &thread, (int)first_row, (int)first_row + rows);
  }
}
