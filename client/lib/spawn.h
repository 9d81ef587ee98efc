// Starts a private daemon, wholly apart from the caller: no child of it, in no terminal, holding none of its
// files.
#ifndef GPUMAT_CLIENT_LIB_SPAWN_H
#define GPUMAT_CLIENT_LIB_SPAWN_H

#include "protocol/error.h"

// Returns a descriptor that polls as POLLERR once the daemon has exited, or -1.
int gm_spawn_daemon(const char *program, const char *socket, const char *log, GmError *error);

#endif
