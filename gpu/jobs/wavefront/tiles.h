// The plan for cells that need only nearby cells above and to the left. On a GPU the tables stay in
// registers: each of many tables takes a few lanes of a warp, and a large one is cut into strips, a warp for
// each. The CPU runs the same cell as vectors, across items or along anti-diagonals.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_TILES_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_TILES_H

#include "gpu/jobs/wavefront/cell.h"
#include "gpu/jobs/wavefront/hoist.h"
#include "gpu/jobs/wavefront/tally.h"

enum { MAX_TILE_TABLES = 10, TILE_THREADS = 128, TILE_SHARED_BYTES = 40 * 1024, VECTOR_CELLS = 8 };
static const double TILE_SLICE_SECONDS = 0.03;

// A table's value so many places before a cell, along the outer and the inner loop.
typedef struct {
  int array;
  int64_t back[2];
} Lagged;

// The values that a tile holds for each cell: first the tables themselves, then copies that lag.
typedef struct {
  Lagged slots[MAX_TILE_TABLES];
  int count, tables;
  int shear; // as in skeletons/axes.h; `back` counts places after it
} Holding;

// Where a cell finds a value: in a slot of the cell above, to the left, between (both) or its own (neither).
typedef struct {
  int slot;
  bool is_above, is_left;
} Neighbour;

// A part of the cell that depends on the row only through a letter, such as S[a[i],b[j]]. A block whose items
// share their columns works it out once for each letter and column, and keeps that profile in shared memory.
typedef struct {
  const Expr *expr; // or NULL
  int letter;       // among the row's hoisted parts
  int least_letter, letters;
  int entry_bytes;
} Lookup;

// In pairs, a table whose neighbours are all wanted with one constant added, such as H - open, is held with
// that done; the profile takes it out again where the table meets the look-up.
typedef struct {
  const Expr *sum; // one such expression, or NULL
  bool is_in_profile;
} Bias;

typedef struct {
  bool in_strips;
  int lanes;   // that share a table
  int columns; // that each lane holds
  int rows;    // that a lane of a strip computes in one step
} TileShape;

// The places of a batch axis that have cells, from longest to shortest.
typedef struct {
  const int *order; // on the device; NULL for all places in their own order
  int64_t count;
} Sorted;

typedef struct {
  Program *program;
  const Returns *returns;
  Proofs proofs;
  int row_axis;
  Holding holding;
  unsigned passed; // a bit for each slot that the next column reads
  unsigned held;   // and for each that the next row reads
  int value_words;
  Hoisted hoisted[2]; // by axis
  Lookup lookup;
  const Expr *scattered; // a read that differs for each cell, and is made apart from it; or NULL
  Bias bias;
  bool on_gpu;
  bool is_paired;   // each word holds 16-bit cells of two items
  int inner_axis;   // the batch axis along which neighbouring slots differ; NONE for all of them
  Sorted sorted[2]; // by batch axis
  TileShape shape;
  Kernel *kernel;
  int64_t most_blocks; // of lanes, in one launch
  TeamPlan team;       // on the CPU
} Tiles;

static inline int64_t tile_rows(const Tiles *tiles) {
  return table_axis(tiles->program, tiles->row_axis)->size;
}
static inline int64_t tile_columns(const Tiles *tiles) {
  return table_axis(tiles->program, !tiles->row_axis)->size + tiles->holding.shear * (tile_rows(tiles) - 1);
}
static inline int passed_words(const Tiles *tiles) {
  return __builtin_popcount(tiles->passed) * tiles->value_words;
}

static inline TallyPlan tile_tally(const Tiles *tiles) {
  return plan_tally(tiles->program, tiles->returns, tiles->row_axis, &tiles->proofs);
}
static inline int64_t rows_back(const Tiles *tiles, Lagged lagged) {
  return lagged.back[tiles->program->order.outer != tiles->row_axis];
}
static inline int64_t columns_back(const Tiles *tiles, Lagged lagged) {
  return lagged.back[tiles->program->order.outer == tiles->row_axis];
}

// ---- holding.c

// False if a read has no constant offset, or if the slots run out.
bool find_holding(const Program *program, Holding *holding);
int64_t longest_lag(const Holding *holding);
Lagged lagged_by_read(const Program *program, const Holding *holding, const Statement *statement,
                      const Expr *read);
Neighbour neighbour_holding(const Tiles *tiles, Lagged wanted);

// ---- hoist.c

// With this axis as the rows, and the batch's items differing along `inner_axis` only in their rows.
Lookup find_lookup(const Tiles *tiles, int row_axis, int inner_axis);

// ---- tile_shape.c

TileShape choose_tile_shape(Job *job, const Tiles *tiles);
double tile_seconds(const Job *job, const Tiles *tiles, TileShape shape); // for the whole batch, roughly
int profile_bytes(const Tiles *tiles, TileShape shape);
int staged_steps(const Job *job, const Tiles *tiles, TileShape shape); // see skeletons/staging.cuh

// ---- tile_cell.c

// Starts a GPU source; and adds to any source all that the skeletons call.
void start_tile_source(const Job *job, const Tiles *tiles, Text *out);
void print_tile_cell(const Tiles *tiles, Text *out);
void print_scattered_read(const Tiles *tiles, Text *out); // the CPU's skeletons also call this

Operand neighbour_of(const Tiles *tiles, const Statement *statement, const Expr *read);
bool stores_in_each_row(const Tiles *tiles);
bool is_pure_cell(const Tiles *tiles); // it has no fold, and neither stores nor faults

// ---- traffic.c

double accesses_of_cell(const Tiles *tiles, TileShape shape); // to memory, on average
int own_input_words(const Tiles *tiles);
const char *own_input_type(const Tiles *tiles); // as a register holds it
void print_traffic(const Tiles *tiles, Text *out);

// ---- narrow.c

bool can_pair(const Tiles *tiles);
void print_paired_cell(const Tiles *tiles, Text *out);

// Constants and number inputs, and sums and products of them.
bool is_same_for_all(const Expr *expr);

// ---- bias.c

Bias find_bias(const Tiles *tiles);
bool is_biased_sum(const Tiles *tiles, const Expr *expr);

// Prints `i32 bias_of(const Item *, int table)`, and the tables that the profile and the tally meet.
void print_bias(const Tiles *tiles, Text *out);

// ---- lanes.c, strips.c, diagonals.c and abreast.c

// Once empty tables are set aside, the program no longer shows them: so the caller says whether there are
// any.
bool sort_batch(Job *job, Tiles *tiles, bool sets_aside);
bool suits_abreast(const Job *job, const Tiles *tiles);
extern const WavefrontPlan lanes_plan, strips_plan, diagonals_plan, abreast_plan;

#endif
