// From a job's parameters to what the formula checker takes.
#ifndef GPUMAT_GPU_JOBS_STATEMENT_REQUEST_H
#define GPUMAT_GPU_JOBS_STATEMENT_REQUEST_H

#include "gpu/formula/program.h"
#include "gpu/job.h"

// Reads formula, inputs, dtype, shape and batch.
bool read_formula_request(Job *job, FormulaKind kind, FormulaRequest *request);

// For jobs that write their own formula. A ragged input arrives with its items as axis 0, and a sparse one
// dense.
bool read_input(Job *job, const char *name, const GmValue *value, Input *input);

// The same for an iteration, where a sparse input stays so.
bool read_any_input(Job *job, const char *name, const GmValue *value, Input *input);

// Makes the input's first axis this axis of the batch: a new last one, or one that it must match.
bool batch_input(Job *job, FormulaRequest *request, Input *input, int axis);

#endif
