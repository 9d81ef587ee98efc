// One worker process: this executable again, with a socket as its descriptor 3.
#ifndef GPUMAT_DAEMON_CHILD_H
#define GPUMAT_DAEMON_CHILD_H

#include "daemon/link.h"

typedef struct Child Child;

typedef struct {
  LinkHandlers link;
  void (*ended)(void *owner, int64_t status, int signal); // called once, unless the child is dismissed first
} ChildHandlers;

// `mode` is "--throwaway", "--spare" or NULL. *link is the caller's end of the socket, or NULL on failure.
Child *child_spawn(Daemon *daemon, const char *device, const char *mode, const ChildHandlers *handlers,
                   void *owner, Link **link, GmError *error);
void child_adopt(Child *child, Link *link, const ChildHandlers *handlers, void *owner);
int child_pid(const Child *child);

void child_hang_up(Link *link);

// Kills it unless it leaves by itself in that time, and reaps it. The pointer is no longer the caller's.
void child_dismiss(Child *child, uint64_t grace_ms);

#endif
