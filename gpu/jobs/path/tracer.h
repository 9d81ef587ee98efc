// What the files of this folder share. Pairs and places are as in arguments.h.
#ifndef GPUMAT_GPU_JOBS_PATH_TRACER_H
#define GPUMAT_GPU_JOBS_PATH_TRACER_H

#include "gpu/formula/evaluate.h"
#include "gpu/formula/order.h"
#include "gpu/formula/print.h"
#include "gpu/jobs/path/path.h"
#include "gpu/jobs/statement/team.h"

#include "gpu/jobs/path/arguments.h"

enum { MAX_LEVELS = 24 };

// The cells of a tile that are computed side by side: a row, a skewed line, or none.
typedef enum { TILE_BY_ROWS, TILE_SKEWED, TILE_SERIAL } TileOrder;

typedef struct {
  int64_t size[2], halo[2]; // a tile is held with the earlier cells that it reads
  int64_t cell_bytes;       // for all tables
  bool cuts_columns;        // else a tile is as wide as the table
  bool has_checkpoints;     // else every tile must be kept
  bool in_registers;
  TileOrder order;
  bool has_serial_rows; // a fixed row reads its own cells
  int64_t skew;
  double cell_cost;
  int64_t budget; // in bytes
  // The reads in `return`, one for each cell, row or column.
  const Expr *gathered[MAX_GATHERED];
  int gathered_count;
} Tiling;

// The items that are traced side by side. With checkpoints, which take several levels, there is only one.
typedef struct {
  int64_t first, slots; // in turns
  int64_t extent[2];    // the most places of any item
  Level levels[MAX_LEVELS];
  int level_count;
  int64_t teams;
  int64_t usual_steps; // of one path
  char *tiles, *gathered[MAX_GATHERED];
  int64_t bytes;
} Round;

// The most that any round needs.
typedef struct {
  int64_t bytes, slots, steps, checkpoint_levels;
  bool fills_device;
} Needs;

typedef struct {
  int32_t tiles[2];
  int64_t position; // among those that were asked for
} Turn;

struct Tracer {
  Program *program;
  const int64_t *items;
  int64_t count;
  Turn *turns; // the order of tracing; NULL if it is that of the positions
  Path *paths;
  Tracing args;
  Tiling tiling;
  TeamPlan team;
  Module *module;
  Needs needs;
  char *memory;
  int64_t step_room; // in args.steps, and as much again in args.packed
  Walker *walkers;   // on the host
  Round round;
  struct Progress *progress;
  bool ends_anywhere, is_local; // `return` is a fold; and over both axes
  int64_t found_steps;
  Evaluator *tables; // the reference's
};

static inline int loop_axis(const Program *program, int loop) { return program->order.outer ^ loop; }

static inline const Dimension *loop_dimension(const Program *program, int loop) {
  return &program->dimensions[program->table_dimension[loop_axis(program, loop)]];
}

static inline int64_t item_at_position(const Tracer *tracer, int64_t position) {
  return tracer->items ? tracer->items[position] : position;
}

static inline int64_t position_of_turn(const Tracer *tracer, int64_t turn) {
  return tracer->turns ? tracer->turns[turn].position : turn;
}

static inline int64_t item_of_turn(const Tracer *tracer, int64_t turn) {
  return item_at_position(tracer, position_of_turn(tracer, turn));
}

// ---- tiling.c

void choose_tiling(const Job *job, const Program *program, Tiling *tiling);
TeamPlan choose_tile_team(const Job *job, const Tracer *tracer);

int64_t item_places(const Program *program, int64_t item, int loop);
int64_t most_places(const Program *program, int loop);
int64_t tile_bytes(const Tiling *tiling);
int64_t border_bytes(const Tiling *tiling, int loop); // one tile's part of a line
bool is_fixed_index(const Expr *index);
int gathered_number(const Tiling *tiling, const Expr *read); // or NONE

// ---- rounds.c

// Each slot of a round has room for its largest item, so those of like size should share one.
bool sort_by_size(Job *job, Tracer *tracer);

// Takes as many items from `first` on as fit the budget, and lays them out in tracer->memory.
void plan_round(const Job *job, const Tracer *tracer, int64_t first, Round *round);

// Of the tracer's items, or of as many of the largest size.
Needs needs_of_rounds(Job *job, const Tracer *tracer, bool all_are_largest);

// ---- source.c and walk_source.c

void print_path_source(const Job *job, const Tracer *tracer, Text *out);
void print_walk(const Job *job, const Tracer *tracer, Text *out);
int walker_lanes(const Job *job, const Program *program);

// ---- trace.c and reference.c

bool reserve_tracing(Job *job, const Tracer *tracer);
bool prepare_tracing(Job *job, Tracer *tracer);
void start_tracing(Job *job, Tracer *tracer);
Slice trace_slice(Job *job, Tracer *tracer);
void trace_by_reference(Job *job, Tracer *tracer);

// ---- path.c

double usual_steps(const Tracer *tracer, double rows, double columns); // of one path, from its table's places
PathStep *alloc_steps(Job *job, Tracer *tracer, int64_t count);        // on the host, for finished paths

#endif
