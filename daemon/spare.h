// A second process for a GPU, which opens the device and then only waits to take the place of a lost worker.
#ifndef GPUMAT_DAEMON_SPARE_H
#define GPUMAT_DAEMON_SPARE_H

#include "daemon/child.h"
#include "daemon/link.h"

typedef struct {
  Daemon *daemon;
  const char *device;
  Child *child; // NULL while there is no spare
  Link *link;
  bool is_ready;
  int tries; // since it was last asked for
  uv_timer_t timer;
} Spare;

void spare_init(Spare *spare, Daemon *daemon, const char *device); // its owner closes the timer

void spare_start_soon(Spare *spare); // unless there is one
void spare_stop(Spare *spare);

// Gives up the process, ready or not, and tells it to serve. `predecessor` is the pid of the worker that it
// replaces. False if there is none. The caller must make itself the owner of both.
bool spare_promote(Spare *spare, int predecessor, Child **child, Link **link);

#endif
