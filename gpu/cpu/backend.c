// The CPU as a device: memory is the host's, and every call has finished when it returns.
#include "gpu/cpu/barrier.h"
#include "gpu/cpu/blas.h"
#include "gpu/cpu/code.h"
#include "gpu/jobs/common/threads.h"
#include "gpu/system.h"
#include "protocol/memfd.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 256, HUGE_PAGE = 2 << 20, CHUNK_BYTES = 8 << 20, MOST_COPY_THREADS = 8 };

struct Device {
  int threads;
  const Compiler *compiler;
};

struct Stream {
  const Device *device;
  const atomic_bool *cancelled;
  JobWords words;
  double job_began, first_launch, last_launch;
};

static Device *open_device(int ordinal, DeviceFacts *facts, Compiler *compiler, GmError *error) {
  (void)ordinal;
  Device *device = malloc(sizeof *device);
  if (!device) {
    gm_fail_memory(error);
    return NULL;
  }
  *device = (Device){getenv("OMP_NUM_THREADS") ? omp_get_max_threads() : host_processors(), compiler};
  *facts = (DeviceFacts){.label = "cpu", .processors = device->threads, .memory_bytes = host_memory_bytes()};
  cpu_describe_processor("model name", facts->name, sizeof facts->name);
  if (!facts->name[0])
    snprintf(facts->name, sizeof facts->name, "CPU");
  cpu_find_compiler(compiler);
  return device;
}

static void describe(Device *device, GmWriter *writer, GmOpenMap *facts) {
  gm_write_key(writer, facts, "device_count");
  gm_write_integer(writer, 1);
  gm_write_key(writer, facts, "compiler");
  gm_write_string(writer, device->compiler->path[0] ? device->compiler->path : "none");
}

static void *allocate(Device *device, size_t bytes, GmError *error) {
  (void)device, (void)error;
  void *memory;
  bool is_large = bytes >= 2 * (size_t)HUGE_PAGE;
  if (posix_memalign(&memory, is_large ? HUGE_PAGE : ALIGNMENT, bytes) != 0)
    return NULL;
  if (is_large)
    madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

static void release(Device *device, void *memory) {
  (void)device;
  free(memory);
}

static int64_t free_bytes(Device *device) {
  (void)device;
  return (int64_t)sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

static Stream *new_stream(Device *device, const atomic_bool *cancelled, GmError *error) {
  Stream *stream = malloc(sizeof *stream);
  if (stream)
    *stream = (Stream){.device = device, .cancelled = cancelled};
  else
    gm_fail_memory(error);
  return stream;
}

// A cancel that came before this is not lost: the runner also looks at `cancelled` before each slice.
static JobWords *begin_job(Stream *stream, GmError *error) {
  (void)error;
  Status *status = &stream->words.status;
  __atomic_store_n(&status->word, STATUS_RUNNING, __ATOMIC_SEQ_CST);
  memset(&status->kind, 0, sizeof *status - offsetof(Status, kind));
  stream->job_began = clock_seconds();
  stream->first_launch = 0;
  stream->words.counter = 0;
  return &stream->words;
}

static bool lower_priority(Stream *stream, GmError *error) {
  (void)stream, (void)error;
  return true;
}

static void interrupt(Stream *stream) {
  __atomic_store_n(&stream->words.status.word, STATUS_CANCELLED, __ATOMIC_SEQ_CST);
}

static bool wait_for(Stream *stream, Status *status, GmError *error) {
  (void)error;
  if (status) {
    status->word = __atomic_load_n(&stream->words.status.word, __ATOMIC_SEQ_CST);
    memcpy(&status->kind, &stream->words.status.kind, sizeof *status - offsetof(Status, kind));
  }
  return true;
}

// The reference executor launches nothing, so all of its time counts.
static double end_job(Stream *stream, GmError *error) {
  (void)error;
  return stream->first_launch > 0 ? stream->last_launch - stream->first_launch
                                  : clock_seconds() - stream->job_began;
}

// A fill or a copy, in chunks: threads share the page faults, and a cancel is seen between two.
typedef struct {
  const Stream *stream;
  char *to;
  const GmDense *from; // NULL to fill
  int byte;
  size_t bytes;
  atomic_size_t next;
} Transfer;

static bool transfer_chunks(void *context, int rank, GmError *error) {
  (void)rank;
  Transfer *transfer = context;
  size_t at;
  while ((at = atomic_fetch_add(&transfer->next, CHUNK_BYTES)) < transfer->bytes) {
    size_t bytes = transfer->bytes - at < CHUNK_BYTES ? transfer->bytes - at : CHUNK_BYTES;
    if (!still_wanted(transfer->stream->cancelled, error))
      return false;
    if (!transfer->from)
      memset(transfer->to + at, transfer->byte, bytes);
    else if (!gm_dense_copy(transfer->from, (int64_t)at, (int64_t)bytes, transfer->to + at, error))
      return false;
  }
  return true;
}

static bool run_transfer(Transfer *transfer, GmError *error) {
  size_t threads = transfer->bytes / CHUNK_BYTES, most = (size_t)transfer->stream->device->threads;
  most = most < MOST_COPY_THREADS ? most : MOST_COPY_THREADS;
  return run_on_threads((int)(threads < most ? threads : most), transfer_chunks, transfer, error);
}

static bool fill(Stream *stream, void *to, int byte, size_t bytes, GmError *error) {
  return run_transfer(&(Transfer){.stream = stream, .to = to, .byte = byte, .bytes = bytes}, error);
}

static bool upload(Stream *stream, void *to, const GmDense *from, GmError *error) {
  return run_transfer(
      &(Transfer){.stream = stream, .to = to, .from = from, .bytes = (size_t)gm_dense_bytes(from)}, error);
}

static bool copy(Stream *stream, void *to, const void *from, size_t bytes, GmError *error) {
  GmDense source = {.dtype = GM_UINT8, .rank = 1, .shape = {(int64_t)bytes}, .data = from, .fd = -1};
  return upload(stream, to, &source, error);
}

static int resident_blocks(Device *device, const Function *function, int threads, size_t shared_bytes,
                           GmError *error) {
  (void)function, (void)threads, (void)shared_bytes, (void)error;
  return device->threads;
}

static _Thread_local Barrier *own_barrier; // kernels call it with no arguments

static void team_barrier(void) { barrier_wait(own_barrier, omp_get_num_threads()); }

static void no_barrier(void) {}

static bool launch(Stream *stream, const Function *function, Launch shape, const void *args, GmError *error) {
  (void)error;
  void (*kernel)(const void *, const Threads *);
  memcpy(&kernel, &function->handle, sizeof kernel);
  int count = shape.blocks < stream->device->threads ? (int)shape.blocks : stream->device->threads;
  if (stream->first_launch == 0)
    stream->first_launch = clock_seconds();
  if (count <= 1) {
    kernel(args, &(Threads){0, 1, no_barrier});
  } else {
    Barrier barrier = {0};
#pragma omp parallel num_threads(count)
    {
      own_barrier = &barrier;
      kernel(args, &(Threads){omp_get_thread_num(), omp_get_num_threads(), team_barrier});
      own_barrier = NULL;
    }
  }
  stream->last_launch = clock_seconds();
  return true;
}

static bool multiply(Stream *stream, const Product *product, GmError *error) {
  (void)error;
  if (stream->first_launch == 0)
    stream->first_launch = clock_seconds();
  blas_multiply(product);
  stream->last_launch = clock_seconds();
  return true;
}

const Backend cpu_backend = {
    .name = "cpu",
    .host_memory = true,
    .open = open_device,
    .describe = describe,
    .alloc = allocate,
    .free = release,
    .free_bytes = free_bytes,
    .new_stream = new_stream,
    .begin_job = begin_job,
    .lower_priority = lower_priority,
    .interrupt = interrupt,
    .wait = wait_for,
    .end_job = end_job,
    .fill = fill,
    .copy = copy,
    .upload = upload,
    .download = copy,
    .compile = cpu_compile,
    .load = cpu_load,
    .unload = cpu_unload,
    .find = cpu_find,
    .resident_blocks = resident_blocks,
    .launch = launch,
    .room_to_multiply = cpu_room_to_multiply,
    .multiply = multiply,
};
