// A tile that marches along axis 0, through the planes that it owns and some before and after them. At each
// plane it runs every stage of every step of the pass, while the next plane of each field is on its way from
// memory.
//
// The plan defines LEVELS, MOST_LAG, and VERSIONS, which applies a macro to each.

#define LOAD(field, version, lag, is_local)                                                                  \
  load_cells<true>(it, behind(it, next, lag), coming.version[0], it->field);
#define TAKE(field, version, ...) copy_cells(patch.version[0], coming.version[0]);
#define STORE(T, field, spare, first, last, lag, is_local)                                                   \
  store_cells<true>(it, behind(it, front, lag), patch.last[0], it->spare);
#define AGE(version, planes)                                                                                 \
  EACH(k, planes - 1) copy_cells(patch.version[planes - 1 - k], patch.version[planes - 2 - k]);

INLINE Spot moved(Spot spot, int planes) {
  spot.first[0] += planes;
  spot.from[0] -= planes;
  return spot;
}

template <bool AT_RIM>
INLINE void run_tile(const Passes *args, Item *it, const Spot &spot, Board &board, i64 from, int steps) {
  Patch patch = {}, coming;
  Level levels[LEVELS];
  i64 records = records_before(&args->steps, from);
  EACH(k, LEVELS) levels[k] = open_level(&args->steps, from + k, &records);
  Spot next = moved(spot, -args->run_up);
  FIELDS(LOAD)
#pragma unroll 1
  for (int plane = -args->run_up; plane < spot.owned[0] + MOST_LAG; plane++) {
    const Spot front = moved(spot, plane);
    next = moved(front, 1);
    FIELDS(TAKE)
    FIELDS(LOAD)
    run_stages<AT_RIM>(it, patch, front, board, levels, steps);
    ASSIGNED(STORE)
    VERSIONS(AGE)
  }
  EACH(k, LEVELS) note_change_of_step(k, levels[k].change);
}
