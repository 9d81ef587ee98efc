// Fits items into the budget: several with whole tables, or one with levels of checkpoints. Each level keeps
// the lines between some of its tiles, and the next computes one of the rectangles between those lines.
#include "gpu/jobs/path/tracer.h"
#include "gpu/jobs/path/winners.h"

#include <math.h>

enum { ALIGNMENT = 256, LEAST_FAN_OUT = 4, MOST_STEPS = 1 << 14 };
static const double WALK_INSTRUCTIONS = 1e7;

static double line_bytes(const Tiling *tiling, const Level *level, int loop) {
  return (double)level->line_count[loop] * (double)level->room[!loop] * (double)border_bytes(tiling, loop);
}

static double kept_tile_bytes(const Tiling *tiling, const int64_t room[2], int64_t side) {
  return (double)least(room[0], side) * (double)least(room[1], side) * (double)tile_bytes(tiling);
}

static Level level_of(const int64_t room[2], int64_t every) {
  return (Level){.room = {room[0], room[1]},
                 .every = every,
                 .line_count = {pieces(room[0], every), pieces(room[1], every)},
                 .keeps_tiles = every >= most(room[0], room[1])};
}

static double bytes_of_lines(const Tiling *tiling, Level level) {
  return line_bytes(tiling, &level, 0) + line_bytes(tiling, &level, 1);
}

// Closer lines leave less to compute again. The last level stays small, so that the walk finds it in a cache.
static void add_levels(const Tiling *tiling, int64_t room[2], Round *round) {
  double budget = (double)tiling->budget * 7 / 8;
  int64_t side = most(room[0], room[1]), kept_side = 1;
  while (kept_side < side && kept_tile_bytes(tiling, room, kept_side + 1) <= (double)tiling->budget / 64)
    kept_side++;
  while (side > kept_side) {
    int64_t every = kept_side, widest = most(kept_side, pieces(side, LEAST_FAN_OUT));
    while (every < widest && bytes_of_lines(tiling, level_of(room, every)) > budget * 3 / 4)
      every = least(widest, every + pieces(every, 16));
    round->levels[round->level_count++] = level_of(room, every);
    budget -= bytes_of_lines(tiling, level_of(room, every));
    side = every;
    for (int loop = 0; loop < 2; loop++)
      room[loop] = least(room[loop], side);
  }
}

static void count_tiles(const Tiling *tiling, const int64_t extent[2], int64_t room[2]) {
  for (int loop = 0; loop < 2; loop++)
    room[loop] = pieces(extent[loop], tiling->size[loop]);
}

static int most_steps(const Job *job, const Tracer *tracer, const int64_t extent[2]) {
  int64_t usual = extent[0] + (tracer->tiling.order == TILE_BY_ROWS ? 0 : extent[1]);
  int64_t limit = least(least(usual, MOST_STEPS), (int64_t)(WALK_INSTRUCTIONS / tracer->tiling.cell_cost));
  return (int)most(1, least(job_forced(job, "path_steps", limit), limit));
}

// Whether so many items of this extent fit with whole tables, and one diagonal of them takes a short time.
static bool fit_whole(const Job *job, const Tracer *tracer, const int64_t extent[2], int64_t slots) {
  const Tiling *t = &tracer->tiling;
  int64_t room[2];
  count_tiles(t, extent, room);
  double bytes = kept_tile_bytes(t, room, INT64_MAX) + bytes_of_lines(t, level_of(room, INT32_MAX)) +
                 (double)(most_steps(job, tracer, extent) + 2) * sizeof(PathStep);
  double work = (double)(least(room[0], room[1]) * t->size[0] * t->size[1]) * t->cell_cost;
  int64_t waves = (slots - 1) / job->device->processors;
  return bytes * (double)slots <= (double)t->budget &&
         work * (double)waves <= (job->executor == EXECUTOR_CUDA ? 1e9 : 5e7);
}

static void take_items(const Job *job, const Tracer *tracer, Round *round) {
  for (; round->first + round->slots < tracer->count; round->slots++) {
    int64_t item = item_at_position(tracer, round->first + round->slots), extent[2];
    for (int loop = 0; loop < 2; loop++)
      extent[loop] = most(round->extent[loop], item_places(tracer->program, item, loop));
    if (round->slots > 0 && !fit_whole(job, tracer, extent, round->slots + 1))
      return;
    round->extent[0] = extent[0];
    round->extent[1] = extent[1];
  }
}

// Before there is memory it only counts. A count too large for any machine stays too large.
static void *take(const Tracer *tracer, Round *round, double bytes) {
  char *start = tracer->memory ? tracer->memory + round->bytes : NULL;
  round->bytes = pieces((int64_t)fmin((double)round->bytes + bytes, 0x1p62), ALIGNMENT) * ALIGNMENT;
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
  round->steps = take(tracer, round, slots * round->most_steps * sizeof(PathStep));
  round->walkers = take(tracer, round, slots * sizeof(Walker));
}

void plan_round(const Job *job, const Tracer *tracer, int64_t first, Round *round) {
  *round = (Round){.first = first};
  take_items(job, tracer, round);
  int64_t room[2];
  count_tiles(&tracer->tiling, round->extent, room);
  if (tracer->tiling.has_checkpoints && !fit_whole(job, tracer, round->extent, round->slots))
    add_levels(&tracer->tiling, room, round);
  round->levels[round->level_count++] = level_of(room, most(room[0], room[1]));
  round->most_steps = most_steps(job, tracer, round->extent);
  lay_out(tracer, round);
}
