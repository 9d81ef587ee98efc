// Passes over a stencil's grid. A pass reads the fields and writes their spares, so tiles do not race, and
// ends in the team's barrier. It keeps the change of each of its steps; if one before the last meets the
// tolerance, the pass is run again up to that step, from the fields that it has not touched.
//
// The plan prints Patch, local_updates and run_stages; and FIELDS and ASSIGNED, which apply a macro to each
// such array. It defines HAS_INNER_TILES, BY_TICKET and BLOCKS_A_PROCESSOR.

enum { PASSES_BETWEEN_POLLS = 32 };

#define TRADE(T, field, spare, ...) SWAP(T, it.field, it.spare)

INLINE u32 from_first_thread(u32 mine) {
  __shared__ u32 shown;
  __syncthreads();
  if (threadIdx.x == 0)
    shown = mine;
  __syncthreads();
  return shown;
}

// Each tile draws the ticket for its block's next one, so a pass draws as many as it has tiles; `drawn`
// counts those of the passes before. The last row of tiles, which is slow, then goes first.
INLINE void run_pass(const Passes *args, Team *team, Item *it, Board &board, u32 &drawn, i64 from,
                     int steps) {
  const u32 tiles = args->cut[0].tiles * args->cut[1].tiles * args->cut[2].tiles;
  const u32 stride = TEAM_IS_GRID ? gridDim.x : 1;
  if (HAS_RULE)
    block_changes()[threadIdx.x / LANES][team->lane] = no_change();
  for (u32 tile = TEAM_IS_GRID ? blockIdx.x : 0; tile < tiles; tile += stride) {
    const u32 ticket = BY_TICKET && threadIdx.x == 0 ? atomicAdd(args->tickets, 1u) : 0;
    Spot spot = spot_in(it, args->cut, BY_TICKET ? (tile + tiles - args->cut[2].tiles) % tiles : tile);
    spot.updates = local_updates(it, spot);
    if (HAS_INNER_TILES && !spot.at_rim && !(HAS_LOCAL_UPDATES && __syncthreads_or(spot.updates != 0)))
      run_tile<false>(args, it, spot, board, from, steps);
    else
      run_tile<true>(args, it, spot, board, from, steps);
    if (BY_TICKET)
      tile = from_first_thread(ticket) - drawn;
  }
  if (BY_TICKET)
    drawn += tiles;
}

INLINE Change change_of_block(int step) {
  Change all = no_change();
  __syncthreads();
  EACH(warp, BLOCK_WARPS) all = add_changes(all, block_changes()[warp][step]);
  __syncthreads();
  return all;
}

// Lane k of every warp gets the change of step k. Also a barrier.
INLINE Change change_of_pass(const Passes *args, Team *team, u32 &turn) {
  Change mine = change_of_block(team->lane), all = no_change();
  if (!TEAM_IS_GRID)
    return mine;
  WarpChanges *changes = (WarpChanges *)args->changes + (turn ^= 1) * gridDim.x;
  if (threadIdx.x < LANES)
    changes[blockIdx.x][team->lane] = mine;
  team_barrier(team);
#pragma unroll 4
  for (u32 block = threadIdx.x / LANES; block < gridDim.x; block += BLOCK_WARPS)
    all = add_changes(all, changes[block][team->lane]);
  block_changes()[threadIdx.x / LANES][team->lane] = all;
  return change_of_block(team->lane);
}

// What the steps of a pass came to: the first that ends the run, or else the last.
typedef struct {
  int step;
  bool converged, diverged, needs_care;
  f64 residual;
} Verdict;

INLINE Verdict judge_pass(const Steps *args, Team *team, i64 item, i64 from, int steps, Change change) {
  const f64 residual = residual_of(change);
  const u32 converged = __ballot_sync(ALL_LANES, residual < args->tolerance);
  const u32 troubled = __ballot_sync(ALL_LANES, CAREFUL ? change.flags : change.amount == INF_f32);
  const int step = __ffs(converged | troubled | 1u << (steps - 1)) - 1;
  const bool is_troubled = troubled >> step & 1;
  if (team->rank <= step)
    note_residual(args, item, from + team->rank, residual);
  return {step, (converged >> step & 1) != 0, CAREFUL && is_troubled, !CAREFUL && is_troubled,
          __shfl_sync(ALL_LANES, residual, step)};
}

// False if the job has stopped. An item starts where it was left, which is after `from` if only others needed
// care. Fields that end in their spares come home by one more pass, of no steps.
INLINE bool run_item(const Passes *args, Team *team, Board &board, u32 &turn, u32 &drawn, i64 item) {
  Item it = item_at(&args->steps.work.frame, item, team->index);
  i64 step = args->steps.progress.steps[item], end = args->steps.to;
  if (step == end)
    return true;
  Verdict verdict = {};
  for (int pass = 0, is_away = 0; step < end || is_away; pass++) {
    if (pass % PASSES_BETWEEN_POLLS == 0 && team_is_stopped(team, it.status))
      return false;
    const int steps = (int)min_i64(args->depth, end - step);
    run_pass(args, team, &it, board, drawn, step, steps);
    if (!HAS_RULE || steps == 0) {
      team_barrier(team);
    } else {
      verdict = judge_pass(&args->steps, team, item, step, steps, change_of_pass(args, team, turn));
      if (verdict.diverged && team->rank == 0)
        report_divergence(it.status, item, step + verdict.step + 1);
      if (verdict.diverged)
        return false;
      end = verdict.needs_care ? step : verdict.converged ? step + verdict.step + 1 : end;
      if (end < step + steps)
        continue;
    }
    ASSIGNED(TRADE)
    is_away ^= 1;
    step += steps;
  }
  if (team->rank == 0 && verdict.needs_care)
    atomicOr(args->needs_care, 1);
  if (team->rank == 0)
    write_progress(&args->steps, item, step, verdict.converged && !verdict.needs_care, verdict.residual);
  return true;
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, BLOCKS_A_PROCESSOR)
    run_passes(const __grid_constant__ Passes args) {
  Team team = open_team(&args.steps.work);
  Board board = 0;
  u32 turn = 0, drawn = 0;
  FOR_ITEMS(&team, item, &args.steps.work) {
    if (!args.steps.progress.converged[item] && !run_item(&args, &team, board, turn, drawn, item))
      return;
  }
}
