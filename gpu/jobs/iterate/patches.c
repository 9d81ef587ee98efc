#include "gpu/jobs/iterate/patches.h"

#include "gpu/formula/build.h"
#include "gpu/jobs/statement/storage.h"

#include <math.h>

enum { FEWEST_STEPS = 8 };                                   // fewer do not repay the longer compile
static const double FIRST_SLICE = 4e6, LONGEST_STRIDE = 1e8; // clock cycles

typedef struct {
  Stencil stencil;
  Tiling tiling;
  Stages stages;
  Passes args;
  Module *module;
  bool is_careful;
} Patches;

static bool watches_only_fields(const Iteration *iteration, const Stencil *stencil) {
  for (int array = 0; array < iteration->program->array_count; array++)
    if (iteration->rule.watched[array] && !stencil->is_assigned[array])
      return false;
  return !iteration->rule.watches_residual;
}

bool patches_suit(Job *job, Iteration *iteration) {
  bool is_worthwhile = !job_forces_any_plan(job) && iteration->sweeps.team.kind != TEAM_THREAD &&
                       (iteration->most_steps >= FEWEST_STEPS || has_stop_rule(iteration));
  if (job->executor != EXECUTOR_CUDA || !(is_worthwhile || job_forces_plan(job, "patches")))
    return false;
  Patches *patches = job_alloc_host(job, sizeof *patches);
  if (!patches || !find_stencil(iteration->program, iteration->rule.watched, &patches->stencil) ||
      !watches_only_fields(iteration, &patches->stencil) ||
      !choose_patches(job, iteration, &patches->stencil, &patches->tiling))
    return false;
  iteration->own = patches;
  return true;
}

// Tiles with local updates take several times as long, and fixed turns can give one block all of them. But a
// change must be added up in a fixed order.
static bool takes_tickets(const Iteration *iteration) {
  const Patches *patches = iteration->own;
  bool has_zone = false;
  for (int i = 0; i < patches->stencil.update_count; i++)
    has_zone |= patches->stencil.updates[i].has_zone;
  return has_zone && patches->tiling.has_inner_tiles && patches->tiling.team.kind == TEAM_GRID &&
         !has_stop_rule(iteration);
}

// ---- Printing

static void print_by_axis(const char *name, int first, int second, int third, Text *out) {
  text_add(out, "INLINE constexpr int %s(int axis) { return axis == 0 ? %d : axis == 1 ? %d : %d; }\n", name,
           first, second, third);
}

static void print_geometry(const Patches *patches, Text *out) {
  const Stencil *stencil = &patches->stencil;
  const int *patch = patches->tiling.shape.patch, *threads = patches->tiling.shape.threads;
  print_by_axis("patch_side", patch[0], patch[1], patch[2], out);
  print_by_axis("block_side", threads[0], threads[1], threads[2], out);
  print_by_axis("is_periodic", stencil->is_periodic[0], stencil->is_periodic[1], stencil->is_periodic[2],
                out);
  print_by_axis("has_rim", stencil->has_rim[0], stencil->has_rim[1], stencil->has_rim[2], out);
  text_append(out, "INLINE int extent_of(const Item *it, int axis) { return ");
  for (int axis = 0; axis < stencil->grid->rank; axis++)
    text_add(out, "axis == %d ? (int)it->n%d : ", grid_axis(stencil, axis), stencil->grid->dimension[axis]);
  text_add(out, "1; }\n#define GRID_RANK %d\n#define PACK %d\n", stencil->grid->rank,
           stencil->extent[2] % patch[2] == 0 ? patch[2] : 1);
}

static void print_settings(const Patches *patches, Text *out) {
  const Stencil *stencil = &patches->stencil;
  const Tiling *tiling = &patches->tiling;
  bool has_records = false;
  for (int i = 0; i < stencil->update_count; i++)
    has_records |= stencil->updates[i].is_record;
  text_add(out, "#define BOARDS %d\n#define BOARD_BYTES %d\n#define BOARD_MARGIN %d\n", tiling->boards,
           tiling->traffic.bytes, tiling->traffic.margin);
  text_add(out, "#define CAREFUL %d\n#define HAS_RECORDS %d\n#define HAS_INNER_TILES %d\n",
           patches->is_careful, has_records, tiling->has_inner_tiles);
  text_add(out, "#define BY_TICKET %d\n", patches->args.tickets != NULL);
  text_add(out, "#define MARCHES %d\n#define BLOCKS_A_PROCESSOR %d\n", tiling->shape.marches,
           tiling->blocks_a_processor);
}

static void print_versions(const Stages *stages, Text *out) {
  const Version *versions = stages->versions;
  int most_lag = 0;
  text_append(out, "typedef struct {\n");
  for (int v = 0; v < MOST_VERSIONS; v++)
    if (versions[v].planes > 0)
      text_add(out, "%s v%d[%d][CELLS];\n",
               storage_name(stages->stencil->program->arrays[versions[v].array].dtype), v,
               versions[v].planes);
  text_append(out, "Ahead ahead;\n} Patch;\n#define VERSIONS(APPLY)");
  for (int v = 0; v < MOST_VERSIONS; v++) {
    if (versions[v].planes > 1)
      text_add(out, " APPLY(v%d, %d)", v, versions[v].planes);
    most_lag = versions[v].lag > most_lag ? versions[v].lag : most_lag;
  }
  text_add(out, "\n#define LEVELS %d\n#define MOST_LAG %d\n", stages->levels, most_lag);
}

static void print_fields(const Iteration *iteration, const Stages *stages, Text *out) {
  const Program *program = iteration->program;
  text_append(out, "#define FIELDS(APPLY)");
  for (int array = 0; array < program->array_count; array++)
    if (stages->stencil->is_field[array])
      text_add(out, " APPLY(a%d, v%d, %d, %d)", array, array, stages->versions[array].lag,
               stages->stencil->is_local[array]);
  text_append(out, "\n#define ASSIGNED(APPLY)");
  for (int array = 0; array < program->array_count; array++)
    if (stages->stencil->is_assigned[array])
      text_add(out, " APPLY(%s, a%d, a%d, v%d, v%d, %d, %d)", storage_name(program->arrays[array].dtype),
               array, iteration->sweeps.spare[array], array, stages->last[array],
               stages->versions[stages->last[array]].lag, stages->stencil->is_local[array]);
  text_append(out, "\n");
}

// `source` has the team already.
static Module *compile_passes(Job *job, const Iteration *iteration, Text *source) {
  const Patches *patches = iteration->own;
  print_change(iteration, source);
  text_skeleton(source, "iterate/passes.h");
  text_skeleton(source, "iterate/skeletons/divide.h");
  print_geometry(patches, source);
  print_settings(patches, source);
  text_skeleton(source, "iterate/skeletons/patch.cuh");
  print_read_ahead(&patches->stencil, source);
  print_versions(&patches->stages, source);
  print_fields(iteration, &patches->stages, source);
  for (int i = 0; i < patches->stencil.update_count; i++)
    print_update(&patches->stencil, i, source);
  print_patch_step(&patches->stages, &patches->tiling.shape, source);
  text_skeleton(source, patches->stages.marches ? "iterate/skeletons/marching.cuh"
                                                : "iterate/skeletons/standing.cuh");
  text_skeleton(source, "iterate/skeletons/patches.cuh");
  return job_compile(job, source);
}

// ---- Running

static void describe(Job *job, const Patches *patches) {
  const Tiling *tiling = &patches->tiling;
  Operand sides = {""};
  for (int on = grid_axis(&patches->stencil, tiling->shape.marches); on < GRID_AXES; on++)
    sides = operand("%s%s%d", sides.text, *sides.text ? " x " : "",
                    tiling->shape.patch[on] * tiling->shape.threads[on]);
  job_describe_plan(job, "%stiles of %s cells in registers, %d to a thread and %d steps a pass, on %s",
                    tiling->shape.marches ? "marching " : "", sides.text, volume(tiling->shape.patch),
                    tiling->depth, describe_team(job, &tiling->team));
}

// Inner tiles never store these, but their neighbours load, and pass over, what lies there.
static void clear_local_spares(Job *job, const Iteration *iteration) {
  const Program *program = iteration->program;
  const Stencil *stencil = &((const Patches *)iteration->own)->stencil;
  for (int array = 0; array < program->array_count; array++)
    if (stencil->is_local[array] && stencil->is_assigned[array])
      job_fill(job, iteration->args.work.frame.data[iteration->sweeps.spare[array]], 0,
               array_bytes(program, array, program->request.items));
}

static bool prepare(Job *job, Iteration *iteration) {
  Patches *patches = iteration->own;
  const Tiling *tiling = &patches->tiling;
  Program *program = iteration->program;
  Sweeps *sweeps = &iteration->sweeps;
  sweeps->team = tiling->team;
  for (int array = 0, count = program->array_count; array < count; array++)
    if (patches->stencil.is_assigned[array] &&
        (sweeps->spare[array] = build_twin(program, array, ARRAY_PER_ITEM)) == NONE)
      return false;
  patches->is_careful = !gm_dtype_is_float(program->dtype);
  patches->args = (Passes){.cut = {tiling->cut[0], tiling->cut[1], tiling->cut[2]},
                           .depth = tiling->depth,
                           .run_up = tiling->run_up};
  plan_stages(&patches->stencil, iteration->rule.watched, tiling->shape.marches ? tiling->depth : 0,
              &patches->stages);
  if (has_stop_rule(iteration)) {
    patches->args.changes =
        job_alloc(job, 2 * tiling->team.blocks * MOST_MEASURED_STEPS * (int64_t)sizeof(Share));
    patches->args.needs_care = job_alloc(job, sizeof(int));
    job_fill(job, patches->args.needs_care, 0, sizeof(int));
  }
  if (takes_tickets(iteration))
    patches->args.tickets = job_alloc(job, sizeof(unsigned));
  // After an even number of passes no field is in its spare. Deep passes must not make a slice long.
  bool are_passes_short = 2 * tiling->depth * tiling->cycles < LONGEST_STRIDE;
  iteration->stride = are_passes_short && job_forced(job, "slice", 0) <= 0 ? 2 * tiling->depth : 1;
  if (job_forced(job, "slice", 0) <= 0)
    iteration->slice = (int64_t)ceil(FIRST_SLICE / (tiling->cycles + 1));
  describe(job, patches);
  Text source = {0};
  if (!print_setup_and_finish(job, iteration, &source))
    return false;
  clear_local_spares(job, iteration);
  return (iteration->module = patches->module = compile_passes(job, iteration, &source));
}

static bool launch_passes(Job *job, Iteration *iteration) {
  Patches *patches = iteration->own;
  TeamPlan team = patches->tiling.team;
  team.shared_bytes = (size_t)patches->tiling.boards * (size_t)patches->tiling.traffic.bytes;
  patches->args.steps = iteration->args;
  if (patches->args.tickets)
    job_fill(job, patches->args.tickets, 0, sizeof(unsigned));
  return launch_team(job, &team, patches->module, "run_passes", &patches->args.steps.work);
}

// Telling a cell that diverges from one that stays NaN or infinite takes longer than a cheap step does, so
// that kernel is compiled only for a job that has such cells.
static bool run(Job *job, Iteration *iteration) {
  Patches *patches = iteration->own;
  int needs_care = 0;
  if (!launch_passes(job, iteration) || !has_stop_rule(iteration) || patches->is_careful ||
      !job_download(job, &needs_care, patches->args.needs_care, sizeof needs_care) || !needs_care)
    return job_ok(job);
  Text source = {0};
  patches->is_careful = true;
  print_team(job, iteration->program, &patches->tiling.team, &source);
  return (patches->module = compile_passes(job, iteration, &source)) && launch_passes(job, iteration);
}

const IterationPlan patches_plan = {prepare, run};
