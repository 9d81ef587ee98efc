// NVRTC, opened at run time so that the daemon starts on a machine without it.
#ifndef GPUMAT_GPU_CUDA_NVRTC_H
#define GPUMAT_GPU_CUDA_NVRTC_H

#include "gpu/backend.h"

// The calls that we use. Each returns 0 for success.
typedef struct {
  char path[4096];
  int (*version)(int *major, int *minor);
  int (*architecture_count)(int *count);
  int (*architectures)(int *architectures);
  int (*create)(void **program, const char *source, const char *name, int header_count,
                const char *const *headers, const char *const *header_names);
  int (*compile)(void *program, int option_count, const char *const *options);
  int (*log_size)(void *program, size_t *size);
  int (*log)(void *program, char *log);
  int (*cubin_size)(void *program, size_t *size);
  int (*cubin)(void *program, char *cubin);
  int (*destroy)(void **program);
  int (*add_name)(void *program, const char *expression);
  int (*lowered_name)(void *program, const char *expression, const char **symbol);
} Nvrtc;

// Opens the library at `path`, or looks for it if that is NULL.
bool nvrtc_open(const char *path, Nvrtc *nvrtc, GmError *error);

// Finds NVRTC, and checks that it knows this architecture. `version` is for people.
bool nvrtc_describe(int architecture, Compiler *compiler, char *version, size_t version_size, GmError *error);

// Writes the cubin to the descriptor `output` unless that is negative, and complaints to standard error.
bool nvrtc_compile_source(const Nvrtc *nvrtc, const char *source, const char *target, int output);

int nvrtc_compile(const char *path, const char *target); // as Backend.compile

// As those of Backend.
bool nvrtc_find_compiler(int architecture, Compiler *compiler, GmError *error);
int nvrtc_compile_foreign(const char *path, const char *target);

// Looks where the loader does, and then where toolkits are installed. NULL if it is nowhere.
void *open_toolkit_library(const char *name);

#endif
