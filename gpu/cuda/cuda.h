// What the files of the CUDA back end share. Functions without a comment are those of Backend.
#ifndef GPUMAT_GPU_CUDA_CUDA_H
#define GPUMAT_GPU_CUDA_CUDA_H

#include "gpu/backend.h"
#include "gpu/system.h"

#include <cuda_runtime_api.h>

enum { STAGING_BYTES = 256 << 10, READBACK_BYTES = 256 << 10 };

struct Device {
  int ordinal, count;
  int processors, shared_bytes_per_block;
  int urgent_priority, bulk_priority;
  int copy_threads;
  char compiler[32];
  atomic_uint unloads;   // of code
  pthread_mutex_t mutex; // for the porters
  struct Porter *idle_porters;
  int porter_count;
};

// A lane's host memory that the device can reach.
typedef struct {
  char staging[STAGING_BYTES]; // small copies, in both directions
  char readback[READBACK_BYTES];
  Status status;
  int cancelled_word;
} Pinned;

// A lane's latest quick launch.
typedef struct {
  void *kernel;
  unsigned unloads;
  Launch launch;
  _Alignas(16) char args[512];
  int repeats;
  cudaGraphExec_t
      graph; // of this launch once it has been repeated enough; until then, of an older one or NULL
} Replay;

struct Stream {
  Device *device;
  const atomic_bool *cancelled;
  cudaStream_t urgent, bulk, current;
  cudaEvent_t first_launch, last_launch;
  JobWords *words;
  Pinned *pinned;
  size_t staging_used, readback_used;
  bool pending;       // work was enqueued since the last wait
  bool lingers;       // a kernel has signalled, but may not have ended
  bool status_is_set; // and must be zeroed for the next job
  bool stopping;      // this job's kernels have been told to stop
  bool launched;      // in this job
  bool is_timed;      // by events, which would double the cost of a small job
  bool unmarked;      // last_launch does not yet follow the latest launch
  char kernel[64];    // the latest launched
  Replay replay;
};

// ---- errors.c

// Whether `result` is success; otherwise sets the error. `doing` completes "while ...".
bool cuda_ok(cudaError_t result, const char *doing, GmError *error);

// For a kernel: what its launch said, and what the synchronisation after it said. Always false.
bool cuda_fail_kernel(const char *kernel, bool ran_alone, cudaError_t launch, cudaError_t sync,
                      GmError *error);

// ---- backend.c

// CUDA's current device belongs to the thread.
bool cuda_enter(const Device *device, GmError *error);

// ---- stream.c

Stream *cuda_new_stream(Device *device, const atomic_bool *cancelled, GmError *error);
JobWords *cuda_begin_job(Stream *stream, GmError *error);
JobWords *cuda_begin_quick_jobs(Stream *stream);
bool cuda_await_signal(Stream *stream, const unsigned *word);
bool cuda_lower_priority(Stream *stream, GmError *error);
bool cuda_wait(Stream *stream, Status *status, GmError *error);
double cuda_end_job(Stream *stream, GmError *error);
bool cuda_fill(Stream *stream, void *to, int byte, size_t bytes, GmError *error);
bool cuda_copy(Stream *stream, void *to, const void *from, size_t bytes, GmError *error);
bool cuda_launch(Stream *stream, const Function *function, Launch launch, const void *args, GmError *error);
bool cuda_run_foreign(Stream *stream, const Function *function, Geometry geometry, void **args,
                      GmError *error);

// Called before a kernel is enqueued on the current stream, so that it is timed and named in errors.
bool cuda_note_launch(Stream *stream, const char *name, GmError *error);

// ---- replay.c

// Notes the launch, and gives a graph that does the same, or NULL.
cudaGraphExec_t cuda_find_replay(Stream *stream, const Function *function, Launch launch, const void *args);

// ---- products.c

int64_t cuda_room_to_multiply(Stream *stream, const Product *product);
bool cuda_multiply(Stream *stream, const Product *product, GmError *error);

// ---- transfer.c

bool cuda_pin(Device *device, void *memory, size_t bytes);
void cuda_unpin(Device *device, void *memory);
void *cuda_readback(Stream *stream, size_t bytes);
bool cuda_upload(Stream *stream, void *to, const GmDense *from, GmError *error);
bool cuda_upload_beside(Stream *stream, void *to, const GmDense *from, bool is_pinned, GmError *error);
bool cuda_download_to_file(Stream *stream, int fd, const void *from, size_t bytes, GmError *error);
bool cuda_download(Stream *stream, void *host, const void *from, size_t bytes, GmError *error);

// ---- fence.c

void *cuda_alloc_fenced(Device *device, size_t bytes);

// ---- code.c

void *cuda_load(Device *device, const void *image, size_t bytes, GmError *error);
void cuda_unload(Device *device, void *loaded);
bool cuda_find(Device *device, void *code, Function *function, GmError *error);
int cuda_resident_blocks(Device *device, const Function *function, int threads, size_t shared_bytes,
                         GmError *error);

#endif
