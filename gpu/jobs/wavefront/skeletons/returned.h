// What fronts keep for `return` as they go. A front has at most one cell in each column, and a column's cells
// come in order, so its running total needs only the barrier between fronts.
//
// The plan defines GATHERED, a team's totals, and prints fill_captures and store_captures.

INLINE void open_returned(Item *it, Team *team) {
  fill_captures(it, team);
#if HAS_TALLY
  FOR_SHARE(team, column, 0, COLUMNS) GATHERED[column] = nothing_gathered();
#endif
  team_barrier(team);
}

INLINE void keep_returned(Item *it, i64 row, i64 column, Cell cell) {
  if (!is_within(row, ROWS) || !is_within(column, COLUMNS))
    return;
  store_captures(it, row, column, cell);
#if HAS_TALLY
  GATHERED[column] = gather(it, GATHERED[column], true, (int)row, (int)column, cell);
#endif
}

INLINE void close_returned(Item *it, Team *team) {
#if HAS_TALLY
  if (team->rank == 0) {
    Tally tally = no_tally();
    for (int column = 0; column < COLUMNS; column++)
      tally = merge(tally, tally_of(it, GATHERED[column], column));
    write_tally(it, tally);
  }
  team_barrier(team);
#endif
}
