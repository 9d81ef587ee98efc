// What a lane holds of a table: WIDTH columns of the row it last computed. Columns past the table's end
// repeat its last one; nothing real depends on them, and they neither store nor fault. With IS_PAIRED, `it`
// is two items with the same columns, and each value is a pair.
//
// The plan defines GROUP, WIDTH, TABLES and PASSED, and prints Cell, Row, Column, Entry, row_at, column_at,
// margin_cell, capture_last_row, and next_cell or next_pair.

enum { LANES = 32, ITEMS = 1 + IS_PAIRED };
#define ALL_LANES 0xffffffffu

typedef struct {
  Cell above[WIDTH];
  Cell between; // left of above[0]
  Gathered gathered[WIDTH];
} Held;

typedef struct {
  int first, last; // the lane's first column, and the table's last
  bool is_real[ITEMS];
  Column column[WIDTH];
  Held held;
} Tile;

// One row's entries of the profile, for a lane's columns.
enum { PIECE_ENTRIES = 16 / sizeof(Entry), PIECES = (WIDTH + PIECE_ENTRIES - 1) / PIECE_ENTRIES };

typedef union __align__(16) {
  u32 word[4];
  Entry entry[PIECE_ENTRIES];
}
Piece;

typedef struct {
  Piece of[ITEMS][PIECES];
  Entry own[WIDTH]; // instead, with HAS_OWN_INPUT
} Entries;

// What pairs need to know of a step: the halves whose item has this row, and how many of the latest rows to
// gather. Gathering two in every other step takes one instruction for both.
typedef struct {
  u32 live;
  int gathers;
} Beat;

INLINE int at_most(int value, int limit) { return value < limit ? value : limit; }

// The rows to run for columns [first, first + width). With a window they begin and end with a row that lies
// wholly outside it, so that the rows skipped would change nothing.
INLINE int first_row_for(const Item *it, i64 first) {
  return SKIPS_ROWS ? (int)clamp_index((first - band_high(it) - 1) / SLOPE, ROWS) : 0;
}
INLINE int end_row_for(const Item *it, i64 first, int width) {
  return SKIPS_ROWS ? (int)clamp_index((first + width - band_low(it) + SLOPE - 1) / SLOPE, ROWS) + 1
                    : (int)ROWS;
}

#if IS_PAIRED

INLINE Cell margin_of(Item *it, int row, int column) {
  Cell first = margin_cell(it, row, column), second = margin_cell(it + 1, row, column);
#pragma unroll
  for (int t = 0; t < TABLES; t++)
    first.of[t] = pair_of(first.of[t] + bias_of(it, t), second.of[t] + bias_of(it, t));
  return first;
}

INLINE Cell cell_of(const Item *it, Cell pair, int item) {
#pragma unroll
  for (int t = 0; t < TABLES; t++)
    pair.of[t] = half_of(pair.of[t], item) - bias_of(it, t);
  return pair;
}

// An item that has no such row keeps its last.
INLINE Cell run_cell(Item *it, Tile *tile, int k, int row, Row of_row, const Entries *entries, Beat beat,
                     Cell left, Cell between) {
  const Value entry =
      pair_of_bytes(entries->of[0][k / 16].word[k % 16 / 4], entries->of[1][k / 16].word[k % 16 / 4], k % 4);
  Cell above = tile->held.above[k], made = next_pair(it, entry, above, left, between);
#pragma unroll
  for (int t = 0; t < TABLES; t++)
    made.of[t] = (Value)(made.of[t] & beat.live | above.of[t] & ~beat.live);
#if HAS_TALLY
  Total *best = &tile->held.gathered[k].value;
  if (beat.gathers > 1)
    *best = (SEEKS < 0 ? min_pairs : max_pairs)(*best, term_of(it, row, 0, above).value);
  if (beat.gathers > 0)
    *best = (SEEKS < 0 ? min_pairs : max_pairs)(*best, term_of(it, row, 0, made).value);
#endif
  return made;
}

INLINE Gathered gathered_at_first(void) {
  Gathered none = nothing_gathered();
#if HAS_TALLY
  none.value = twice(-SEEKS * 0x7fff);
#endif
  return none;
}

#if HAS_TALLY
// Pairs keep no coordinates, so a lane's columns can be joined before they are widened.
INLINE Gathered best_of_pairs(const Item *it, const Tile *tile, int item) {
  Gathered best = tile->held.gathered[0];
#pragma unroll
  for (int k = 1; k < WIDTH; k++)
    if (tile->first + k <= tile->last)
      best.value = (SEEKS < 0 ? min_pairs : max_pairs)(best.value, tile->held.gathered[k].value);
  best.value = half_of(best.value, item) - bias_of(it, TALLY_TABLE);
  return best;
}
#endif

#else

INLINE Cell margin_of(Item *it, int row, int column) { return margin_cell(it, row, column); }
INLINE Cell cell_of(const Item *it, Cell cell, int item) { return cell; }
INLINE Gathered gathered_at_first(void) { return nothing_gathered(); }

INLINE Cell run_cell(Item *it, Tile *tile, int k, int row, Row of_row, const Entries *entries, Beat beat,
                     Cell left, Cell between) {
  const int column = at_most(tile->first + k, tile->last);
  const Piece piece = entries->of[0][k / PIECE_ENTRIES];
  const Entry entry = HAS_OWN_INPUT        ? entries->own[k]
                      : sizeof(Entry) == 1 ? (Entry)(i8)(piece.word[k % 16 / 4] >> k % 4 * 8)
                                           : piece.entry[k % PIECE_ENTRIES];
  const int own = column - SHEAR * row;
  const bool is_in_table = !SHEAR || (u32)own < (u32)TABLE_COLUMNS;
  Cell made =
      next_cell(it, tile->is_real[0] && tile->first + k <= tile->last && is_in_table, row,
                is_in_table ? own : 0, of_row, tile->column[k], entry, tile->held.above[k], left, between);
#if SHEAR
  const Cell margin = margin_tables(it, row, own);
#pragma unroll
  for (int t = 0; t < OWN_TABLES; t++)
    made.of[t] = is_in_table ? made.of[t] : margin.of[t];
#endif
  tile->held.gathered[k] = gather(it, tile->held.gathered[k], true, row, column, made);
  return made;
}

#endif

INLINE void open_tile(Item *it, Tile *tile, int first_row, int first) {
  tile->first = first;
  tile->last = (int)COLUMNS - 1;
  tile->held.between = margin_of(it, first_row - 1, at_most(first - 1, tile->last));
#pragma unroll
  for (int k = 0; k < WIDTH; k++) {
    tile->column[k] = column_at(it, at_most(first + k, tile->last));
    tile->held.above[k] = margin_of(it, first_row - 1, at_most(first + k, tile->last));
    tile->held.gathered[k] = gathered_at_first();
  }
}

// Returns the row's last cell.
INLINE Cell run_row(Item *it, Tile *tile, int row, Row of_row, const Entries *entries, Beat beat, Cell left) {
  Cell between = tile->held.between;
  tile->held.between = left;
#pragma unroll
  for (int k = 0; k < WIDTH; k++) {
    left = run_cell(it, tile, k, row, of_row, entries, beat, left, between);
    between = tile->held.above[k];
    tile->held.above[k] = left;
  }
  if (tile->is_real[0])
    store_row(it, row, tile->first, tile->held.above);
  return left;
}

INLINE Cell from_lane_before(Cell cell) {
#pragma unroll
  for (int t = 0; t < TABLES; t++)
    if (GROUP > 1 && PASSED >> t & 1)
      cell.of[t] = __shfl_up_sync(ALL_LANES, cell.of[t], 1, GROUP);
  return cell;
}

// After the last row: stores one item's captures, and adds its columns to its tally.
INLINE Tally close_tile(Item *it, const Tile *tile, int item, Tally tally) {
#pragma unroll
  for (int k = 0; k < WIDTH; k++)
    if (tile->is_real[item] && tile->first + k <= tile->last) {
      const int own = tile->first + k - SHEAR * ((int)ROWS - 1);
      if (!SHEAR || own >= 0)
        capture_last_row(it + item, own, cell_of(it, tile->held.above[k], item));
      if (!IS_PAIRED)
        tally = merge(tally, tally_of(it + item, tile->held.gathered[k], tile->first + k));
    }
#if IS_PAIRED && HAS_TALLY
  if (tile->is_real[item] && tile->first <= tile->last)
    tally = merge(tally, tally_of(it + item, best_of_pairs(it, tile, item), tile->first));
#endif
  return tally;
}

INLINE Tally tally_of_group(Tally tally) {
#pragma unroll
  for (int distance = 1; HAS_TALLY && distance < GROUP; distance *= 2) {
    Tally other = {__shfl_xor_sync(ALL_LANES, tally.value, distance),
                   __shfl_xor_sync(ALL_LANES, tally.key, distance)};
    tally = merge(tally, other);
  }
  return tally;
}
