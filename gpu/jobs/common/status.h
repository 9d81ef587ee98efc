// A job's status word and the fault behind it. Compiled into the worker and into every kernel.
#ifndef GPUMAT_GPU_JOBS_COMMON_STATUS_H
#define GPUMAT_GPU_JOBS_COMMON_STATUS_H

enum { STATUS_RUNNING, STATUS_CANCELLED, STATUS_FAULT };

typedef struct {
  int word;          // the host sets STATUS_CANCELLED; the thread that sets STATUS_FAULT fills in the rest
  int kind, site;    // which fault and where, in the job family's own numbering
  int unused;        // keeps the layout the same under every compiler
  long long item;    // of the batch
  long long step;    // of an iteration
  long long cell[4]; // the indices being computed
} Status;

#endif
