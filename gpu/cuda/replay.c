// A client that sends small jobs of one shape makes the very same launch each time, since their cells lie in
// the same pinned memory. As a graph, it takes half as long to enqueue and starts sooner.
#include "gpu/cuda/cuda.h"

#include <string.h>

enum { REPEATS_WORTH_A_GRAPH = 64 };

// An unloaded kernel's handle may have passed to another.
static bool is_repeated(const Replay *replay, unsigned unloads, const Function *function, Launch launch,
                        const void *args) {
  return replay->kernel == function->handle && replay->unloads == unloads &&
         replay->launch.blocks == launch.blocks && replay->launch.threads == launch.threads &&
         replay->launch.shared_bytes == launch.shared_bytes &&
         memcmp(replay->args, args, launch.args_bytes) == 0;
}

static bool record(Replay *replay) {
  if (replay->graph)
    (void)cudaGraphExecDestroy(replay->graph);
  const Launch *launch = &replay->launch;
  struct cudaKernelNodeParams kernel = {.func = replay->kernel,
                                        .gridDim = {(unsigned)launch->blocks, 1, 1},
                                        .blockDim = {(unsigned)launch->threads, 1, 1},
                                        .sharedMemBytes = (unsigned)launch->shared_bytes,
                                        .kernelParams = (void *[]){replay->args}};
  cudaGraph_t draft = NULL;
  cudaGraphNode_t node;
  bool recorded = cudaGraphCreate(&draft, 0) == cudaSuccess &&
                  cudaGraphAddKernelNode(&node, draft, NULL, 0, &kernel) == cudaSuccess &&
                  cudaGraphInstantiate(&replay->graph, draft, 0) == cudaSuccess;
  if (draft)
    (void)cudaGraphDestroy(draft);
  if (!recorded)
    replay->graph = NULL;
  (void)cudaGetLastError(); // an ordinary launch will do, and meets a sticky error again
  return recorded;
}

cudaGraphExec_t cuda_find_replay(Stream *stream, const Function *function, Launch launch, const void *args) {
  Replay *replay = &stream->replay;
  if (stream->is_timed || launch.cooperative || launch.args_bytes == 0 ||
      launch.args_bytes > sizeof replay->args)
    return NULL;
  unsigned unloads = atomic_load(&stream->device->unloads);
  if (!is_repeated(replay, unloads, function, launch, args)) {
    replay->kernel = function->handle;
    replay->unloads = unloads;
    replay->launch = launch;
    memcpy(replay->args, args, launch.args_bytes);
    replay->repeats = 0;
  } else if (replay->repeats < REPEATS_WORTH_A_GRAPH && ++replay->repeats == REPEATS_WORTH_A_GRAPH &&
             !record(replay)) {
    replay->repeats = 0;
  }
  return replay->repeats == REPEATS_WORTH_A_GRAPH ? replay->graph : NULL;
}
