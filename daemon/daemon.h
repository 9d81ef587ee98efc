// What the parts of the daemon share. All of it belongs to the loop's thread.
//
// Event handlers only record what happened. Jobs are dispatched and sockets written once in each turn of the
// loop, just before it waits (see run.c): that batches writes, and nothing is freed under a caller's feet.
#ifndef GPUMAT_DAEMON_DAEMON_H
#define GPUMAT_DAEMON_DAEMON_H

#include "daemon/config.h"
#include "daemon/list.h"
#include "daemon/log.h"
#include "protocol/channel.h"

#include <uv.h>

typedef struct {
  Config config;
  uv_loop_t loop;
  struct Helpers *helpers;
  List users, workers, tallies;
  struct Supervised *gpus[MOST_GPUS]; // their shared workers
  int gpu_count;
  bool knows_gpus;
  List stirred;              // links with something to send, or a state to look at again
  List woken;                // requests whose wait is over
  List awaiting_starts;      // requests that want to hear from every worker that is starting
  int64_t used[QUOTA_COUNT]; // by all users together
  int64_t most_descriptors, start_time;
  int processes;   // children not yet reaped
  uint64_t serial; // the last given to a job or a kept array
  bool heard;      // a message came in this turn
  bool stopping;
  GmReadingRoom reading_room; // for the clients
} Daemon;

#endif
