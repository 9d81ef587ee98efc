// One thread's patch of a tile: where it lies, how it is loaded and stored, and how its change is measured.
// Tiles overlap, but each cell of the grid is owned by one thread of one tile, which alone stores and
// measures it.
//
// The plan defines patch_side, block_side, is_periodic, has_rim and extent_of, each for an axis; PACK, the
// cells of one load; MARCHES, CAREFUL and HAS_RECORDS; and BOARDS, BOARD_BYTES and BOARD_MARGIN.

enum { ROWS = patch_side(1), COLUMNS = patch_side(2), CELLS = patch_side(0) * ROWS * COLUMNS };

#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)

typedef struct {
  int first[3];          // the coordinates of its first cell
  int from[3], owned[3]; // it owns this many cells, starting `from` cells in
  bool at_rim;           // whether the tile meets an edge that matters
  u64 updates;           // a bit for each local update that it runs
} Spot;

// The first and last tiles of an axis that does not wrap end at the grid's edges, where nothing goes stale.
INLINE Spot spot_in(const Item *it, const Cut *cuts, u32 tile) {
  Spot spot = {};
  u32 thread = threadIdx.x;
  EACH(back, 3) {
    const int axis = 2 - back, side = patch_side(axis) * block_side(axis), extent = extent_of(it, axis);
    const Cut cut = cuts[axis];
    const int number = axis < 3 - GRID_RANK ? 0 : tile % cut.tiles;
    const int start = number * cut.core - (is_periodic(axis) ? cut.low : 0);
    const int first = start + thread % block_side(axis) * patch_side(axis);
    const int low = number == 0 ? 0 : start + cut.low;
    const int high = number == cut.tiles - 1 ? extent : start + cut.low + cut.core;
    tile /= cut.tiles;
    thread /= block_side(axis);
    spot.first[axis] = is_periodic(axis) ? (int)wrap_index(first, extent) : first;
    spot.from[axis] = low - first;
    spot.owned[axis] = high - low;
    spot.at_rim |= has_rim(axis) ? start <= 0 || start + side >= extent : start < 0 || start + side > extent;
  }
  return spot;
}

// May be past the end of an axis that does not wrap. One that does is at least a patch long.
template <bool AT_RIM> INLINE int coordinate(const Item *it, const Spot &spot, int axis, int k) {
  const int at = spot.first[axis] + k;
  return AT_RIM && is_periodic(axis) && at >= extent_of(it, axis) ? at - extent_of(it, axis) : at;
}

// Where a marching tile's stage is, given its front. A plane outside the grid is never owned.
INLINE Spot behind(const Item *it, Spot spot, int lag) {
  const int plane = spot.first[0] - lag, extent = extent_of(it, 0);
  if (MARCHES)
    spot.first[0] = is_periodic(0) ? (int)wrap_index(plane, extent) : max(0, min(plane, extent - 1));
  spot.from[0] += lag;
  return spot;
}

INLINE bool holds(const Item *it, const Spot &spot, int axis, int at) {
  const int k = at - spot.first[axis];
  return (u32)(is_periodic(axis) && k < 0 ? k + extent_of(it, axis) : k) < (u32)patch_side(axis);
}

// From low up to high; if split, anywhere else.
INLINE bool in_zone(int at, int low, int high, bool is_split) {
  return ((u32)(at - low) < (u32)(high - low)) != is_split;
}

// May also be true where only cells past the grid's end would be in it.
INLINE bool meets_zone(const Item *it, const Spot &spot, int axis, int low, int high, bool is_split) {
  const int first = spot.first[axis], end = first + patch_side(axis);
  if (is_periodic(axis) && end > extent_of(it, axis))
    return true;
  return is_split ? (first < low) | (end > high) : (first < high) & (end > low);
}

INLINE bool in_any_lane(bool holds) { return __any_sync(ALL_LANES, holds); }

INLINE bool owns(const Spot &spot, int axis, int k) {
  return axis < 3 - GRID_RANK || (u32)(k - spot.from[axis]) < (u32)spot.owned[axis];
}
INLINE bool owns_row(const Spot &spot, int row) {
  return owns(spot, 0, row / ROWS) & owns(spot, 1, row % ROWS);
}
INLINE bool owns_cell(const Spot &spot, int cell) {
  return owns_row(spot, cell / COLUMNS) & owns(spot, 2, cell % COLUMNS);
}

// Stops the compiler from keeping a register for each test of each cell's place, from one step to the next.
// A short line has registers to spare.
INLINE Spot as_if_new(Spot spot) {
#ifdef __CUDA_ARCH__
  EACH(axis, GRID_RANK > 1 || CELLS > 8 ? GRID_RANK : 0)
  asm volatile("" : "+r"(spot.first[2 - axis]), "+r"(spot.from[2 - axis]));
#endif
  return spot;
}

// ---- Memory

template <class T> struct alignas(PACK * sizeof(T) < 16 ? PACK * sizeof(T) : 16) Pack { T cell[PACK]; };

// Cells past the grid's end are loaded from its last ones.
template <bool AT_RIM> INLINE u32 place_on(const Item *it, const Spot &spot, int axis, int k) {
  const int at = coordinate<AT_RIM>(it, spot, axis, k), last = extent_of(it, axis) - (axis == 2 ? PACK : 1);
  return axis < 3 - GRID_RANK ? 0 : AT_RIM && !is_periodic(axis) ? min(at, last) : at;
}

template <bool AT_RIM, class T> INLINE T *cell_at(const Item *it, const Spot &spot, T *array, int cell) {
  const u32 plane = cell / COLUMNS / ROWS, row = cell / COLUMNS % ROWS, column = cell % COLUMNS;
  const u64 row_bytes = GRID_RANK > 1 ? (u32)extent_of(it, 2) * (u32)sizeof(T) : 0;
  const u64 plane_bytes = row_bytes * (u32)extent_of(it, 1);
  const u32 z = place_on<AT_RIM>(it, spot, 0, AT_RIM * plane),
            y = place_on<AT_RIM>(it, spot, 1, AT_RIM * row);
  char *first =
      (char *)(array + place_on<AT_RIM>(it, spot, 2, AT_RIM * column)) + z * plane_bytes + y * row_bytes;
  return AT_RIM ? (T *)first : (T *)(first + plane * plane_bytes + row * row_bytes) + column;
}

template <bool AT_RIM, class T>
INLINE void load_cells(const Item *it, const Spot &spot, T *cells, const T *array) {
  EACH(k, CELLS / PACK) {
    const Pack<T> pack = *(const Pack<T> *)cell_at<AT_RIM>(it, spot, array, k * PACK);
    EACH(c, PACK) cells[k * PACK + c] = pack.cell[c];
  }
}

template <bool AT_RIM, class T>
INLINE void store_cells(const Item *it, const Spot &spot, const T *cells, T *array) {
  EACH(k, CELLS / PACK) {
    Pack<T> pack;
    EACH(c, PACK) pack.cell[c] = cells[k * PACK + c];
    if (owns_cell(spot, k * PACK))
      *(Pack<T> *)cell_at<AT_RIM>(it, spot, array, k * PACK) = pack;
  }
}

template <class T> INLINE void copy_cells(T *to, const T *from) { EACH(k, CELLS) to[k] = from[k]; }

// ---- The board. A thread at a tile's end reads some other thread's place or a margin, into a stale cell.

#ifdef __CUDA_ARCH__
extern __shared__ __align__(16) char boards[];
#else
static __shared__ __align__(16) char boards[BOARDS * BOARD_BYTES + 1];
#endif

typedef int Board; // where the one in use starts

#define ON_BOARD(T, slot, thread) ((T *)(boards + board + BOARD_MARGIN + (slot)))[(int)threadIdx.x + (thread)]

// A thread may be one trade ahead of another, but not two.
INLINE void turn_board(Board &board) {
  if (BOARDS == 2)
    board = BOARD_BYTES - board;
  else
    __syncthreads();
}

// ---- The change. Unless CAREFUL, one that is not finite only makes the amount infinite.

#define MEASURE_REAL(T, f)                                                                                   \
  INLINE void measure_cell(Change *change, T old, T now) {                                                   \
    if (CAREFUL)                                                                                             \
      return note_change_##T(&change->amount, &change->size, &change->flags, old, now);                      \
    const T distance = fabs##f(now - old);                                                                   \
    change->amount =                                                                                         \
        NORM == NORM_MAX ? max_##T(change->amount, distance) : gather_cell(change->amount, distance);        \
    if (IS_RELATIVE)                                                                                         \
      change->size = gather_cell(change->size, fabs##f(now));                                                \
  }

MEASURE_REAL(f32, f)
MEASURE_REAL(f64, )

template <class T> INLINE void measure_cell(Change *change, T old, T now) {
  note_change_i64(&change->amount, &change->size, &change->flags, (i64)old, (i64)now);
}

// Columns are measured apart where a thread may own only some of them, so that only rows need a test.
enum { MEASURED_COLUMNS = COLUMNS / PACK };

template <class T>
INLINE void measure_row(const Spot &spot, Change *columns, int row, const T *old, const T *now) {
  if (owns_row(spot, row))
    EACH(c, COLUMNS) measure_cell(&columns[c / PACK], old[row * COLUMNS + c], now[row * COLUMNS + c]);
}

INLINE void add_columns(const Spot &spot, const Change *columns, Change *total) {
  EACH(c, MEASURED_COLUMNS) {
    Change one = columns[c];
    one.amount = one.amount == one.amount ? one.amount : INF_f32;
    if (owns(spot, 2, c))
      *total = add_changes(*total, one);
  }
}

INLINE Measure gather_warp(Measure mine) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  if (sizeof(Measure) == 4) // the max norm, of numbers whose bits order as they do
    return f32_from_bits(__reduce_max_sync(ALL_LANES, f32_bits(mine)));
#endif
  return warp_fold<Measure, gather>(mine);
}

typedef Change WarpChanges[MOST_MEASURED_STEPS];

// For each warp, and each step of the pass. Until a barrier, only lane k touches step k.
INLINE WarpChanges *block_changes(void) {
  __shared__ WarpChanges changes[HAS_RULE ? BLOCK_WARPS : 1];
  return changes;
}

INLINE void note_change_of_step(int k, Change mine) {
  if (!HAS_RULE)
    return;
  const Change all = {gather_warp(mine.amount), IS_RELATIVE ? gather_warp(mine.size) : 0,
                      CAREFUL && __any_sync(ALL_LANES, mine.flags)};
  Change *total = &block_changes()[threadIdx.x / LANES][k];
  if (threadIdx.x % LANES != k)
    return;
  total->amount = gather(total->amount, all.amount);
  if (IS_RELATIVE)
    total->size = gather(total->size, all.size);
  if (CAREFUL)
    total->flags |= all.flags;
}

// ---- One step of a pass

typedef struct {
  i64 step, record;
  Change change;
} Level;

INLINE i64 records_before(const Steps *args, i64 step) {
  return HAS_RECORDS ? quotient(step + args->every - 1, args->every) : 0;
}

INLINE Level open_level(const Steps *args, i64 step, i64 *records) {
  return {args->start + step, HAS_RECORDS && *records * args->every == step ? (*records)++ : -1, no_change()};
}
