// The reference's whole tables, for those who want more of them than `return`.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_REFERENCE_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_REFERENCE_H

#include "gpu/formula/evaluate.h"
#include "gpu/job.h"

// An evaluator with room for one item's tables, or NULL.
Evaluator *open_reference_tables(Job *job, const Program *program);
double reference_tables_bytes(const Program *program); // what that takes

// The statements before the tables must have run. False once the job has stopped.
bool fill_reference_tables(Evaluator *tables, const Frame *frame, int64_t item);

// The fixed statement that defines this cell, or NULL.
const Statement *reference_fixed_statement(const Evaluator *tables, int table, const int64_t at[2]);

#endif
