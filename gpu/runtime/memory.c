// A job's memory: what it holds, and copies.
#include "gpu/runtime/runtime.h"

#include <stdlib.h>
#include <sys/mman.h>

bool job_may_go_on(Job *job) { return job_ok(job) && still_wanted(job->own->cancelled, &job->error); }

bool job_wait(Job *job) {
  const struct JobPrivate *own = job->own;
  return job_ok(job) && own->runtime->backend->wait(own->stream, NULL, &job->error) && job_may_go_on(job);
}

Holding *job_hold(Job *job) {
  if (!job_may_go_on(job))
    return NULL;
  Holding *holding = calloc(1, sizeof *holding);
  if (!holding) {
    gm_fail_memory(&job->error);
    return NULL;
  }
  holding->next = job->own->holdings;
  job->own->holdings = holding;
  return holding;
}

static void release(Runtime *runtime, const Holding *holding) {
  if (!holding->block.memory && !holding->entry)
    return;
  switch (holding->kind) {
  case HOLDS_BLOCK:
    pool_give(&runtime->pool, holding->block);
    break;
  case HOLDS_HOST_MEMORY:
    free(holding->block.memory);
    break;
  case HOLDS_MAPPING:
    munmap(holding->block.memory, holding->block.size);
    break;
  case HOLDS_KEPT_COPY:
    cache_release(&runtime->kept.cache, holding->entry);
    break;
  case HOLDS_DERIVED:
    derived_release(runtime, holding->entry);
    break;
  case HOLDS_BUFFER:
    cache_release(&runtime->buffers, holding->entry);
    break;
  case HOLDS_MODULE:
    cache_release(&runtime->modules, holding->entry);
    break;
  }
}

void job_release_holdings(Job *job) {
  while (job->own->holdings) {
    Holding *holding = job->own->holdings;
    job->own->holdings = holding->next;
    release(job->own->runtime, holding);
    free(holding);
  }
}

JobMark job_mark(const Job *job) {
  return (JobMark){job->own->holdings, job->own->device_bytes, job->own->host_bytes};
}

static bool is_only_hold_of_module(const Holding *holding) {
  if (holding->kind != HOLDS_MODULE)
    return false;
  const Holding *older = holding->next;
  while (older && older->entry != holding->entry)
    older = older->next;
  return !older;
}

// Modules stay, since `explain` describes their kernels when the job ends.
bool job_release_since(Job *job, JobMark mark) {
  struct JobPrivate *own = job->own;
  if (!job_wait(job))
    return false;
  for (Holding **link = &own->holdings; *link != mark.newest;) {
    Holding *holding = *link;
    if (is_only_hold_of_module(holding)) {
      link = &holding->next;
      continue;
    }
    *link = holding->next;
    release(own->runtime, holding);
    free(holding);
  }
  own->device_bytes = mark.device_bytes;
  own->host_bytes = mark.host_bytes;
  return true;
}

bool job_recover_memory(Job *job, JobMark mark) {
  if (!job->own->lacks_memory)
    return false;
  job->own->lacks_memory = false;
  job->error = (GmError){0};
  return job_release_since(job, mark);
}

Block job_take_block(Job *job, int64_t bytes) {
  Runtime *runtime = job->own->runtime;
  bool may_grow = predecessor_remains(runtime);
  Block block = pool_take(&runtime->pool, (size_t)bytes, &job->error);
  if (!block.memory && may_grow && outwait_predecessor(job))
    block = pool_take(&runtime->pool, (size_t)bytes, &job->error);
  while (!block.memory && job_ok(job) && cache_evict(&runtime->kept.cache))
    block = pool_take(&runtime->pool, (size_t)bytes, &job->error);
  job->own->lacks_memory |= !block.memory && job_ok(job) && !runtime->backend->host_memory;
  if (!block.memory && job_ok(job))
    gm_fail(&job->error, GM_OUT_OF_MEMORY,
            "%s is out of memory: %lld more bytes are needed and %lld are free; try again when other work "
            "has ended",
            job->device->label, (long long)bytes, (long long)pool_room(&runtime->pool));
  return block;
}

static void *poisoned(Job *job, void *memory, int64_t bytes) {
  int poison = job->own->runtime->settings.poison;
  return !memory || poison < 0 || job_fill(job, memory, poison, bytes) ? memory : NULL;
}

void *job_alloc(Job *job, int64_t bytes) {
  Holding *holding = job_may_wait(job) && job_charge_device(job, bytes) ? job_hold(job) : NULL;
  if (!holding)
    return NULL;
  holding->kind = HOLDS_BLOCK;
  holding->block = job_take_block(job, bytes);
  return poisoned(job, holding->block.memory, bytes);
}

void *job_alloc_readback(Job *job, int64_t bytes) {
  const Runtime *runtime = job->own->runtime;
  bool may_share = job_ok(job) && bytes >= 0 && runtime->settings.pooled && runtime->backend->readback;
  void *memory = may_share ? runtime->backend->readback(job->own->stream, (size_t)bytes) : NULL;
  return memory ? poisoned(job, memory, bytes) : job_alloc(job, bytes);
}

void *job_alloc_host(Job *job, int64_t bytes) {
  Holding *holding = job_charge_host(job, bytes) ? job_hold(job) : NULL;
  if (!holding)
    return NULL;
  holding->kind = HOLDS_HOST_MEMORY;
  holding->block = (Block){calloc(1, bytes ? (size_t)bytes : 1), (size_t)bytes};
  if (!holding->block.memory)
    gm_fail_memory(&job->error);
  return holding->block.memory;
}

bool job_fill(Job *job, void *to, int byte, int64_t bytes) {
  const struct JobPrivate *own = job->own;
  return job_ok(job) &&
         (bytes == 0 || own->runtime->backend->fill(own->stream, to, byte, (size_t)bytes, &job->error));
}

bool job_copy(Job *job, void *to, const void *from, int64_t bytes) {
  const struct JobPrivate *own = job->own;
  return job_ok(job) &&
         (bytes == 0 || own->runtime->backend->copy(own->stream, to, from, (size_t)bytes, &job->error));
}

bool job_download(Job *job, void *host, const void *from, int64_t bytes) {
  struct JobPrivate *own = job->own;
  const Backend *backend = own->runtime->backend;
  // Waiting comes first, so that the kernels' time does not count as the copy's.
  if (!job_wait(job))
    return false;
  double start = clock_seconds();
  bool done = bytes == 0 || backend->download(own->stream, host, from, (size_t)bytes, &job->error);
  own->copy_seconds += clock_seconds() - start;
  return done;
}
