// One statement with a fold, in tiles, on a GPU; appended once for each such statement. ACROSS x SHARERS
// neighbouring threads take a tile. Those side by side differ in the column; the sharers of a column take its
// terms in turn, and join their totals by shuffles, then through shared memory, always in the same order. One
// thread then owns each cell. A stopped thread skips its terms but no barrier.
//
// Besides the names for sweep.cuh, the plan defines TOTAL, NO_TERMS and JOIN; the cells that a thread gathers
// (CELL_ROWS, CELL_COLUMNS); AT_ONCE, the turns whose reads are in flight together; IS_UNEVEN, for a sparse
// matrix's rows; EXPONENT, the type of a logsumexp that is
// taken in batches; and ADDS_UP, where totals lose digits unless stretches are gathered apart.

#ifndef TILE_CELLS
#define TILE_CELLS (CELL_ROWS * CELL_COLUMNS)
#define TILE_THREADS (ACROSS * SHARERS)
#define TILE_WARPS ((TILE_THREADS + LANES - 1) / LANES)

// One area serves every statement of a kernel.
INLINE void *gather_scratch(void) {
  __shared__ Share scratch[(BLOCK_THREADS < 512 ? BLOCK_THREADS : 512) * 64 / sizeof(Share)];
  return scratch;
}
#endif

// Left to itself, the assembler saves registers by reading a large tile's terms just before their use, and so
// waits for the cache many times in each batch.
#if CELL_COLUMNS > 1 && TILE_CELLS >= 8
#undef TEAM_BOUNDS
#define TEAM_BOUNDS BLOCK_THREADS, (BLOCK_THREADS < 512 ? 512 / BLOCK_THREADS : 1)
#endif

INLINE Place NAME(cell_of)(Place first, int cell) {
  first.at[ROW] += cell / CELL_COLUMNS;
  first.at[COLUMN] += cell % CELL_COLUMNS * ACROSS;
  return first;
}

// A cell beyond the region repeats the tile's last, and is never assigned.
INLINE void NAME(take_turn)(Item *it, const Region *region, Place first, i64 turn, TOTAL *totals) {
#pragma unroll
  for (int cell = 0; cell < TILE_CELLS; cell++) {
    Place p = NAME(cell_of)(first, cell);
    p.at[ROW] = min_i64(p.at[ROW], region->count[ROW] - 1);
    p.at[COLUMN] = min_i64(p.at[COLUMN], region->count[COLUMN] - 1);
    totals[cell] = NAME(turn)(it, p, turn, totals[cell]);
  }
}

#ifdef EXPONENT

// A logsumexp finds the largest of the terms first. So all their reads are in flight before the first
// exponential, where the compiler would otherwise wait for each in turn.
INLINE void NAME(take_batch)(Item *it, const Region *region, Place p, i64 from, int left, TOTAL *totals) {
  EXPONENT terms[AT_ONCE];
  TOTAL batch = NO_TERMS;
  p.at[COLUMN] = min_i64(p.at[COLUMN], region->count[COLUMN] - 1);
#pragma unroll
  for (int k = 0; k < AT_ONCE; k++) {
    terms[k] = NAME(exponent)(it, p, from + k * SHARERS);
    batch.top = fmax(batch.top, terms[k]); // a NaN shows in the sum
  }
  EXPONENT base = fabs(batch.top) < INF_f32 ? batch.top : 0;
#pragma unroll
  for (int k = 0; k < AT_ONCE; k++)
    batch.sum += exp(terms[k] - base);
  totals[0] = JOIN(totals[0], batch);
}

#else

INLINE void NAME(take_batch)(Item *it, const Region *region, Place first, i64 from, int left, TOTAL *totals) {
#pragma unroll
  for (int k = 0; k < AT_ONCE; k++)
    if (IS_UNEVEN) { // rows are short, so a turn in vain costs less than a branch between the reads
      TOTAL more = totals[0];
      NAME(take_turn)(it, region, first, from + min(k, left - 1) * SHARERS, &more);
      totals[0] = k < left ? more : totals[0];
    } else {
      NAME(take_turn)(it, region, first, from + k * SHARERS, totals);
    }
}

#endif

INLINE void NAME(take_turns)(Item *it, const Region *region, Place first, i64 from, int count,
                             TOTAL *totals) {
  int done = 0;
#pragma unroll 1
  for (; done + (IS_UNEVEN ? 1 : AT_ONCE) <= count; done += AT_ONCE)
    NAME(take_batch)(it, region, first, from + (i64)done * SHARERS, count - done, totals);
#pragma unroll 1
  for (; !IS_UNEVEN && AT_ONCE > 1 && done < count; done++)
    NAME(take_turn)(it, region, first, from + (i64)done * SHARERS, totals);
}

INLINE void NAME(gather)(Item *it, const Region *region, Place first, int sharer, TOTAL *totals) {
  const int stretch = 1024 * SHARERS;
  i64 from, end;
  Place inside = first;
  inside.at[COLUMN] = min_i64(first.at[COLUMN], region->count[COLUMN] - 1);
  NAME(turns)(it, inside, &from, &end);
  for (from += sharer; from < end; from += stretch) {
    int count = (u32)(min_i64(end - from, stretch) + SHARERS - 1) / SHARERS;
    if (!may_go_on(it, count * TILE_CELLS))
      return;
    TOTAL parts[TILE_CELLS];
#pragma unroll
    for (int cell = 0; cell < TILE_CELLS; cell++)
      parts[cell] = ADDS_UP ? NO_TERMS : totals[cell];
    NAME(take_turns)(it, region, first, from, count, parts);
#pragma unroll
    for (int cell = 0; cell < TILE_CELLS; cell++)
      totals[cell] = ADDS_UP ? JOIN(totals[cell], parts[cell]) : parts[cell];
  }
}

INLINE void NAME(tile_barrier)(void) {
  if (TILE_WARPS > 1)
    __syncthreads();
  else
    __syncwarp();
}

INLINE void NAME(finish_tile)(Item *it, Team *team, const Region *region, Change *change, Place corner,
                              bool exists, TOTAL *totals) {
  const int thread = threadIdx.x % TILE_THREADS, slots = TILE_CELLS * ACROSS;
  const bool meets = TILE_CELLS > 1 || TILE_WARPS > 1;
#pragma unroll
  for (int distance = ACROSS; distance < TILE_THREADS && distance < LANES; distance *= 2)
#pragma unroll
    for (int cell = 0; cell < TILE_CELLS; cell++)
      totals[cell] = JOIN(totals[cell], shuffled<true>(totals[cell], distance));
  TOTAL *scratch = meets ? (TOTAL *)gather_scratch() + threadIdx.x / TILE_THREADS * TILE_WARPS * slots : 0;
  if (meets) {
    NAME(tile_barrier)();
#pragma unroll
    for (int cell = 0; cell < TILE_CELLS; cell++)
      if (thread % LANES < ACROSS)
        scratch[thread / LANES * slots + cell * ACROSS + thread % LANES] = totals[cell];
    NAME(tile_barrier)();
  }
#pragma unroll 1
  for (int slot = thread; slot < slots; slot += TILE_THREADS) {
    TOTAL total = meets ? scratch[slot] : totals[0];
#pragma unroll
    for (int warp = 1; warp < TILE_WARPS; warp++)
      total = JOIN(total, scratch[warp * slots + slot]);
    Place p = NAME(cell_of)(corner, slot / ACROSS);
    p.at[COLUMN] += slot % ACROSS;
    if (exists && !it->stopped && p.at[ROW] < region->count[ROW] && p.at[COLUMN] < region->count[COLUMN])
      NAME(assign)(it, team, region, change, p, total);
  }
}

// A block's tiles lie one under another, so that they read the same columns. Folds along rows start with
// the last: a fold down the columns of the same matrix leaves those in the cache, and starts with the first.
INLINE void NAME(sweep)(Item *it, Team *team, const Region *region, Change *change) {
  const int width = ACROSS * CELL_COLUMNS;
  i64 rows = (region->count[ROW] + CELL_ROWS - 1) / CELL_ROWS,
      columns = (region->count[COLUMN] + width - 1) / width;
  i64 tiles = region->count[DEEP] * region->count[PLANE] * rows * columns;
  if (TILE_CELLS > 1 || TILE_WARPS > 1)
    __syncthreads(); // the statement before may have laid out the scratch in another way
  for (i64 base = (u32)(team->rank - threadIdx.x) / TILE_THREADS; base < tiles;
       base += (u32)team->size / TILE_THREADS) {
    i64 tile = base + threadIdx.x / TILE_THREADS;
    Place corner = place_in(region, RANK, columns, RANK > 1 ? rows : columns,
                            ACROSS == 1 && tile < tiles ? tiles - 1 - tile : tile);
    i64 row = RANK > 1 ? corner.at[COLUMN] : 0;
    corner.at[COLUMN] = corner.at[RANK > 1 ? ROW : COLUMN] * width;
    corner.at[ROW] = row * CELL_ROWS;
    Place first = corner;
    first.at[COLUMN] += threadIdx.x % ACROSS;
    TOTAL totals[TILE_CELLS];
#pragma unroll
    for (int cell = 0; cell < TILE_CELLS; cell++)
      totals[cell] = NO_TERMS;
    if (tile < tiles)
      NAME(gather)(it, region, first, threadIdx.x % TILE_THREADS / ACROSS, totals);
    NAME(finish_tile)(it, team, region, change, corner, tile < tiles, totals);
  }
}
