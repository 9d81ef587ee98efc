#include "gpu/jobs/fdtd/volume.h"

#include "gpu/jobs/fdtd/curls.h"
#include "gpu/jobs/statement/storage.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  WIDEST_LOAD = 16,
  BLOCKS_A_PROCESSOR = 2,
  LONGEST_MARCH = 16,
  MOST_THREADS = 512,
  CELLS_FOR_THREADS = 1 << 14
};

typedef struct {
  const SceneFormula *formula;
  Statement *before, *after;
  Curls curls;
  int arrays[FIELDS];
  int pack;
  Kernel *kernel;
  Launch launch;
} Volume;

// The sources and records stay; the statements between them go, and with them the PML's arrays.
static void cut_out_curls(Program *program, Volume *volume) {
  for (Field field = 0; field < FIELDS; field++)
    volume->arrays[field] =
        program_assigned_array(program, (GmText){FIELD_NAMES[field], strlen(FIELD_NAMES[field])});
  Statement **link = &program->body;
  for (int number = 0; number < volume->formula->first_curl; number++)
    link = &(*link)->next;
  volume->after = *link;
  for (int number = volume->formula->first_curl; number < volume->formula->first_after_curls; number++) {
    program->arrays[volume->after->target->array].storage = ARRAY_UNSTORED;
    volume->after = volume->after->next;
  }
  *link = NULL;
  volume->before = program->body;
  for (Field field = 0; field < FIELDS; field++)
    program->arrays[volume->arrays[field]].storage = ARRAY_PER_ITEM;
}

// The tile that keeps most threads on cells that it owns. Short rows waste more of memory's sectors.
static void choose_tile(const Job *job, Volume *volume) {
  Curls *curls = &volume->curls;
  int packs = curls->extent[2] / volume->pack, threads = volume->launch.threads;
  int forced = job_forced_within(job, "wide", 0, 0, threads / 2 - 1);
  double least = INFINITY;
  for (int wide = 1; wide < threads / 2 && wide <= packs; wide++) {
    int tall = threads / (wide + 1) - 1, across = (int)gm_divide_up(packs, wide),
        down = (int)gm_divide_up(curls->extent[1], tall);
    double cost = forced ? abs(wide - forced) : (double)across * down * (1 + (wide % 2 ? 3.0 : 1.5) / wide);
    if (cost >= least)
      continue;
    least = cost;
    curls->tile[2] = wide;
    curls->tile[1] = tall;
    curls->tiles[2] = across;
    curls->tiles[1] = down;
  }
  int64_t columns = (int64_t)curls->tiles[1] * curls->tiles[2],
          room = (int64_t)BLOCKS_A_PROCESSOR * job->device->processors;
  int planes = (int)gm_divide_up(curls->extent[0] * columns, room);
  curls->tile[0] =
      job_forced_within(job, "chunk", planes < LONGEST_MARCH ? planes : LONGEST_MARCH, 1, curls->extent[0]);
  curls->tiles[0] = (int)gm_divide_up(curls->extent[0], curls->tile[0]);
  volume->launch.blocks = curls->tiles[0] * columns;
}

static void choose_launch(const Job *job, Volume *volume) {
  const Scene *scene = volume->formula->scene;
  volume->pack = 1;
  if (job->executor != EXECUTOR_CUDA) {
    volume->launch.blocks =
        scene->cells < CELLS_FOR_THREADS && !job_forced(job, "threads", 0) ? 1 : job->device->processors;
    return;
  }
  int most = WIDEST_LOAD / (int)real_size(scene);
  while (2 * volume->pack <= job_forced_within(job, "pack", most, 1, most) &&
         scene->shape[2] % (2LL * volume->pack) == 0)
    volume->pack *= 2;
  // The widest packs need twice the registers.
  int threads = volume->pack == most ? MOST_THREADS / 2 : MOST_THREADS;
  volume->launch.threads = job_forced_within(job, "threads", threads, WARP, threads) / WARP * WARP;
  choose_tile(job, volume);
}

static void describe_grid(Volume *volume) {
  const Scene *scene = volume->formula->scene;
  Curls *curls = &volume->curls;
  for (int axis = 0; axis < AXES; axis++) {
    int unit = axis == 2 ? volume->pack : 1, slab = (int)gm_divide_up(scene->pml[axis], unit) * unit;
    curls->is_periodic[axis] = scene->walls[axis] == WALL_PERIODIC;
    curls->slab[axis] = slab;
    curls->gap[axis] = 2 * slab < curls->extent[axis] ? curls->extent[axis] - 2 * slab : 0;
  }
  memcpy(curls->absorption, volume->formula->absorption, sizeof curls->absorption);
  for (Factor factor = 0; factor < FACTORS; factor++) {
    curls->factors[factor] = scene->factors[factor].on_device;
    curls->numbers[factor] = scene->factors[factor].number.real;
  }
}

static void *zeros(Job *job, int64_t bytes) {
  void *memory = job_alloc(job, bytes);
  return job_fill(job, memory, 0, bytes) ? memory : NULL;
}

static bool open_state(Job *job, const Frame *frame, Volume *volume) {
  const Scene *scene = volume->formula->scene;
  Curls *curls = &volume->curls;
  bool is_in_place = job->executor != EXECUTOR_CUDA;
  int64_t bytes = scene->cells * real_size(scene);
  for (Field field = 0; field < FIELDS; field++) {
    curls->from.fields[field] = frame->data[volume->arrays[field]];
    curls->to.fields[field] = is_in_place ? curls->from.fields[field] : job_alloc(job, bytes);
    for (int axis = 0; axis < AXES; axis++) {
      if (axis == field_axis(field) || scene->pml[axis] == 0)
        continue;
      int64_t slabs = bytes / curls->extent[axis] * (curls->extent[axis] - curls->gap[axis]);
      curls->from.memories[field][axis] = zeros(job, slabs);
      curls->to.memories[field][axis] =
          is_in_place ? curls->from.memories[field][axis] : job_alloc(job, slabs);
    }
  }
  curls->zeros = is_in_place ? zeros(job, scene->shape[2] * real_size(scene)) : NULL;
  return job_ok(job);
}

static void print_curls(const Job *job, const Volume *volume, Text *out) {
  const Scene *scene = volume->formula->scene;
  bool is_wide = scene->dtype == GM_FLOAT64;
  int array_factors = 0;
  for (Factor factor = 0; factor < FACTORS; factor++)
    array_factors |= !scene->factors[factor].is_number << factor;
  text_skeleton(out, "fdtd/curls.h");
  text_add(out, "typedef %s Real;\n#define FMA %s\n#define IS_LOSSY %d\n#define ARRAY_FACTORS %d\n",
           is_wide ? "f64" : "f32", is_wide ? "fma" : "fmaf", is_lossy(scene), array_factors);
  text_add(out, "#define PACK %d\n#define CURL_THREADS %d\n#define CURL_BLOCKS %d\n", volume->pack,
           volume->launch.threads, BLOCKS_A_PROCESSOR);
  text_skeleton(out, "fdtd/skeletons/curls.h");
  text_skeleton(out, job->executor == EXECUTOR_CUDA ? "fdtd/skeletons/curls.cuh" : "fdtd/skeletons/curls.c");
}

// The curls have a module of their own, which scenes of any size and sources share.
static bool compile(Job *job, Iteration *iteration, Volume *volume) {
  Sweeps *sweeps = &iteration->sweeps;
  Text source = {0};
  job_start_source(job, &source);
  print_curls(job, volume, &source);
  if (!(volume->kernel = job_kernel(job, job_compile(job, &source), "run_curls")) ||
      !(volume->before || volume->after))
    return job_ok(job);
  source = (Text){0};
  print_team(job, iteration->program, &sweeps->team, &source);
  text_skeleton(&source, "iterate/steps.h");
  print_sweeps(sweeps, volume->after, "after_curls", false, &source);
  print_sweeps(sweeps, volume->before, "before_curls", false, &source);
  text_skeleton(&source, "fdtd/skeletons/between.h");
  return (iteration->module = job_compile(job, &source));
}

// Every statement that is left works in place, so none needs a spare.
static bool prepare(Job *job, Iteration *iteration) {
  Volume *volume = iteration->own;
  Program *program = iteration->program;
  Frame *frame = &iteration->args.work.frame;
  cut_out_curls(program, volume);
  Load load = load_of_statements(program, volume->after),
       before = load_of_statements(program, volume->before);
  load.instructions += before.instructions;
  load.width = fmax(load.width, before.width);
  load.barriers += before.barriers;
  iteration->sweeps.team = choose_team(job, load, 1, 1);
  iteration->stride = 1;
  for (int axis = 0; axis < AXES; axis++)
    volume->curls.extent[axis] = (int)volume->formula->scene->shape[axis];
  choose_launch(job, volume);
  describe_grid(volume);
  if (job->executor == EXECUTOR_CUDA)
    job_describe_plan(job, "H and E in one pass, in marching tiles of %d x %d x %d cells",
                      volume->curls.tile[0], volume->curls.tile[1], volume->curls.tile[2] * volume->pack);
  else
    job_describe_plan(job, "H and then E, row by row");
  return open_frame(job, program, 1, frame) && open_state(job, frame, volume) &&
         compile(job, iteration, volume);
}

static bool run(Job *job, Iteration *iteration) {
  Volume *volume = iteration->own;
  Curls *curls = &volume->curls;
  Steps *args = &iteration->args;
  for (; job_may_go_on(job); args->from++) {
    if ((volume->after && args->from > 0) || (volume->before && args->from < args->to))
      launch_team(job, &iteration->sweeps.team, iteration->module, "run_between", &args->work);
    if (args->from == args->to)
      break;
    job_launch(job, volume->kernel, volume->launch, curls);
    CurlState old = curls->from;
    curls->from = curls->to;
    curls->to = old;
    for (Field field = 0; field < FIELDS; field++)
      args->work.frame.data[volume->arrays[field]] = curls->from.fields[field];
  }
  return job_ok(job);
}

bool offer_volume_plan(Job *job, const SceneFormula *formula, Iteration *iteration) {
  static const IterationPlan plan = {prepare, run};
  if (formula->scene->rank < AXES || job->executor == EXECUTOR_REFERENCE || job_forces_any_plan(job))
    return true;
  Volume *volume = job_alloc_host(job, sizeof *volume);
  if (!volume)
    return false;
  volume->formula = formula;
  iteration->own = volume;
  iteration->plan = &plan;
  return true;
}
