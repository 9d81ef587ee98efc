// The formula's statements that lie between the curls of step `from` - 1 and those of step `from`, as far as
// those steps are in [0, to).
//
// The plan prints after_curls and before_curls. The records of the first read what the second writes.

KERNEL(run_between, Steps) {
  Item it = item_at(&args->work.frame, 0, 0);
  it.step = it.record = args->from - 1;
  if (args->from > 0)
    after_curls(&it, team, 0);
  team_barrier(team);
  it.step = args->from;
  if (args->from < args->to)
    before_curls(&it, team, 0);
}
