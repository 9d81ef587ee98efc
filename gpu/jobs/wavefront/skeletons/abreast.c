// Small tables on the CPU. A thread owns ITEMS_ABREAST items of one shape, and its scratch. It walks their
// tables together, row by row, so each vector holds the same cell of several items. Places past the batch's
// end repeat its last item, and store nothing.

#define FOR_ABREAST(k) for (int k = 0; k < ITEMS_ABREAST; k++)
#define ABREAST(T, name) T name[ITEMS_ABREAST];

typedef struct {
  Value of[TABLES][ITEMS_ABREAST];
} Cells;

typedef struct {
  ROW_PARTS(ABREAST)
} Rows;

// What is kept of a column.
typedef struct {
  COLUMN_PARTS(ABREAST)
  Cells above;
#if HAS_TALLY
  ABREAST(Total, gathered_value)
  ABREAST(int, gathered_row)
#endif
} Columns;

INLINE Cell cell_in(const Cells *cells, int k) {
  Cell cell;
#pragma GCC unroll 8
  for (int t = 0; t < TABLES; t++)
    cell.of[t] = cells->of[t][k];
  return cell;
}

INLINE void put_in(Cells *cells, int k, Cell cell) {
#pragma GCC unroll 8
  for (int t = 0; t < TABLES; t++)
    cells->of[t][k] = cell.of[t];
}

INLINE void open_columns(Item *it, Columns *columns, int k) {
#define PUT_COLUMN(T, name) columns[column].name[k] = of_column.name;
  for (int column = 0; column < COLUMNS; column++) {
    Column of_column = column_at(it, column);
    COLUMN_PARTS(PUT_COLUMN)
    put_in(&columns[column].above, k, margin_cell(it, -1, column));
#if HAS_TALLY
    columns[column].gathered_value[k] = nothing_gathered().value;
    columns[column].gathered_row[k] = nothing_gathered().row;
#endif
  }
}

INLINE Row row_in(const Rows *rows, int k) {
  Row of_row;
#define GET_ROW(T, name) of_row.name = rows->name[k];
  ROW_PARTS(GET_ROW)
  return of_row;
}

INLINE Column column_in(const Columns *at, int k) {
  Column of_column;
#define GET_COLUMN(T, name) of_column.name = at->name[k];
  COLUMN_PARTS(GET_COLUMN)
  return of_column;
}

INLINE void run_cell(Item *it, int row, int column, int k, const Rows *rows, Columns *at, Entry entry,
                     Cells *left, Cells *between) {
  const Cell above = cell_in(&at->above, k);
  const Cell made = next_cell(it, true, row, column, row_in(rows, k), column_in(at, k), entry, above,
                              cell_in(left, k), cell_in(between, k));
  put_in(between, k, above);
  put_in(left, k, made);
  put_in(&at->above, k, made);
#if HAS_TALLY
  Gathered so_far = {at->gathered_value[k], at->gathered_row[k]};
  so_far = gather(it, so_far, true, row, column, made);
  at->gathered_value[k] = so_far.value;
  if (KEEPS_ROWS && !SPARE_BITS)
    at->gathered_row[k] = so_far.row;
#endif
}

// With a window, a row starts outside it, so the columns left behind hold the edge.
INLINE void run_row(Item *items, Item *it, Columns *columns, int row) {
  const int first = SKIPS_ROWS ? (int)clamp_index(row + band_low(it) - 1, COLUMNS) : 0;
  const int last = (int)(SKIPS_ROWS ? clamp_index(row + band_high(it), COLUMNS) : COLUMNS - 1);
  Rows rows;
  Cells left, between;
#define PUT_ROW(T, name) rows.name[k] = of_row.name;
  FOR_ABREAST(k) {
    Row of_row = row_at(items + k, row);
    ROW_PARTS(PUT_ROW)
    put_in(&left, k, margin_cell(items + k, row, first - 1));
    put_in(&between, k, margin_cell(items + k, row - 1, first - 1));
  }
  for (int column = first; column <= last; column++) {
    Entry entries[ITEMS_ABREAST];
    FOR_ABREAST(k)
    entries[k] = scattered_at(it, row, column, row_in(&rows, k), column_in(columns + column, k));
#pragma omp simd
    FOR_ABREAST(k) run_cell(it, row, column, k, &rows, columns + column, entries[k], &left, &between);
  }
}

INLINE void close_item(Item *it, const Columns *columns, int k) {
  Tally tally = no_tally();
  for (int column = 0; column < COLUMNS; column++) {
    const Columns *at = columns + column;
    capture_last_row(it, column, cell_in(&at->above, k));
#if HAS_TALLY
    tally = merge(tally, tally_of(it, (Gathered){at->gathered_value[k], at->gathered_row[k]}, column));
#endif
  }
  write_tally(it, tally);
}

KERNEL(run_abreast, Front) {
  Columns *columns = (Columns *)((i64 *)args->scratch + team->index * args->scratch_words);
  FOR_ITEMS(team, slot, &args->work) {
    const i64 first = slot * ITEMS_ABREAST, count = min_i64(ITEMS_ABREAST, args->slots.count[0] - first);
    Item items[ITEMS_ABREAST];
    FOR_ABREAST(k) {
      items[k] = item_at(&args->work.frame, first + min_i64(k, count - 1), team->index);
      open_columns(items + k, columns, k);
    }
    Item shared = items[0], *it = &shared;
    for (int row = 0; row < ROWS; row++) {
      if (is_stopped(it->status))
        return;
      run_row(items, it, columns, row);
    }
    for (int k = 0; k < count; k++)
      close_item(items + k, columns, k);
  }
}
