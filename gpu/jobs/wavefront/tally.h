// Prints what gathers a fold over all cells as they are computed.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_TALLY_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_TALLY_H

#include "gpu/jobs/wavefront/proofs.h"

typedef struct {
  const Program *program;
  const Expr *fold;     // or NULL
  int first_axis;       // of the fold's first variable
  int total;            // the array that takes its value
  int row_axis;         // there is a running total for each place along the other axis
  const Proofs *proofs; // may be NULL if no expression is marked as narrow
} TallyPlan;

static inline TallyPlan plan_tally(const Program *program, const Returns *returns, int row_axis,
                                   const Proofs *proofs) {
  return (TallyPlan){program, returns->tally, returns->tally_axis, returns->total, row_axis, proofs};
}

int gathered_words(TallyPlan tally); // for each column

// Prints skeletons/tally.h and all that it needs, except for Cell and the axes.
void print_tally(TallyPlan tally, Text *out);

#endif
