// The listening socket: systemd's, or one of our own under a lock.
#ifndef GPUMAT_DAEMON_LISTENER_H
#define GPUMAT_DAEMON_LISTENER_H

#include "daemon/daemon.h"

typedef struct {
  Daemon *daemon;
  int fd, lock;
  bool made_file;
  uv_poll_t poll;
  uv_timer_t rest;
} Listener;

bool listener_open(Listener *listener, Daemon *daemon, GmError *error);
void listener_accept_waiting(Listener *listener);
void listener_close(Listener *listener); // another daemon may take the path from then on

#endif
