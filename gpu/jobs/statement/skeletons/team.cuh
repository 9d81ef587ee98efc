// Teams on a GPU. The threads of a team leave a kernel together, and only after a fold has told all of them
// the same thing: so no barrier ever waits for a thread that has left, even in a job that is cancelled.
//
// The plan defines TEAM_IS_THREAD, TEAM_IS_GRID and BLOCK_THREADS. A grid is launched cooperatively.

enum { LANES = 32, TEAM_CHUNK = 8 * LANES, BLOCK_WARPS = BLOCK_THREADS / LANES };
#define ALL_LANES 0xffffffffu

typedef struct {
  i64 index, count;  // among teams
  i64 rank, size;    // among the team's threads
  i64 group, groups; // the warp, among the team's
  int lane;
  Meeting meeting;
  u32 arrivals, block_turn, grid_turn;
} Team;

INLINE Team open_team(const Work *work) {
  i64 thread = (i64)blockIdx.x * BLOCK_THREADS + threadIdx.x;
  Team team = {};
  team.index = TEAM_IS_THREAD ? thread : TEAM_IS_GRID ? 0 : blockIdx.x;
  team.count = work->teams;
  team.rank = TEAM_IS_THREAD ? 0 : TEAM_IS_GRID ? thread : threadIdx.x;
  team.size = TEAM_IS_THREAD ? 1 : TEAM_IS_GRID ? (i64)gridDim.x * BLOCK_THREADS : BLOCK_THREADS;
  team.group = (u32)team.rank / LANES;
  team.groups = (u32)team.size / LANES;
  team.lane = threadIdx.x % LANES;
  team.meeting = work->meeting;
  return team;
}

#define KERNEL(name, Args)                                                                                   \
  INLINE void name##_body(const Args *args, Team *team);                                                     \
  extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) name(const __grid_constant__ Args args) {      \
    Team team = open_team((const Work *)&args);                                                              \
    if (team.index < team.count)                                                                             \
      name##_body(&args, &team);                                                                             \
  }                                                                                                          \
  INLINE void name##_body(const Args *args, Team *team)

// Neighbouring threads take neighbouring values of k.
#define FOR_SHARE(team, k, from, to) for (i64 k = (from) + (team)->rank; k < (to); k += (team)->size)

INLINE void team_barrier(Team *team) {
  if (TEAM_IS_THREAD)
    return;
  __syncthreads();
  if (!TEAM_IS_GRID)
    return;
  team->arrivals += gridDim.x;
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(team->meeting.arrivals, 1u);
    while ((int)(*(volatile u32 *)team->meeting.arrivals - team->arrivals) < 0)
      spin_pause();
    __threadfence();
  }
  __syncthreads();
}

template <class T> union Words {
  T value;
  u32 word[sizeof(T) / 4];
};

// Every lane ends with lane 0's bits, so that they all decide alike.
template <class T, T (*combine)(T, T)> INLINE T warp_fold(T mine) {
  Words<T> own, other;
  own.value = mine;
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
#pragma unroll
    for (unsigned w = 0; w < sizeof(T) / 4; w++)
      other.word[w] = __shfl_xor_sync(ALL_LANES, own.word[w], distance);
    own.value = combine(own.value, other.value);
  }
#pragma unroll
  for (unsigned w = 0; w < sizeof(T) / 4; w++)
    own.word[w] = __shfl_sync(ALL_LANES, own.word[w], 0);
  return own.value;
}

// Folds alternate between two sets of shares: a thread can be one fold ahead of another, but not two.
INLINE Share *next_warp_shares(Team *team) {
  __shared__ Share shares[2][BLOCK_WARPS];
  return shares[team->block_turn ^= 1];
}

template <class T, T (*combine)(T, T)> INLINE T block_fold(Team *team, T identity, T mine) {
  T *shares = (T *)next_warp_shares(team);
  mine = warp_fold<T, combine>(mine);
  if (team->lane == 0)
    shares[threadIdx.x / LANES] = mine;
  __syncthreads();
  return warp_fold<T, combine>(team->lane < BLOCK_WARPS ? shares[team->lane] : identity);
}

// Also a barrier.
template <class T, T (*combine)(T, T)> INLINE T team_fold(Team *team, T identity, T mine) {
  if (TEAM_IS_THREAD)
    return mine;
  mine = block_fold<T, combine>(team, identity, mine);
  if (!TEAM_IS_GRID)
    return mine;
  T *shares = (T *)(team->meeting.shares + (team->grid_turn ^= 1) * gridDim.x), all = identity;
  if (threadIdx.x == 0)
    shares[blockIdx.x] = mine;
  team_barrier(team);
  for (u32 block = threadIdx.x; block < gridDim.x; block += BLOCK_THREADS)
    all = combine(all, shares[block]);
  return block_fold<T, combine>(team, identity, all);
}

#define FOLD_WARP(team, T, combine, identity, total) total = warp_fold<T, combine>(total)
#define FOLD_TEAM(team, T, combine, identity, total) total = team_fold<T, combine>(team, identity, total)

INLINE void count_one(u64 *counter) { atomicAdd(counter, 1ULL); }
