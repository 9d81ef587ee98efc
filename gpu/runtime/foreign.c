#include "gpu/foreign.h"

#include "gpu/runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool split_output(Job *job, Blob output, ForeignCode *code) {
  const char *end = output.bytes + output.size;
  *code = (ForeignCode){.symbol = output.bytes, .log = output.bytes + strlen(output.bytes) + 1};
  code->image = code->log < end ? code->log + strlen(code->log) + 1 : end;
  code->image_bytes = (size_t)(end - code->image);
  return code->image < end || gm_fail(&job->error, GM_INTERNAL, "the compiler gave no code");
}

static bool compile(Job *job, const Compiler *compiler, const char *input, ForeignCode *code) {
  Holding *holding = job_hold(job);
  Blob output = {0};
  if (!holding || !compile_foreign_in_child(compiler, job->own->runtime->settings.compile, input,
                                            job->own->cancelled, &output, &job->error))
    return false;
  holding->kind = HOLDS_HOST_MEMORY;
  holding->block.memory = output.bytes;
  return split_output(job, output, code);
}

bool job_compile_foreign(Job *job, const char *entry, const Text *source, int architecture,
                         ForeignCode *code) {
  const Runtime *runtime = job->own->runtime;
  if (!runtime->settings.throwaway)
    return gm_fail(&job->error, GM_INTERNAL, "CUDA source reached a shared worker");
  double start = clock_seconds();
  job->own->compiled = true;
  Compiler compiler = runtime->compiler;
  Text input = {0};
  text_add(&input, "%s\n", entry);
  text_append(&input, source->failed ? "" : source->bytes);
  if (source->failed || input.failed)
    gm_fail_memory(&job->error);
  else if (architecture == 0 || cuda_backend.find_compiler(architecture, &compiler, &job->error))
    compile(job, &compiler, input.bytes, code);
  text_free(&input);
  job->own->compile_seconds += clock_seconds() - start;
  return job_ok(job);
}

Kernel *job_foreign_kernel(Job *job, ForeignCode *code, const char *symbol, const char *name) {
  const Runtime *runtime = job->own->runtime;
  Kernel *kernel = job_alloc_host(job, sizeof *kernel);
  if (kernel && !code->loaded)
    code->loaded = runtime->backend->load(runtime->device, code->image, code->image_bytes, &job->error);
  if (!job_ok(job))
    return NULL;
  kernel->function.symbol = symbol;
  snprintf(kernel->function.name, sizeof kernel->function.name, "%s", name);
  return runtime->backend->find(runtime->device, code->loaded, &kernel->function, &job->error) ? kernel
                                                                                               : NULL;
}

const Function *kernel_function(const Kernel *kernel) { return &kernel->function; }

void *job_alloc_fenced(Job *job, int64_t bytes) {
  const Runtime *runtime = job->own->runtime;
  if (!job_charge_device(job, bytes))
    return NULL;
  void *memory = job_forces_plan(job, "unfenced")
                     ? NULL
                     : runtime->backend->alloc_fenced(runtime->device, (size_t)bytes);
  return memory ? memory : job_take_block(job, bytes).memory;
}

int job_blocks_per_sm(Job *job, const Kernel *kernel, int threads, size_t shared_bytes) {
  const Runtime *runtime = job->own->runtime;
  const Function *function = &kernel->function;
  if (!job_ok(job) || threads > function->most_threads ||
      shared_bytes > (size_t)job->device->shared_bytes_per_block - function->shared_bytes)
    return 0;
  return runtime->backend->resident_blocks(runtime->device, function, threads, shared_bytes, &job->error) /
         job->device->processors;
}

bool job_run_foreign(Job *job, Kernel *kernel, Geometry geometry, void **args, bool ours) {
  struct JobPrivate *own = job->own;
  if (!job_may_go_on(job) ||
      !own->runtime->backend->run_foreign(own->stream, &kernel->function, geometry, args, &job->error))
    return false;
  const unsigned *grid = geometry.grid, *block = geometry.block;
  if (!ours)
    record_launch(own, kernel,
                  (Launch){(int64_t)grid[0] * grid[1] * grid[2], (int)(block[0] * block[1] * block[2]),
                           geometry.shared_bytes});
  return true;
}

const char *job_cache_folder(const Job *job) { return job->own->runtime->settings.disk.folder; }

// The entry is left for the cache to evict, and is the same every time.
bool job_cache_works(const Job *job) {
  DiskCache cache = {job_cache_folder(job), INT64_MAX};
  DiskKey key = disk_cache_key("doctor", "");
  double written = clock_seconds();
  Blob read = {0};
  disk_cache_write(&cache, &key, (Blob){(char *)&written, sizeof written});
  bool works =
      disk_cache_read(&cache, &key, &read) && read.size == sizeof written && *(double *)read.bytes == written;
  free(read.bytes);
  return works;
}
