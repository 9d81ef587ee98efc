// Brings a request's arrays to the device, and keeps the copies of kept arrays there.
#include "gpu/runtime/runtime.h"
#include "protocol/memfd.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { INPUT_ALIGNMENT = 256, MOST_KEPT_COPIES = 4096, HOST_CHUNK_BYTES = 16 << 20 };

typedef struct {
  const void *data;
  Block block;
  bool mapped;
} KeptCopy;

static bool bring(Job *job, void *to, const GmDense *from, bool beside) {
  struct JobPrivate *own = job->own;
  if (!job_ok(job))
    return false;
  double start = clock_seconds();
  if (is_worth_mapping(from))
    upload_from_buffer(job, to, from, beside);
  else if (beside)
    own->runtime->backend->upload_beside(own->stream, to, from, false, &job->error);
  else if (gm_dense_bytes(from) > 0)
    own->runtime->backend->upload(own->stream, to, from, &job->error);
  own->copy_seconds += clock_seconds() - start;
  own->uploaded_bytes += gm_dense_bytes(from);
  return job_ok(job);
}

static bool upload(Job *job, void *to, const GmDense *from) { return bring(job, to, from, false); }

bool job_upload(Job *job, void *to, const void *host, int64_t bytes) {
  return upload(job, to, &(GmDense){.dtype = GM_UINT8, .rank = 1, .shape = {bytes}, .data = host, .fd = -1});
}

static bool is_readable(Job *job, const GmDense *dense) {
  return job_ok(job) && (dense->fd < 0 || gm_dense_check_file(dense, &job->error));
}

bool job_upload_beside(Job *job, void *to, const GmDense *from) {
  return is_readable(job, from) && bring(job, to, from, true);
}

static bool can_map(const Job *job, const GmDense *dense) {
  return job->own->runtime->backend->host_memory && dense->fd >= 0 && gm_dense_bytes(dense) > 0 &&
         dense->offset % INPUT_ALIGNMENT == 0 && gm_dense_is_sealed(dense);
}

static const void *map(Job *job, const GmDense *dense, Block *mapping) {
  int64_t lead = dense->offset % sysconf(_SC_PAGESIZE);
  size_t size = (size_t)(lead + gm_dense_bytes(dense));
  char *memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE, dense->fd, dense->offset - lead);
  if (memory == MAP_FAILED) {
    gm_fail_memory(&job->error);
    return NULL;
  }
  *mapping = (Block){memory, size};
  return memory + lead;
}

static void destroy_copy(void *context, void *value) {
  Runtime *runtime = context;
  KeptCopy *copy = value;
  if (copy->block.memory && copy->mapped)
    munmap(copy->block.memory, copy->block.size);
  else if (copy->block.memory)
    pool_give(&runtime->pool, copy->block);
  free(copy);
}

void kept_copies_init(Runtime *runtime) {
  cache_init(&runtime->kept.cache, MOST_KEPT_COPIES, destroy_copy, runtime);
}

void kept_copies_drop(Runtime *runtime, uint64_t serial) {
  KeptCopies *kept = &runtime->kept;
  atomic_store(&kept->dropped[atomic_fetch_add(&kept->drop_count, 1) % REMEMBERED_DROPS], serial);
  for (int kind = 0; kind < DERIVED_KINDS; kind++) {
    uint64_t name = derived_name(serial, kind);
    cache_drop(&kept->cache, &name, sizeof name);
    cache_drop(&runtime->derived, &name, sizeof name);
  }
  cache_drop(&runtime->buffers, &serial, sizeof serial);
}

bool kept_was_dropped(Runtime *runtime, uint64_t name) {
  for (int i = 0; i < REMEMBERED_DROPS; i++)
    if (atomic_load(&runtime->kept.dropped[i]) == derived_name(name, 0))
      return true;
  return false;
}

static KeptCopy *make_copy(Job *job, const GmDense *dense) {
  Runtime *runtime = job->own->runtime;
  if (!is_readable(job, dense))
    return NULL;
  KeptCopy *copy = calloc(1, sizeof *copy);
  if (!copy) {
    gm_fail_memory(&job->error);
    return NULL;
  }
  copy->mapped = can_map(job, dense);
  if (copy->mapped) {
    copy->data = map(job, dense, &copy->block);
  } else {
    copy->block = job_take_block(job, gm_dense_bytes(dense));
    copy->data = copy->block.memory;
    upload(job, copy->block.memory, dense);
    runtime->backend->wait(job->own->stream, NULL, &job->error); // other streams will read it
  }
  if (job_ok(job))
    return copy;
  destroy_copy(runtime, copy);
  return NULL;
}

// An array that a job names twice takes memory once.
static bool is_held_already(const Holding *newest) {
  const Holding *older = newest->next;
  while (older && older->entry != newest->entry)
    older = older->next;
  return older != NULL;
}

static const void *kept_input(Job *job, const GmDense *dense) {
  KeptCopies *kept = &job->own->runtime->kept;
  Holding *holding = job_hold(job);
  if (!holding)
    return NULL;
  holding->kind = HOLDS_KEPT_COPY;
  holding->entry =
      cache_acquire(&kept->cache, &dense->kept, sizeof dense->kept, job->own->cancelled, &job->error);
  if (!holding->entry)
    return NULL;
  if (!is_held_already(holding))
    job_charge_device(job, gm_dense_bytes(dense));
  if (!holding->entry->value) {
    cache_publish(&kept->cache, holding->entry, make_copy(job, dense));
    if (kept_was_dropped(job->own->runtime, dense->kept))
      cache_drop(&kept->cache, &dense->kept, sizeof dense->kept);
  }
  return job_ok(job) ? ((const KeptCopy *)holding->entry->value)->data : NULL;
}

const void *job_input(Job *job, const GmDense *dense) {
  if (job->own->is_hurried)
    return quick_input(job, dense);
  if (dense->kept)
    return kept_input(job, dense);
  if (!is_readable(job, dense))
    return NULL;
  if (!can_map(job, dense)) {
    void *copy = job_alloc(job, gm_dense_bytes(dense));
    return upload(job, copy, dense) ? copy : NULL;
  }
  Holding *holding = job_charge_host(job, gm_dense_bytes(dense)) ? job_hold(job) : NULL;
  if (!holding)
    return NULL;
  holding->kind = HOLDS_MAPPING;
  return map(job, dense, &holding->block);
}

const void *job_input_on_host(Job *job, const GmDense *dense) {
  int64_t bytes = gm_dense_bytes(dense);
  char *copy = is_readable(job, dense) ? job_alloc_host(job, bytes) : NULL;
  double start = clock_seconds();
  for (int64_t at = 0; at < bytes && job_may_go_on(job); at += HOST_CHUNK_BYTES)
    gm_dense_copy(dense, at, bytes - at < HOST_CHUNK_BYTES ? bytes - at : HOST_CHUNK_BYTES, copy + at,
                  &job->error);
  job->own->copy_seconds += clock_seconds() - start;
  return job_ok(job) ? copy : NULL;
}
