#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"
#include "gpu/jobs/wavefront/cell.h"

#include <math.h>

enum { WARP = 32, MOST_TABLES = 8, WIDEST_LANES = 1024 };
static const double SLICE_SECONDS = 0.03, BORDER_BYTES = 1 << 28;

// ---- Whether it applies

static bool is_no_neighbour(const Statement *statement, const Expr *read, void *context) {
  const Program *program = context;
  Reach reach = read_reach(program->order, statement, read);
  for (int loop = 0; loop < 2; loop++)
    if (!reach.is_known[loop] || reach.back[loop] < 0 || reach.back[loop] > 1)
      return true;
  return !is_inside_table(program, statement);
}

static bool may_read_margin(const Statement *statement, const Expr *read, void *context) {
  (void)statement;
  const Program *program = context;
  if (index_is_inside(program, read, 0) && index_is_inside(program, read, 1))
    return false;
  for (const Statement *s = program->body; s; s = s->next)
    if (s->target->array == read->array && !is_inside_table(program, s))
      return true;
  return false;
}

// The margin after the table is never computed here, so a fault in it would be missed.
static bool has_risky_margin(const Program *program) {
  for (const Statement *s = program->body; s; s = s->next)
    if (!is_inside_table(program, s) && expr_can_fault(program, s->value))
      return true;
  return false;
}

bool suits_tiles(const Job *job, const Program *program) {
  int tables = 0;
  for (int i = 0; i < program->array_count; i++)
    tables += program->arrays[i].is_table;
  return job->executor == EXECUTOR_CUDA && program->window == NONE && tables <= MOST_TABLES &&
         table_axis(program, 0)->least > 0 && table_axis(program, 1)->least > 0 &&
         !has_risky_margin(program) &&
         !any_table_read(program, program->body, is_no_neighbour, (void *)program) &&
         !any_table_read(program, program->finish, may_read_margin, (void *)program);
}

// ---- What the cell needs

static bool returns_last_cell(Program *program) {
  const Statement *finish = program->finish;
  return finish && !finish->next && !finish->index[0] && !expr_find_op(finish->value, OP_FOLD) &&
         !any_table_read(program, finish, is_before_last_cell, program);
}

static void choose_storage(Program *program, Tiles *tiles, bool finishes) {
  for (int i = 0; i < program->array_count; i++) {
    if (!program->arrays[i].is_table)
      continue;
    tiles->tables[tiles->table_count++] = i;
    bool is_wanted = i == program->value;
    for (const Statement *s = program->finish; s && !finishes; s = s->next)
      is_wanted |= statement_reads(s, i);
    if (!is_wanted)
      program->arrays[i].storage = ARRAY_UNSTORED;
    tiles->stores_tables |= is_wanted;
  }
}

typedef struct {
  const Program *program;
  Tiles *tiles;
} Passing;

static bool note_passed(const Statement *statement, const Expr *read, void *context) {
  const Passing *passing = context;
  Order order = passing->program->order;
  Reach reach = read_reach(order, statement, read);
  for (int t = 0; t < passing->tiles->table_count; t++)
    if (passing->tiles->tables[t] == read->array && reach.back[order.outer == passing->tiles->row_axis])
      passing->tiles->passed |= 1U << t;
  return false;
}

// The short axis goes across the lanes, if it fits there and the long one does not.
static int choose_row_axis(const Job *job, const Program *program, const Tiles *tiles) {
  bool turns = !tiles->stores_tables && table_axis(program, 0)->size <= WIDEST_LANES &&
               table_axis(program, 1)->size > WIDEST_LANES;
  return job_forced(job, "turned", turns) != 0;
}

// ---- Slices

static int64_t passed_words(const Tiles *tiles) {
  return (int64_t)__builtin_popcount(tiles->passed) * tiles->value_words;
}

static int64_t border_bytes(const Wavefront *wavefront, int64_t items) {
  const Front *args = &wavefront->args;
  return args->strips > 1 ? items * args->border_rows * passed_words(wavefront->own) * 8 : 0;
}

static void open_lanes(Job *job, Wavefront *wavefront, const Tiles *tiles) {
  const Program *program = wavefront->program;
  int64_t blocks = job_resident_blocks(job, tiles->kernel, TILE_THREADS, 0);
  double steps = (double)(table_axis(program, tiles->row_axis)->size + tiles->shape.lanes);
  wavefront->round_items = blocks * TILE_THREADS / tiles->shape.lanes;
  wavefront->round_steps = 1;
  wavefront->slice =
      (int64_t)ceil(SLICE_SECONDS / steps /
                    tile_step_seconds(job, program, tiles->shape, (double)blocks * TILE_THREADS / WARP));
  job->fills_device =
      program->request.items * tiles->shape.lanes > (int64_t)TILE_THREADS * job->device->processors;
}

static void open_strips(Job *job, Wavefront *wavefront, const Tiles *tiles) {
  const Program *program = wavefront->program;
  Front *args = &wavefront->args;
  TileShape shape = tiles->shape;
  int64_t width = (int64_t)WARP * shape.columns, rows = table_axis(program, tiles->row_axis)->size;
  args->strips = (table_axis(program, !tiles->row_axis)->size + width - 1) / width;
  args->border_rows = rows;
  int64_t paused = args->strips * WARP * (shape.columns + 1) * tiles->table_count * tiles->value_words * 4;
  double most_items = fmax(
      1, fmin(BORDER_BYTES / (double)(border_bytes(wavefront, 1) + paused), 256.0 * job->device->processors));
  double rounds = fmax(1, ceil((double)program->request.items / floor(most_items)));
  int64_t items = (int64_t)fmax(1, ceil((double)program->request.items / rounds));
  args->ticket = job_alloc(job, 8);
  args->borders = job_alloc(job, border_bytes(wavefront, items));
  args->paused = job_alloc(job, items * paused);
  wavefront->round_items = items;
  wavefront->round_steps = (rows + shape.rows - 1) / shape.rows + (args->strips - 1) * STRIP_LAG;
  wavefront->one_round_at_once = true;
  wavefront->slice =
      (int64_t)ceil(SLICE_SECONDS / tile_step_seconds(job, program, shape, (double)(items * args->strips)));
  job->fills_device = items * args->strips * WARP > (int64_t)TILE_THREADS * job->device->processors;
}

static bool run_strips(Job *job, Wavefront *wavefront, const Tiles *tiles) {
  Front *args = &wavefront->args;
  int64_t items = args->work.end_item - args->work.first_item,
          steps = wavefront->round_steps - (args->strips - 1) * STRIP_LAG;
  args->first_strip = args->from < steps ? 0 : (args->from - steps) / STRIP_LAG + 1;
  args->end_strip = (args->to + STRIP_LAG - 1) / STRIP_LAG < args->strips
                        ? (args->to + STRIP_LAG - 1) / STRIP_LAG
                        : args->strips;
  if (args->end_strip <= args->first_strip)
    return true;
  if (args->from == 0)
    job_fill(job, args->borders, 0, border_bytes(wavefront, items));
  job_fill(job, args->ticket, 0, 8);
  int64_t blocks = (items * (args->end_strip - args->first_strip) * WARP + TILE_THREADS - 1) / TILE_THREADS;
  int64_t resident = job_resident_blocks(job, tiles->kernel, TILE_THREADS, 0);
  return job_launch(job, tiles->kernel, (Launch){blocks < resident ? blocks : resident, TILE_THREADS}, args,
                    sizeof *args);
}

static bool run(Job *job, Wavefront *wavefront) {
  const Tiles *tiles = wavefront->own;
  if (tiles->shape.in_strips)
    return run_strips(job, wavefront, tiles);
  int64_t threads = (wavefront->args.work.end_item - wavefront->args.work.first_item) * tiles->shape.lanes;
  return job_launch(job, tiles->kernel, (Launch){(threads + TILE_THREADS - 1) / TILE_THREADS, TILE_THREADS},
                    &wavefront->args, sizeof wavefront->args);
}

// ---- The plan

static Kernel *compile(Job *job, const Program *program, const Tiles *tiles) {
  Text source = {0};
  job_start_source(job, &source);
  print_preamble(program, &source);
  text_skeleton(&source, "statement/work.h");
  text_skeleton(&source, "wavefront/arguments.h");
  text_add(
      &source,
      "enum { BLOCK_THREADS = %d, GROUP = %d, WIDTH = %d, HEIGHT = %d, UNROLL = %d, LEAST_BLOCKS = %d };\n",
      TILE_THREADS, tiles->shape.lanes, tiles->shape.columns, tiles->shape.rows,
      (int)job_forced(job, "unroll", 2) & 15, (int)job_forced(job, "least", 1));
  print_tile_cell(program, tiles, &source);
  text_skeleton(&source, "wavefront/skeletons/tile.cuh");
  text_skeleton(&source,
                tiles->shape.in_strips ? "wavefront/skeletons/strips.cuh" : "wavefront/skeletons/lanes.cuh");
  return job_kernel(job, job_compile(job, &source), tiles->shape.in_strips ? "run_strips" : "run_lanes");
}

static void describe(Job *job, const Tiles *tiles, bool is_plain) {
  TileShape shape = tiles->shape;
  const char *note = is_plain ? "; cells proven neither negative nor NaN" : "";
  if (shape.in_strips)
    job_describe_plan(job, "register tiles: a warp for each strip, %d x %d cells a lane and step%s",
                      shape.rows, shape.columns, note);
  else
    job_describe_plan(job, "register tiles: %d lanes for each table, %d columns a lane%s", shape.lanes,
                      shape.columns, note);
}

static bool prepare(Job *job, Wavefront *wavefront) {
  Program *program = wavefront->program;
  Tiles *tiles = wavefront->own = job_alloc_host(job, sizeof *tiles);
  if (!tiles)
    return false;
  wavefront->plan_finishes = returns_last_cell(program);
  choose_storage(program, tiles, wavefront->plan_finishes);
  tiles->finishes = wavefront->plan_finishes;
  tiles->value_words = gm_dtype_size(program->dtype) == 8 || program->dtype == GM_UINT32 ? 2 : 1;
  tiles->row_axis = choose_row_axis(job, program, tiles);
  any_table_read(program, program->body, note_passed, &(Passing){program, tiles});
  put_left_neighbour_last(program, tiles->row_axis);
  for (int axis = 0; axis < 2; axis++)
    find_hoisted(program, axis, &tiles->hoisted[axis]);
  tiles->shape = choose_tile_shape(job, program, tiles);
  if (!job_ok(job) || !open_wavefront_frame(job, wavefront, 1))
    return false;
  describe(job, tiles, prove_plain_tables(job, wavefront));
  if (!(tiles->kernel = compile(job, program, tiles)))
    return false;
  (tiles->shape.in_strips ? open_strips : open_lanes)(job, wavefront, tiles);
  return job_ok(job);
}

const WavefrontPlan tiles_plan = {prepare, run};
