// Copies between host and device, always through pinned memory, which is several times faster than pageable.
// Small ones use the lane's own buffer. Large ones are shared among threads, since one thread cannot fill
// buffers as fast as the bus empties them.
#include "gpu/cuda/cuda.h"
#include "protocol/memfd.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  ALIGNMENT = 256,
  CHUNK_BYTES = 2 << 20,
  PINNED_CHUNK_BYTES = 16 << 20,
  BYTES_WORTH_A_THREAD = 8 << 20,
  THREADS_TO_OUTRUN_WRITING = 4,
  USUAL_PORTERS = 24 // past this, each transfer gets just one
};

// One thread's share of the ring: the host works on one buffer while the device works on the other.
typedef struct Porter {
  struct Porter *next;
  char *buffers;
  cudaStream_t streams[2];
} Porter;

typedef struct {
  Stream *stream;
  char *to;
  const GmDense *host_source; // of an upload
  const char *device_source;  // of a download
  size_t bytes;
  int file;       // takes a download if `to` is NULL
  bool is_pinned; // the source of an upload, which then needs no buffer
  atomic_size_t next;
} Transfer;

typedef struct {
  size_t at, bytes;
} Chunk;

static size_t aligned(size_t bytes) { return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

static Porter *new_porter(GmError *error) {
  Porter *porter = calloc(1, sizeof *porter);
  if (!porter) {
    gm_fail_memory(error);
    return NULL;
  }
  const char *doing = "setting up a copy";
  if (cuda_ok(cudaHostAlloc((void **)&porter->buffers, 2 * (size_t)CHUNK_BYTES, cudaHostAllocDefault), doing,
              error) &&
      cuda_ok(cudaStreamCreateWithPriority(&porter->streams[0], cudaStreamNonBlocking, 0), doing, error) &&
      cuda_ok(cudaStreamCreateWithPriority(&porter->streams[1], cudaStreamNonBlocking, 0), doing, error))
    return porter;
  if (porter->streams[0])
    (void)cudaStreamDestroy(porter->streams[0]);
  (void)cudaFreeHost(porter->buffers);
  free(porter);
  return NULL;
}

// No transfer waits for another's porter, so a descriptor that stalls holds up only its own job.
static Porter *take_porter(Device *device, bool essential, GmError *error) {
  pthread_mutex_lock(&device->mutex);
  Porter *porter = device->idle_porters;
  bool may_add = !porter && (essential || device->porter_count < USUAL_PORTERS);
  if (porter)
    device->idle_porters = porter->next;
  device->porter_count += may_add;
  pthread_mutex_unlock(&device->mutex);
  return may_add ? new_porter(error) : porter;
}

static void return_porter(Device *device, Porter *porter) {
  pthread_mutex_lock(&device->mutex);
  porter->next = device->idle_porters;
  device->idle_porters = porter;
  pthread_mutex_unlock(&device->mutex);
}

static Chunk next_chunk(Transfer *transfer) {
  size_t most = transfer->is_pinned ? PINNED_CHUNK_BYTES : CHUNK_BYTES;
  size_t at = atomic_fetch_add(&transfer->next, most);
  size_t left = at < transfer->bytes ? transfer->bytes - at : 0;
  return (Chunk){at, left < most ? left : most};
}

static bool start_chunk(const Transfer *transfer, Chunk chunk, char *buffer, cudaStream_t stream,
                        GmError *error) {
  if (!transfer->host_source)
    return cuda_ok(
        cudaMemcpyAsync(buffer, transfer->device_source + chunk.at, chunk.bytes, cudaMemcpyDefault, stream),
        "copying a result", error);
  const char *from = transfer->is_pinned ? (const char *)transfer->host_source->data + chunk.at : buffer;
  return (transfer->is_pinned ||
          gm_dense_copy(transfer->host_source, (int64_t)chunk.at, (int64_t)chunk.bytes, buffer, error)) &&
         cuda_ok(cudaMemcpyAsync(transfer->to + chunk.at, from, chunk.bytes, cudaMemcpyDefault, stream),
                 "copying an input", error);
}

static void end_chunk(const Transfer *transfer, Chunk chunk, const char *buffer, cudaStream_t stream,
                      GmError *error) {
  if (chunk.bytes == 0 || !cuda_ok(cudaStreamSynchronize(stream), "copying", error) || transfer->host_source)
    return;
  if (transfer->to)
    memcpy(transfer->to + chunk.at, buffer, chunk.bytes);
  else if (error->code == GM_OK && !write_all(transfer->file, buffer, chunk.bytes))
    gm_fail_memory(error);
}

static bool carry_chunks(void *context, int rank, GmError *error) {
  Transfer *transfer = context;
  Device *device = transfer->stream->device;
  Porter *porter = cuda_enter(device, error) ? take_porter(device, rank == 0, error) : NULL;
  if (!porter)
    return error->code == GM_OK;
  Chunk flying[2] = {{0}};
  size_t side = 0;
  do {
    char *buffer = porter->buffers + side * CHUNK_BYTES;
    end_chunk(transfer, flying[side], buffer, porter->streams[side], error);
    bool wanted = error->code == GM_OK && still_wanted(transfer->stream->cancelled, error);
    flying[side] = wanted ? next_chunk(transfer) : (Chunk){0};
    if (flying[side].bytes > 0 && !start_chunk(transfer, flying[side], buffer, porter->streams[side], error))
      flying[side].bytes = 0;
    side = 1 - side;
  } while (flying[0].bytes > 0 || flying[1].bytes > 0);
  return_porter(device, porter);
  return error->code == GM_OK;
}

static bool carry_on_threads(Transfer *transfer, GmError *error) {
  size_t threads = transfer->is_pinned || !transfer->to ? 1 : transfer->bytes / BYTES_WORTH_A_THREAD,
         most = (size_t)transfer->stream->device->copy_threads;
  return run_on_threads((int)(threads < most ? threads : most), carry_chunks, transfer, error);
}

static bool transfer_in_chunks(Transfer *transfer, GmError *error) {
  return cuda_wait(transfer->stream, NULL, error) && carry_on_threads(transfer, error);
}

bool cuda_upload_beside(Stream *stream, void *to, const GmDense *from, bool is_pinned, GmError *error) {
  Transfer transfer = {stream, to, from, .bytes = (size_t)gm_dense_bytes(from), .is_pinned = is_pinned};
  return carry_on_threads(&transfer, error);
}

// Writing gives a memfd its pages at half the cost of faulting them in, but only one thread can write at
// once.
bool cuda_download_to_file(Stream *stream, int fd, const void *from, size_t bytes, GmError *error) {
  Transfer transfer = {.stream = stream, .device_source = from, .bytes = bytes, .file = fd};
  if (stream->device->copy_threads < THREADS_TO_OUTRUN_WRITING ||
      bytes / BYTES_WORTH_A_THREAD < THREADS_TO_OUTRUN_WRITING)
    return transfer_in_chunks(&transfer, error);
  transfer.to = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (transfer.to == MAP_FAILED)
    return gm_fail_memory(error);
  bool done = transfer_in_chunks(&transfer, error);
  munmap(transfer.to, bytes);
  return done;
}

// Room in the lane's buffer, which is the caller's until the next wait ends.
static char *stage(Stream *stream, size_t bytes, GmError *error) {
  if (stream->staging_used + bytes > STAGING_BYTES && !cuda_wait(stream, NULL, error))
    return NULL;
  char *room = stream->pinned->staging + stream->staging_used;
  stream->staging_used += aligned(bytes);
  stream->pending = true;
  return room;
}

bool cuda_upload(Stream *stream, void *to, const GmDense *from, GmError *error) {
  size_t bytes = (size_t)gm_dense_bytes(from);
  if (bytes > STAGING_BYTES)
    return transfer_in_chunks(&(Transfer){.stream = stream, .to = to, .host_source = from, .bytes = bytes},
                              error);
  char *room = stage(stream, bytes, error);
  return room && gm_dense_copy(from, 0, (int64_t)bytes, room, error) &&
         cuda_copy(stream, to, room, bytes, error);
}

// With unified addressing, the device reaches mapped memory by the host's own pointer.
void *cuda_readback(Stream *stream, size_t bytes) {
  if (bytes >= READBACK_BYTES - stream->readback_used)
    return NULL;
  char *room = stream->pinned->readback + stream->readback_used;
  stream->readback_used += aligned(bytes);
  return room;
}

bool cuda_download(Stream *stream, void *host, const void *from, size_t bytes, GmError *error) {
  if (bytes > STAGING_BYTES)
    return transfer_in_chunks(
        &(Transfer){.stream = stream, .to = host, .device_source = from, .bytes = bytes}, error);
  if ((uintptr_t)from - (uintptr_t)stream->pinned->readback >= READBACK_BYTES) {
    char *room = stage(stream, bytes, error);
    if (!room || !cuda_copy(stream, room, from, bytes, error))
      return false;
    from = room;
  }
  if (!cuda_wait(stream, NULL, error))
    return false;
  memcpy(host, from, bytes);
  return true;
}

// Memory that cannot be pinned still goes through the ring, and a sticky error meets the next call.
bool cuda_pin(Device *device, void *memory, size_t bytes) {
  (void)device;
  if (cudaHostRegister(memory, bytes, cudaHostRegisterDefault) == cudaSuccess)
    return true;
  (void)cudaGetLastError();
  return false;
}

void cuda_unpin(Device *device, void *memory) {
  if (cudaSetDevice(device->ordinal) == cudaSuccess)
    (void)cudaHostUnregister(memory);
}
