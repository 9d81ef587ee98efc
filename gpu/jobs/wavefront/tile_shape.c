// How to cut a table into register tiles: the shape with the least modelled time.
#include "gpu/jobs/wavefront/tiles.h"

#include <math.h>

// Fitted on an H100. A scheduler issues one instruction a cycle, but one warp alone manages fewer.
static const double CYCLES_A_SECOND = 1.7e9, SCHEDULERS_A_PROCESSOR = 4, LONE_WARP_CYCLES = 2.2,
                    SHUFFLE_CYCLES = 40;
static const double ROW_INSTRUCTIONS = 10, READS_IN_REGISTERS = 5;
enum {
  WARP = 32,
  STATE_REGISTERS = 96,
  MOST_COLUMNS = 32,
  MOST_UNROLLED_INSTRUCTIONS = 1200,
  LONGEST_LANE_ROWS = 65536
};

static double cell_instructions(const Program *program) {
  return fmax(3, load_of_cell(program).instructions - READS_IN_REGISTERS);
}

double tile_step_seconds(const Job *job, const Program *program, TileShape shape, double warps) {
  double instructions = shape.rows * (shape.columns * cell_instructions(program) + ROW_INSTRUCTIONS);
  double alone = instructions * LONE_WARP_CYCLES + SHUFFLE_CYCLES;
  double sharing = ceil(warps / (SCHEDULERS_A_PROCESSOR * job->device->processors));
  return fmax(alone, 1.3 * sharing * instructions) / CYCLES_A_SECOND;
}

static double seconds(const Job *job, const Program *program, const Tiles *tiles, TileShape shape) {
  double rows = (double)table_axis(program, tiles->row_axis)->size, items = (double)program->request.items;
  if (!shape.in_strips)
    return (rows + shape.lanes - 1) * tile_step_seconds(job, program, shape, items * shape.lanes / WARP);
  double strips = ceil((double)table_axis(program, !tiles->row_axis)->size / (WARP * shape.columns));
  double steps = ceil(rows / shape.rows) + WARP, filling = (strips - 1) * STRIP_LAG;
  double busy = items * fmin(strips, ceil(steps / STRIP_LAG));
  double by_latency = (steps + filling) * tile_step_seconds(job, program, shape, 1);
  double by_work = steps * strips * items / busy * tile_step_seconds(job, program, shape, busy);
  return 1.1 * fmax(by_latency, by_work) + 0.3 * fmin(by_latency, by_work) * (items < 8);
}

typedef struct {
  const Job *job;
  const Program *program;
  const Tiles *tiles;
  TileShape best;
  double least_seconds;
} Choice;

static void consider(Choice *choice, TileShape shape) {
  const Job *job = choice->job;
  if (job_forces_plan(job, shape.in_strips ? "lanes" : "strips") ||
      job_forced(job, "lanes", shape.lanes) != shape.lanes ||
      job_forced(job, "rows", shape.rows) != shape.rows ||
      job_forced(job, "columns", shape.columns) != shape.columns)
    return;
  double time = seconds(job, choice->program, choice->tiles, shape);
  if (!choice->best.lanes || time < choice->least_seconds) {
    choice->best = shape;
    choice->least_seconds = time;
  }
}

TileShape choose_tile_shape(Job *job, const Program *program, const Tiles *tiles) {
  int words = tiles->table_count * tiles->value_words + tiles->hoisted[!tiles->row_axis].words;
  int most_cells = (int)fmax(1, MOST_UNROLLED_INSTRUCTIONS / (load_of_cell(program).code_size + 1));
  int most_columns = (int)fmax(1, fmin(fmin(MOST_COLUMNS, most_cells), (double)STATE_REGISTERS / words));
  int64_t columns = table_axis(program, !tiles->row_axis)->size;
  Choice choice = {job, program, tiles};
  for (int lanes = 1; lanes <= WARP && table_axis(program, tiles->row_axis)->size <= LONGEST_LANE_ROWS;
       lanes *= 2)
    if (columns <= (int64_t)lanes * most_columns)
      consider(&choice, (TileShape){false, lanes, (int)((columns + lanes - 1) / lanes), 1});
  for (int width = 1; width <= most_columns; width *= 2)
    for (int rows = 1; rows <= 8 && rows * width <= most_cells; rows *= 2)
      consider(&choice, (TileShape){true, WARP, width, rows});
  if (!choice.best.lanes)
    gm_fail(&job->error, GM_BAD_REQUEST, "force names a shape of tile that cannot hold this wavefront");
  return choice.best;
}
