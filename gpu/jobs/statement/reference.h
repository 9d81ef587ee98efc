// Runs statements with plain loops, on the reference evaluator.
#ifndef GPUMAT_GPU_JOBS_STATEMENT_REFERENCE_H
#define GPUMAT_GPU_JOBS_STATEMENT_REFERENCE_H

#include "gpu/formula/evaluate.h"
#include "gpu/job.h"

// A write that waits until its whole group has been evaluated.
typedef struct {
  int array;
  int64_t offset;
  Number value;
} PendingWrite;

// Room for the largest group of statements that assign no table.
PendingWrite *alloc_pending_writes(Job *job, const Program *program);

// False once the job has faulted or been cancelled.
bool reference_run(Evaluator *evaluator, const Statement *list, PendingWrite *pending);

#endif
