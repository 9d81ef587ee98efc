// Quick jobs: small reductions whose kernel is loaded already. They need no device memory, since the kernel
// reads and writes the lane's pinned memory, and they end too soon to be worth cancelling or timing on the
// device. Those that arrive together share a lane, one wait and one message to the daemon.
#ifndef GPUMAT_GPU_RUNTIME_QUICK_H
#define GPUMAT_GPU_RUNTIME_QUICK_H

#include "gpu/runtime/runtime.h"

enum { MOST_QUICK_JOBS = 32 };

typedef struct {
  Job job;
  struct JobPrivate own;
  const JobFamily *family;
  void *state;
  double launched; // on the host's clock
} QuickJob;

typedef struct {
  Runtime *runtime;
  Stream *stream; // NULL if the lane has none yet
  JobWords *words;
  int count;
  const GmError *failure; // of a launch
  bool was_signalled;     // and so its kernel has not been waited for
  QuickJob jobs[MOST_QUICK_JOBS];
} QuickBatch;

void quick_open(QuickBatch *batch, Runtime *runtime, Stream *stream);

// Plans the job and takes the request over, or else leaves it to run as any other. Never waits for the
// device, the compiler or a file, so the listener may call it.
bool quick_add(QuickBatch *batch, GmMessage *request);

void quick_launch(QuickBatch *batch);
void quick_finish(QuickBatch *batch);
void quick_answer(QuickBatch *batch); // and frees the jobs

#endif
