// Readies a checked program that has sparse inputs for any executor.
#ifndef GPUMAT_GPU_JOBS_STATEMENT_SPARSE_H
#define GPUMAT_GPU_JOBS_STATEMENT_SPARSE_H

#include "gpu/formula/program.h"
#include "gpu/job.h"

// Turns each sum down a column into one along a row of the transposed matrix, and gives arrays to the entries
// of each matrix that is still read.
bool open_sparse_inputs(Job *job, Program *program);

#endif
