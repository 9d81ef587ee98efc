// The step loop, on any device. A team owns an item for the whole launch. Every step ends in a barrier, and
// under a stop rule that barrier is a fold of the change: so all threads stop after the same step, the exact
// one.
//
// The plan prints run_step, and return_home, which moves arrays that ended in their spares.

enum { STEPS_BETWEEN_POLLS = 64 };

// False if the job has stopped.
INLINE bool run_item(const Steps *args, Team *team, i64 item) {
  const Item home = item_at(&args->work.frame, item, team->index);
  Item it = home;
  i64 step = args->from, records = (step + args->every - 1) / args->every;
  bool converged = false;
  f64 residual = 0;
  for (; step < args->to && !converged; step++) {
    if ((step - args->from) % STEPS_BETWEEN_POLLS == 0 && team_is_stopped(team, it.status))
      return false;
    it.step = args->start + step;
    it.record = records * args->every == step ? records++ : -1;
    Change change = no_change();
    run_step(&it, team, &change);
    if (!HAS_RULE) {
      team_barrier(team);
      continue;
    }
    change = team_change(team, change);
    if (change.flags & HAS_DIVERGED) {
      if (team->rank == 0)
        report_divergence(it.status, item, step + 1);
      return false;
    }
    residual = residual_of(change);
    if (team->rank == 0)
      note_residual(args, item, step, residual);
    converged = has_converged(args, &it, residual);
  }
  return_home(&it, &home, team);
  if (team->rank == 0)
    write_progress(args, item, step, converged, residual);
  return true;
}

KERNEL(run_steps, Steps) {
  FOR_ITEMS(team, item, &args->work) {
    if (!args->progress.converged[item] && !run_item(args, team, item))
      return;
  }
}
