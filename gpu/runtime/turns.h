// Device-filling slices run one at a time, in the order in which they asked.
#ifndef GPUMAT_GPU_RUNTIME_TURNS_H
#define GPUMAT_GPU_RUNTIME_TURNS_H

#include "gpu/system.h"

typedef struct Ticket {
  struct Ticket *next;
} Ticket;

typedef struct {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  Ticket *queue; // the first has the turn
} Turns;

void turns_init(Turns *turns);

// The ticket is the caller's storage, until turn_end. A cancelled wait holds no turn.
bool turn_begin(Turns *turns, Ticket *ticket, const atomic_bool *cancelled, GmError *error);
void turn_end(Turns *turns, const Ticket *ticket);

#endif
