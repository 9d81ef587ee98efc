// Chooses a daemon and connects to it.
#ifndef GPUMAT_CLIENT_LIB_LOCATE_H
#define GPUMAT_CLIENT_LIB_LOCATE_H

#include "protocol/error.h"

#define GM_SYSTEM_SOCKET "/run/gpumat/gpumat.sock"

// Takes the first that applies of `named`, $GPUMAT_SOCKET, `system` (either may be NULL) and the private
// daemon. Returns a blocking socket, or -1.
int gm_connect_daemon(const char *named, const char *system, GmError *error);

#endif
