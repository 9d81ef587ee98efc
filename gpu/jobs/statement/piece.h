// A batch's inputs, when the runner has cut it into pieces (see JobBatch).
#ifndef GPUMAT_GPU_JOBS_STATEMENT_PIECE_H
#define GPUMAT_GPU_JOBS_STATEMENT_PIECE_H

#include "gpu/formula/program.h"
#include "gpu/job.h"

// Of the `whole` items along an axis.
int64_t items_in_piece(const Job *job, FormulaRequest *request, int axis, int64_t whole);

// For an input that has just got its batch axis: leaves it the piece's items, or notes it if there is no
// piece.
bool cut_to_piece(Job *job, const FormulaRequest *request, Input *input);

#endif
