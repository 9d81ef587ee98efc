// One worker process: this executable again, with a socket as its descriptor 3.
#ifndef GPUMAT_DAEMON_CHILD_H
#define GPUMAT_DAEMON_CHILD_H

#include "daemon/daemon.h"

typedef struct Child Child;
typedef void ChildEnded(void *owner, int64_t status, int signal);

// *socket is the caller's end. `ended` is called once, unless the child is dismissed first.
Child *child_spawn(Daemon *daemon, const char *device, bool throwaway, ChildEnded *ended, void *owner,
                   int *socket, GmError *error);
int child_pid(const Child *child);

// Kills it unless it leaves by itself in that time, and reaps it. The pointer is no longer the caller's.
void child_dismiss(Child *child, uint64_t grace_ms);

#endif
