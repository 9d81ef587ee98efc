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

#define TEAM_BOUNDS BLOCK_THREADS // a statement may ask for more registers
#define KERNEL(name, Args)                                                                                   \
  INLINE void name##_body(const Args *args, Team *team);                                                     \
  extern "C" __global__ void __launch_bounds__(TEAM_BOUNDS) name(const __grid_constant__ Args args) {        \
    Team team = open_team((const Work *)&args);                                                              \
    if (team.index < team.count)                                                                             \
      name##_body(&args, &team);                                                                             \
  }                                                                                                          \
  INLINE void name##_body(const Args *args, Team *team)

// Neighbouring threads take neighbouring values of k.
#define FOR_SHARE(team, k, from, to) for (i64 k = (from) + (team)->rank; k < (to); k += (team)->size)

// For the first warp of each block, between two of the block's barriers. What its first lane sees is
// published, and all its lanes then see what the other blocks published.
INLINE void meet_other_blocks(Team *team) {
  u32 *arrivals = team->meeting.arrivals;
  team->arrivals += gridDim.x;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700 // cheaper than two full fences
  if (team->lane == 0)
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(arrivals) : "memory");
  for (u32 seen = team->arrivals - 1; __any_sync(ALL_LANES, (int)(seen - team->arrivals) < 0);)
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(arrivals) : "memory");
#else
  if (team->lane == 0) {
    __threadfence();
    atomicAdd(arrivals, 1u);
    while ((int)(*(volatile u32 *)arrivals - team->arrivals) < 0)
      spin_pause();
    __threadfence();
  }
  __syncwarp();
#endif
}

INLINE void team_barrier(Team *team) {
  if (TEAM_IS_THREAD)
    return;
  __syncthreads();
  if (!TEAM_IS_GRID)
    return;
  if (threadIdx.x < LANES)
    meet_other_blocks(team);
  __syncthreads();
}

// From the lane this far apart, or else from the lane of this number.
template <bool IS_APART, class T> INLINE T shuffled(T mine, int lanes) {
  union {
    T value;
    u32 words[sizeof(T) / 4];
  } both = {mine};
#pragma unroll
  for (unsigned w = 0; w < sizeof(T) / 4; w++)
    both.words[w] = IS_APART ? __shfl_xor_sync(ALL_LANES, both.words[w], lanes)
                             : __shfl_sync(ALL_LANES, both.words[w], lanes);
  return both.value;
}

// Every lane ends with lane 0's bits, so that they all decide alike.
template <class T, T (*combine)(T, T)> INLINE T warp_fold(T mine) {
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2)
    mine = combine(mine, shuffled<true>(mine, distance));
  return shuffled<false>(mine, 0);
}

// Folds alternate between two sets of shares: a thread can be one fold ahead of another, but not two.
INLINE Share *next_warp_shares(Team *team) {
  __shared__ Share shares[2][BLOCK_WARPS];
  return shares[team->block_turn ^= 1];
}

// For the first warp, whose lanes all have the block's total.
template <class T, T (*combine)(T, T)> INLINE T fold_blocks(Team *team, T identity, T mine) {
  enum { AT_ONCE_A_LANE = 5 }; // one round of loads, with a block on each multiprocessor
  T *shares = (T *)(team->meeting.shares + (team->grid_turn ^= 1) * gridDim.x), all = identity;
  if (team->lane == 0)
    shares[blockIdx.x] = mine;
  meet_other_blocks(team);
#pragma unroll 1
  for (u32 first = 0; first < gridDim.x; first += AT_ONCE_A_LANE * LANES) {
    T some[AT_ONCE_A_LANE];
#pragma unroll
    for (u32 k = 0, block = first + team->lane; k < AT_ONCE_A_LANE; k++, block += LANES)
      some[k] = block < gridDim.x ? shares[block] : identity;
#pragma unroll
    for (int k = 0; k < AT_ONCE_A_LANE; k++)
      all = combine(all, some[k]);
  }
  return warp_fold<T, combine>(all);
}

// Also a barrier.
template <class T, T (*combine)(T, T)> INLINE T team_fold(Team *team, T identity, T mine) {
  if (TEAM_IS_THREAD)
    return mine;
  T *shares = (T *)next_warp_shares(team);
  mine = warp_fold<T, combine>(mine);
  if (team->lane == 0)
    shares[threadIdx.x / LANES] = mine;
  __syncthreads();
  if (!TEAM_IS_GRID || threadIdx.x < LANES)
    mine = warp_fold<T, combine>(team->lane < BLOCK_WARPS ? shares[team->lane] : identity);
  if (!TEAM_IS_GRID)
    return mine;
  if (threadIdx.x < LANES) {
    mine = fold_blocks<T, combine>(team, identity, mine);
    if (team->lane == 0)
      shares[0] = mine;
  }
  __syncthreads();
  return shares[0];
}

// Gives every thread of a grid its first thread's `news`. Also a barrier. A fold would do, but takes longer
// to compile than a small statement does. The vote shows the compiler that a warp stays together, without
// which the loops that follow lose their uniform registers and spill.
INLINE bool tell_grid(Team *team, int news) {
  int *shown = (int *)next_warp_shares(team);
  __syncthreads();
  if (threadIdx.x < LANES) {
    int *share = (int *)(team->meeting.shares + (team->grid_turn ^= 1) * gridDim.x);
    if (team->rank == 0)
      *share = news;
    meet_other_blocks(team);
    if (team->lane == 0)
      *shown = *share;
  }
  __syncthreads();
  return __any_sync(ALL_LANES, *shown);
}

#define FOLD_WARP(team, T, combine, identity, total) total = warp_fold<T, combine>(total)
#define FOLD_TEAM(team, T, combine, identity, total) total = team_fold<T, combine>(team, identity, total)

INLINE void count_one(u64 *counter) { atomicAdd(counter, 1ULL); }
