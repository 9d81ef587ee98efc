// The machine's GPUs, each with its worker, and which of them should take a job that names none.
#ifndef GPUMAT_DAEMON_GPUS_H
#define GPUMAT_DAEMON_GPUS_H

#include "daemon/supervisor.h"

// Starts from the setting `gpus`, or else from cuda:0 alone until a worker has counted them.
void gpus_open(Daemon *daemon);
void gpus_learn_count(Daemon *daemon, const GmValue *said_by_worker);

// These give NULL if there are no GPUs to try.
Supervised *gpus_first_usable(const Daemon *daemon); // the one that is nearest to ready
Supervised *gpus_choose(Daemon *daemon, const Request *request);

bool gpus_never_worked(const Daemon *daemon); // and every one has been tried

// The daemon's guess at where kept arrays have copies. A wrong one costs only time.
void gpus_note_copies(const Supervised *worker, const Request *request);
void gpus_forget_copies(const Supervised *worker);

// Moves waiting jobs to GPUs that can start them now.
void gpus_even_out(Daemon *daemon);

#endif
