// Runs a batch of small tables on the CPU, with a different item in each element of a vector.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"

enum { FEWEST_ITEMS_A_THREAD = ITEMS_ABREAST / 2, MOST_COLUMNS = 4096 };
static const double MOST_INSTRUCTIONS = 1 << 25; // for one item, since a slice cannot end in mid-table

static bool differs_by_item(const Tiles *tiles, const Expr *expr) {
  if (!expr || hoisted_index(&tiles->hoisted[0], expr) != NONE ||
      hoisted_index(&tiles->hoisted[1], expr) != NONE)
    return false;
  bool differs = false;
  if (expr->op == OP_READ && !tiles->program->arrays[expr->array].is_table) {
    const Array *array = &tiles->program->arrays[expr->array];
    differs = array->storage != ARRAY_INPUT || array->input->batch_axis != NONE;
  }
  for (int i = 0; i < expr->count; i++)
    differs |= differs_by_item(tiles, expr->args[i]);
  return differs || expr->op == OP_RAND || expr->op == OP_RANDN;
}

// The cell and the tally's term are run with the first item's `it`, so only hoisted parts may differ.
static bool is_same_but_for_parts(const Tiles *tiles) {
  const Program *program = tiles->program;
  for (int i = 0; i < program->dimension_count; i++)
    if (program->dimensions[i].least < program->dimensions[i].size)
      return false;
  for (const Statement *s = program->body; s; s = s->next)
    if (!is_outside_table(s) &&
        differs_by_item(statement_is_general(s) ? tiles : &(Tiles){tiles->program}, s->value))
      return false;
  return !differs_by_item(&(Tiles){tiles->program}, tiles->returns->tally);
}

static double item_instructions(const Tiles *tiles) {
  return (double)tile_rows(tiles) * (double)tile_columns(tiles) * load_of_cell(tiles->program).instructions;
}

bool suits_abreast(const Job *job, const Tiles *tiles) {
  const Program *program = tiles->program;
  return job_forced(job, "abreast",
                    job_planned_items(job, program->request.items) >=
                        (int64_t)FEWEST_ITEMS_A_THREAD * job->device->processors) &&
         tile_columns(tiles) <= MOST_COLUMNS && item_instructions(tiles) <= MOST_INSTRUCTIONS &&
         is_pure_cell(tiles) && is_same_but_for_parts(tiles);
}

static bool prepare(Job *job, Wavefront *wavefront) {
  Tiles *tiles = wavefront->own;
  const Program *program = tiles->program;
  Front *args = &wavefront->args;
  Load load = {item_instructions(tiles) * ITEMS_ABREAST / VECTOR_CELLS, 1};
  wavefront->slots = gm_divide_up(program->request.items, ITEMS_ABREAST);
  tiles->team = choose_team(job, load, wavefront->slots, INT64_MAX);
  wavefront->round_steps = 1;
  wavefront->round_items = tiles->team.count;
  wavefront->slice = first_slice(job, &tiles->team, load, tiles->team.count);
  args->slots.count[0] = program->request.items;
  args->scratch_words = tile_columns(tiles) * ITEMS_ABREAST *
                        (tiles->hoisted[!tiles->row_axis].count + 2 + tiles->holding.count);
  args->scratch = job_alloc(job, tiles->team.count * args->scratch_words * 8);
  job->fills_device = tiles->team.blocks > 1;
  job_describe_plan(job, "vectors across %d items", ITEMS_ABREAST);
  Text source = {0};
  text_append(&source, "#define OVERLAPS_CELLS\n");
  print_team(job, program, &tiles->team, &source);
  print_tile_cell(tiles, &source);
  print_scattered_read(tiles, &source);
  text_skeleton(&source, "wavefront/skeletons/abreast.c");
  return (wavefront->module = job_compile(job, &source));
}

static bool run(Job *job, Wavefront *wavefront) {
  const Tiles *tiles = wavefront->own;
  return launch_team(job, &tiles->team, wavefront->module, "run_abreast", &wavefront->args.work);
}

const WavefrontPlan abreast_plan = {prepare, run};
