// A sparse matrix on the host: our own copy, checked and put in order.
#ifndef GPUMAT_GPU_JOBS_STATEMENT_ENTRIES_H
#define GPUMAT_GPU_JOBS_STATEMENT_ENTRIES_H

#include "gpu/formula/program.h"
#include "gpu/job.h"

// Fills in a named input. Entries of one cell are added, and zeros left out.
bool read_entries(Job *job, const GmArray *array, Input *input);

// From here on, every entry counts as 1.
void forget_values(Input *input);

bool transpose_entries(Job *job, const Input *input, Input *transposed);

// Makes it an ordinary dense input.
bool spread_entries(Job *job, Input *input);

#endif
