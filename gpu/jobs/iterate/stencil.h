// A step seen as a stencil: every statement works on one grid, and reads what the step assigns only at fixed
// distances from the cell at hand.
#ifndef GPUMAT_GPU_JOBS_ITERATE_STENCIL_H
#define GPUMAT_GPU_JOBS_ITERATE_STENCIL_H

#include "gpu/formula/analyse.h"
#include "gpu/formula/zone.h"
#include "gpu/text.h"

// An array's axes fill the grid's from the right; the others have one place.
enum { GRID_AXES = 3, MOST_REACH = 8, MOST_TAPS = 128, MOST_UPDATES = 48, MOST_COMMON = 8 };

// A field's cell, at a distance from the one at hand.
typedef struct {
  int array;
  int offset[GRID_AXES];
} Tap;

// A statement: it assigns a field, or one row, column or cell of it, or a record.
typedef struct {
  const Statement *statement;
  const Expr *place; // the cell at hand: the target or, for a record, the first cell that it reads
  bool is_record, is_whole;
  bool has_zone, is_local; // the second if it has a zone, or picks some axis
  Zone zone;               // without one, only `value` is set: the statement's
  Tap taps[MOST_TAPS];
  int tap_count;
  const Expr *common[MOST_COMMON]; // costly parts that are the same in every cell
  int common_count;
  double cost; // instructions for one cell
} Update;

// Fields are the arrays that taps read or that the step assigns. Any other array is read from memory.
typedef struct {
  const Program *program;
  const Array *grid; // the first field that is assigned
  int64_t extent[GRID_AXES];
  bool is_periodic[GRID_AXES]; // some tap wraps
  bool has_rim[GRID_AXES];     // some tap follows another rule
  bool is_field[MAX_ARRAYS], is_assigned[MAX_ARRAYS];
  bool is_local[MAX_ARRAYS]; // only local updates touch the field, and only at their own cells
  Update updates[MOST_UPDATES];
  int update_count;
} Stencil;

// False if the step is no stencil, or if a cell could fault: cells are also computed from stale neighbours,
// and in steps that are then taken back. `stencil` starts as zeros.
bool find_stencil(const Program *program, const bool *watched, Stencil *stencil);

static inline int grid_axis(const Stencil *stencil, int axis) {
  return GRID_AXES - stencil->grid->rank + axis;
}

// A step of a line takes less time than a read of memory. So a source's table, if that is one of its common
// parts, is read a step ahead.
static inline bool is_read_ahead(const Stencil *stencil, const Update *update, const Expr *part) {
  return stencil->grid->rank == 1 && update->is_local && part->op == OP_READ;
}

bool read_is_tap(const Stencil *stencil, const Update *update, const Expr *read, Tap *tap);
int find_tap(const Update *update, Tap tap); // or NONE

// Where a read at `offset` lands instead, from a cell that is `gap` cells from the edge which it would cross.
int reflected_offset(EdgeRule rule, int offset, int gap);

// Prints `update_N<AT_RIM>(it, z, y, x, old, common parts..., taps...)`, which gives the cell's new value.
// For a record, `old` says whether to write it.
void print_update(const Stencil *stencil, int index, Text *out);

// The coordinate that an update picks on one of its place's axes, as code; false if it has an index there.
bool picked_coordinate(const Stencil *stencil, const Update *update, int axis, char code[static 64]);

// The update's zone on one of its place's axes, as the arguments that in_zone takes; false if it has no
// bound.
bool zone_bounds(const Update *update, int axis, char code[static 64]);

// Whether divide.h covers this division.
bool is_quick_division(const Expr *expr);

#endif
