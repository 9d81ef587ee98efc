// What becomes of the jobs in a worker that is lost.
#ifndef GPUMAT_DAEMON_BLAME_H
#define GPUMAT_DAEMON_BLAME_H

#include "daemon/supervisor.h"

typedef enum {
  LOSS_KILL,  // no job that is still wanted is suspected
  LOSS_CRASH, // or a hang: a job may be the cause, or the worker was broken before the job came
  LOSS_FAULT, // a sticky CUDA error: some job's kernel is the cause
} Loss;

// Each job is run again, or fails with the cause if that is proved against it.
void blame_jobs(Supervised *worker, Loss loss, const GmError *cause);

#endif
