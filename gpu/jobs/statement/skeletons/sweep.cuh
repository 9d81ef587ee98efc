// One statement over its region, on a GPU; appended once for each statement. Every cell has one owner, which
// alone writes it. DESTINATION is the target itself only where no cell reads another's; otherwise it is a
// spare.
//
// The plan defines NAME, VALUE (the target's type), TARGET, DESTINATION, RANK, SHARING (0 to 2: a thread, a
// warp or the team for each cell), TILE (cells a thread takes at once; 0 for no tiles), TILE_AXIS, MEASURE
// and NAME(value).

INLINE VALUE NAME(next)(Item *it, Team *team, const Region *region, Change *change, bool inside, bool owns,
                        Place p) {
  bool keep = false;
  VALUE value = NAME(value)(it, team, inside, p, &keep);
  if (!owns)
    return value;
  const VALUE *old = TARGET + offset_of(region, p);
  value = keep ? *old : value;
  MEASURE(&change->amount, &change->size, &change->flags, *old, value);
  return value;
}

#if TILE

// A warp takes 32 columns of TILE rows, or TILE times 32 columns. All loads come before the first store,
// which keeps enough of them in flight to fill the memory bus.
INLINE void NAME(tile)(Item *it, Team *team, const Region *region, Change *change, Place first) {
  const int step = TILE_AXIS == COLUMN ? LANES : 1;
  Place p = first, last = first;
  last.at[TILE_AXIS] += (TILE - 1) * step;
  if (place_is_inside(region, first) && place_is_inside(region, last)) {
    VALUE values[TILE];
#pragma unroll
    for (int k = 0; k < TILE; k++, p.at[TILE_AXIS] += step)
      values[k] = NAME(next)(it, team, region, change, true, true, p);
    p = first;
#pragma unroll
    for (int k = 0; k < TILE; k++, p.at[TILE_AXIS] += step)
      DESTINATION[offset_of(region, p)] = values[k];
    return;
  }
#pragma unroll 1
  for (int k = 0; k < TILE; k++, p.at[TILE_AXIS] += step)
    if (p.at[ROW] < region->count[ROW] && p.at[COLUMN] < region->count[COLUMN])
      DESTINATION[offset_of(region, p)] = NAME(next)(it, team, region, change, false, true, p);
}

INLINE void NAME(sweep)(Item *it, Team *team, const Region *region, Change *change) {
  const int height = TILE_AXIS == ROW ? TILE : 1, width = LANES * TILE / height;
  i64 rows = (region->count[ROW] + height - 1) / height,
      columns = (region->count[COLUMN] + width - 1) / width;
  i64 tiles = region->count[DEEP] * region->count[PLANE] * rows * columns;
  for (i64 tile = team->group; tile < tiles && may_go_on(it, 64); tile += team->groups) {
    Place first = place_in(region, RANK, rows, columns, tile);
    first.at[ROW] *= height;
    first.at[COLUMN] = first.at[COLUMN] * width + team->lane;
    NAME(tile)(it, team, region, change, first);
  }
}

#else

// Threads that share a cell's folds must agree on when to stop.
INLINE bool NAME(may_go_on)(Item *it, Team *team, i64 cell) {
  if (SHARING == 2)
    return cell % 64 != 63 || !team_is_stopped(team, it->status);
  bool may = may_go_on(it, 16);
  return SHARING == 1 ? __all_sync(ALL_LANES, may) : may;
}

INLINE void NAME(sweep)(Item *it, Team *team, const Region *region, Change *change) {
  const i64 first = SHARING == 0 ? team->rank : SHARING == 1 ? team->group : 0;
  const i64 stride = SHARING == 0 ? team->size : SHARING == 1 ? team->groups : 1;
  const bool owns = SHARING == 0 || (SHARING == 1 ? team->lane : team->rank) == 0;
  for (i64 cell = first, cells = region_cells(region); cell < cells && NAME(may_go_on)(it, team, cell);
       cell += stride) {
    Place p = place_of(region, RANK, cell);
    VALUE value = NAME(next)(it, team, region, change, false, owns, p);
    if (owns)
      DESTINATION[offset_of(region, p)] = value;
  }
}

#endif
