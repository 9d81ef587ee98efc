// The jobs that wait for one worker, and those in it. Each user has a line, and the next lane goes to the
// line with the fewest jobs running.
#ifndef GPUMAT_DAEMON_QUEUE_H
#define GPUMAT_DAEMON_QUEUE_H

#include "daemon/request.h"

typedef struct {
  Link *link; // to the worker while it is ready, or NULL
  List lines;
  List running; // oldest first
  int lanes;
  int waiting_count, running_count;
  int long_waiting_count, long_count; // of those, the ones that are not brief
} Queue;

void queue_init(Queue *queue, int lanes);
bool queue_is_empty(const Queue *queue);

// Each takes the job from wherever it was. Failing that for want of memory, the job is answered.
void queue_add(Queue *queue, Request *request);
void queue_add_first(Queue *queue, Request *request);

void queue_dispatch(Queue *queue);

Request *queue_find_sent(const Queue *queue, uint64_t serial);
int queue_peek_waiting(const Queue *queue, Request **into, int most); // the first few; gives how many
void queue_take_waiting(Queue *queue, List *into);
void queue_remove(Request *request);

// For a request that has ended. If a worker has it, that is told to stop, and the lane stays taken until it
// has.
void queue_withdraw(Request *request);

const Queue *queue_of(const Request *request); // NULL if it is in none

#endif
