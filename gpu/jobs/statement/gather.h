// A statement whose cells each fold a whole axis, in tiles: neighbouring threads read neighbouring memory
// along either axis, and a thread that owns several cells reads what they share once.
#ifndef GPUMAT_GPU_JOBS_STATEMENT_GATHER_H
#define GPUMAT_GPU_JOBS_STATEMENT_GATHER_H

#include "gpu/jobs/statement/sweeps.h"

// A tile has width x depth threads, and rows x (width x columns) cells. All are powers of two.
typedef struct {
  const Expr *fold;
  int width;         // threads side by side along the last index
  int depth;         // threads that share each cell's terms
  int rows, columns; // of the cells that a thread gathers at once
  int unroll;
} Gather;

// False if the statement is better swept cell by cell, or must be.
bool plan_gather(const Sweeps *sweeps, const Statement *statement, Gather *gather);

// Follows the statement's region. `follower` may be NULL.
void print_gather(const Sweeps *sweeps, const Statement *statement, const Gather *gather,
                  const Statement *follower, Text *out);

#endif
