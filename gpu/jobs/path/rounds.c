// Fits items into the budget: several with whole tables, or one with levels of checkpoints. Each level keeps
// the lines between some of its tiles, and the next computes one of the rectangles between those lines.
#include "gpu/jobs/path/tracer.h"
#include "gpu/jobs/path/winners.h"

#include <math.h>
#include <stdlib.h>

enum { ALIGNMENT = 256, LEAST_FAN_OUT = 4 };

static double line_bytes(const Tiling *tiling, const Level *level, int loop) {
  return (double)level->line_count[loop] * (double)level->room[!loop] * (double)border_bytes(tiling, loop);
}

static double kept_tile_bytes(const Tiling *tiling, const int64_t room[2], int64_t side) {
  return (double)gm_min(room[0], side) * (double)gm_min(room[1], side) * (double)tile_bytes(tiling);
}

static Level level_of(const int64_t room[2], int64_t every) {
  return (Level){.room = {room[0], room[1]},
                 .every = every,
                 .line_count = {gm_divide_up(room[0], every), gm_divide_up(room[1], every)},
                 .keeps_tiles = every >= gm_max(room[0], room[1])};
}

static double bytes_of_lines(const Tiling *tiling, Level level) {
  return line_bytes(tiling, &level, 0) + line_bytes(tiling, &level, 1);
}

// Closer lines leave less to compute again. The last level stays small, so that the walk finds it in a cache.
static void add_levels(const Tiling *tiling, int64_t room[2], Round *round) {
  double budget = (double)tiling->budget * 7 / 8;
  int64_t side = gm_max(room[0], room[1]), kept_side = 1;
  while (kept_side < side && kept_tile_bytes(tiling, room, kept_side + 1) <= (double)tiling->budget / 64)
    kept_side++;
  while (side > kept_side) {
    int64_t every = kept_side, widest = gm_max(kept_side, gm_divide_up(side, LEAST_FAN_OUT));
    while (every < widest && bytes_of_lines(tiling, level_of(room, every)) > budget * 3 / 4)
      every = gm_min(widest, every + gm_divide_up(every, 16));
    round->levels[round->level_count++] = level_of(room, every);
    budget -= bytes_of_lines(tiling, level_of(room, every));
    side = every;
    for (int loop = 0; loop < 2; loop++)
      room[loop] = gm_min(room[loop], side);
  }
}

static void count_tiles(const Tiling *tiling, const int64_t extent[2], int64_t room[2]) {
  for (int loop = 0; loop < 2; loop++)
    room[loop] = gm_divide_up(extent[loop], tiling->size[loop]);
}

static int larger_first(const void *left, const void *right) {
  const Turn *a = left, *b = right;
  int loop = a->tiles[0] == b->tiles[0];
  if (a->tiles[loop] != b->tiles[loop])
    return a->tiles[loop] > b->tiles[loop] ? -1 : 1;
  return (a->position > b->position) - (a->position < b->position);
}

bool sort_by_size(Job *job, Tracer *tracer) {
  Turn *turns = job_alloc_host(job, tracer->count * (int64_t)sizeof *turns);
  if (!turns)
    return false;
  for (int64_t position = 0; position < tracer->count; position++) {
    turns[position].position = position;
    for (int loop = 0; loop < 2; loop++)
      turns[position].tiles[loop] = (int32_t)gm_divide_up(
          item_places(tracer->program, item_at_position(tracer, position), loop), tracer->tiling.size[loop]);
  }
  qsort(turns, (size_t)tracer->count, sizeof *turns, larger_first);
  tracer->turns = turns;
  return true;
}

static int64_t steps_across(const Tracer *tracer, const int64_t extent[2]) {
  return (int64_t)usual_steps(tracer, (double)extent[0], (double)extent[1]);
}

// How many items of this extent fit with whole tables, while one diagonal of them takes a short time.
static int64_t most_whole(const Job *job, const Tracer *tracer, const int64_t extent[2]) {
  const Tiling *t = &tracer->tiling;
  int64_t room[2];
  count_tiles(t, extent, room);
  double bytes = kept_tile_bytes(t, room, INT64_MAX) + bytes_of_lines(t, level_of(room, INT32_MAX)) +
                 2 * (double)steps_across(tracer, extent) * sizeof(PathStep) + sizeof(Walker);
  double work = (double)(gm_min(room[0], room[1]) * t->size[0] * t->size[1]) * t->cell_cost;
  double waves = floor((job->executor == EXECUTOR_CUDA ? 1e9 : 5e7) / work) + 1;
  return (int64_t)fmin((double)t->budget / bytes, waves * job->device->processors);
}

static void take_largest(const Job *job, const Tracer *tracer, Round *round) {
  for (int loop = 0; loop < 2; loop++)
    round->extent[loop] = most_places(tracer->program, loop);
  round->slots = gm_min(gm_max(1, most_whole(job, tracer, round->extent)), tracer->count - round->first);
}

static void take_ragged(const Job *job, const Tracer *tracer, Round *round) {
  for (int64_t most_slots = 0; round->first + round->slots < tracer->count; round->slots++) {
    int64_t item = item_of_turn(tracer, round->first + round->slots), extent[2];
    for (int loop = 0; loop < 2; loop++)
      extent[loop] = gm_max(round->extent[loop], item_places(tracer->program, item, loop));
    if (extent[0] > round->extent[0] || extent[1] > round->extent[1])
      most_slots = gm_max(1, most_whole(job, tracer, extent));
    if (round->slots >= most_slots)
      return;
    round->extent[0] = extent[0];
    round->extent[1] = extent[1];
  }
}

// Before there is memory it only counts. A count too large for any machine stays too large.
static void *take(const Tracer *tracer, Round *round, double bytes) {
  char *start = tracer->memory ? tracer->memory + round->bytes : NULL;
  round->bytes = gm_divide_up((int64_t)fmin((double)round->bytes + bytes, 0x1p62), ALIGNMENT) * ALIGNMENT;
  return start;
}

static double gathered_places(const Tracer *tracer, const Round *round, const Expr *read) {
  for (int loop = 0; loop < 2; loop++)
    if (!is_fixed_index(read->args[loop_axis(tracer->program, loop)]) && !read_at_coords(tracer->program))
      return (double)round->extent[loop];
  return 1;
}

static void lay_out(const Tracer *tracer, Round *round) {
  const Tiling *t = &tracer->tiling;
  const Level *last = &round->levels[round->level_count - 1];
  double slots = (double)round->slots, tiles = slots * (double)last->room[0] * (double)last->room[1];
  // Levels that keep no tiles lend each team one of the last level's.
  if (round->level_count > 1 && !t->in_registers)
    tiles =
        fmax(tiles, fmin((double)tracer->team.count, floor((double)t->budget / 8 / (double)tile_bytes(t))));
  round->teams = t->in_registers ? tracer->team.count : (int64_t)fmin((double)tracer->team.count, tiles);
  round->tiles = take(tracer, round, tiles * (double)tile_bytes(t));
  for (Level *level = round->levels; level <= last; level++)
    for (int loop = 0; loop < 2; loop++)
      level->lines[loop] = take(tracer, round, slots * line_bytes(t, level, loop));
  for (int i = 0; round->level_count > 1 && i < t->gathered_count; i++)
    round->gathered[i] =
        take(tracer, round, gathered_places(tracer, round, t->gathered[i]) * (double)t->cell_bytes);
}

static void plan_items(const Job *job, const Tracer *tracer, bool all_are_largest, Round *round) {
  (all_are_largest || !path_sizes_differ(tracer) ? take_largest : take_ragged)(job, tracer, round);
  int64_t room[2];
  count_tiles(&tracer->tiling, round->extent, room);
  if (tracer->tiling.has_checkpoints && most_whole(job, tracer, round->extent) == 0)
    add_levels(&tracer->tiling, room, round);
  round->levels[round->level_count++] = level_of(room, gm_max(room[0], room[1]));
  round->usual_steps = steps_across(tracer, round->extent);
  lay_out(tracer, round);
}

void plan_round(const Job *job, const Tracer *tracer, int64_t first, Round *round) {
  *round = (Round){.first = first};
  plan_items(job, tracer, false, round);
}

Needs needs_of_rounds(Job *job, const Tracer *tracer, bool all_are_largest) {
  Needs needs = {0};
  for (int64_t first = 0; first < tracer->count && job_may_go_on(job);) {
    Round round = {.first = first};
    plan_items(job, tracer, all_are_largest, &round);
    needs.bytes = gm_max(needs.bytes, round.bytes);
    needs.slots = gm_max(needs.slots, round.slots);
    needs.steps = gm_max(needs.steps, round.slots * round.usual_steps);
    needs.checkpoint_levels = gm_max(needs.checkpoint_levels, round.level_count - 1);
    needs.fills_device |= (double)round.slots * (double)round.extent[0] * (double)round.extent[1] > 1e6;
    first += round.slots;
  }
  return needs;
}
