// Drives the kernels. The walk, or the gathering before it, wants one place; each level in turn computes the
// rectangle that holds it, until the last has its cells.
#include "gpu/jobs/path/tracer.h"
#include "gpu/jobs/path/winners.h"
#include "gpu/jobs/wavefront/proofs.h"
#include "gpu/system.h"

#include <math.h>

enum { LAUNCHES_BETWEEN_WAITS = 16, PLAIN_THREADS = 128, MOST_STEPS = 1 << 14, STEPS_FOR_A_PACKER = 16 };
static const double TRACING_SLICE_SECONDS = 0.02, WALK_INSTRUCTIONS = 1e7;

typedef struct {
  int64_t first[2], last[2];
} Places;

typedef struct Progress {
  int open_levels;  // those that are computed, and the one at hand
  int64_t diagonal; // the next of the one at hand
  int64_t wanted[2];
  int gathered; // how many reads have been taken up
  Places to_gather;
  bool is_gathering, is_walking;
  int64_t longest; // path so far
} Progress;

static int64_t place_of_index(const Tracer *tracer, int loop, int64_t index) {
  const Program *program = tracer->program;
  return program->order.direction[loop_axis(program, loop)] > 0 ? index + 1
                                                                : tracer->round.extent[loop] - 2 - index;
}

static void launch_plainly(Job *job, Tracer *tracer, const char *name, int64_t threads) {
  Launch launch = {job->executor == EXECUTOR_CUDA ? gm_divide_up(threads, PLAIN_THREADS) : threads,
                   PLAIN_THREADS};
  job_launch(job, job_kernel(job, tracer->module, name), launch, &tracer->args);
}

// ---- Levels

static bool holds(const Tracer *tracer, const Level *level, const int64_t place[2]) {
  for (int loop = 0; loop < 2; loop++) {
    int64_t tile = place[loop] / tracer->tiling.size[loop] - level->first[loop];
    if (tile < 0 || tile >= level->count[loop])
      return false;
  }
  return true;
}

// No cell depends on a later tile, so a level ends at the wanted one; the first covers all that may be
// wanted.
static void open_level(Tracer *tracer) {
  Progress *progress = tracer->progress;
  Level *level = &tracer->round.levels[progress->open_levels];
  const Level *parent = progress->open_levels++ ? level - 1 : NULL;
  bool is_whole = !parent && (level->keeps_tiles || !read_at_coords(tracer->program));
  int64_t within[2];
  for (int loop = 0; loop < 2; loop++) {
    int64_t tile = progress->wanted[loop] / tracer->tiling.size[loop];
    within[loop] = parent ? (tile - parent->first[loop]) / parent->every * parent->every : 0;
    level->first[loop] = parent ? parent->first[loop] + within[loop] : 0;
    level->count[loop] = is_whole ? level->room[loop] : tile + 1 - level->first[loop];
  }
  for (int loop = 0; loop < 2; loop++) {
    int64_t border = border_bytes(&tracer->tiling, loop);
    if (!parent || level->first[loop] == 0)
      level->inputs[loop] = NULL;
    else if (within[loop] == 0)
      level->inputs[loop] = parent->inputs[loop] + within[!loop] * border;
    else
      level->inputs[loop] =
          parent->lines[loop] + (within[loop] / parent->every * parent->room[!loop] + within[!loop]) * border;
  }
  tracer->args.level = *level;
  progress->diagonal = 0;
}

static void want(Tracer *tracer, int64_t row, int64_t column) {
  Progress *progress = tracer->progress;
  progress->wanted[0] = row;
  progress->wanted[1] = column;
  int open = progress->open_levels;
  while (progress->open_levels > 0 &&
         !holds(tracer, &tracer->round.levels[progress->open_levels - 1], progress->wanted))
    progress->open_levels--;
  if (open == 0 || progress->open_levels < open)
    open_level(tracer);
}

// Narrows the diagonal's rows of tiles to those that may touch the window. Kernels check each one anyway.
static void keep_to_window(const Tracer *tracer, int64_t *first, int64_t *end) {
  const Program *program = tracer->program;
  const int *direction = program->order.direction;
  if (program->window == NONE || direction[0] != direction[1] ||
      (direction[0] < 0 && tracer->round.slots > 1))
    return;
  const int64_t *size = tracer->tiling.size, *halo = tracer->tiling.halo, *extent = tracer->round.extent;
  const long long *origin = tracer->args.level.first;
  int64_t middle = direction[0] > 0 ? 0 : extent[1] - extent[0], period = size[0] + size[1];
  int64_t crossing = (origin[0] + origin[1] + tracer->args.diagonal) * size[1] - middle;
  int64_t reach = program->request.window + period + halo[0] + halo[1];
  *first = gm_max(*first, (crossing - reach) / period - origin[0]);
  *end = gm_min(*end, (crossing + reach) / period + 1 - origin[0]);
}

static void run_diagonal(Job *job, Tracer *tracer) {
  Tracing *args = &tracer->args;
  args->diagonal = tracer->progress->diagonal++;
  int64_t first = gm_max(0, args->diagonal + 1 - args->level.count[1]);
  int64_t end = gm_min(args->diagonal + 1, args->level.count[0]);
  keep_to_window(tracer, &first, &end);
  if (first >= end)
    return;
  args->first_row = first;
  args->work.end_item = (end - first) * args->slots;
  TeamPlan team = tracer->team;
  if (team.kind != TEAM_GRID) {
    team.count = gm_min(tracer->round.teams, args->work.end_item);
    team.blocks = team.kind == TEAM_THREAD ? gm_divide_up(team.count, team.threads) : team.count;
  }
  launch_team(job, &team, tracer->module, "run_tiles", &args->work);
}

// ---- Gathering what `return` reads, from its last place back

static bool find_places(Job *job, const Tracer *tracer, const Expr *read, Places *places) {
  long long key = -1;
  bool has_coords = read_at_coords(tracer->program);
  if (has_coords)
    job_download(job, &key, tracer->args.coords + item_of_turn(tracer, tracer->round.first), sizeof key);
  bool exists = !has_coords || key >= 0;
  for (int loop = 0; loop < 2; loop++) {
    int axis = loop_axis(tracer->program, loop);
    IndexForm form = index_form(read->args[axis]);
    int64_t extent = tracer->round.extent[loop];
    int64_t index = has_coords ? (axis ? key % COORDS_ROW : key / COORDS_ROW) - 1
                               : form.offset + (form.base == BASE_END ? extent - 3 : 0);
    bool is_fixed = has_coords || is_fixed_index(read->args[axis]);
    places->first[loop] = is_fixed ? place_of_index(tracer, loop, index) : 0;
    places->last[loop] = is_fixed ? places->first[loop] : extent - 1;
    exists &= places->first[loop] >= 0 && places->first[loop] < extent;
  }
  return exists;
}

static void gather_next_read(Job *job, Tracer *tracer) {
  Progress *progress = tracer->progress;
  const Expr *read = tracer->tiling.gathered[progress->gathered++];
  if ((progress->is_gathering = find_places(job, tracer, read, &progress->to_gather)))
    want(tracer, progress->to_gather.last[0], progress->to_gather.last[1]);
}

static void gather(Job *job, Tracer *tracer) {
  Progress *progress = tracer->progress;
  Places *left = &progress->to_gather;
  Tracing *args = &tracer->args;
  for (int loop = 0; loop < 2; loop++) {
    args->gather_first[loop] = gm_max(left->first[loop], args->level.first[loop] * args->tile[loop]);
    args->gather_count[loop] = left->last[loop] + 1 - args->gather_first[loop];
  }
  int64_t before[2] = {args->gather_first[0] - left->first[0], args->gather_first[1] - left->first[1]};
  args->gather_to =
      args->gathered[progress->gathered - 1] + (before[0] + before[1]) * tracer->tiling.cell_bytes;
  launch_plainly(job, tracer, "gather", job->executor == EXECUTOR_CUDA ? 8 * PLAIN_THREADS : 1);
  int along = before[1] > 0;
  left->last[along] = args->gather_first[along] - 1;
  if ((progress->is_gathering = before[along] > 0))
    want(tracer, left->last[0], left->last[1]);
}

// ---- Rounds

static void open_round(Job *job, Tracer *tracer, int64_t first) {
  Round *round = &tracer->round;
  Tracing *args = &tracer->args;
  plan_round(job, tracer, first, round);
  *tracer->progress = (Progress){0};
  args->first_position = first;
  args->slots = round->slots;
  args->tiles = round->tiles;
  for (int i = 0; i < MAX_GATHERED; i++)
    args->gathered[i] = round->gathered[i];
  if (round->level_count > 1)
    return;
  tracer->progress->gathered = tracer->tiling.gathered_count;
  open_level(tracer);
}

// The device puts the steps in order, so that the host touches each only once.
static void fetch_paths(Job *job, Tracer *tracer) {
  int64_t slots = tracer->round.slots, total = 0;
  for (Walker *walker = tracer->walkers; walker < tracer->walkers + slots; total += walker++->count)
    walker->start = total;
  job_upload(job, tracer->args.walkers, tracer->walkers, slots * (int64_t)sizeof(Walker));
  launch_plainly(job, tracer, "pack",
                 job->executor == EXECUTOR_CUDA ? slots + total / STEPS_FOR_A_PACKER : 1);
  PathStep *steps = alloc_steps(job, tracer, total);
  if (!job_download(job, steps, tracer->args.packed, total * (int64_t)sizeof *steps))
    return;
  for (int64_t slot = 0; slot < slots; slot++) {
    const Walker *walker = &tracer->walkers[slot];
    tracer->paths[position_of_turn(tracer, tracer->round.first + slot)] =
        (Path){steps + walker->start, walker->count, walker->at};
  }
}

// Whether all paths are done.
static bool close_round(Job *job, Tracer *tracer) {
  int64_t next = tracer->round.first + tracer->round.slots;
  fetch_paths(job, tracer);
  job_progress(job, next, tracer->count, NAN);
  if (next < tracer->count)
    open_round(job, tracer, next);
  return next == tracer->count;
}

static void make_room_for_steps(Job *job, Tracer *tracer, int64_t room) {
  tracer->step_room = room;
  tracer->args.steps = job_alloc(job, room * (int64_t)sizeof(PathStep));
  tracer->args.packed = job_alloc(job, room * (int64_t)sizeof(PathStep));
}

// A path that winds about can be longer than usual. The copy takes along places that shorter ones left empty.
static void double_room_for_steps(Job *job, Tracer *tracer) {
  const PathStep *steps = tracer->args.steps;
  int64_t room = tracer->step_room;
  job->may_outgrow = true;
  make_room_for_steps(job, tracer, 2 * room);
  job_fill(job, tracer->args.steps, 0, 2 * room * (int64_t)sizeof *steps);
  job_copy(job, tracer->args.steps, steps, room * (int64_t)sizeof *steps);
}

static int64_t steps_of_a_launch(const Job *job, const Tracer *tracer) {
  int64_t limit = gm_min(MOST_STEPS, (int64_t)(WALK_INSTRUCTIONS / tracer->tiling.cell_cost));
  return gm_max(1, gm_min(job_forced(job, "path_steps", limit), limit));
}

// Whether the round's walkers are all done.
static bool walk(Job *job, Tracer *tracer) {
  const Round *round = &tracer->round;
  Progress *progress = tracer->progress;
  Walker *walkers = tracer->walkers;
  tracer->args.is_start = !progress->is_walking;
  progress->is_walking = true;
  if (progress->longest == tracer->step_room / round->slots)
    double_room_for_steps(job, tracer);
  tracer->args.most_steps =
      gm_min(tracer->step_room / round->slots, progress->longest + steps_of_a_launch(job, tracer));
  launch_plainly(job, tracer, "walk", round->slots * walker_lanes(job, tracer->program));
  if (!job_download(job, walkers, tracer->args.walkers, round->slots * (int64_t)sizeof *walkers))
    return false;
  int64_t done = 0;
  for (int64_t slot = 0; slot < round->slots; slot++) {
    progress->longest = gm_max(progress->longest, walkers[slot].count);
    done += walkers[slot].is_done;
  }
  if (round->level_count > 1 && !done) {
    int outer = tracer->program->order.outer, at[2] = {walkers->at.i, walkers->at.j};
    want(tracer, place_of_index(tracer, 0, at[outer]), place_of_index(tracer, 1, at[!outer]));
  }
  return done == round->slots;
}

// Makes one launch at most. Returns whether all paths are done.
static bool take_turn(Job *job, Tracer *tracer) {
  const Progress *progress = tracer->progress;
  const Level *level = &tracer->args.level;
  if (progress->open_levels > 0 && progress->diagonal < level->count[0] + level->count[1] - 1)
    run_diagonal(job, tracer);
  else if (progress->open_levels > 0 && !level->keeps_tiles)
    open_level(tracer);
  else if (progress->is_gathering)
    gather(job, tracer);
  else if (progress->gathered < tracer->tiling.gathered_count)
    gather_next_read(job, tracer);
  else
    return walk(job, tracer) && close_round(job, tracer);
  return false;
}

// Launches differ too much in length for the last slice to predict the next, so the clock ends it.
Slice trace_slice(Job *job, Tracer *tracer) {
  double end = clock_seconds() + TRACING_SLICE_SECONDS;
  int between_waits = tracer->round.slots == 1 && tracer->tiling.cuts_columns ? LAUNCHES_BETWEEN_WAITS : 1;
  for (int turn = 1; job_ok(job) && (turn == 1 || clock_seconds() < end); turn++) {
    if (take_turn(job, tracer))
      return SLICE_LAST;
    if (turn % between_waits == 0)
      job_download(job, NULL, NULL, 0);
  }
  return SLICE_ENQUEUED;
}

// ---- Before the first slice

static bool needs_sorting(const Tracer *tracer) { return tracer->count > 1 && path_sizes_differ(tracer); }

bool reserve_tracing(Job *job, const Tracer *tracer) {
  Needs needs = needs_of_rounds(job, tracer, true);
  double count = (double)tracer->count;
  double on_both = (double)needs.slots * sizeof(Walker) + count * sizeof *tracer->items;
  double scratch =
      (double)(needs.bytes + meeting_bytes(&tracer->team)) + 2 * (double)needs.steps * sizeof(PathStep);
  return job_reserve(job, on_both + scratch,
                     on_both + sizeof(Progress) + count * needs_sorting(tracer) * sizeof(Turn));
}

// One block of memory serves every round.
static bool allocate_rounds(Job *job, Tracer *tracer) {
  Needs needs = tracer->needs = needs_of_rounds(job, tracer, false);
  if (needs.checkpoint_levels > 0)
    job_extend_plan(job, "; paths from checkpoints, %lld deep, in %lld bytes",
                    (long long)needs.checkpoint_levels, (long long)needs.bytes);
  else
    job_extend_plan(job, "; paths from whole tables, in %lld bytes", (long long)needs.bytes);
  tracer->memory = job_alloc(job, needs.bytes);
  make_room_for_steps(job, tracer, needs.steps);
  tracer->args.walkers = job_alloc(job, needs.slots * (int64_t)sizeof(Walker));
  tracer->walkers = job_alloc_host(job, needs.slots * (int64_t)sizeof(Walker));
  tracer->progress = job_alloc_host(job, sizeof(Progress));
  return job_ok(job);
}

static void upload_items(Job *job, Tracer *tracer) {
  int64_t bytes = tracer->count * (int64_t)sizeof(long long);
  long long *on_device = job_alloc(job, bytes), *items = job_alloc_host(job, bytes);
  for (int64_t turn = 0; items && turn < tracer->count; turn++)
    items[turn] = item_of_turn(tracer, turn);
  job_upload(job, on_device, items, bytes);
  tracer->args.items = on_device;
}

bool prepare_tracing(Job *job, Tracer *tracer) {
  Tracing *args = &tracer->args;
  for (int loop = 0; loop < 2; loop++)
    args->tile[loop] = tracer->tiling.size[loop];
  if (tracer->tiling.in_registers)
    args->narrow_limit = prove_inner_tile(tracer->program, args->tile[0], args->tile[1]);
  if (needs_sorting(tracer) && !sort_by_size(job, tracer))
    return false;
  if (tracer->items || tracer->turns)
    upload_items(job, tracer);
  if (!allocate_rounds(job, tracer) || !open_meeting(job, &tracer->team, &args->work.meeting))
    return false;
  Text source = {0};
  print_path_source(job, tracer, &source);
  return (tracer->module = job_compile(job, &source)) != NULL;
}

void start_tracing(Job *job, Tracer *tracer) {
  job->fills_device = tracer->needs.fills_device;
  // A tile's borders are copied whole, with any cells that lie outside the window or the table, and so may
  // the room for steps be. No path depends on those, but compute-sanitizer would report them.
  if (job->executor == EXECUTOR_CUDA && !tracer->tiling.in_registers)
    job_fill(job, tracer->memory, 0, tracer->needs.bytes);
  if (job->executor == EXECUTOR_CUDA)
    job_fill(job, tracer->args.steps, 0, tracer->step_room * (int64_t)sizeof(PathStep));
  open_round(job, tracer, 0);
}
