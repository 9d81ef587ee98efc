// Keeps a worker process going for each device in use: starts it, listens to it, and replaces it.
#ifndef GPUMAT_DAEMON_SUPERVISOR_H
#define GPUMAT_DAEMON_SUPERVISOR_H

#include "daemon/queue.h"
#include "daemon/spare.h"

typedef enum {
  WORKER_STOPPED,
  WORKER_STARTING,
  WORKER_READY,
  WORKER_RESTARTING,
  WORKER_UNAVAILABLE
} WorkerState;

typedef enum {
  ROLE_SHARED,
  ROLE_ISOLATED,  // runs the suspects of a failure one at a time, beside the device's shared worker
  ROLE_THROWAWAY, // a new process for each job, killed when that ends: for code that is not ours
} Role;

typedef struct Supervised {
  List node;
  Daemon *daemon;
  char device[16];
  int gpu; // the N of cuda:N, or -1
  Role role;
  WorkerState state;
  Queue queue;
  Child *child;
  Link *link;
  int last_pid; // of the process that it had before
  Spare spare;
  GmMessage *hello; // what it said of its device when it was last ready; NULL if it never was
  GmError problem;  // why it last failed to start, if it has not been ready since
  bool given_up;    // ... and it has failed too often to keep jobs waiting for it
  bool was_lost;    // ever
  uv_timer_t clock, restart;
  int64_t silent_ticks, busy_ticks;
  int restarts, failed_starts, losses; // the last two count since it last did well
  int64_t used_bytes, pooled_bytes;    // of the device's memory, as it last said
  uint64_t ready_ms, retry_ms;         // on the loop's clock
} Supervised;

Supervised *supervisor_find(const Daemon *daemon, const char *device, Role role); // or NULL
Supervised *supervisor_get(Daemon *daemon, const char *device, Role role);        // or makes one
void supervisor_wake(Supervised *worker); // starts it, unless it is up or has failed too recently

void supervisor_dispatch(Daemon *daemon);

// Takes what workers have left in their hatches. Unless it `goes_on`, they are shut, and the loop may sleep.
void supervisor_poll(Daemon *daemon, bool goes_on);

void supervisor_forget_kept(Daemon *daemon, uint64_t serial);
void supervisor_close_all(Daemon *daemon); // when every request has ended

#endif
