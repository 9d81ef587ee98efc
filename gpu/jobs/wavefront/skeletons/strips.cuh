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
  CHUNK = LANES / HEIGHT, // steps between visits to the border: each lane fetches one row
  VALUE_WORDS = sizeof(Value) / 4,
  WORDS = PASSED_TABLES * VALUE_WORDS,
};

typedef union {
  Value value;
  u32 word[VALUE_WORDS];
} Bits;

typedef struct {
  u64 word[WORDS ? WORDS : 1];
} Parcel;

typedef struct {
  int lane, number, rows;
  int from, to; // steps
  bool passes_on;
  volatile u64 *border;
} Strip;

INLINE Parcel fetch(const Strip *strip, int row) {
  Parcel parcel = {};
#pragma unroll
  for (int w = 0; w < WORDS; w++)
    if (strip->number > 0 && row < strip->rows)
      parcel.word[w] = strip->border[(i64)row * WORDS + w];
  return parcel;
}

INLINE bool has_arrived(const Strip *strip, int row, Parcel parcel) {
  bool all = true;
#pragma unroll
  for (int w = 0; w < WORDS; w++)
    all &= (int)(parcel.word[w] >> 32) == strip->number;
  return all || row >= strip->rows;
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

// Puts the left neighbours of the chunk's rows in the inbox, and starts fetching the next chunk's. False if
// the job stopped meanwhile.
INLINE bool receive(Item *it, const Strip *strip, int first_row, Parcel *parcel, Cell *inbox) {
  const int row = first_row + strip->lane;
  for (int tries = 1; !__all_sync(ALL_LANES, has_arrived(strip, row, *parcel)); tries++) {
    if (tries % 64 == 0 && __any_sync(ALL_LANES, is_stopped(it->status)))
      return false;
    spin_pause();
    *parcel = fetch(strip, row);
  }
  __syncwarp();
  inbox[strip->lane] =
      strip->number > 0 ? unpack(*parcel) : margin_cell(it, at_most(row, strip->rows - 1), -1);
  __syncwarp();
  *parcel = fetch(strip, row + LANES);
  return true;
}

// `ends` holds the last cell of each row of the lane's previous step, and `next` the coming rows' values.
template <bool IS_WHOLE>
INLINE void run_step(Item *it, const Strip *strip, Tile *tile, int first_row, const Cell *left, Cell *ends,
                     Row *next) {
  Row of_row[HEIGHT];
#pragma unroll
  for (int r = 0; r < HEIGHT; r++) {
    of_row[r] = next[r];
    if (IS_WHOLE)
      next[r] = row_at(it, first_row + HEIGHT + r);
    else
      next[r] = row_at(it, at_most(first_row + HEIGHT + r, strip->rows - 1));
  }
#pragma unroll
  for (int r = 0; r < HEIGHT; r++)
    if (IS_WHOLE || first_row + r < strip->rows)
      ends[r] = run_row(it, tile, first_row + r, of_row[r], left[r]);
#pragma unroll
  for (int r = 0; r < HEIGHT; r++)
    if (strip->passes_on && (IS_WHOLE || first_row + r < strip->rows))
      pass_on(strip, first_row + r, ends[r]);
}

// In a whole chunk every lane has HEIGHT rows to compute in every step, and as many after them.
template <bool IS_WHOLE>
INLINE void run_chunk(Item *it, const Strip *strip, Tile *tile, int first_step, const Cell *inbox, Cell *ends,
                      Row *next) {
#pragma unroll(IS_WHOLE ? UNROLL : 1)
  for (int s = 0; s < CHUNK; s++) {
    const int step = first_step + s - strip->lane;
    Cell left[HEIGHT];
#pragma unroll
    for (int r = 0; r < HEIGHT; r++) {
      left[r] = from_lane_before(ends[r]);
      if (strip->lane == 0)
        left[r] = inbox[s * HEIGHT + r];
    }
    if (IS_WHOLE || (step >= strip->from && step < strip->to))
      run_step<IS_WHOLE>(it, strip, tile, step * HEIGHT, left, ends, next);
  }
}

// False if the job has stopped.
INLINE bool run_steps(Item *it, const Strip *strip, Tile *tile, Cell *inbox) {
  Cell ends[HEIGHT] = {};
  Row next[HEIGHT];
#pragma unroll
  for (int r = 0; r < HEIGHT; r++)
    next[r] = row_at(it, at_most(strip->from * HEIGHT + r, strip->rows - 1));
  Parcel parcel = fetch(strip, strip->from * HEIGHT + strip->lane);
  for (int step = strip->from; step < strip->to + LANES - 1; step += CHUNK) {
    if (step < strip->to && !receive(it, strip, step * HEIGHT, &parcel, inbox))
      return false;
    if (step >= strip->from + LANES - 1 && (step + CHUNK + 1) * HEIGHT <= strip->rows)
      run_chunk<true>(it, strip, tile, step, inbox, ends, next);
    else
      run_chunk<false>(it, strip, tile, step, inbox, ends, next);
  }
  return true;
}

INLINE bool run_strip(const Front *args, i64 slot, int number, Cell *inbox) {
  Item own = item_at(&args->work.frame, args->work.first_item + slot, 0), *it = &own;
  const i64 steps = (ROWS + HEIGHT - 1) / HEIGHT, lag = (i64)number * STRIP_LAG,
            first_column = (i64)number * LANES * WIDTH;
  const i64 from = max_i64(0, args->from - lag), to = min_i64(steps, args->to - lag);
  if (from >= to || first_column >= COLUMNS)
    return true;
  const int lane = threadIdx.x % LANES;
  const Strip strip = {lane,
                       number,
                       (int)min_i64(ROWS, to * HEIGHT),
                       (int)from,
                       (int)to,
                       lane == LANES - 1 && first_column + LANES * WIDTH < COLUMNS,
                       args->borders + slot * args->border_rows * WORDS};
  Held *paused = (Held *)args->paused + (slot * args->strips + number) * LANES + lane;
  Tile tile;
  open_tile(it, &tile, (int)first_column + lane * WIDTH, true);
  if (from > 0)
    tile.held = *paused;
  if (!run_steps(it, &strip, &tile, inbox))
    return false;
  if (to < steps)
    *paused = tile.held;
  else
    finish_tile(it, &tile);
  return true;
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) run_strips(const __grid_constant__ Front args) {
  __shared__ __align__(16) Cell inboxes[BLOCK_THREADS];
  const i64 items = args.work.end_item - args.work.first_item;
  for (;;) {
    i64 ticket = 0;
    if (threadIdx.x % LANES == 0)
      ticket = is_stopped(args.work.frame.status) ? LARGEST_I64 / 2 : (i64)atomicAdd(args.ticket, 1ULL);
    ticket = __shfl_sync(ALL_LANES, ticket, 0);
    const i64 number = args.first_strip + quotient(ticket, items);
    if (number >= args.end_strip || !run_strip(&args, ticket - (number - args.first_strip) * items,
                                               (int)number, inboxes + threadIdx.x / LANES * LANES))
      return;
  }
}
