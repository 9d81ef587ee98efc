// From source to launch, through the cache of loaded modules and the one on disk.
#include "gpu/runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MODULES = 256, MOST_RECIPE_BYTES = 128 };

struct Module {
  void *code;
  Text source;
  pthread_mutex_t mutex;
  Kernel *kernels; // those looked up so far
};

static void destroy_module(void *context, void *value) {
  const Runtime *runtime = context;
  Module *module = value;
  runtime->backend->unload(runtime->device, module->code);
  while (module->kernels) {
    Kernel *kernel = module->kernels;
    module->kernels = kernel->next;
    free(kernel);
  }
  text_free(&module->source);
  free(module);
}

const char *module_source(const Module *module) { return module->source.bytes; }

void modules_init(Runtime *runtime) { cache_init(&runtime->modules, MOST_MODULES, destroy_module, runtime); }

void job_start_source(const Job *job, Text *source) {
  bool on_gpu = job->executor == EXECUTOR_CUDA;
  text_append(source, on_gpu ? "#define ON_GPU 1\n" : "#define ON_GPU 0\n");
  text_skeleton(source, "common/status.h");
  text_skeleton(source, "common/portable.h");
  if (!on_gpu)
    text_skeleton(source, "common/threads.h");
}

static void *load_code(Job *job, const char *source) {
  const Runtime *runtime = job->own->runtime;
  const Settings *settings = &runtime->settings;
  DiskKey key = disk_cache_key(runtime->compiler.identity, source);
  Blob image;
  bool on_disk = disk_cache_read(&settings->disk, &key, &image);
  job->own->read_from_disk |= on_disk;
  job->own->compiled |= !on_disk;
  if (!on_disk && compile_in_child(runtime->backend, &runtime->compiler, settings->compile, source,
                                   job->own->cancelled, &image, &job->error))
    disk_cache_write(&settings->disk, &key, image);
  void *code =
      job_ok(job) ? runtime->backend->load(runtime->device, image.bytes, image.size, &job->error) : NULL;
  free(image.bytes);
  return code;
}

// Takes the source over if it succeeds.
static Module *make_module(Job *job, Text *source) {
  Module *module = source->failed ? NULL : malloc(sizeof *module);
  if (!module) {
    gm_fail_memory(&job->error);
    return NULL;
  }
  *module = (Module){load_code(job, source->bytes), *source, PTHREAD_MUTEX_INITIALIZER};
  if (!module->code) {
    free(module);
    return NULL;
  }
  *source = (Text){0};
  return module;
}

// What is running ends first, so that the whole pause can be taken out of the kernels' time.
static double begin_pause(Job *job) {
  if (job->own->kernel_count > 0)
    job_wait(job);
  return clock_seconds();
}

static void end_pause(Job *job, double start) {
  double seconds = clock_seconds() - start;
  job->own->compile_seconds += seconds;
  job->own->pause_seconds += job->own->kernel_count > 0 ? seconds : 0;
}

// With `print`, the source is printed from the recipe, and only if it is needed.
static Module *find_module(Job *job, GmText key, Text *source, PrintRecipe *print, const void *recipe) {
  Cache *modules = &job->own->runtime->modules;
  Holding *holding = job_hold(job);
  if (!holding)
    return NULL;
  holding->kind = HOLDS_MODULE;
  holding->entry = cache_acquire_ready(modules, key.bytes, key.length);
  if (!holding->entry && job_may_wait(job)) {
    double start = begin_pause(job);
    holding->entry = cache_acquire(modules, key.bytes, key.length, job->own->cancelled, &job->error);
    bool is_ours_to_make = holding->entry && !holding->entry->value;
    if (is_ours_to_make && print) {
      job_start_source(job, source);
      print(source, recipe);
    }
    if (is_ours_to_make)
      cache_publish(modules, holding->entry, make_module(job, source));
    end_pause(job, start);
  }
  return holding->entry ? holding->entry->value : NULL;
}

// The source itself is the key here: hashing it would take longer than a small job does.
Module *job_compile(Job *job, Text *source) {
  if (source->failed || !source->bytes)
    gm_fail_memory(&job->error);
  Module *module = find_module(job, (GmText){source->bytes, source->length + 1}, source, NULL, NULL);
  text_free(source);
  return module;
}

// No source starts with a zero, so the two kinds of key cannot meet.
Module *job_compile_recipe(Job *job, PrintRecipe *print, const void *recipe, size_t size) {
  char key[1 + sizeof print + MOST_RECIPE_BYTES] = {0};
  if (size > MOST_RECIPE_BYTES) {
    gm_fail(&job->error, GM_INTERNAL, "a kernel's recipe is too long");
    return NULL;
  }
  memcpy(key + 1, &print, sizeof print);
  memcpy(key + 1 + sizeof print, recipe, size);
  Text source = {0};
  Module *module = find_module(job, (GmText){key, 1 + sizeof print + size}, &source, print, recipe);
  text_free(&source);
  return module;
}

static Kernel *add_kernel(Job *job, Module *module, const char *name) {
  const Runtime *runtime = job->own->runtime;
  Kernel *kernel = calloc(1, sizeof *kernel);
  if (!kernel) {
    gm_fail_memory(&job->error);
    return NULL;
  }
  snprintf(kernel->function.name, sizeof kernel->function.name, "%s", name);
  double start = begin_pause(job); // CUDA loads a kernel's code at this point
  bool found = runtime->backend->find(runtime->device, module->code, &kernel->function, &job->error);
  end_pause(job, start);
  if (!found) {
    free(kernel);
    return NULL;
  }
  kernel->next = module->kernels;
  module->kernels = kernel;
  return kernel;
}

Kernel *job_kernel(Job *job, Module *module, const char *name) {
  if (!job_ok(job))
    return NULL;
  pthread_mutex_lock(&module->mutex);
  Kernel *kernel = module->kernels;
  while (kernel && strcmp(kernel->function.name, name) != 0)
    kernel = kernel->next;
  if (!kernel && job_may_wait(job))
    kernel = add_kernel(job, module, name);
  pthread_mutex_unlock(&module->mutex);
  return kernel;
}

int job_resident_blocks(Job *job, Kernel *kernel, int threads, size_t shared_bytes) {
  const Runtime *runtime = job->own->runtime;
  if (!job_ok(job))
    return 0;
  int blocks = runtime->backend->resident_blocks(runtime->device, &kernel->function, threads, shared_bytes,
                                                 &job->error);
  if (blocks == 0)
    gm_fail(&job->error, GM_TOO_LARGE,
            "a block of kernel %s (%d threads, %zu bytes of shared memory) does not fit on %s",
            kernel->function.name, threads, shared_bytes, job->device->label);
  return blocks;
}

void record_launch(struct JobPrivate *own, Kernel *kernel, Launch launch) {
  int at = 0;
  while (at < own->kernel_count && own->launches[at].kernel != kernel)
    at++;
  if (at == EXPLAINED_KERNELS)
    return;
  if (at == own->kernel_count)
    own->launches[own->kernel_count++] = (LaunchRecord){kernel, launch, 0};
  own->launches[at].count++;
}

bool job_launch(Job *job, Kernel *kernel, Launch launch, const void *args) {
  struct JobPrivate *own = job->own;
  if (!job_may_go_on(job))
    return false;
  if (launch.blocks == 0)
    return true;
  record_launch(own, kernel, launch);
  own->unchecked = true;
  own->paused_seconds += own->pause_seconds;
  own->pause_seconds = 0;
  return own->runtime->backend->launch(own->stream, &kernel->function, launch, args, &job->error);
}
