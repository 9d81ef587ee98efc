// A tile that is loaded whole, runs the steps of a pass one after another, and is stored. An inner one
// has no local update, so it leaves out the fields that only those touch.

#define LOAD(field, version, lag, is_local)                                                                  \
  if (AT_RIM || !is_local)                                                                                   \
    load_cells<AT_RIM>(it, spot, patch.version[0], it->field);
#define CARRY(T, field, spare, first, last, ...) copy_cells(patch.first[0], patch.last[0]);
#define STORE(T, field, spare, first, last, lag, is_local)                                                   \
  if (AT_RIM || !is_local)                                                                                   \
    store_cells<AT_RIM>(it, same, patch.first[0], it->spare);

template <bool AT_RIM>
INLINE void run_tile(const Passes *args, Item *it, const Spot &spot, Board &board, i64 from, int steps) {
  Patch patch = {};
  FIELDS(LOAD)
  if (AT_RIM)
    patch.ahead = read_ahead(it, args->steps.start + from);
  i64 records = records_before(&args->steps, from);
#pragma unroll 1
  for (int k = 0; k < steps; k++) {
    Level level = open_level(&args->steps, from + k, &records);
    run_stages<AT_RIM>(it, patch, as_if_new(spot), board, &level, 1);
    ASSIGNED(CARRY)
    note_change_of_step(k, level.change);
  }
  const Spot same = as_if_new(spot);
  ASSIGNED(STORE)
}
