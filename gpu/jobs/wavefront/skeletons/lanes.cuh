// Many tables. GROUP lanes of one warp own a table, and take it in bands of GROUP * WIDTH columns. Each lane
// runs one row behind the lane before it, from which a shuffle brings its left neighbour. A band's last
// column waits for the next band in scratch that only this group touches. A block's profile is written and
// read between barriers.
//
// The plan defines HAS_BANDS, false if every table fits in one, and BATCHED_INPUTS.

enum { GROUPS = BLOCK_THREADS / GROUP, BAND = GROUP * WIDTH };

// The passed tables' values, so aligned that one instruction moves them.
enum { BORDER_BYTES = PASSED_TABLES * sizeof(Value) };

typedef struct __align__(BORDER_BYTES == 8 || BORDER_BYTES == 16 ? BORDER_BYTES : sizeof(Value)) {
  Value of[PASSED_TABLES ? PASSED_TABLES : 1];
}
Passed;

typedef struct {
  int lane;
  const char *profile;
  int letter_zero; // where this lane's first piece for a letter 0 would lie in it, in bytes
  Passed *border;  // for each row, an entry of each of the block's groups
  int first;       // column
  int from, to;    // rows
} Band;

enum { LETTER_BYTES = PIECES * GROUP * sizeof(Piece) };

// What a lane fetches one step ahead.
typedef struct {
  Row of_row[ITEMS];
  Passed left;
} Coming;

INLINE int greatest_in_warp(int value) {
#pragma unroll
  for (int distance = GROUP; distance < LANES; distance *= 2) {
    int other = __shfl_xor_sync(ALL_LANES, value, distance);
    value = other > value ? other : value;
  }
  return value;
}

INLINE int rows_of(const Item *it) { return (int)ROWS; }

// Rows are 64 bits wide here, so that unrolled steps can share an address and differ by a constant.
template <bool IS_STEADY> INLINE void fetch(Item *it, const Band *band, i64 row, Coming *coming) {
#pragma unroll
  for (int item = 0; item < ITEMS; item++)
    coming->of_row[item] = row_at(it + item, IS_STEADY ? row : at_most((int)row, rows_of(it + item) - 1));
  if (HAS_BANDS && PASSED && band->lane == 0 && (IS_STEADY || row < band->to))
    coming->left = band->border[row * GROUPS];
}

INLINE Cell from_border(Passed passed) {
  Cell cell = {};
#pragma unroll
  for (int t = 0, next = 0; t < TABLES; t++)
    if (PASSED >> t & 1)
      cell.of[t] = passed.of[next++];
  return cell;
}

INLINE void leave_in_border(const Band *band, i64 row, Cell cell) {
  Passed passed;
#pragma unroll
  for (int t = 0, next = 0; t < TABLES; t++)
    if (PASSED >> t & 1)
      passed.of[next++] = cell.of[t];
  band->border[row * GROUPS] = passed;
}

// The rows that the band before did not run, from `first_row` on, meet the margin or the window's edge.
INLINE void complete_border(Item *it, const Band *band, int first_row) {
  for (int row = max_i32(first_row, band->from) + band->lane; HAS_BANDS && PASSED && row < band->to;
       row += GROUP)
    leave_in_border(band, row, margin_of(it, row, band->first - 1));
}

#if HAS_LOOKUP

// Lanes' pieces are interleaved, so that a group reads 16 bytes a lane from distinct banks.
INLINE void fill_profile(Item *it, const Front *args, Piece *profile, int first) {
  __syncthreads();
  for (int at = threadIdx.x; at < args->letters * BAND; at += BLOCK_THREADS) {
    const int letter = at / BAND, lane = at % BAND / WIDTH, k = at % WIDTH;
    profile[(letter * PIECES + k / PIECE_ENTRIES) * GROUP + lane].entry[k % PIECE_ENTRIES] =
        entry_at(it, args->least_letter + letter, at_most(first + at % BAND, (int)COLUMNS - 1));
  }
  __syncthreads();
}

INLINE void look_up(const Band *band, const Coming *coming, Entries *entries) {
#pragma unroll
  for (int item = 0; item < ITEMS; item++)
#pragma unroll
    for (int piece = 0; piece < PIECES; piece++)
      entries->of[item][piece] =
          ((const Piece *)(band->profile +
                           (band->letter_zero + coming->of_row[item].LETTER * LETTER_BYTES)))[piece * GROUP];
}

#else

enum { PROFILE_BYTES = sizeof(Piece) };
INLINE void fill_profile(Item *it, const Front *args, Piece *profile, int first) {}
INLINE void look_up(const Band *band, const Coming *coming, Entries *entries) {}

#endif

// A step is steady if every item of the warp has a row in it, and another after that. Without the tests, the
// compiler renames registers from one row to the next instead of moving them.
template <bool IS_STEADY>
INLINE void run_step(Item *it, Tile *tile, const Band *band, i64 wide_row, int gathers, Coming *coming) {
  const int row = (int)wide_row;
  Cell left = from_lane_before(tile->held.above[WIDTH - 1]);
  if (!IS_STEADY && (row < band->from || row >= band->to))
    return;
  Entries entries = {};
  look_up(band, coming, &entries);
  read_own_input(it, row, tile->first, entries.own);
  const Row of_row = coming->of_row[0];
  const Cell outer = HAS_BANDS ? from_border(coming->left) : margin_of(it, row, band->first - 1);
  left = band->lane == 0 ? outer : left;
  fetch<IS_STEADY>(it, band, wide_row + 1, coming);
  const u32 live =
      IS_STEADY ? ~0u : (row < rows_of(it) ? 0xffffu : 0) | (row < rows_of(it + ITEMS - 1) ? 0xffff0000u : 0);
  const Cell last = run_row(it, tile, row, of_row, &entries, Beat{live, gathers}, left);
  if (HAS_BANDS && PASSED && band->lane == GROUP - 1)
    leave_in_border(band, wide_row, last);
}

INLINE void run_band(Item *it, Tile *tile, const Band *band) {
  const int steps = greatest_in_warp(band->to - band->from) + GROUP - 1;
  const int steady =
      -greatest_in_warp(band->from - at_most(band->to, at_most(rows_of(it), rows_of(it + ITEMS - 1))));
  Coming coming = {};
  fetch<false>(it, band, band->from, &coming);
  const int first_row = band->from - band->lane;
  int step = 0;
#pragma unroll 1
  for (int end = GROUP - 1; step < steps; end = steps) {
#pragma unroll 1
    for (; step < end; step++)
      run_step<false>(it, tile, band, first_row + step, 1, &coming);
#pragma unroll 1
    for (i64 row = first_row + step; step + UNROLL < steady; step += UNROLL, row += UNROLL)
#pragma unroll
      for (int u = 0; u < UNROLL; u++)
        run_step<true>(it, tile, band, row + u, UNROLL == 1 ? 1 : u % 2 * 2, &coming);
  }
}

INLINE i64 index_at(const Slots *slots, int level, i64 place) {
  place = min_i64(place, slots->count[level] - 1);
  return (slots->order[level] ? slots->order[level][place] : place) * slots->stride[level];
}

// Otherwise the compiler, short of registers, works the address out again in every step.
#ifdef __CUDA_ARCH__
#define KEEP_IN_REGISTER(name) asm volatile("mov.u64 %0, %0;" : "+l"(it->name));
#else
#define KEEP_IN_REGISTER(name)
#endif

// A slot past the last item repeats it, without effect.
INLINE bool open_slot(const Front *args, i64 slot, Item *it) {
  const Slots *slots = &args->slots;
  const i64 outer = quotient(slot, slots->padded), inner = slot - outer * slots->padded;
  *it = item_at(&args->work.frame, index_at(slots, 0, outer) + index_at(slots, 1, inner), 0);
  BATCHED_INPUTS(KEEP_IN_REGISTER)
  return outer < slots->count[0] && inner < slots->count[1];
}

// The same answer for all threads that wait for each other.
INLINE bool must_leave(const Item *it) {
  return HAS_LOOKUP ? __syncthreads_or(is_stopped(it->status))
                    : __any_sync(ALL_LANES, is_stopped(it->status));
}

INLINE void run_slots(const Front *args, i64 first_slot, Piece *profile) {
  const int lane = threadIdx.x % GROUP, group = threadIdx.x / GROUP;
  Item it[ITEMS];
  Tile tile;
  Tally tally[ITEMS];
#pragma unroll
  for (int item = 0; item < ITEMS; item++) {
    tile.is_real[item] = open_slot(args, first_slot + group * ITEMS + item, &it[item]);
    tally[item] = no_tally();
  }
  Band band = {lane, (const char *)profile,
               (int)(lane * sizeof(Piece) - (u32)args->least_letter * LETTER_BYTES),
               (Passed *)args->scratch + blockIdx.x * args->scratch_rows * GROUPS + group};
  for (const int columns = HAS_BANDS ? greatest_in_warp((int)COLUMNS) : 1; band.first < columns;
       band.first += BAND) {
    if (must_leave(it))
      return;
    const int border_rows = band.to;
    band.from = first_row_for(it, band.first);
    band.to = max_i32(end_row_for(it, band.first, BAND), end_row_for(it + ITEMS - 1, band.first, BAND));
    fill_profile(it, args, profile, band.first);
    open_tile(it, &tile, band.from, band.first + lane * WIDTH);
    __syncwarp();
    complete_border(it, &band, border_rows);
    __syncwarp();
    run_band(it, &tile, &band);
#pragma unroll
    for (int item = 0; item < ITEMS; item++)
      tally[item] = close_tile(it, &tile, item, tally[item]);
  }
#pragma unroll
  for (int item = 0; item < ITEMS; item++) {
    const Tally total = tally_of_group(tally[item]);
    if (lane == 0 && tile.is_real[item])
      write_tally(it + item, total);
  }
}

// With bands, there is scratch only for resident blocks, and these take further slots by ticket.
INLINE i64 next_slot(const Front *args) {
  __shared__ i64 slot;
  __syncthreads();
  if (threadIdx.x == 0)
    slot = is_stopped(args->work.frame.status)
               ? args->work.end_item
               : args->work.first_item + (i64)(gridDim.x + atomicAdd(args->ticket, 1ULL)) * GROUPS * ITEMS;
  __syncthreads();
  return slot;
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, LEAST_BLOCKS)
    run_lanes(const __grid_constant__ Front args) {
  __shared__ Piece profile[PROFILE_BYTES / sizeof(Piece)];
  i64 slot = args.work.first_item + (i64)blockIdx.x * GROUPS * ITEMS;
  do
    run_slots(&args, slot, profile);
  while (HAS_BANDS && (slot = next_slot(&args)) < args.work.end_item);
}
