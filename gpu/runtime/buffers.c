// Clients' registered buffers. Each is mapped and pinned by the first job that needs it, and stays so until
// the daemon drops it. The client may write to it at any time, so whatever is checked must be copied first.
#include "gpu/runtime/runtime.h"
#include "protocol/memfd.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
  MOST_MAPPED = 4096,
  RESULT_ALIGNMENT = 256,
  COPY_BYTES = 16 << 20, // other jobs' copies can pass between two of these
  COPIES_PER_WAIT = 32
};

typedef struct {
  char *memory;
  size_t bytes;
  bool pinned;
} Mapped;

static void unmap(void *context, void *value) {
  const Runtime *runtime = context;
  Mapped *mapped = value;
  if (mapped->pinned)
    runtime->backend->unpin(runtime->device, mapped->memory);
  munmap(mapped->memory, mapped->bytes);
  free(mapped);
}

void buffers_init(Runtime *runtime) { cache_init(&runtime->buffers, MOST_MAPPED, unmap, runtime); }

bool is_worth_mapping(const GmDense *dense) {
  return dense->buffer && dense->fd >= 0 && gm_dense_bytes(dense) > GM_INLINE_BYTES;
}

static Mapped *map(Job *job, int fd) {
  const Runtime *runtime = job->own->runtime;
  struct stat facts;
  Mapped *mapped = malloc(sizeof *mapped);
  char *memory = mapped && fstat(fd, &facts) == 0
                     ? mmap(NULL, (size_t)facts.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED) {
    gm_fail(&job->error, errno == ENOMEM ? GM_OUT_OF_MEMORY : GM_BAD_REQUEST,
            "cannot map a registered buffer: %s", strerror(errno));
    free(mapped);
    return NULL;
  }
  *mapped = (Mapped){memory, (size_t)facts.st_size};
  mapped->pinned = runtime->backend->pin && runtime->backend->pin(runtime->device, memory, mapped->bytes);
  return mapped;
}

// The daemon drops a buffer only after the last job that uses it has answered.
static const Mapped *hold(Job *job, const GmDense *dense) {
  Cache *cache = &job->own->runtime->buffers;
  for (const Holding *held = job->own->holdings; held; held = held->next)
    if (held->kind == HOLDS_BUFFER && held->entry &&
        memcmp(held->entry->key, &dense->buffer, sizeof dense->buffer) == 0)
      return held->entry->value;
  Holding *holding = job_hold(job);
  if (!holding)
    return NULL;
  holding->kind = HOLDS_BUFFER;
  holding->entry =
      cache_acquire(cache, &dense->buffer, sizeof dense->buffer, job->own->cancelled, &job->error);
  if (holding->entry && !holding->entry->value)
    cache_publish(cache, holding->entry, map(job, dense->fd));
  return holding->entry ? holding->entry->value : NULL;
}

const void *job_input_in_place(Job *job, const GmDense *dense) {
  if (!job->own->runtime->backend->host_memory || !is_worth_mapping(dense) ||
      dense->offset % (int64_t)gm_dtype_size(dense->dtype) != 0)
    return job_input(job, dense);
  const Mapped *mapped = hold(job, dense);
  return mapped ? mapped->memory + dense->offset : NULL;
}

static bool copy_pinned(Job *job, char *to, const char *from, int64_t bytes) {
  for (int64_t at = 0, copies = 1; at < bytes && job_may_go_on(job); at += COPY_BYTES, copies++)
    if (job_copy(job, to + at, from + at, bytes - at < COPY_BYTES ? bytes - at : COPY_BYTES) &&
        (copies % COPIES_PER_WAIT == 0 || bytes - at <= COPY_BYTES))
      job_wait(job);
  return job_may_go_on(job);
}

bool upload_from_buffer(Job *job, void *to, const GmDense *from, bool beside) {
  const struct JobPrivate *own = job->own;
  const Mapped *mapped = hold(job, from);
  if (!mapped)
    return false;
  GmDense near = *from;
  near.fd = -1;
  near.data = mapped->memory + from->offset;
  if (beside)
    return own->runtime->backend->upload_beside(own->stream, to, &near, mapped->pinned, &job->error);
  return mapped->pinned ? copy_pinned(job, to, near.data, gm_dense_bytes(from))
                        : own->runtime->backend->upload(own->stream, to, &near, &job->error);
}

static void copy_result(Job *job, const GmDense *place, const void *from, bool on_host) {
  struct JobPrivate *own = job->own;
  const Backend *backend = own->runtime->backend;
  if (!job_wait(job)) // so that the kernels' time is not the copy's
    return;
  double start = clock_seconds();
  const Mapped *mapped = hold(job, place);
  if (!mapped)
    return;
  char *to = mapped->memory + place->offset;
  int64_t bytes = gm_dense_bytes(place);
  if (on_host && !backend->host_memory)
    memcpy(to, from, (size_t)bytes);
  else if (mapped->pinned)
    copy_pinned(job, to, from, bytes);
  else
    backend->download(own->stream, to, from, (size_t)bytes, &job->error);
  own->copy_seconds += clock_seconds() - start;
}

static bool read_reply_room(Job *job, GmArray *room) {
  const GmValue *offered = gm_get(job->params, "reply_room");
  return offered && gm_array_read(job->request, offered, "reply_room", room, &job->error);
}

int64_t reply_room_bytes(Job *job) {
  GmArray room;
  return read_reply_room(job, &room) ? room.values.shape[0] : 0;
}

bool write_into_buffer(Job *job, GmDense array, bool on_host) {
  GmArray room;
  if (!read_reply_room(job, &room))
    return false;
  int64_t start = job->own->reply_used + (-job->own->reply_used & (RESULT_ALIGNMENT - 1));
  if (gm_dense_bytes(&array) > room.values.shape[0] - start)
    return false;
  job->own->reply_used = start + gm_dense_bytes(&array);
  array.fd = room.values.fd;
  array.buffer = room.values.buffer;
  array.offset = room.values.offset + start;
  copy_result(job, &array, array.data, on_host);
  gm_write_dense_in_buffer(&job->reply, &array);
  return true;
}
