// The GPU plan for cells that need only their neighbours above, to the left and between: the tables stay in
// registers. Small tables each take a few lanes of a warp; large ones are cut into strips, a warp for each.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_TILES_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_TILES_H

#include "gpu/jobs/wavefront/wavefront.h"

enum { MAX_HOISTED = 12, TILE_THREADS = 128 };

// Parts of the cell that depend on one index only, and are worked out once for each row or column.
typedef struct {
  const Expr *exprs[MAX_HOISTED];
  int count;
  int words; // of 32 bits, to hold them all
} Hoisted;

typedef struct {
  bool in_strips;
  int lanes;   // that share a table
  int columns; // that each lane holds
  int rows;    // that a lane of a strip computes in one step
} TileShape;

typedef struct {
  int row_axis;
  int table_count;
  int tables[MAX_ARRAYS]; // their arrays
  unsigned passed;        // a bit for each table that the next column reads
  int value_words;
  bool stores_tables;
  bool finishes;      // `return` needs only the last cell, so the kernel works it out
  Hoisted hoisted[2]; // by axis
  TileShape shape;
  Kernel *kernel;
} Tiles;

// ---- tile_shape.c

TileShape choose_tile_shape(Job *job, const Program *program, const Tiles *tiles);

// Roughly how long a step of `warps` warps takes.
double tile_step_seconds(const Job *job, const Program *program, TileShape shape, double warps);

// ---- tile_cell.c

// Each cell waits for its left neighbour, so that should enter a chain of min or max last.
void put_left_neighbour_last(Program *program, int row_axis);

void find_hoisted(const Program *program, int axis, Hoisted *hoisted);

// Prints all that the lanes and strips skeletons call.
void print_tile_cell(const Program *program, const Tiles *tiles, Text *out);

// ---- ranges.c

// Marks each min and max whose operands can be neither negative nor NaN, if looking at the inputs proves
// that. Returns whether it did.
bool prove_plain_tables(Job *job, Wavefront *wavefront);

#endif
