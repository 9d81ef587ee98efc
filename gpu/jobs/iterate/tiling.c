// Chooses a stencil's tiles, and how many steps a pass runs, by a model of their cost.
#include "gpu/jobs/iterate/patches.h"

#include <math.h>
#include <string.h>

enum {
  MOST_DEPTH = 64,
  DEPTH_OF_ONE_TILE = 256,
  REGISTERS = 65536,
  MOST_STATE_WORDS = 64,
  MOST_MARCHING_WORDS = 84,
  MOST_LEVELS = 6,
  MOST_MARCHING_STAGES = 18
};
enum { OTHER_SHARED_BYTES = 14 << 10, MOST_CODE = 1300, MOST_TILES = 1 << 30, LONGEST_MARCH = 1024 };

// Clock cycles, and bytes that one multiprocessor moves in a cycle.
static const double BLOCK_BARRIER = 60, TILE_LATENCY = 1800, GRID_BARRIER = 2500, GRID_FOLD = 1500,
                    CACHE_RATE = 32, MEMORY_RATE = 10, CACHE_BYTES = 24e6, SWEEP_CYCLES = 0.04;

static const double PICK_ON_A_LINE = 25; // cycles that every warp spends on one source or probe
static const double LOCAL_CODE = 0.4;    // a local update is compiled once, and seldom run

static const TileShape LINES[] = {{{1, 1, 1}, {1, 1, 32}},
                                  {{1, 1, 2}, {1, 1, 32}},
                                  {{1, 1, 4}, {1, 1, 32}},
                                  {{1, 1, 8}, {1, 1, 32}},
                                  {{1, 1, 1}, {1, 1, 256}},
                                  {{1, 1, 2}, {1, 1, 128}},
                                  {{1, 1, 4}, {1, 1, 128}},
                                  {{1, 1, 4}, {1, 1, 256}},
                                  {{1, 1, 8}, {1, 1, 256}},
                                  {{1, 1, 16}, {1, 1, 256}},
                                  {{0}}};
static const TileShape PLANES[] = {
    {{1, 1, 2}, {1, 8, 4}},   {{1, 1, 2}, {1, 16, 8}},  {{1, 2, 2}, {1, 16, 16}}, {{1, 2, 4}, {1, 16, 8}},
    {{1, 4, 4}, {1, 16, 16}}, {{1, 1, 2}, {1, 32, 16}}, {{1, 2, 2}, {1, 16, 32}}, {{1, 2, 4}, {1, 32, 16}},
    {{1, 4, 4}, {1, 32, 16}}, {{1, 4, 4}, {1, 16, 32}}, {{1, 8, 4}, {1, 8, 32}},  {{1, 8, 4}, {1, 16, 32}},
    {{1, 16, 4}, {1, 8, 32}}, {{1, 8, 4}, {1, 64, 4}},  {{1, 4, 4}, {1, 2, 128}}, {{0}}};
static const TileShape VOLUMES[] = {{{1, 1, 2}, {8, 8, 4}},         {{1, 2, 4}, {16, 8, 4}},
                                    {{2, 2, 4}, {8, 8, 8}},         {{1, 1, 1}, {1, 16, 32}, true},
                                    {{1, 1, 2}, {1, 16, 32}, true}, {{1, 1, 4}, {1, 32, 8}, true},
                                    {{1, 1, 4}, {1, 32, 16}, true}, {{1, 2, 4}, {1, 16, 16}, true},
                                    {{1, 2, 4}, {1, 32, 16}, true}, {{0}}};

typedef struct {
  const Job *job;
  const Stencil *stencil;
  const bool *watched;
  bool has_rule, is_forced;
  double items;
  double instructions, code; // of one cell's step
  int words, local_words;    // of registers that one cell needs; the second only outside inner tiles
  int local_updates;
  double read_bytes, written_bytes; // of one cell
  int stale[MOST_DEPTH + 1][GRID_AXES][2];
} Model;

static int larger(int a, int b) { return a > b ? a : b; }

// Follows how far stale cells have spread into a tile from one end, field by field: two fields that read each
// other from opposite sides lose one cell a step, not two.
static void follow_staleness(Model *model, int on, int end) {
  const Stencil *stencil = model->stencil;
  int stale[MAX_ARRAYS] = {0}, read[MAX_ARRAYS], most = 0; // updates that assign together read the old cells
  for (int depth = 1; depth <= MOST_DEPTH; depth++) {
    for (const Update *update = stencil->updates; update < stencil->updates + stencil->update_count;
         update++) {
      if (update == stencil->updates || update->statement->group != update[-1].statement->group)
        memcpy(read, stale, sizeof read);
      int *own = &stale[update->statement->target->array], cells = *own;
      for (const Tap *tap = update->taps; tap < update->taps + update->tap_count; tap++)
        cells = larger(cells, read[tap->array] + (end ? tap->offset[on] : -tap->offset[on]));
      most = larger(most, *own = cells);
    }
    model->stale[depth][on][end] = most;
  }
}

static void weigh_cell(Model *model, const StopRule *rule) {
  const Stencil *stencil = model->stencil;
  const Program *program = stencil->program;
  int assignments[MAX_ARRAYS] = {0};
  double slowness = gm_dtype_size(program->dtype) > 4 ? 2 : 1;
  for (const Update *update = stencil->updates; update < stencil->updates + stencil->update_count; update++) {
    assignments[update->statement->target->array]++;
    model->instructions +=
        update->is_whole ? update->cost * slowness * (update->has_zone ? update->zone.share : 1) : 0;
    model->local_updates += update->is_local;
    model->code += (update->cost + 2) * (update->is_local ? LOCAL_CODE : 1);
  }
  for (int array = 0; array < program->array_count; array++) {
    int size = stencil->is_field[array] ? (int)gm_dtype_size(program->arrays[array].dtype) : 0;
    if (stencil->is_local[array]) {
      model->local_words += (size + 3) / 4;
      continue;
    }
    model->words += (size + 3) / 4 * (rule->watched[array] && assignments[array] > 1 ? 2 : 1);
    model->read_bytes += size;
    model->written_bytes += stencil->is_assigned[array] ? size : 0;
    model->instructions += rule->watched[array] ? 2.5 * slowness : 0;
    model->code += 3 * rule->watched[array] + 2 * (size > 0);
  }
}

// Cuts fall between patches' rows, which keeps their loads aligned.
static bool cut_axis(const Model *model, Tiling *tiling, int on) {
  const int *stale = model->stale[tiling->depth < MOST_DEPTH ? tiling->depth : MOST_DEPTH][on];
  int side = tiling->shape.patch[on] * tiling->shape.threads[on], extent = (int)model->stencil->extent[on];
  int unit = on == GRID_AXES - 1 ? tiling->shape.patch[on] : 1;
  bool is_periodic = model->stencil->is_periodic[on];
  Cut *cut = &tiling->cut[on];
  if (!is_periodic && extent <= side) {
    *cut = (Cut){0, 0, side, 1};
    return true;
  }
  *cut = (Cut){(stale[0] + unit - 1) / unit * unit, (stale[1] + unit - 1) / unit * unit};
  cut->core = side - cut->low - cut->high;
  if (cut->core <= 0 || tiling->depth > MOST_DEPTH || (is_periodic && extent < tiling->shape.patch[on]))
    return false;
  cut->tiles = (extent - (is_periodic ? 0 : cut->low + cut->high) + cut->core - 1) / cut->core;
  return true;
}

static double tile_count(const Tiling *tiling) {
  return (double)tiling->cut[0].tiles * tiling->cut[1].tiles * tiling->cut[2].tiles;
}

static double grid_cells(const Model *model) {
  const int64_t *extent = model->stencil->extent;
  return (double)extent[0] * (double)extent[1] * (double)extent[2];
}

static double state_bytes(const Model *model) {
  return grid_cells(model) * (model->read_bytes + model->written_bytes);
}

// One pass over this many tiles. Blocks that share a multiprocessor hide some of each other's waits.
static double pass_cycles(const Model *model, const Tiling *tiling, double tiles) {
  double cells = volume(tiling->shape.patch), threads = volume(tiling->shape.threads);
  double turns = ceil(tiles / model->job->device->processors),
         together = fmin(turns, tiling->blocks_a_processor);
  double levels = tiling->shape.marches ? tiling->depth : 1, tests = tiling->has_inner_tiles ? 0 : 2;
  double issued = levels * (cells * (model->instructions + tests + 2 * tiling->shape.marches) +
                            (model->has_rule ? 35 : 10));
  issued = fmax(issued + tiling->traffic.words, 4 * tiling->traffic.words);
  double waits = BLOCK_BARRIER * (1 + tiling->traffic.barriers * (3 - tiling->boards));
  double stages = fmax(issued * threads / (4 * WARP), 2 * issued / together) + waits / together;
  if (model->stencil->grid->rank == 1 && !tiling->has_inner_tiles)
    stages += model->local_updates * PICK_ON_A_LINE * ceil(threads / (4 * WARP));
  double moving = cells * threads * (model->read_bytes + model->written_bytes) / CACHE_RATE;
  if (tiling->shape.marches)
    return turns * (tiling->cut[0].core + 2 * tiling->run_up + 2) *
           hypot(stages, fmax(moving, TILE_LATENCY / 2 / together));
  return turns * (tiling->depth * stages + (moving + TILE_LATENCY) / together);
}

static void consider(const Model *model, Tiling tiling, TeamKind kind, Tiling *best) {
  double tiles = tile_count(&tiling), bytes = state_bytes(model), processors = model->job->device->processors;
  double room = processors * tiling.blocks_a_processor, pass;
  tiling.has_inner_tiles = !tiling.shape.marches && tiles > (model->local_words > 0 ? 1 : 2) * room;
  if (kind == TEAM_GRID)
    pass = model->items * (pass_cycles(model, &tiling, tiles) + GRID_BARRIER + model->has_rule * GRID_FOLD);
  else
    pass = tiles * pass_cycles(model, &tiling, model->items);
  if (bytes > CACHE_BYTES)
    pass = hypot(pass, model->items * bytes / MEMORY_RATE / processors);
  tiling.cycles = pass / tiling.depth;
  if (tiling.cycles >= best->cycles || tiles > MOST_TILES)
    return;
  int threads = volume(tiling.shape.threads);
  int64_t blocks = (int64_t)(kind == TEAM_GRID ? fmin(tiles, room) : fmax(1, fmin(model->items, 4 * room)));
  tiling.team = kind == TEAM_GRID ? (TeamPlan){kind, threads, blocks, blocks * threads, 1}
                                  : (TeamPlan){kind, threads, blocks, threads, blocks};
  *best = tiling;
}

static void try_teams(const Model *model, const Tiling *tiling, Tiling *best) {
  int64_t blocks = job_forced(model->job, "blocks", NONE);
  if (blocks <= 0)
    consider(model, *tiling, TEAM_BLOCK, best);
  if (blocks != 0)
    consider(model, *tiling, TEAM_GRID, best);
}

// Shorter marches fill the device more evenly, but each has its run-up.
static void try_chunks(const Model *model, Tiling *tiling, Tiling *best) {
  int64_t extent = model->stencil->extent[0], forced = job_forced(model->job, "chunk", 0);
  tiling->run_up = model->stale[tiling->depth][0][0];
  for (int64_t chunks = 1; chunks <= extent; chunks += 1 + chunks / 16) {
    int64_t core = forced > 0 && forced < extent ? forced : gm_divide_up(extent, chunks);
    tiling->cut[0] = (Cut){0, 0, (int)core, (int)gm_divide_up(extent, core)};
    if (core <= LONGEST_MARCH)
      try_teams(model, tiling, best);
    if (core < 8 || forced > 0)
      break;
  }
}

// A marching tile keeps all but the newest plane of each version, and one more of each field on its way.
static int marching_words(const Stages *stages) {
  int words = 0;
  for (int v = 0; v < MOST_VERSIONS; v++) {
    const Version *version = &stages->versions[v];
    int size = (int)gm_dtype_size(stages->stencil->program->arrays[version->array].dtype);
    if (version->planes > 0)
      words += (size + 3) / 4 * (version->planes + (v < MAX_ARRAYS ? 1 : -1));
  }
  return words;
}

static bool fit_shape(const Model *model, Tiling *tiling) {
  Stages stages;
  bool marches = tiling->shape.marches;
  if (!plan_stages(model->stencil, model->watched, marches ? tiling->depth : 0, &stages))
    return false;
  if (!model->is_forced && stages.levels > 1 && stages.count > MOST_MARCHING_STAGES) // too slow to compile
    return false;
  int cells = volume(tiling->shape.patch),
      words = cells * (marches ? marching_words(&stages) : model->words + model->local_words);
  if (!model->is_forced && (words > (marches ? MOST_MARCHING_WORDS : MOST_STATE_WORDS) ||
                            cells * stages.levels * model->code > MOST_CODE))
    return false;
  tiling->traffic = count_traffic(&stages, &tiling->shape);
  int shared = (int)model->job->device->shared_bytes_per_block, bytes = tiling->traffic.bytes;
  int registers = words > MOST_STATE_WORDS / 8 || model->code > 30 ? 128 : 64;
  int blocks = larger(1, REGISTERS / registers / larger(volume(tiling->shape.threads), 128));
  while (blocks > 1 && blocks * (bytes + OTHER_SHARED_BYTES) > shared)
    blocks--;
  tiling->blocks_a_processor = blocks;
  tiling->boards =
      blocks * (2 * bytes + OTHER_SHARED_BYTES) <= shared && job_forced(model->job, "boards", 2) > 1 ? 2 : 1;
  return bytes + OTHER_SHARED_BYTES <= shared && !tiling->traffic.is_too_much;
}

static void try_shape(const Model *model, TileShape shape, Tiling *best) {
  static const int depths[] = {1,  2,  3,  4,  5,  6,  8,          10,
                               12, 16, 20, 24, 32, 48, MOST_DEPTH, DEPTH_OF_ONE_TILE};
  int64_t forced = job_forced(model->job, "depth", 0);
  int most = shape.marches ? MOST_LEVELS : model->has_rule ? MOST_MEASURED_STEPS : DEPTH_OF_ONE_TILE;
  Tiling tiling = {shape};
  for (size_t i = 0; i < sizeof depths / sizeof *depths; i++) {
    tiling.depth = depths[i];
    if (tiling.depth > most || (forced > 0 && tiling.depth > forced) || !cut_axis(model, &tiling, 2) ||
        !cut_axis(model, &tiling, 1) || (!shape.marches && !cut_axis(model, &tiling, 0)) ||
        ((i == 0 || shape.marches) && !fit_shape(model, &tiling)))
      break;
    if (forced > 0 && model->is_forced) // the deepest that fits, whatever it costs
      best->cycles = INFINITY;
    if (shape.marches)
      try_chunks(model, &tiling, best);
    else
      try_teams(model, &tiling, best);
  }
}

static int forced_side(const Job *job, const char *key, int fallback) {
  int side = 1;
  for (int64_t wanted = job_forced(job, key, fallback); side < wanted && side < 512;)
    side *= 2;
  return side;
}

static void try_forced_shape(const Model *model, Tiling *best) {
  static const char *const patch[] = {"planes", "rows", "columns"}, *const threads[] = {"deep", "tall",
                                                                                        "wide"};
  TileShape shape = {.marches =
                         model->stencil->grid->rank == GRID_AXES && job_forced(model->job, "march", 0)};
  for (int on = 0; on < GRID_AXES; on++) {
    bool is_used = on >= grid_axis(model->stencil, shape.marches);
    shape.patch[on] = is_used ? forced_side(model->job, patch[on], 2) : 1;
    shape.threads[on] = is_used ? forced_side(model->job, threads[on], 4) : 1;
  }
  while (volume(shape.threads) < WARP)
    shape.threads[GRID_AXES - 1] *= 2;
  if (volume(shape.patch) <= MOST_PATCH_CELLS && volume(shape.threads) <= 512)
    try_shape(model, shape, best);
}

// A step without tiles, which win unless they are mostly empty or stale.
static double sweep_cycles(const Model *model) {
  double work = grid_cells(model) * model->code * SWEEP_CYCLES + state_bytes(model) / MEMORY_RATE;
  return model->items * work / model->job->device->processors + model->stencil->update_count * GRID_BARRIER;
}

bool choose_patches(const Job *job, const Iteration *iteration, const Stencil *stencil, Tiling *tiling) {
  Model model = {job,
                 stencil,
                 iteration->rule.watched,
                 has_stop_rule(iteration),
                 job_forced(job, "columns", 0) > 0,
                 (double)job_planned_items(job, stencil->program->request.items)};
  weigh_cell(&model, &iteration->rule);
  for (int side = 0; side < 2 * GRID_AXES; side++)
    follow_staleness(&model, side / 2, side % 2);
  *tiling = (Tiling){.cycles = job_forces_any_plan(job) ? INFINITY : sweep_cycles(&model)};
  const TileShape *shape = stencil->grid->rank == 1 ? LINES : stencil->grid->rank == 2 ? PLANES : VOLUMES;
  if (model.is_forced)
    try_forced_shape(&model, tiling);
  for (; !model.is_forced && shape->patch[0]; shape++)
    try_shape(&model, *shape, tiling);
  int64_t blocks = job_forced(job, "blocks", 0);
  if (blocks > 0 && blocks < tiling->team.blocks)
    tiling->team = (TeamPlan){TEAM_GRID, tiling->team.threads, blocks, blocks * tiling->team.threads, 1};
  tiling->has_inner_tiles = !tiling->shape.marches && job_forced(job, "inner", tiling->has_inner_tiles) != 0;
  return tiling->depth > 0;
}
