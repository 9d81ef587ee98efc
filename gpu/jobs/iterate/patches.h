// The plan for stencils on a GPU. A thread keeps a patch of every field in registers, a block's patches make
// up a tile, and a tile runs several steps for each pass over memory.
#ifndef GPUMAT_GPU_JOBS_ITERATE_PATCHES_H
#define GPUMAT_GPU_JOBS_ITERATE_PATCHES_H

#include "gpu/jobs/iterate/iterate.h"
#include "gpu/jobs/iterate/stages.h"

#include "gpu/jobs/iterate/passes.h"

enum { MOST_PATCH_CELLS = 64 };

// All are powers of two. A tile that marches has one plane.
typedef struct {
  int patch[GRID_AXES];   // cells of a thread
  int threads[GRID_AXES]; // of a block
  bool marches;
} TileShape;

// What one thread trades with its neighbours in one run of its stages.
typedef struct {
  int words; // of 32 bits: shuffled, written or read
  int barriers;
  int margin; // bytes before and after the board, where threads at a tile's ends read
  int bytes;  // of the board, margins included
  bool is_too_much;
} Traffic;

typedef struct {
  TileShape shape;
  Traffic traffic;
  int boards;             // with two, used in turn, each trade needs only one barrier
  int blocks_a_processor; // which limits the registers
  bool has_inner_tiles;   // enough tiles touch no edge to repay a second copy of the step
  int depth, run_up;
  Cut cut[GRID_AXES];
  TeamPlan team;
  double cycles; // that a step of all items should take
} Tiling;

static inline int volume(const int *sides) { return sides[0] * sides[1] * sides[2]; }

// False if no shape fits. `force` may give planes, rows, columns (a patch), deep, tall, wide (a block's
// threads), march, chunk, depth, blocks, boards and inner; blocks=0 gives each item one block.
bool choose_patches(const Job *job, const Iteration *iteration, const Stencil *stencil, Tiling *tiling);

Traffic count_traffic(const Stages *stages, const TileShape *shape);

// Prints Ahead, and read_ahead, which gives one for a step.
void print_read_ahead(const Stencil *stencil, Text *out);

// Prints local_updates and run_stages.
void print_patch_step(const Stages *stages, const TileShape *shape, Text *out);

#endif
