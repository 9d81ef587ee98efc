// Updates on a slab: `A[i,j] = CONDITION ? E : A[i,j]`, where the condition compares the statement's indices
// with whole numbers that are known before the job runs. Plans need not visit the other cells.
#ifndef GPUMAT_GPU_FORMULA_ZONE_H
#define GPUMAT_GPU_FORMULA_ZONE_H

#include "gpu/formula/program.h"

// By the target's axes. Its cells are those from low up to high; on the split axis, all the others.
typedef struct {
  const Expr *value; // E
  bool is_bounded[MAX_AXES];
  int64_t low[MAX_AXES], high[MAX_AXES];
  int split;    // or NONE
  double share; // of the statement's cells
} Zone;

// False unless the statement has that form, no fold, and few enough cells in its zone to be worth it: the
// bounds become part of the kernel.
bool find_zone(const Program *program, const Statement *statement, Zone *zone);

#endif
