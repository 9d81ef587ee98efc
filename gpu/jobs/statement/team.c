#include "gpu/jobs/statement/team.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/print.h"

#include <math.h>

// Costs, in clock cycles of one multiprocessor or core.
static const double GPU_INSTRUCTIONS_A_CYCLE = 64, LONE_THREAD_CYCLES = 8, BLOCK_BARRIER = 60,
                    GRID_BARRIER = 3000, CPU_BARRIER = 6000, FIRST_SLICE = 4e6;
enum { GRID_THREADS = 512, CELL_OVERHEAD = 6, MOST_THREADS_A_PROCESSOR = 2048 };

Load load_of_statements(const Program *program, const Statement *list) {
  Load load = {.width = 1};
  for (; list; list = list->next) {
    double cells = statement_cells(program, list), cost = expr_cost(program, list->value) + CELL_OVERHEAD;
    bool can_share = cost > 64 && expr_find_op(list->value, OP_FOLD);
    load.instructions += cells * cost;
    load.width = fmax(load.width, can_share ? cells * cost / 32 : cells);
    if (expr_find_op(list->target, OP_FOLD)) { // it picks the cells
      load.instructions += expr_cost(program, list->target);
      load.width = fmax(load.width, expr_cost(program, list->target) / 32);
      load.barriers++;
    }
    load.code_size = fmax(load.code_size, expr_code_size(program, list->value));
    load.barriers++;
  }
  return load;
}

static double cycles(const Job *job, TeamKind kind, Load load, int64_t items) {
  double processors = job->device->processors, n = (double)items;
  if (job->executor != EXECUTOR_CUDA)
    return kind == TEAM_THREAD
               ? ceil(n / processors) * load.instructions
               : n * (load.instructions / fmin(processors, load.width) + load.barriers * CPU_BARRIER);
  double serial = load.instructions * LONE_THREAD_CYCLES,
         share = load.instructions / GPU_INSTRUCTIONS_A_CYCLE;
  if (kind == TEAM_THREAD) // neighbouring threads read far apart
    return fmax(serial, n * share * (load.width > 8 ? 8 : 1) / processors);
  double latency = serial / fmin(load.width, kind == TEAM_BLOCK ? 1024 : 1024 * processors);
  if (kind == TEAM_GRID)
    return n * (fmax(latency, share / processors) + load.barriers * GRID_BARRIER);
  share *= fmax(1, WARP / load.width);
  return fmax(latency + load.barriers * BLOCK_BARRIER,
              ceil(n / processors) * (share + load.barriers * BLOCK_BARRIER / 8));
}

double team_cycles(const Job *job, const TeamPlan *team, Load load, int64_t items) {
  double n = (double)job_planned_items(job, items), processors = job->device->processors;
  double blocks = team->kind == TEAM_GRID    ? (double)team->blocks
                  : team->kind == TEAM_BLOCK ? n
                                             : n / team->threads;
  double pace = job->executor == EXECUTOR_CUDA
                    ? fmin(blocks * team->threads / LONE_THREAD_CYCLES,
                           fmin(ceil(blocks), processors) * GPU_INSTRUCTIONS_A_CYCLE)
                    : fmin(blocks, processors);
  return n > 0 ? n * load.instructions / pace : 0;
}

bool job_forces_team(const Job *job) {
  return job_forces_plan(job, "thread") || job_forces_plan(job, "block") || job_forces_plan(job, "grid");
}

static TeamKind choose_kind(const Job *job, Load load, int64_t items) {
  bool has_blocks = job->executor == EXECUTOR_CUDA;
  if (job_forces_team(job))
    return job_forces_plan(job, "thread")                ? TEAM_THREAD
           : job_forces_plan(job, "block") && has_blocks ? TEAM_BLOCK
                                                         : TEAM_GRID;
  TeamKind best = TEAM_THREAD;
  for (TeamKind kind = has_blocks ? TEAM_BLOCK : TEAM_GRID; kind <= TEAM_GRID && load.width > 1; kind++)
    if (cycles(job, kind, load, items) < cycles(job, best, load, items))
      best = kind;
  return best;
}

static int64_t clamped(double value, int64_t most) {
  return value < 1 ? 1 : value < (double)most ? (int64_t)value : most;
}

static int block_threads(const Job *job, TeamKind kind, Load load, int64_t items) {
  int most = load.code_size > 60 ? 512 : 1024,
      threads = WARP;    // a large block leaves each thread few registers
  if (kind == TEAM_GRID) // a narrow load ends sooner in smaller blocks on more multiprocessors
    most = 2 * load.width > GRID_THREADS * job->device->processors ? GRID_THREADS : GRID_THREADS / 2;
  else if (items > 4LL * job->device->processors)
    most = 256;
  double wanted = (double)job_forced(job, "threads", kind == TEAM_THREAD ? 128 : clamped(load.width, most));
  while (threads < 1024 && threads < wanted)
    threads *= 2;
  return threads;
}

static TeamPlan cpu_team(const Job *job, TeamKind kind, Load load, int64_t teams) {
  int64_t processors = job->device->processors;
  if (kind == TEAM_GRID)
    return (TeamPlan){kind, 1, processors, processors, 1};
  int64_t count = clamped(load.instructions * (double)teams < CPU_BARRIER ? 1 : (double)teams, processors);
  return (TeamPlan){kind, 1, count, 1, count};
}

TeamPlan choose_team(const Job *job, Load load, int64_t items, int64_t most_teams) {
  TeamKind kind = choose_kind(job, load, job_planned_items(job, items));
  int64_t teams = items < most_teams ? items : most_teams, processors = job->device->processors;
  if (job->executor != EXECUTOR_CUDA)
    return cpu_team(job, kind, load, teams);
  int threads = block_threads(job, kind, load, job_planned_items(job, items));
  int64_t room = processors * (MOST_THREADS_A_PROCESSOR / threads);
  if (kind == TEAM_GRID) {
    // More blocks make the barrier slower, which only a long step repays.
    int64_t blocks =
        clamped(ceil(load.width / threads), load.instructions > 3e7 * load.barriers ? room : processors);
    blocks = clamped((double)job_forced(job, "blocks", blocks), room);
    return (TeamPlan){kind, threads, blocks, blocks * threads, 1};
  }
  int64_t count = clamped((double)teams, kind == TEAM_BLOCK ? 4 * room : room * threads);
  return kind == TEAM_BLOCK ? (TeamPlan){kind, threads, count, threads, count}
                            : (TeamPlan){kind, threads, gm_divide_up(count, threads), 1, count};
}

const char *describe_team(const Job *job, const TeamPlan *team) {
  if (team->kind == TEAM_GRID)
    return job->executor == EXECUTOR_CUDA ? "one resident grid" : "all threads";
  return team->kind == TEAM_BLOCK ? "a block for each item" : "a thread for each item";
}

int64_t first_slice(const Job *job, const TeamPlan *team, Load load, int64_t items) {
  return clamped(
      (double)job_forced(job, "slice",
                         clamped(FIRST_SLICE / (cycles(job, team->kind, load, items) + 100), INT32_MAX)),
      INT32_MAX);
}

void print_team(const Job *job, const Program *program, const TeamPlan *team, Text *out) {
  job_start_source(job, out);
  print_preamble(program, out);
  text_skeleton(out, "statement/work.h");
  text_add(out, "#define TEAM_IS_THREAD %d\n#define TEAM_IS_GRID %d\n#define BLOCK_THREADS %d\n",
           team->kind == TEAM_THREAD, team->kind == TEAM_GRID, team->threads);
  text_skeleton(out, job->executor == EXECUTOR_CUDA ? "statement/skeletons/team.cuh"
                                                    : "statement/skeletons/team.c");
  text_skeleton(out, "statement/skeletons/region.h");
}

int64_t meeting_bytes(const TeamPlan *team) {
  return team->kind == TEAM_GRID ? (int64_t)sizeof(unsigned) + 2 * team->blocks * (int64_t)sizeof(Share) : 0;
}

bool open_meeting(Job *job, const TeamPlan *team, Meeting *meeting) {
  if (team->kind == TEAM_GRID)
    *meeting = (Meeting){job_alloc(job, sizeof(unsigned)),
                         job_alloc(job, 2 * team->blocks * (int64_t)sizeof(Share))};
  return job_ok(job);
}

bool launch_team(Job *job, const TeamPlan *team, Module *module, const char *name, Work *args) {
  Kernel *kernel = job_kernel(job, module, name);
  Launch launch = {team->blocks, team->threads, team->shared_bytes};
  args->teams = team->count;
  if (kernel && team->kind == TEAM_GRID && job->executor == EXECUTOR_CUDA) {
    launch.blocks =
        clamped(job_resident_blocks(job, kernel, team->threads, team->shared_bytes), team->blocks);
    launch.cooperative = true;
    job_fill(job, args->meeting.arrivals, 0, sizeof(unsigned));
  }
  return job_launch(job, kernel, launch, args);
}
