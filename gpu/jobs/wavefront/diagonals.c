// Runs tiles' cells on the CPU: a thread for each item, and vectors along its anti-diagonals.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"

enum { DIAGONAL_INSTRUCTIONS = 100 };

static void print_source(const Job *job, const Tiles *tiles, Text *out) {
  const Program *program = tiles->program;
  bool has_folds = false;
  for (const Statement *s = program->body; s; s = s->next)
    has_folds |= expr_find_op(s->value, OP_FOLD) != NULL;
  text_append(out, "#define OVERLAPS_CELLS\n");
  print_team(job, program, &tiles->team, out);
  print_tile_cell(tiles, out);
  print_scattered_read(tiles, out);
  text_add(out, "#define IS_PURE %d\n#define HAS_FOLDS %d\n", is_pure_cell(tiles), has_folds);
  text_skeleton(out, "wavefront/skeletons/diagonals.c");
}

static bool prepare(Job *job, Wavefront *wavefront) {
  Tiles *tiles = wavefront->own;
  const Program *program = tiles->program;
  Front *args = &wavefront->args;
  wavefront->round_steps = tile_rows(tiles) + tile_columns(tiles) - 1;
  double cells = (double)tile_rows(tiles) * (double)tile_columns(tiles),
         steps = (double)wavefront->round_steps;
  Load load = {cells * load_of_cell(program).instructions / VECTOR_CELLS + steps * DIAGONAL_INSTRUCTIONS, 1};
  tiles->team = choose_team(job, load, program->request.items, INT64_MAX);
  load.instructions /= steps;
  wavefront->slice = first_slice(job, &tiles->team, load, tiles->team.count);
  wavefront->round_items = tiles->team.count;
  args->scratch_rows = tile_rows(tiles) + DIAGONAL_PADDING;
  args->scratch_columns = tile_columns(tiles) + DIAGONAL_PADDING + 2;
  args->scratch_words =
      args->scratch_rows * tiles->hoisted[tiles->row_axis].count +
      args->scratch_columns * (tiles->hoisted[!tiles->row_axis].count + 2 + 3 * tiles->holding.count) +
      DIAGONAL_PADDING;
  args->scratch = job_alloc(job, tiles->team.count * args->scratch_words * 8);
  // Cells that pad a vector read what no real cell wrote; zeros at least are never slow.
  job_fill(job, args->scratch, 0, tiles->team.count * args->scratch_words * 8);
  job->fills_device = tiles->team.blocks > 1;
  job_describe_plan(job, "vectors along anti-diagonals, a thread for each item");
  Text source = {0};
  print_source(job, tiles, &source);
  return (wavefront->module = job_compile(job, &source));
}

static bool run(Job *job, Wavefront *wavefront) {
  const Tiles *tiles = wavefront->own;
  return launch_team(job, &tiles->team, wavefront->module, "run_diagonals", &wavefront->args.work);
}

const WavefrontPlan diagonals_plan = {prepare, run};
