// The worker's threads.
#ifndef GPUMAT_GPU_RUNTIME_LANES_H
#define GPUMAT_GPU_RUNTIME_LANES_H

#include "gpu/runtime/runtime.h"

// Tells the daemon that it is ready, runs its jobs until its socket closes, and then ends the process.
_Noreturn void serve_on_lanes(Runtime *runtime);

#endif
