// Tiles on the CPU. A thread owns an item and its scratch, and runs along the anti-diagonals, whose cells are
// independent and so run as vectors. It keeps the last three, indexed by column, with a margin cell at either
// end.
//
// The plan defines IS_PURE (the cell neither stores nor faults) and HAS_FOLDS.

#define POINTER(T, name) T *name;

typedef struct {
  struct {
    ROW_PARTS(POINTER)
  } row; // last row first, so that they ascend along a diagonal
  struct {
    COLUMN_PARTS(POINTER)
  } column;
  __typeof__(nothing_gathered().value) *gathered_value;
  __typeof__(nothing_gathered().row) *gathered_row;
  Value *cells;
  i64 line; // the room for one table's diagonal
} Lines;

typedef struct {
  Value *of[TABLES];
} Diagonal;

// The plan allows 8 bytes for each element.
INLINE Lines lines_of(const Front *args, i64 team) {
  i64 rows = args->scratch_rows, columns = args->scratch_columns,
      *next = (i64 *)args->scratch + team * args->scratch_words;
  Lines lines = {.line = columns};
#define TAKE_ROWS(T, name) lines.row.name = (T *)((next += rows) - rows);
#define TAKE_COLUMNS(T, name) lines.column.name = (T *)((next += columns) - columns);
  ROW_PARTS(TAKE_ROWS)
  COLUMN_PARTS(TAKE_COLUMNS)
  lines.gathered_value = (void *)next;
  lines.gathered_row = (void *)(next + columns);
  lines.cells = (Value *)(next + 2 * columns);
  return lines;
}

INLINE Diagonal diagonal_at(const Lines *lines, i64 number) {
  Diagonal diagonal;
  for (int t = 0; t < TABLES; t++)
    diagonal.of[t] = lines->cells + ((number + 3) % 3 * TABLES + t) * lines->line + 1;
  return diagonal;
}

INLINE Cell cell_in(Diagonal diagonal, i64 column) {
  Cell cell;
#pragma GCC unroll 8
  for (int t = 0; t < TABLES; t++)
    cell.of[t] = diagonal.of[t][column];
  return cell;
}

INLINE void put_in(Diagonal diagonal, i64 column, Cell cell) {
#pragma GCC unroll 8
  for (int t = 0; t < TABLES; t++)
    diagonal.of[t][column] = cell.of[t];
}

INLINE void fill_lines(Item *it, const Lines *lines) {
#define PUT_ROW(T, name) lines->row.name[at] = of_row.name;
#define PUT_COLUMN(T, name) lines->column.name[at] = of_column.name;
  for (i64 at = 0; at < ROWS + DIAGONAL_PADDING; at++) {
    Row of_row = row_at(it, (int)max_i64(0, ROWS - 1 - at));
    ROW_PARTS(PUT_ROW)
  }
  for (i64 at = 0; at < COLUMNS + DIAGONAL_PADDING; at++) {
    Column of_column = column_at(it, (int)min_i64(at, COLUMNS - 1));
    COLUMN_PARTS(PUT_COLUMN)
    lines->gathered_value[at] = nothing_gathered().value;
    lines->gathered_row[at] = nothing_gathered().row;
  }
  put_in(diagonal_at(lines, -2), -1, margin_cell(it, -1, -1));
  put_in(diagonal_at(lines, -1), -1, margin_cell(it, 0, -1));
  put_in(diagonal_at(lines, -1), 0, margin_cell(it, -1, 0));
}

INLINE Row row_in(const Item *it, Lines lines, i64 number, i64 column) {
  Row of_row;
#define GET_ROW(T, name) of_row.name = (lines.row.name + (ROWS - 1 - number))[column];
  ROW_PARTS(GET_ROW)
  return of_row;
}

INLINE Column column_in(Lines lines, i64 column) {
  Column of_column;
#define GET_COLUMN(T, name) of_column.name = lines.column.name[column];
  COLUMN_PARTS(GET_COLUMN)
  return of_column;
}

// A pure cell also runs past `last`, to fill the last vector.
INLINE void run_cell(Item *it, Lines lines, Diagonal now, Diagonal before, Diagonal older, i64 number,
                     i64 column, int last, Entry entry) {
  const int real_column = IS_PURE ? min_i32((int)column, last) : (int)column, row = (int)number - real_column;
  Cell made =
      next_cell(it, true, row, real_column, row_in(it, lines, number, column), column_in(lines, column),
                entry, cell_in(before, column), cell_in(before, column - 1), cell_in(older, column - 1));
  put_in(now, column, made);
#if HAS_TALLY
  Gathered so_far = {lines.gathered_value[column], lines.gathered_row[column]};
  so_far = gather(it, so_far, (int)column <= last, row, real_column, made);
  lines.gathered_value[column] = so_far.value;
  if (KEEPS_ROWS && !SPARE_BITS)
    lines.gathered_row[column] = so_far.row;
#endif
}

// With a window, a diagonal runs from one cell outside it to another.
INLINE void run_diagonal(Item *it, const Lines *lines, i64 number, Diagonal now, Diagonal before,
                         Diagonal older) {
  const i64 lowest = max_i64(0, number - ROWS + 1), highest = min_i64(COLUMNS - 1, number);
  const int first = (int)(SKIPS_ROWS ? lowest + clamp_index(((number + band_low(it)) >> 1) - 1 - lowest,
                                                            highest - lowest + 1)
                                     : lowest);
  const int last = (int)(SKIPS_ROWS ? lowest + clamp_index(((number + band_high(it)) >> 1) + 1 - lowest,
                                                           highest - lowest + 1)
                                    : highest);
  const Lines own = *lines;
#if IS_PURE
  for (i64 start = first; start <= last; start += DIAGONAL_PADDING) {
    Entry entries[DIAGONAL_PADDING] = {0};
    for (int at = (int)start; HAS_SCATTERED && at <= min_i64(last, start + DIAGONAL_PADDING - 1); at++)
      entries[at - start] =
          scattered_at(it, (int)number - at, at, row_in(it, own, number, at), column_in(own, at));
#pragma omp simd simdlen(DIAGONAL_PADDING)
    for (i64 lane = 0; lane < DIAGONAL_PADDING; lane++)
      run_cell(it, own, now, before, older, number, start + lane, last, HAS_SCATTERED ? entries[lane] : 0);
  }
#else
#if !HAS_FOLDS
#pragma GCC ivdep
#endif
  for (i64 column = first; column <= last; column++)
    run_cell(it, own, now, before, older, number, column, last, 0);
#endif
  put_in(now, first - 1, margin_cell(it, (int)min_i64(number - first + 1, ROWS - 1), first - 1));
  put_in(now, last + 1, margin_cell(it, (int)number - last - 1, (int)min_i64(last + 1, COLUMNS - 1)));
  if (number >= ROWS - 1)
    capture_last_row(it, (int)lowest,
                     first == lowest ? cell_in(now, first) : margin_cell(it, (int)ROWS - 1, (int)lowest));
  may_go_on(it, min_i32(last - first + 1, WORK_BETWEEN_POLLS));
}

INLINE void run_item(const Front *args, Item *it, const Lines *lines) {
  const i64 diagonals = ROWS + COLUMNS - 1;
  if (ROWS == 0 || COLUMNS == 0)
    return;
  if (args->from == 0)
    fill_lines(it, lines);
  Diagonal now = diagonal_at(lines, args->from), before = diagonal_at(lines, args->from - 1),
           older = diagonal_at(lines, args->from - 2);
  for (i64 number = args->from; number < min_i64(args->to, diagonals) && !it->stopped; number++) {
    run_diagonal(it, lines, number, now, before, older);
    const Diagonal spent = older;
    older = before;
    before = now;
    now = spent;
  }
  if (!HAS_TALLY || args->from >= diagonals || args->to < diagonals)
    return;
  Tally tally = no_tally();
  for (int column = 0; column < COLUMNS; column++)
    tally = merge(
        tally, tally_of(it, (Gathered){lines->gathered_value[column], lines->gathered_row[column]}, column));
  write_tally(it, tally);
}

KERNEL(run_diagonals, Front) {
  const Lines lines = lines_of(args, team->index);
  FOR_ITEMS(team, item, &args->work) {
    Item it = item_at(&args->work.frame, item, team->index);
    if (is_stopped(it.status))
      return;
    run_item(args, &it, &lines);
  }
}
