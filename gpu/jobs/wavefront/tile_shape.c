// How to cut a table into register tiles: the shape with the least modelled time.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"

#include <math.h>

// Fitted on an H100. A scheduler issues one instruction a cycle at best; a warp alone on it manages fewer.
static const double CYCLES_A_SECOND = 1.9e9, SCHEDULERS_A_PROCESSOR = 4, BUSY_CYCLES = 1.35, LONE_CYCLES = 2;
static const double ROW_INSTRUCTIONS = 9, BAND_INSTRUCTIONS = 8, STEP_LATENCY = 90, VISIT_LATENCY = 600,
                    RAMP_SLOWDOWN = 1.4;
static const double ACCESS_CYCLES = 32, ACCESS_INSTRUCTIONS = 4; // each lane has a cache line of its own
static const double LONGEST_BLOCK_SECONDS = 0.25;                // a block cannot pause, as a strip can
enum {
  STATE_REGISTERS = 80,
  MOST_COLUMNS = 32,
  MOST_STRIP_COLUMNS = 16,
  PAIRED_STATE_REGISTERS = 108,
  MOST_PAIRED_COLUMNS = 36,
  MOST_UNROLLED_INSTRUCTIONS = 1200,
  MOST_WORDS_AHEAD = 32,
  MOST_STAGED_STEPS = 8,
  STRIP_SHARED_BYTES = 47 * 1024,
  RESIDENT_WARPS = 4
};

// What is left of an expression once neighbours and hoisted parts are in registers.
static double instructions_in(const Tiles *tiles, const Expr *expr) {
  if (!expr || expr->op < OP_READ || hoisted_index(&tiles->hoisted[0], expr) != NONE ||
      hoisted_index(&tiles->hoisted[1], expr) != NONE)
    return 0;
  if (expr_equal(expr, tiles->lookup.expr) || expr_equal(expr, tiles->scattered))
    return 1;
  if (expr->op == OP_READ)
    return tiles->program->arrays[expr->array].is_table ? 0 : 6 + expr_cost(tiles->program, expr);
  double own = expr_cost(tiles->program, expr), inner = 0;
  for (int i = 0; expr->op != OP_FOLD && i < expr->count; i++) {
    own -= expr->args[i] ? expr_cost(tiles->program, expr->args[i]) : 0;
    inner += instructions_in(tiles, expr->args[i]);
  }
  return 0.7 * own * tiles->value_words + inner;
}

static double cell_instructions(const Tiles *tiles) {
  double instructions =
      gathered_words(tile_tally(tiles)) + (tiles->program->window != NONE || tiles->holding.shear ? 3 : 0);
  for (const Statement *s = tiles->program->body; s; s = s->next)
    instructions += statement_is_general(s) ? instructions_in(tiles, s->value) : 0;
  return fmax(2, instructions);
}

// Over the batch.
static double mean_length(const Program *program, int axis) {
  const Dimension *lengths = table_axis(program, axis);
  const Input *input = lengths->ragged_array == NONE ? NULL : program->arrays[lengths->ragged_array].input;
  int64_t count = input ? program->request.batch[input->batch_axis] : 0;
  if (count && program->request.is_piece)
    return input->mean_length;
  return count ? (double)input->offsets[count] / (double)count : (double)lengths->size;
}

static double rows_run(const Tiles *tiles, double rows, double width) {
  const Program *program = tiles->program;
  if (tiles->holding.shear)
    return fmin(rows,
                (width + (double)table_axis(program, !tiles->row_axis)->size) / tiles->holding.shear + 2);
  bool skips = program->window != NONE && program->order.direction[0] == program->order.direction[1] &&
               !stores_in_each_row(tiles);
  return skips ? fmin(rows, width + 2.0 * (double)program->request.window + 2) : rows;
}

// The instructions that a group's lanes run for a table, or for two if they are paired.
static double group_instructions(const Tiles *tiles, TileShape shape, double cell, double rows,
                                 double bands) {
  double width = shape.lanes * shape.columns;
  cell += accesses_of_cell(tiles, shape) * ACCESS_INSTRUCTIONS;
  double step = shape.columns * cell + ROW_INSTRUCTIONS * (1 + tiles->is_paired) +
                ((double)tile_columns(tiles) > width ? BAND_INSTRUCTIONS : 0);
  // The lanes of a narrow group each read a row of their own, from a cache line of its own.
  step += 32.0 / shape.lanes * (1 + tiles->is_paired);
  return 300 +
         bands * ((rows_run(tiles, rows, width) + (2 * RAMP_SLOWDOWN - 1) * (shape.lanes - 1) + 2) * step +
                  15.0 * shape.columns);
}

static double longest_block_seconds(const Tiles *tiles, TileShape shape, double cell) {
  return group_instructions(tiles, shape, cell, (double)tile_rows(tiles),
                            ceil((double)tile_columns(tiles) / (shape.lanes * shape.columns))) *
         RESIDENT_WARPS * BUSY_CYCLES / CYCLES_A_SECOND;
}

static double lanes_seconds(const Job *job, const Tiles *tiles, TileShape shape, double cell) {
  const Program *program = tiles->program;
  const Dimension *across = table_axis(program, !tiles->row_axis);
  double items = (double)job_planned_items(job, program->request.items),
         in_block = (double)TILE_THREADS / shape.lanes * (1 + tiles->is_paired);
  double sharing =
      fmax(1, !tiles->lookup.expr || tiles->inner_axis == NONE
                  ? items
                  : (double)(program->request.is_piece ? program->request.whole
                                                       : program->request.batch)[tiles->inner_axis]);
  double blocks = items / sharing * ceil(sharing / in_block);
  double width = shape.lanes * shape.columns, bands = ceil((double)tile_columns(tiles) / width);
  if (across->least < across->size && !tiles->holding.shear) // on average, half of the last band is empty
    bands = fmin(bands, fmax(1, mean_length(program, !tiles->row_axis) / width + 0.5));
  double each = group_instructions(tiles, shape, cell, mean_length(program, tiles->row_axis), bands);
  double by_work = blocks / job->device->processors * each * BUSY_CYCLES / CYCLES_A_SECOND;
  double cells = items * mean_length(program, 0) * mean_length(program, 1);
  by_work = fmax(by_work, cells / WARP * accesses_of_cell(tiles, shape) * ACCESS_CYCLES /
                              job->device->processors / CYCLES_A_SECOND);
  double longest = longest_block_seconds(tiles, shape, cell);
  return fmax(by_work + 0.2 * longest, longest * 2 * LONE_CYCLES / RESIDENT_WARPS / BUSY_CYCLES);
}

static double strips_seconds(const Job *job, const Tiles *tiles, TileShape shape, double cell) {
  double width = (double)WARP * shape.columns,
         items = (double)job_planned_items(job, tiles->program->request.items);
  double strips = ceil((double)tile_columns(tiles) / width), chunk = (double)WARP / shape.rows;
  double accesses = shape.rows * shape.columns * accesses_of_cell(tiles, shape),
         traffic = accesses * ACCESS_CYCLES;
  double instructions = shape.rows * (shape.columns * cell + ROW_INSTRUCTIONS / 2) + 60 / chunk +
                        accesses * ACCESS_INSTRUCTIONS;
  double alone = fmax(fmax(instructions * LONE_CYCLES, traffic), (shape.rows + shape.columns) * cell * 3.5) +
                 STEP_LATENCY;
  double lag = WARP * RAMP_SLOWDOWN + 2 * chunk + 2 * VISIT_LATENCY / alone;
  double steps = rows_run(tiles, (double)tile_rows(tiles), width) / shape.rows + WARP;
  double schedulers = SCHEDULERS_A_PROCESSOR * job->device->processors,
         running = items * fmin(strips, ceil(steps / lag));
  double shared = fmax(alone, fmin(ceil(running / schedulers), RESIDENT_WARPS) * instructions * BUSY_CYCLES);
  shared =
      fmax(shared,
           fmin(ceil(running / job->device->processors), RESIDENT_WARPS * SCHEDULERS_A_PROCESSOR) * traffic);
  double by_latency = ((double)tile_rows(tiles) / shape.rows + strips * lag) * (alone + shared) / 2;
  double by_work = steps * strips * items / schedulers *
                   fmax(instructions * BUSY_CYCLES, traffic * SCHEDULERS_A_PROCESSOR) * 1.15;
  return fmax(by_latency, by_work + (items < 4 ? strips * lag * alone : 0)) / CYCLES_A_SECOND;
}

static double seconds(const Job *job, const Tiles *tiles, TileShape shape, double cell) {
  return 1e-6 + (shape.in_strips ? strips_seconds : lanes_seconds)(job, tiles, shape, cell);
}

double tile_seconds(const Job *job, const Tiles *tiles, TileShape shape) {
  return seconds(job, tiles, shape, cell_instructions(tiles));
}

// Room for a multiple of 32 letters, so that the kernel does not change with each alphabet.
int profile_bytes(const Tiles *tiles, TileShape shape) {
  return (tiles->lookup.letters + 31) / 32 * 32 * shape.lanes *
         ((shape.columns * tiles->lookup.entry_bytes + 15) / 16 * 16);
}

static int desk_bytes(const Tiles *tiles, TileShape shape) {
  return 2 * TILE_THREADS *
         (shape.rows * (tiles->hoisted[tiles->row_axis].count * 8 + 1) +
          tiles->holding.count * tiles->value_words * 4);
}

static int staged_step_bytes(const Tiles *tiles, TileShape shape) {
  return TILE_THREADS * shape.rows * shape.columns * own_input_words(tiles) * 4;
}

int staged_steps(const Job *job, const Tiles *tiles, TileShape shape) {
  int steps = 1, most = job_forced_within(job, "staged", MOST_STAGED_STEPS, 1, 16);
  while (tiles->scattered && 2 * steps <= most &&
         desk_bytes(tiles, shape) + 2 * steps * staged_step_bytes(tiles, shape) <= STRIP_SHARED_BYTES)
    steps *= 2;
  return steps;
}

static bool fits_shared_memory(const Tiles *tiles, TileShape shape) {
  return shape.in_strips
             ? desk_bytes(tiles, shape) <= TILE_SHARED_BYTES &&
                   desk_bytes(tiles, shape) + staged_step_bytes(tiles, shape) <= STRIP_SHARED_BYTES
             : profile_bytes(tiles, shape) <= TILE_SHARED_BYTES;
}

typedef struct {
  const Job *job;
  const Tiles *tiles;
  double cell;
  TileShape forced; // zeros where nothing is
  TileShape best;
  double least_seconds;
} Choice;

static void consider(Choice *choice, TileShape shape) {
  const Tiles *tiles = choice->tiles;
  TileShape forced = choice->forced;
  if ((forced.lanes && forced.lanes != shape.lanes) || (forced.rows && forced.rows != shape.rows) ||
      (forced.columns && forced.columns != shape.columns) || !fits_shared_memory(tiles, shape) ||
      (!shape.in_strips && longest_block_seconds(tiles, shape, choice->cell) > LONGEST_BLOCK_SECONDS))
    return;
  double time = seconds(choice->job, tiles, shape, choice->cell);
  if (!choice->best.lanes || time < choice->least_seconds) {
    choice->best = shape;
    choice->least_seconds = time;
  }
}

static int held_words(const Tiles *tiles) {
  return __builtin_popcount(tiles->held) * tiles->value_words + tiles->hoisted[!tiles->row_axis].words +
         own_input_words(tiles) + gathered_words(tile_tally(tiles)) + (tiles->lookup.entry_bytes + 1) / 4;
}

static bool fits_step(const Tiles *tiles, int cells, int most_cells) {
  return cells <= most_cells && cells * own_input_words(tiles) <= MOST_WORDS_AHEAD;
}

// `lanes` is 0 if no shape fits.
TileShape choose_tile_shape(Job *job, const Tiles *tiles) {
  TileShape forced = {false, (int)job_forced(job, "lanes", 0), (int)job_forced(job, "columns", 0),
                      (int)job_forced(job, "rows", 0)};
  Choice choice = {job, tiles, cell_instructions(tiles), forced};
  int most_cells = (int)fmax(1, MOST_UNROLLED_INSTRUCTIONS / (load_of_cell(tiles->program).code_size + 1));
  int most_columns =
      (int)fmax(1, fmin(fmin(MOST_COLUMNS, most_cells), STATE_REGISTERS / fmax(1, held_words(tiles))));
  if (tiles->is_paired) // three blocks to a multiprocessor, not four
    most_columns =
        (int)fmax(1, fmin(MOST_PAIRED_COLUMNS, PAIRED_STATE_REGISTERS / fmax(1, held_words(tiles))));
  most_columns = forced.columns > 0 && forced.columns <= 2 * MOST_COLUMNS ? forced.columns : most_columns;
  for (int lanes = 1; lanes <= WARP && !job_forces_plan(job, "strips"); lanes *= 2)
    for (int width = 1; width <= most_columns; width++)
      consider(&choice, (TileShape){false, lanes, width, 1});
  for (int width = 1; width <= most_columns && (width <= MOST_STRIP_COLUMNS || forced.columns) &&
                      !job_forces_plan(job, "lanes") && !tiles->lookup.expr;
       width += width < 4 ? width : 4)
    for (int rows = 1; rows <= 8 && (fits_step(tiles, rows * width, most_cells) || forced.rows); rows *= 2)
      consider(&choice, (TileShape){true, WARP, width, rows});
  return choice.best;
}
