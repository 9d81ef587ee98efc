// What the daemon's executable needs of the worker: its entry points when run again as a child.
#ifndef GPUMAT_GPU_WORKER_H
#define GPUMAT_GPU_WORKER_H

#include <stdbool.h>

// Whether argv[1] asks for one of the child roles: `--worker` or `--compile`.
bool worker_is_asked_for(int argc, char **argv);

// `gpumatd --worker cpu|cuda:N [--OPTION VALUE ...]` serves jobs on descriptor 3 until that closes.
int worker_main(int argc, char **argv);

#endif
