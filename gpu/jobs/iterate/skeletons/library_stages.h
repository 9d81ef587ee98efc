// Kernels that each run part of a step, on any device. One thread alone keeps an item's change so far and its
// progress, after a barrier that every thread of the team reaches only once it has read them.

INLINE void end_step(const Steps *args, const Item *it, Change change) {
  f64 residual = residual_of(change);
  note_residual(args, it->item, args->from, residual);
  if (change.flags & HAS_DIVERGED) {
    report_divergence(it->status, it->item, args->from + 1);
    return;
  }
  write_progress(args, it->item, args->from + 1, has_converged(args, it, residual), residual);
}

INLINE void end_stage(const Stage *args, const Item *it, Team *team, Change change, bool is_last) {
  if (HAS_RULE)
    change = team_change(team, change);
  if (team->rank != 0)
    return;
  Change *so_far = (Change *)((Share *)args->changes + it->item);
  change = add_changes(*so_far, change);
  *so_far = is_last ? no_change() : change;
  if (is_last)
    end_step(&args->steps, it, change);
}

#define STAGE_KERNEL(name, statements, is_last)                                                              \
  KERNEL(name, Stage) {                                                                                      \
    const Steps *steps = &args->steps;                                                                       \
    FOR_ITEMS(team, item, &steps->work) {                                                                    \
      if (steps->progress.converged[item])                                                                   \
        continue;                                                                                            \
      if (team_is_stopped(team, steps->work.frame.status))                                                   \
        return;                                                                                              \
      Item it = item_at(&steps->work.frame, item, team->index);                                              \
      it.step = steps->start + steps->from;                                                                  \
      it.record = steps->from % steps->every == 0 ? steps->from / steps->every : -1;                         \
      Change change = no_change();                                                                           \
      statements(&it, team, &change);                                                                        \
      end_stage(args, &it, team, change, is_last);                                                           \
    }                                                                                                        \
  }
