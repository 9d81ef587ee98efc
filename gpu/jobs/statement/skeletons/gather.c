// One statement with a fold, on the CPU; appended once for each such statement. Each thread owns one stretch
// of the tiles. A tile is ACROSS cells of a row, gathered side by side as vectors; or else one cell, whose
// terms are dealt out to SHARERS totals. The plan defines the same names as for gather.cuh.

// A function of its own, since locals of a simd loop whose address is taken become arrays.
INLINE TOTAL NAME(lane_turn)(Item *it, i64 deep, i64 plane, i64 row, i64 column, i64 turn, TOTAL total) {
  return NAME(turn)(it, (Place){{deep, plane, row, column}}, turn, total);
}

INLINE void NAME(take_turns)(Item *it, Place p, int cells, i64 from, i64 end, TOTAL *RESTRICT totals) {
  for (i64 turn = from; turn < end; turn += SHARERS) {
    i64 lanes = ACROSS > 1 ? cells : min_i64(SHARERS, end - turn);
#pragma omp simd
    for (i64 lane = 0; lane < lanes; lane++)
      totals[lane] =
          NAME(lane_turn)(it, p.at[DEEP], p.at[PLANE], p.at[ROW], p.at[COLUMN] + (ACROSS > 1 ? lane : 0),
                          turn + (ACROSS > 1 ? 0 : lane), totals[lane]);
  }
}

INLINE void NAME(tile)(Item *it, Team *team, const Region *region, Change *change, Place p) {
  const int cells = (int)min_i64(ACROSS, region->count[COLUMN] - p.at[COLUMN]), stretch = 256 * SHARERS;
  TOTAL totals[ACROSS], parts[ACROSS * SHARERS];
  i64 from, end;
  NAME(turns)(it, p, &from, &end);
  for (int cell = 0; cell < cells; cell++)
    totals[cell] = NO_TERMS;
  for (; from < end && may_go_on(it, stretch * cells); from += stretch) {
    for (int lane = 0; lane < cells * SHARERS; lane++)
      parts[lane] = NO_TERMS;
    NAME(take_turns)(it, p, cells, from, min_i64(end, from + stretch), parts);
    for (int lane = 0; lane < cells * SHARERS; lane++)
      totals[lane / SHARERS] = JOIN(totals[lane / SHARERS], parts[lane]);
  }
  for (int cell = 0; cell < cells && !it->stopped; cell++, p.at[COLUMN]++)
    NAME(assign)(it, team, region, change, p, totals[cell]);
}

INLINE void NAME(sweep)(Item *it, Team *team, const Region *region, Change *change) {
  i64 columns = (region->count[COLUMN] + ACROSS - 1) / ACROSS;
  i64 tiles = region->count[DEEP] * region->count[PLANE] * region->count[ROW] * columns;
  FOR_SHARE(team, tile, 0, tiles) {
    Place p = place_in(region, RANK, region->count[ROW], columns, tile);
    p.at[COLUMN] *= ACROSS;
    if (!may_go_on(it, 1))
      return;
    NAME(tile)(it, team, region, change, p);
  }
}
