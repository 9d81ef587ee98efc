// One statement over its region, on the CPU; appended once for each statement. Each thread owns one stretch
// of the cells, in row-major order. DESTINATION is the target itself only where no cell reads another's.
//
// The plan defines the same names as for sweep.cuh; here TILE only says whether rows can run as vectors.

INLINE void NAME(cell)(Item *it, Team *team, const Region *region, Change *change, bool owns, Place p) {
  bool keep = false;
  VALUE value = NAME(value)(it, team, false, p, &keep);
  if (!owns)
    return;
  i64 offset = offset_of(region, p);
  value = keep ? TARGET[offset] : value;
  MEASURE(&change->amount, &change->size, &change->flags, TARGET[offset], value);
  DESTINATION[offset] = value;
}

#if SHARING

INLINE void NAME(sweep)(Item *it, Team *team, const Region *region, Change *change) {
  for (i64 cell = 0; cell < region_cells(region) && (cell % 64 != 63 || !team_is_stopped(team, it->status));
       cell++)
    NAME(cell)(it, team, region, change, team->rank == 0, place_of(region, RANK, cell));
}

#else

// A function of its own, since locals of a simd loop whose address is taken become arrays.
INLINE VALUE NAME(inner_value)(Item *it, Team *team, i64 deep, i64 plane, i64 row, i64 column) {
  bool keep = false;
  return NAME(value)(it, team, true, (Place){{deep, plane, row, column}}, &keep);
}

// Columns [p.at[COLUMN], end) of one row, all inside.
INLINE void NAME(vectors)(Item *it, Team *team, const Region *region, Change *change, Place p, i64 end) {
#if IS_MEASURED
  Measure amount = 0, size = 0;
  int flags = 0;
  SIMD_MEASURING(amount, size, flags)
#else
#pragma omp simd
#endif
  for (i64 column = p.at[COLUMN]; column < end; column++) {
    VALUE value = NAME(inner_value)(it, team, p.at[DEEP], p.at[PLANE], p.at[ROW], column);
    i64 offset = offset_of(region, p) + (column - p.at[COLUMN]) * region->stride[COLUMN];
    MEASURE(&amount, &size, &flags, TARGET[offset], value);
    DESTINATION[offset] = value;
  }
#if IS_MEASURED
  *change = add_changes(*change, (Change){amount, size, flags});
#endif
}

INLINE void NAME(sweep)(Item *it, Team *team, const Region *region, Change *change) {
  i64 cell = share_start(team, team->rank, 0, region_cells(region));
  i64 last = share_start(team, team->rank + 1, 0, region_cells(region));
  while (cell < last) {
    Place p = place_of(region, RANK, cell);
    i64 length = min_i64(min_i64(last - cell, region->count[COLUMN] - p.at[COLUMN]), WORK_BETWEEN_POLLS);
    i64 end = p.at[COLUMN] + length, inner_end = min_i64(end, region->high[COLUMN]);
    if (!may_go_on(it, (int)length))
      return;
    while (p.at[COLUMN] < end && !it->stopped)
      if (TILE && place_is_inside(region, p)) {
        NAME(vectors)(it, team, region, change, p, inner_end);
        p.at[COLUMN] = inner_end;
      } else {
        NAME(cell)(it, team, region, change, true, p);
        p.at[COLUMN]++;
      }
    cell += length;
  }
}

#endif
