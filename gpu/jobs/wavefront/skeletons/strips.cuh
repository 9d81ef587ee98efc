// Large tables. A warp owns a strip of 32 * WIDTH columns; in one step a lane computes HEIGHT rows, a step
// behind the lane before it. Strips are handed out by ticket, left to right, so a warp only ever waits for
// one that is already running.
//
// A strip passes its last column on through the item's border, as words of 32 bits of value and the next
// strip's number. A word is read and written whole, so it needs no fence; and only the strip that it names
// overwrites it, after using it.
//
// A launch runs steps [from, to) of the first strip, and of each later one those STRIP_LAG earlier.

enum {
  CHUNK = LANES / HEIGHT, // steps between visits to global memory, in which each lane fetches one row
  RING = 2 * LANES * HEIGHT,
  VALUE_WORDS = sizeof(Value) / 4,
  WORDS = PASSED_TABLES * VALUE_WORDS,
};

typedef union {
  Value value;
  u32 word[VALUE_WORDS];
} Bits;

typedef struct {
  u64 word[WORDS ? WORDS : 1];
  Row of_row;
} Parcel;

// A warp's own part of shared memory. Between visits, its steps wait for nothing else.
typedef struct __align__(16) {
  Cell inbox[LANES], outbox[LANES];
  Row rows[RING];
  Staged staged;
}
Desk;

typedef struct {
  int lane, number;
  int from, to;          // steps
  int rows, border_rows; // the end of those to run, and of those that the strip before passes on
  bool passes_on;
  volatile u64 *border;
  Desk *desk;
} Strip;

INLINE void fetch_words(const Strip *strip, int row, Parcel *parcel) {
#pragma unroll
  for (int w = 0; w < WORDS; w++)
    if (row < strip->border_rows)
      parcel->word[w] = strip->border[(i64)row * WORDS + w];
}

INLINE void fetch(Item *it, const Strip *strip, int row, Parcel *parcel) {
  parcel->of_row = row_at(it, at_most(row, strip->rows - 1));
  fetch_words(strip, row, parcel);
  announce_input(it, at_most(row + LANES + STAGED_STEPS * HEIGHT, strip->rows - 1),
                 strip->number * LANES * WIDTH);
}

INLINE void stage_step(const Item *it, const Strip *strip, const Tile *tile, int step) {
  stage_input(it, &strip->desk->staged, step, (step - strip->lane) * HEIGHT, strip->rows, tile->first);
}

INLINE bool has_arrived(const Strip *strip, int row, Parcel parcel) {
  bool all = true;
#pragma unroll
  for (int w = 0; w < WORDS; w++)
    all &= (int)(parcel.word[w] >> 32) == strip->number;
  return all || row >= strip->border_rows;
}

INLINE Cell unpack(Parcel parcel) {
  Cell cell = {};
#pragma unroll
  for (int t = 0, w = 0; t < TABLES; t++)
    if (PASSED >> t & 1) {
      Bits bits;
#pragma unroll
      for (int part = 0; part < VALUE_WORDS; part++)
        bits.word[part] = (u32)parcel.word[w++];
      cell.of[t] = bits.value;
    }
  return cell;
}

INLINE void pass_on(const Strip *strip, int row, Cell cell) {
#pragma unroll
  for (int t = 0, w = 0; t < TABLES; t++)
    if (PASSED >> t & 1) {
      Bits bits;
      bits.value = cell.of[t];
#pragma unroll
      for (int part = 0; part < VALUE_WORDS; part++)
        strip->border[(i64)row * WORDS + w++] = (u64)(strip->number + 1) << 32 | bits.word[part];
    }
}

// Puts the chunk's rows and their left neighbours on the desk, and starts fetching the next chunk's. False if
// the job stopped meanwhile.
INLINE bool receive(Item *it, const Strip *strip, int first_row, Parcel *parcel) {
  const int row = first_row + strip->lane;
  for (int tries = 1; !__all_sync(ALL_LANES, has_arrived(strip, row, *parcel)); tries++) {
    if (tries % 64 == 0 && __any_sync(ALL_LANES, is_stopped(it->status)))
      return false;
    spin_pause();
    fetch_words(strip, row, parcel);
  }
  strip->desk->inbox[strip->lane] = row < strip->border_rows ? unpack(*parcel)
                                                             : margin_cell(it, at_most(row, strip->rows - 1),
                                                                           strip->number * LANES * WIDTH - 1);
  strip->desk->rows[row & (RING - 1)] = parcel->of_row;
  fetch(it, strip, row + LANES, parcel);
  return true;
}

// The table's last rows, fewer than HEIGHT. The loop stays rolled, so its values pass through the arrays by
// turning.
INLINE void run_last_rows(Item *it, const Strip *strip, Tile *tile, int first_row, Cell *left, Cell *ends) {
#pragma unroll 1
  for (int row = first_row; row < first_row + HEIGHT; row++) {
    Entries entries = {};
    read_own_input(it, at_most(row, strip->rows - 1), tile->first, entries.own);
    const Cell end = row < strip->rows ? run_row(it, tile, row, strip->desk->rows[row & (RING - 1)], &entries,
                                                 Beat{}, left[0])
                                       : left[0];
#pragma unroll
    for (int r = 0; r + 1 < HEIGHT; r++) {
      left[r] = left[r + 1];
      ends[r] = ends[r + 1];
    }
    ends[HEIGHT - 1] = end;
  }
}

// In a whole chunk every lane has HEIGHT rows to compute in every step. `ends` holds the last cell of each
// row of the lane's previous step.
template <bool IS_WHOLE>
INLINE void run_chunk(Item *it, const Strip *strip, Tile *tile, int first_step, Cell *ends) {
#pragma unroll(IS_WHOLE ? UNROLL : 1)
  for (int s = 0; s < CHUNK; s++) {
    const int first_row = (first_step + s - strip->lane) * HEIGHT;
    const bool has_begun = IS_WHOLE || first_row >= strip->from * HEIGHT;
    Cell left[HEIGHT];
    Row of_row[HEIGHT];
    Entries entries[HEIGHT] = {};
#pragma unroll
    for (int r = 0; r < HEIGHT; r++) {
      const Cell received = strip->desk->inbox[s * HEIGHT + r], passed = from_lane_before(ends[r]);
      left[r] = strip->lane == 0 ? received : passed;
      of_row[r] = strip->desk->rows[(first_row & (RING - 1)) + r];
    }
    take_input(it, &strip->desk->staged, first_step + s, first_row, strip->rows, tile->first, entries);
    stage_step(it, strip, tile, first_step + s + STAGED_STEPS);
    if (IS_WHOLE || (has_begun && first_row + HEIGHT <= strip->rows)) {
#pragma unroll
      for (int r = 0; r < HEIGHT; r++)
        ends[r] = run_row(it, tile, first_row + r, of_row[r], entries + r, Beat{}, left[r]);
    } else if (HEIGHT > 1 && has_begun && first_row < strip->rows) {
      run_last_rows(it, strip, tile, first_row, left, ends);
    }
#pragma unroll
    for (int r = 0; r < HEIGHT; r++)
      if (strip->lane == LANES - 1)
        strip->desk->outbox[s * HEIGHT + r] = ends[r];
  }
}

// False if the job has stopped.
INLINE bool run_steps(Item *it, const Strip *strip, Tile *tile) {
  Cell ends[HEIGHT] = {};
  Parcel parcel = {};
#pragma unroll 1
  for (int step = strip->from; step < strip->from + STAGED_STEPS; step++)
    stage_step(it, strip, tile, step);
  fetch(it, strip, strip->from * HEIGHT + strip->lane, &parcel);
  for (int step = strip->from; step < strip->to + LANES - 1; step += CHUNK) {
    if (step < strip->to && !receive(it, strip, step * HEIGHT, &parcel))
      return false;
    __syncwarp();
    if (step >= strip->from + LANES - 1 && (step + CHUNK) * HEIGHT <= strip->rows)
      run_chunk<true>(it, strip, tile, step, ends);
    else
      run_chunk<false>(it, strip, tile, step, ends);
    __syncwarp();
    const int row = (step - LANES + 1) * HEIGHT + strip->lane;
    if (strip->passes_on && row >= strip->from * HEIGHT && row < strip->rows)
      pass_on(strip, row, strip->desk->outbox[strip->lane]);
  }
  return true;
}

// The strip that ends last merges all their tallies, left to right. Each lies where its strip paused.
INLINE void close_strip(const Front *args, Item *it, const Tile *tile, i64 slot, int number) {
  Tally tally = tally_of_group(close_tile(it, tile, 0, no_tally()));
  if (!HAS_TALLY || threadIdx.x % LANES != 0)
    return;
  const int strips = (int)((COLUMNS + LANES * WIDTH - 1) / (LANES * WIDTH));
  Held *paused = (Held *)args->paused + slot * args->strips * LANES;
  *(Tally *)&paused[number * LANES] = tally;
  __threadfence();
  if (atomicAdd(&args->strips_done[slot], 1u) != strips - 1)
    return;
  __threadfence();
  tally = no_tally();
  for (int strip = 0; strip < strips; strip++)
    tally = merge(tally, *(Tally *)&paused[strip * LANES]);
  write_tally(it, tally);
}

INLINE bool run_strip(const Front *args, i64 slot, int number, Desk *desk) {
  Item own = item_at(&args->work.frame, args->work.first_item + slot, 0), *it = &own;
  if (ROWS == 0 || TABLE_COLUMNS == 0)
    return true;
  const int width = LANES * WIDTH, lane = threadIdx.x % LANES;
  const i64 lag = (i64)number * STRIP_LAG, first = (i64)number * width,
            end_row = end_row_for(it, first, width);
  const i64 first_step = first_row_for(it, first) / HEIGHT, end_step = (end_row + HEIGHT - 1) / HEIGHT;
  const i64 from = max_i64(first_step, args->from - lag), to = min_i64(end_step, args->to - lag);
  if (from >= to || first >= COLUMNS)
    return true;
  const int rows = (int)min_i64(end_row, to * HEIGHT),
            border_rows = number ? at_most(rows, end_row_for(it, first - width, width)) : 0;
  const Strip strip = {lane,
                       number,
                       (int)from,
                       (int)to,
                       rows,
                       border_rows,
                       first + width < COLUMNS,
                       (u64 *)args->scratch + slot * args->scratch_rows * WORDS,
                       desk};
  Held *paused = (Held *)args->paused + (slot * args->strips + number) * LANES + lane;
  Tile tile;
  tile.is_real[0] = true;
  open_tile(it, &tile, (int)first_step * HEIGHT, (int)first + lane * WIDTH);
  if (from > first_step)
    tile.held = *paused;
  const bool has_run = run_steps(it, &strip, &tile);
  drain_input();
  if (!has_run)
    return false;
  if (to < end_step)
    *paused = tile.held;
  else
    close_strip(args, it, &tile, slot, number);
  return true;
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, LEAST_BLOCKS)
    run_strips(const __grid_constant__ Front args) {
  __shared__ Desk desks[BLOCK_THREADS / LANES];
  const i64 items = args.work.end_item - args.work.first_item;
  for (;;) {
    i64 ticket = 0;
    if (threadIdx.x % LANES == 0)
      ticket = is_stopped(args.work.frame.status) ? LARGEST_I64 / 2 : (i64)atomicAdd(args.ticket, 1ULL);
    ticket = __shfl_sync(ALL_LANES, ticket, 0);
    const i64 number = args.first_strip + quotient(ticket, items);
    if (number >= args.end_strip || !run_strip(&args, ticket - (number - args.first_strip) * items,
                                               (int)number, &desks[threadIdx.x / LANES]))
      return;
  }
}
