#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"
#include "gpu/jobs/wavefront/cell.h"

enum { SHORT_AXIS = 1024, ITEMS_FOR_A_PROFILE = 48 };

// ---- Whether it applies

// The margin after the table is never computed here, so a fault in it would be missed.
static bool has_risky_margin(const Program *program) {
  for (const Statement *s = program->body; s; s = s->next)
    if (!is_inside_table(program, s) && expr_can_fault(program, s->value))
      return true;
  return false;
}

static bool reads_own_row(const Statement *statement, const Expr *read, void *program) {
  Reach reach = read_reach(((const Program *)program)->order, statement, read);
  return reach.back[0] == 0 && reach.back[1] > 0;
}

static bool is_fold_over_cells(const Expr *expr, void *context) {
  (void)context;
  return expr->op == OP_FOLD && fold_loop_count(expr) == 2;
}

// A cell that needs only earlier rows has faster plans; and a sheared column could not break a tally's ties.
static bool suits_shear(const Program *program, int shear, Executor executor) {
  double columns = (double)table_axis(program, !program->order.outer)->size +
                   shear * (double)table_axis(program, program->order.outer)->size;
  return executor == EXECUTOR_CUDA && program->window == NONE && columns < INT32_MAX / 2 &&
         any_table_read(program, program->body, reads_own_row, (void *)program) &&
         !(program->finish && expr_find(program->finish->value, is_fold_over_cells, NULL));
}

static bool can_serve_return(const Program *program) {
  Program with_cells = *program;
  assume_cells(&with_cells);
  return can_plan_returns(&with_cells);
}

bool suits_tiles(const Program *program, Executor executor) {
  Holding holding;
  return find_holding(program, &holding) &&
         (!holding.shear || suits_shear(program, holding.shear, executor)) &&
         (!has_empty_tables(program) || can_set_aside(program)) && !has_risky_margin(program) &&
         can_serve_return(program);
}

// ---- Which axis is the rows

// Takes the look-up that the most items share, if there is one.
static void choose_lookup(const Job *job, Tiles *tiles) {
  const FormulaRequest *request = &tiles->program->request;
  int64_t most = job_forced(job, "lookup", 0) ? 0 : ITEMS_FOR_A_PROFILE - 1;
  if (tiles->holding.shear || !job_forced(job, "lookup", 1) || job_forces_plan(job, "strips"))
    return;
  for (int axis = 0; axis < 2; axis++)
    for (int inner = request->batch_rank == 2 ? 0 : NONE; inner < (request->batch_rank == 2 ? 2 : 0);
         inner++) {
      int64_t items = inner == NONE ? request->items : request->batch[inner];
      Lookup lookup = items > most && job_forced(job, "turned", axis) == axis
                          ? find_lookup(tiles, axis, inner)
                          : (Lookup){0};
      if (!lookup.expr)
        continue;
      most = items;
      tiles->lookup = lookup;
      tiles->row_axis = axis;
      tiles->inner_axis = inner;
    }
}

// The rows go the long way, since each pass over them has to fill and drain the lanes.
static int plain_row_axis(const Job *job, const Tiles *tiles) {
  const Program *program = tiles->program;
  if (tiles->holding.shear)
    return program->order.outer;
  bool turns = !tiles->returns->stores_tables && table_axis(program, 0)->size <= SHORT_AXIS &&
               table_axis(program, 1)->size > SHORT_AXIS;
  return job_forced(job, "turned", turns && tiles->on_gpu) != 0;
}

static void note_wanted(Tiles *tiles, Lagged wanted) {
  Neighbour neighbour = neighbour_holding(tiles, wanted);
  tiles->passed |= (unsigned)neighbour.is_left << neighbour.slot;
  tiles->held |= (unsigned)neighbour.is_above << neighbour.slot;
}

static bool note_read(const Statement *statement, const Expr *read, void *context) {
  Tiles *tiles = context;
  note_wanted(tiles, lagged_by_read(tiles->program, &tiles->holding, statement, read));
  return false;
}

// Works out all that follows from the choice of rows and look-up.
static void arrange(const Job *job, Tiles *tiles) {
  tiles->passed = tiles->held = 0;
  any_table_read(tiles->program, tiles->program->body, note_read, tiles);
  for (int slot = tiles->holding.tables; slot < tiles->holding.count; slot++)
    note_wanted(tiles, tiles->holding.slots[slot]);
  tiles->hoisted[tiles->row_axis] = find_hoisted(tiles->program, tiles->row_axis, NULL);
  tiles->hoisted[!tiles->row_axis] = tiles->holding.shear
                                         ? (Hoisted){0}
                                         : find_hoisted(tiles->program, !tiles->row_axis, tiles->lookup.expr);
  if (tiles->on_gpu)
    tiles->scattered = tiles->lookup.expr ? NULL : find_own_input(tiles->program);
  else if (is_pure_cell(tiles))
    tiles->scattered = find_scattered_read(tiles->program);
  // Only Hopper and later have instructions for pairs of 16-bit integers.
  tiles->is_paired = job_forced(job, "paired", job->device->architecture >= 90) && can_pair(tiles);
  tiles->bias = tiles->is_paired ? find_bias(tiles) : (Bias){0};
  // Alone, a cell would spend an instruction on widening its byte.
  if (tiles->lookup.entry_bytes == 1 && !tiles->is_paired && tiles->lookup.letters <= WARP)
    tiles->lookup.entry_bytes = 4;
}

static void arrange_plainly(const Job *job, Tiles *tiles) {
  tiles->lookup = (Lookup){0};
  tiles->row_axis = plain_row_axis(job, tiles);
  tiles->inner_axis = tiles->program->request.batch_rank == 2 ? 1 : NONE;
  arrange(job, tiles);
}

static void choose_for_gpu(Job *job, Tiles *tiles) {
  tiles->shape = choose_tile_shape(job, tiles);
  Tiles plain = *tiles;
  choose_lookup(job, tiles);
  if (tiles->lookup.expr) {
    arrange(job, tiles);
    tiles->shape = choose_tile_shape(job, tiles);
    if (!tiles->shape.lanes ||
        (plain.shape.lanes && !job_forced(job, "lookup", 0) &&
         tile_seconds(job, &plain, plain.shape) < tile_seconds(job, tiles, tiles->shape)))
      *tiles = plain;
  }
  if (!tiles->shape.lanes)
    gm_fail(&job->error, GM_BAD_REQUEST, "force names a shape of tile that cannot hold this wavefront");
}

// ---- The plan

static void describe(Job *job, const Tiles *tiles) {
  if (tiles->holding.shear)
    job_extend_plan(job, "; each row set %d to the right of the last", tiles->holding.shear);
  if (tiles->proofs.is_plain)
    job_extend_plan(job, "; cells proven neither negative nor NaN");
  if (tiles->is_paired)
    job_extend_plan(job, "; cells proven to fit 16 bits, two items in each register");
  else if (tiles->proofs.table_bits)
    job_extend_plan(job, "; cells proven to fit 32 bits");
  if (tiles->lookup.expr)
    job_extend_plan(job, "; a profile of %d letters in shared memory", tiles->lookup.letters);
}

static const WavefrontPlan *choose_plan(const Job *job, const Tiles *tiles) {
  if (tiles->on_gpu)
    return tiles->shape.in_strips ? &strips_plan : &lanes_plan;
  return suits_abreast(job, tiles) ? &abreast_plan : &diagonals_plan;
}

static bool prepare(Job *job, Wavefront *wavefront) {
  Program *program = wavefront->program;
  Tiles *tiles = wavefront->own = job_alloc_host(job, sizeof *tiles);
  bool sets_aside = has_empty_tables(program);
  if (!tiles || (sets_aside && !set_aside_empty_tables(job, program, &wavefront->empty)) ||
      !plan_returns(program, &wavefront->returns))
    return false;
  tiles->program = program;
  tiles->on_gpu = job->executor == EXECUTOR_CUDA;
  tiles->returns = &wavefront->returns;
  find_holding(program, &tiles->holding);
  wavefront->plan_finishes = wavefront->returns.is_complete;
  if (!open_wavefront_frame(job, wavefront, 1) || !sort_batch(job, tiles, sets_aside) ||
      !survey_inputs(job, wavefront, may_be_plain(program), &tiles->proofs))
    return false;
  prove_signs(program, &tiles->proofs);
  prove_intervals(program, wavefront->returns.tally, &tiles->proofs);
  tiles->value_words = tiles->proofs.table_bits || program->dtype == GM_FLOAT32 ? 1 : 2;
  arrange_plainly(job, tiles);
  if (tiles->on_gpu)
    choose_for_gpu(job, tiles);
  put_left_neighbour_last(program, tiles->row_axis);
  wavefront->plan = choose_plan(job, tiles);
  if (!job_ok(job) || !wavefront->plan->prepare(job, wavefront))
    return false;
  describe(job, tiles);
  return true;
}

// It only prepares: one of the plans that share its cell then takes over.
const WavefrontPlan tiles_plan = {prepare};
