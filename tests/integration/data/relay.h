// Stands in for a socket forwarded by ssh: it passes bytes, and so drops descriptors.
#ifndef GPUMAT_TESTS_DATA_RELAY_H
#define GPUMAT_TESTS_DATA_RELAY_H

#include <sys/types.h>

// Serves one connection at a time, from a child process, until it is killed.
pid_t relay_start(const char *path, const char *daemon_socket);

#endif
