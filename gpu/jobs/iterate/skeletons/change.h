// Measures how much a step changed the watched arrays. The plan defines NORM, IS_RELATIVE, HAS_TOLERANCE,
// UNTIL_HOLDS and the type Measure.

enum { HAS_DIVERGED = 1 };

// Under l2, amount and size are sums of squares.
struct Change {
  Measure amount, size;
  int flags;
};

// Neither operand is negative or NaN.
INLINE Measure gather(Measure a, Measure b) { return NORM != NORM_MAX ? a + b : a > b ? a : b; }
INLINE Measure gather_cell(Measure total, Measure cell) {
  return gather(total, NORM == NORM_L2 ? cell * cell : cell);
}

INLINE Change no_change(void) {
  Change none = {0, 0, 0};
  return none;
}

INLINE Change add_changes(Change a, Change b) {
  Change sum = {gather(a.amount, b.amount), gather(a.size, b.size), a.flags | b.flags};
  return sum;
}

// A negative amount stands for divergence.
INLINE Measure gather_flagged(Measure a, Measure b) { return (a < 0) | (b < 0) ? -1 : gather(a, b); }

// Also a barrier. The fewer words a fold has, the sooner it is done.
INLINE Change team_change(Team *team, Change change) {
  if (IS_RELATIVE) {
    FOLD_TEAM(team, Change, add_changes, no_change(), change);
    return change;
  }
  Measure amount = change.flags & HAS_DIVERGED ? -1 : change.amount;
  FOLD_TEAM(team, Measure, gather_flagged, 0, amount);
  Change total = {amount < 0 ? 0 : amount, 0, amount < 0 ? HAS_DIVERGED : 0};
  return total;
}

// A cell that stays NaN or infinite has not changed.
#define NOTE_REAL_CHANGE(T, f)                                                                               \
  INLINE void note_change_##T(Measure *amount, Measure *size, int *flags, T old, T now) {                    \
    T distance = fabs##f(now - old);                                                                         \
    if (!(distance < INF_##T)) {                                                                             \
      bool was_nan = old != old, is_nan = now != now;                                                        \
      *flags |= (is_nan & !was_nan) | ((fabs##f(now) == INF_##T) & (fabs##f(old) < INF_##T));                \
      distance = (now == old) | (is_nan & was_nan) ? 0 : INF_##T;                                            \
    }                                                                                                        \
    if (HAS_TOLERANCE)                                                                                       \
      *amount = gather_cell(*amount, distance);                                                              \
    if (IS_RELATIVE)                                                                                         \
      *size = gather_cell(*size, fabs##f(now) < INF_##T ? fabs##f(now) : 0);                                 \
  }

NOTE_REAL_CHANGE(f32, f)
NOTE_REAL_CHANGE(f64, )

INLINE void note_change_i64(Measure *amount, Measure *size, int *flags, i64 old, i64 now) {
  *amount = gather_cell(*amount, (Measure)((u64)max_i64(old, now) - (u64)min_i64(old, now)));
  if (IS_RELATIVE)
    *size = gather_cell(*size, (Measure)(u64)abs_i64(now));
}

INLINE f64 residual_of(Change change) {
  f64 amount = NORM == NORM_L2 ? sqrt((f64)change.amount) : change.amount;
  f64 size = NORM == NORM_L2 ? sqrt((f64)change.size) : change.size;
  return IS_RELATIVE && amount != 0 ? amount / size : amount;
}

INLINE bool has_converged(const Steps *args, const Item *it, f64 residual) {
  return (HAS_TOLERANCE && residual < args->tolerance) || UNTIL_HOLDS;
}

INLINE void report_divergence(Status *status, i64 item, i64 steps) {
  if (!claim_fault(status))
    return;
  status->kind = FAULT_DIVERGED;
  status->item = item;
  status->step = steps;
}

// One thread calls this for each step, counted from 0.
INLINE void note_residual(const Steps *args, i64 item, i64 step, f64 residual) {
  if (args->history_length > 0 && step % args->every == 0)
    ((f64 *)args->work.frame.data[args->history])[item * args->history_length + step / args->every] =
        residual;
}

// One thread calls this for an item, after its last step of a launch.
INLINE void write_progress(const Steps *args, i64 item, i64 steps, bool converged, f64 residual) {
  const Progress *progress = &args->progress;
  progress->steps[item] = steps;
  progress->records[item] = (steps + args->every - 1) / args->every;
  progress->converged[item] = converged;
  progress->residual[item] = residual;
  if (converged)
    count_one(progress->converged_items);
}

#define PRAGMA(text) _Pragma(#text)
#if NORM == 0
#define SIMD_MEASURING(amount, size, flags)                                                                  \
  PRAGMA(omp simd reduction(max : amount, size) reduction(| : flags))
#else
#define SIMD_MEASURING(amount, size, flags) PRAGMA(omp simd reduction(+ : amount, size) reduction(| : flags))
#endif
