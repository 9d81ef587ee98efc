// Any wavefront, on any device. A team owns an item and its scratch. No cell of a front reads another of the
// same front, unless one thread walks that front alone; a barrier follows each front.
//
// The plan defines IS_SERIAL, HAS_SIDE_MARGINS and KEEPS_RETURNS, and prints run_cell, row_is_serial and
// finish_item.

enum { FRONTS_BETWEEN_POLLS = 256 };

INLINE Visit as_owner(void) {
  const Visit visit = {true, true};
  return visit;
}

INLINE void run_row(Item *it, Team *team, i64 row) {
  i64 from = -HAS_SIDE_MARGINS, to = COLUMNS + HAS_SIDE_MARGINS;
  if (IS_BANDED) {
    from = max_i64(from, row + band_low(it));
    to = max_i64(from, min_i64(to, row + band_high(it) + 1));
  }
  if (IS_SERIAL || row_is_serial(it, row)) {
    for (i64 column = from; team->rank == 0 && column < to && may_go_on(it, 1); column++)
      run_cell(it, row, column, as_owner());
    return;
  }
  FOR_SHARE(team, column, from, to) {
    if (may_go_on(it, 1))
      run_cell(it, row, column, as_owner());
  }
}

// With rows and columns counted from the margin, the cells where row * SKEW + column is `front`.
INLINE void run_skewed(Item *it, Team *team, i64 front) {
  i64 first = (max_i64(0, front - COLUMNS - 1) + SKEW - 1) / SKEW, last = min_i64(ROWS + 1, front / SKEW);
  if (IS_BANDED) {
    first = max_i64(first, (front - band_high(it)) / (SKEW + 1));
    last = max_i64(first - 1, min_i64(last, (front - band_low(it)) / (SKEW + 1)));
  }
  FOR_SHARE(team, row, first, last + 1) {
    if (may_go_on(it, 1))
      run_cell(it, row - 1, front - row * SKEW - 1, as_owner());
  }
}

// False if the job has stopped.
INLINE bool run_item(const Front *args, Team *team, Item *it) {
  i64 fronts = IS_SKEWED ? (ROWS + 1) * SKEW + COLUMNS + 2 : ROWS + 2;
#if KEEPS_RETURNS
  if (args->from == 0)
    open_returned(it, team);
#endif
  for (i64 front = args->from; front < min_i64(args->to, fronts); front += FRONTS_AT_ONCE) {
    if ((front - args->from) % FRONTS_BETWEEN_POLLS == 0 && team_is_stopped(team, it->status))
      return false;
#if FRONTS_AT_ONCE > 1
    run_trapezoids(it, front - 1, (int)min_i64(FRONTS_AT_ONCE, min_i64(args->to, fronts) - front));
#else
    if (IS_SKEWED)
      run_skewed(it, team, front);
    else
      run_row(it, team, front - 1);
#endif

    team_barrier(team);
  }
  if (args->from >= fronts || args->to < fronts)
    return true;
#if KEEPS_RETURNS
  close_returned(it, team);
#endif
  finish_item(it, team, 0);
  return true;
}

KERNEL(run_fronts, Front) {
  FOR_ITEMS(team, item, &args->work) {
    Item it = item_at(&args->work.frame, item, team->index);
    if (!run_item(args, team, &it))
      return;
  }
}
