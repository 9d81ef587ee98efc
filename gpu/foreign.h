// What a job sees of the worker when its CUDA source is the user's own. That happens only in a throwaway
// process, which ends with the job, so nothing here is cached or given back.
//
// The compiler's child reads the kernel's name, a line end and the source. It writes the kernel's symbol, the
// compiler's log, each with a terminator, and then the code.
#ifndef GPUMAT_GPU_FOREIGN_H
#define GPUMAT_GPU_FOREIGN_H

#include "gpu/job.h"

typedef struct {
  const char *symbol, *log, *image;
  size_t image_bytes;
  void *loaded;
} ForeignCode;

// For the job's own GPU if `architecture` is 0.
bool job_compile_foreign(Job *job, const char *entry, const Text *source, int architecture,
                         ForeignCode *code);

// `name` is for messages.
Kernel *job_foreign_kernel(Job *job, ForeignCode *code, const char *symbol, const char *name);
const Function *kernel_function(const Kernel *kernel);

// As job_alloc, but far from any other memory where the device allows, unless the job forces "unfenced".
void *job_alloc_fenced(Job *job, int64_t bytes);

// 0 where a block does not fit, which is no error.
int job_blocks_per_sm(Job *job, const Kernel *kernel, int threads, size_t shared_bytes);

// Returns when the kernel has ended. Unless it is `ours`, it is listed in `explain`.
bool job_run_foreign(Job *job, Kernel *kernel, Geometry geometry, void **args, bool ours);

const char *job_cache_folder(const Job *job); // NULL if there is none
bool job_cache_works(const Job *job);         // whether what is written there can be read back

#endif
