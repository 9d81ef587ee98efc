// Teams on the CPU: each thread alone, or all of them together. As on the GPU, a team's threads leave only
// after a fold has told all of them the same thing.

enum { LANES = 1, TEAM_CHUNK = 4096 };

typedef struct {
  i64 index, count;  // among teams
  i64 rank, size;    // among the team's threads
  i64 group, groups; // the same again: a group is one thread
  int lane;
  void (*barrier)(void);
  Share *shares;
  int turn;
} Team;

INLINE Team open_team(const Work *work, const Threads *threads, i64 index) {
  i64 rank = TEAM_IS_GRID ? threads->rank : 0, size = TEAM_IS_GRID ? threads->count : 1;
  return (Team){index, work->teams, rank, size, rank, size, 0, threads->barrier, work->meeting.shares};
}

// Given fewer threads than teams, a thread plays several teams in turn.
#define KERNEL(name, Args)                                                                                   \
  INLINE void name##_body(const Args *args, Team *team);                                                     \
  void name(const Args *args, const Threads *threads) {                                                      \
    const Work *work = (const Work *)args;                                                                   \
    for (i64 index = TEAM_IS_GRID ? 0 : threads->rank; index < work->teams; index += threads->count) {       \
      Team team = open_team(work, threads, index);                                                           \
      name##_body(args, &team);                                                                              \
    }                                                                                                        \
  }                                                                                                          \
  INLINE void name##_body(const Args *args, Team *team)

INLINE i64 share_start(const Team *team, i64 rank, i64 from, i64 to) {
  return min_i64(to, from + (to - from + team->size - 1) / team->size * rank);
}

// Each thread takes one stretch of the values of k.
#define FOR_SHARE(team, k, from, to)                                                                         \
  for (i64 k = share_start(team, (team)->rank, from, to),                                                    \
           k##_end = share_start(team, (team)->rank + 1, from, to);                                          \
       k < k##_end; k++)

INLINE void team_barrier(Team *team) {
  if (team->size > 1)
    team->barrier();
}

// Also a barrier. Folds alternate between two sets of shares: a thread can be one fold ahead, but not two.
#define FOLD_TEAM(team, T, combine, identity, total)                                                         \
  if ((team)->size > 1) {                                                                                    \
    Share *shares = (team)->shares + ((team)->turn ^= 1) * (team)->size;                                     \
    T part = total;                                                                                          \
    __builtin_memcpy(&shares[(team)->rank], &part, sizeof part);                                             \
    team_barrier(team);                                                                                      \
    total = identity;                                                                                        \
    for (i64 thread = 0; thread < (team)->size; thread++) {                                                  \
      __builtin_memcpy(&part, &shares[thread], sizeof part);                                                 \
      total = combine(total, part);                                                                          \
    }                                                                                                        \
  }

INLINE void count_one(u64 *counter) { __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }
