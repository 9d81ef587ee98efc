// Each compile is a child process, so that it can be bounded, and killed when its job is cancelled.
#ifndef GPUMAT_GPU_RUNTIME_COMPILE_H
#define GPUMAT_GPU_RUNTIME_COMPILE_H

#include "gpu/backend.h"
#include "gpu/system.h"

typedef struct {
  int64_t seconds, bytes;
} CompileLimits;

bool compile_in_child(const Backend *backend, const Compiler *compiler, CompileLimits limits,
                      const char *source, const atomic_bool *cancelled, Blob *image, GmError *error);

// The same for CUDA source that is not ours. The child's output is described in foreign.h.
bool compile_foreign_in_child(const Compiler *compiler, CompileLimits limits, const char *input,
                              const atomic_bool *cancelled, Blob *output, GmError *error);

// The child: `--compile BACKEND PATH TARGET SECONDS BYTES`.
int compile_main(int argc, char **argv);

#endif
