// What jobs have worked out on the host from kept arrays. It goes with its array, or earlier, least recently
// used first, once all of it together passes a share of the host's memory.
#include "gpu/runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DERIVED = 4096, SHARE_OF_HOST = 8 };

typedef struct {
  void *blocks[DERIVED_BLOCKS];
  int64_t bytes;
  char value[];
} Derived;

static void destroy(void *context, void *value) {
  Runtime *runtime = context;
  Derived *derived = value;
  for (int i = 0; i < DERIVED_BLOCKS; i++)
    free(derived->blocks[i]);
  runtime->derived_bytes -= derived->bytes;
  free(derived);
}

void derived_init(Runtime *runtime) { cache_init(&runtime->derived, MOST_DERIVED, destroy, runtime); }

void derived_release(Runtime *runtime, CacheEntry *entry) {
  cache_release(&runtime->derived, entry);
  while (runtime->derived_bytes > runtime->host_bytes / SHARE_OF_HOST && cache_evict(&runtime->derived))
    continue;
}

static Block take_from_job(Job *job, const void *memory) {
  for (Holding *holding = job->own->holdings; holding && memory; holding = holding->next)
    if (holding->kind == HOLDS_HOST_MEMORY && holding->block.memory == memory) {
      Block block = holding->block;
      holding->block = (Block){0};
      return block;
    }
  return (Block){0};
}

static Derived *make(Job *job, Derivation derivation, void *value) {
  const void *blocks[DERIVED_BLOCKS] = {0};
  if (!derivation.make(job, derivation.from, value, blocks))
    return NULL;
  Derived *derived = calloc(1, sizeof *derived + derivation.size);
  if (!derived) {
    gm_fail_memory(&job->error);
    return NULL;
  }
  memcpy(derived->value, value, derivation.size);
  for (int i = 0; i < DERIVED_BLOCKS; i++) {
    Block block = take_from_job(job, blocks[i]);
    derived->blocks[i] = block.memory;
    derived->bytes += (int64_t)block.size;
  }
  job->own->runtime->derived_bytes += derived->bytes;
  return derived;
}

bool job_derive(Job *job, Derivation derivation, void *value) {
  if (!derivation.name)
    return derivation.make(job, derivation.from, value, (const void *[DERIVED_BLOCKS]){0});
  Runtime *runtime = job->own->runtime;
  Holding *holding = job_hold(job);
  if (!holding)
    return false;
  holding->kind = HOLDS_DERIVED;
  holding->entry = cache_acquire(&runtime->derived, &derivation.name, sizeof derivation.name,
                                 job->own->cancelled, &job->error);
  if (!holding->entry)
    return false;
  const Derived *derived = holding->entry->value;
  if (derived) {
    memcpy(value, derived->value, derivation.size);
    return job_charge_host(job, derived->bytes);
  }
  cache_publish(&runtime->derived, holding->entry, make(job, derivation, value));
  if (kept_was_dropped(runtime, derivation.name))
    cache_drop(&runtime->derived, &derivation.name, sizeof derivation.name);
  return job_ok(job);
}
