// Walks back through the kept tiles, which no launch is writing. Each slot has a walker of WALKER_LANES
// threads, which share the terms of folds and otherwise act alike; only the first of them writes.
//
// The plan prints is_defined, step_back and returned_cell.

#if ON_GPU
#define PLAIN_KERNEL(name) extern "C" __global__ void name(const __grid_constant__ Tracing arguments)
#define ARGS (&arguments)
#define THREAD ((i64)blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS ((i64)gridDim.x * blockDim.x)
#else
#define PLAIN_KERNEL(name) void name(const Tracing *arguments, const Threads *threads)
#define ARGS arguments
#define THREAD threads->rank
#define THREADS threads->count
#endif

INLINE bool is_table_cell(const Item *it, Link link) {
  return is_within(ROW_AXIS == 0 ? link.i : link.j, ROWS) &&
         is_within(ROW_AXIS == 0 ? link.j : link.i, COLUMNS) && is_defined(it, link);
}

// A read of an edge can lie anywhere.
INLINE PathStep step_of(Link link) {
  const i64 limit = 0x7fffffff;
  PathStep step = {link.table, (int)max_i64(-limit, min_i64(link.i, limit)),
                   (int)max_i64(-limit, min_i64(link.j, limit))};
  return step;
}

// A walker stops at the path's start, at a tile that is not kept, or when its steps fill their room.
INLINE Walker walk_on(const Tracing *args, Item *it, Team *team, i64 slot, Link link, i64 count) {
  while (count < args->most_steps && is_table_cell(it, link)) {
    const KeptTile tile =
        tile_around(args, slot, row_place(it, link.i, link.j), column_place(it, link.i, link.j));
    if (!tile.cells)
      break;
    do {
      PathStep step = {link.table, (int)link.i, (int)link.j};
      if (team->lane == 0)
        args->steps[count * args->slots + slot] = step;
      const i64 row = row_place(it, link.i, link.j) - tile.top,
                column = column_place(it, link.i, link.j) - tile.left;
      NEIGHBOURHOOD(args, tile.cells, row, column);
      link = step_back(it, team, link.table, link.i, link.j, here, stride);
    } while (++count < args->most_steps && is_table_cell(it, link) &&
             row_place(it, link.i, link.j) >= tile.top && column_place(it, link.i, link.j) >= tile.left);
  }
  Walker walker = {step_of(link), !is_table_cell(it, link), count};
  return walker;
}

PLAIN_KERNEL(walk) {
  const Tracing *args = ARGS;
  Team team = {0};
  team.lane = (int)(THREAD % WALKER_LANES);
  for (i64 slot = THREAD / WALKER_LANES; slot < args->slots; slot += THREADS / WALKER_LANES) {
    Item it = item_in_slot(args, slot);
    const PathStep *at = &args->walkers[slot].at;
    const Link link =
        args->is_start ? returned_cell(args, &it, &team, slot) : link_to(at->table, at->i, at->j);
    const Walker walker =
        walk_on(args, &it, &team, slot, link, args->is_start ? 0 : args->walkers[slot].count);
#if ON_GPU
    if (WALKER_LANES > 1) // every lane has read where the walker was
      __syncwarp();
#endif
    if (team.lane == 0)
      args->walkers[slot] = walker;
  }
}

// Each step has one reader and one writer.
PLAIN_KERNEL(pack) {
  const Tracing *args = ARGS;
  const i64 sharers = max_i64(1, THREADS / args->slots), teams = THREADS / sharers;
  for (i64 slot = THREAD / sharers; slot < args->slots && THREAD < teams * sharers; slot += teams) {
    const Walker walker = args->walkers[slot];
    for (i64 k = THREAD % sharers; k < walker.count; k += sharers)
      args->packed[walker.start + k] = args->steps[(walker.count - 1 - k) * args->slots + slot];
  }
}

// Copies part of one row or column out of the kept tiles.
PLAIN_KERNEL(gather) {
  const Tracing *args = ARGS;
  const bool is_row = args->gather_count[0] == 1;
  for (i64 k = THREAD; k < args->gather_count[0] * args->gather_count[1]; k += THREADS)
    ((Cell *)args->gather_to)[k] = kept_cell(args, 0, args->gather_first[0] + (is_row ? 0 : k),
                                             args->gather_first[1] + (is_row ? k : 0));
}
