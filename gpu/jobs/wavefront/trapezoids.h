// Part of the fronts plan, for a few wide tables whose cheap cells need only nearby cells of the rows before.
// Blocks overlap and repeat some of their neighbours' work, so that many rows need only one grid barrier.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_TRAPEZOIDS_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_TRAPEZOIDS_H

#include "gpu/jobs/wavefront/hoist.h"
#include "gpu/jobs/wavefront/wavefront.h"

typedef struct {
  int rows; // between barriers, a power of two; 0 if the plan does not apply
  int rows_back, sideways;
  TeamPlan team;
  Hoisted parts;
  int bunch; // of rows, whose parts are worked out together: a power of two, up to `rows`
} Trapezoids;

// For a cell whose reads all have constant offsets, and reach no farther than this.
Trapezoids plan_trapezoids(const Job *job, const Program *program, int64_t rows_back, int64_t sideways);

// Defines NEAR and Parts, and prints load_near and parts_at.
void print_trapezoid_layout(const Program *program, const Trapezoids *trapezoids, const int *scratch,
                            Text *out);

Operand near_element(const Program *program, const Statement *statement, const Expr *read);

#endif
