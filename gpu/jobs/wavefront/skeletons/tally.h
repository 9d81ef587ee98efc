// Gathers a fold over all cells as they are computed: first for each column, then over the columns, in an
// order that timing cannot change. Ties go to the lowest (i, j).
//
// With HAS_TALLY, the plan defines SEEKS (1 for a max, -1 for a min, 0 for a sum), KEEPS_ROWS, SPARE_BITS,
// IS_REAL and WIDE, and prints Total, term_of and write_tally.

#if HAS_TALLY

typedef WIDE(Best) Tally; // its key is LARGEST_I64 while it is empty

typedef struct {
  Total value;
  int row; // with KEEPS_ROWS and no SPARE_BITS: the winner's index along the rows' axis, or -1
} Gathered;

#define FARTHEST(T) (IS_REAL ? (T)INF_f64 : sizeof(T) == 4 ? (T)0x7fffffff : (T)LARGEST_I64)
#define IDENTITY(T) (SEEKS == 0 ? (T)0 : SEEKS < 0 ? FARTHEST(T) : -FARTHEST(T) - (T)!IS_REAL)
#define ROW_MASK ((1 << SPARE_BITS) - 1)

INLINE Gathered nothing_gathered(void) {
  Gathered none = {IDENTITY(Total), -1};
  return none;
}

INLINE Tally no_tally(void) {
  Tally none;
  none.value = IDENTITY(Wide);
  none.key = LARGEST_I64;
  return none;
}

INLINE Total combined(Total a, Total b) {
#if IS_REAL
  return SEEKS == 0 ? a + b : SEEKS < 0 ? WIDE(min)(a, b) : WIDE(max)(a, b);
#else
  return SEEKS == 0 ? (Total)add_i64(a, b) : SEEKS < 0 ? (a < b ? a : b) : (a > b ? a : b);
#endif
}

INLINE bool beats(Total a, Total b) { return (SEEKS < 0 ? a < b : a > b) | ((a != a) & (b == b)); }

INLINE Gathered gather(Item *it, Gathered so_far, bool is_real, int row, int column, Cell cell) {
  const Term term = term_of(it, row, column, cell);
  const int index = (int)row_index(it, row);
  Gathered next = {combined(so_far.value, term.value), index};
  bool takes = is_real & term.counts;
#if SPARE_BITS
  next.value = combined(so_far.value,
                        (Total)((u32)term.value * (ROW_MASK + 1) + (SEEKS < 0 ? index : ROW_MASK - index)));
#elif KEEPS_ROWS
  next.value = term.value;
  takes &=
      (so_far.row < 0) | (ROWS_ASCEND ? beats(term.value, so_far.value) : !beats(so_far.value, term.value));
#endif
  so_far.value = takes ? next.value : so_far.value;
  so_far.row = takes ? next.row : so_far.row;
  return so_far;
}

INLINE Tally merge(Tally a, Tally b) {
  if (SEEKS != 0)
    return SEEKS < 0 ? WIDE(least)(a, b) : WIDE(greatest)(a, b);
  a.value = WIDE(add)(a.value, b.value);
  return a;
}

INLINE Tally tally_of(const Item *it, Gathered gathered, int column) {
#if SPARE_BITS
  const int low = gathered.value & ROW_MASK;
  gathered.row = gathered.value == IDENTITY(Total) ? -1 : SEEKS < 0 ? low : ROW_MASK - low;
  gathered.value >>= SPARE_BITS;
#endif
  const i64 row = gathered.row + 1, across = column_index(it, column) + 1;
  if (!KEEPS_ROWS)
    return WIDE(best)(gathered.value, 0);
  return row ? WIDE(best)(gathered.value,
                          ROW_AXIS == 0 ? row * COORDS_ROW + across : across * COORDS_ROW + row)
             : no_tally();
}

#else

typedef Best_f32 Tally;
typedef struct {
  char value, row;
} Gathered;

INLINE Gathered nothing_gathered(void) {
  Gathered none = {0, 0};
  return none;
}
INLINE Tally no_tally(void) { return best_f32(0, 0); }
INLINE Gathered gather(Item *it, Gathered so_far, bool is_real, int row, int column, Cell cell) {
  return so_far;
}
INLINE Tally merge(Tally a, Tally b) { return a; }
INLINE Tally tally_of(const Item *it, Gathered gathered, int column) { return no_tally(); }
INLINE void write_tally(Item *it, Tally tally) {}

#endif
