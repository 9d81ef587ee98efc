// A lane's two streams. A job starts on the urgent one and moves to the other if it fills the device; the one
// that it is not using carries a cancel to its status word.
#include "gpu/cuda/cuda.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

// Short work is polled for; after that, each sleep is a small share of the time waited so far.
static const double POLL_SECONDS = 2e-3, SLEEP_SHARE = 0.01, LONGEST_SLEEP_SECONDS = 2e-3;

static void destroy(Stream *stream) {
  if (stream->urgent)
    (void)cudaStreamDestroy(stream->urgent);
  if (stream->bulk)
    (void)cudaStreamDestroy(stream->bulk);
  if (stream->first_launch)
    (void)cudaEventDestroy(stream->first_launch);
  if (stream->last_launch)
    (void)cudaEventDestroy(stream->last_launch);
  (void)cudaFree(stream->words);
  (void)cudaFreeHost(stream->pinned);
  free(stream);
}

Stream *cuda_new_stream(Device *device, const atomic_bool *cancelled, GmError *error) {
  Stream *stream = malloc(sizeof *stream);
  if (!stream) {
    gm_fail_memory(error);
    return NULL;
  }
  *stream = (Stream){.device = device, .cancelled = cancelled, .status_is_set = true};
  const char *doing = "setting up a stream";
  if (cuda_enter(device, error) &&
      cuda_ok(cudaStreamCreateWithPriority(&stream->urgent, cudaStreamNonBlocking, device->urgent_priority),
              doing, error) &&
      cuda_ok(cudaStreamCreateWithPriority(&stream->bulk, cudaStreamNonBlocking, device->bulk_priority),
              doing, error) &&
      cuda_ok(cudaEventCreateWithFlags(&stream->first_launch, cudaEventDefault), doing, error) &&
      cuda_ok(cudaEventCreateWithFlags(&stream->last_launch, cudaEventDefault), doing, error) &&
      cuda_ok(cudaMalloc((void **)&stream->words, sizeof(JobWords)), doing, error) &&
      cuda_ok(cudaHostAlloc((void **)&stream->pinned, sizeof(Pinned), cudaHostAllocMapped), doing, error)) {
    stream->pinned->cancelled_word = STATUS_CANCELLED;
    return stream;
  }
  destroy(stream);
  return NULL;
}

// Called before anything but a launch is enqueued, so that a row of launches costs one event.
static cudaError_t mark_last_launch(Stream *stream) {
  stream->pending = true;
  if (!stream->unmarked)
    return cudaSuccess;
  stream->unmarked = false;
  return cudaEventRecord(stream->last_launch, stream->current);
}

static cudaError_t stop_kernels(Stream *stream) {
  cudaStream_t other = stream->current == stream->urgent ? stream->bulk : stream->urgent;
  stream->stopping = stream->status_is_set = true;
  cudaError_t result = cudaMemcpyAsync(&stream->words->status.word, &stream->pinned->cancelled_word,
                                       sizeof(int), cudaMemcpyDefault, other);
  return result == cudaSuccess ? cudaStreamSynchronize(other) : result;
}

// Returns only once nothing is running, whatever fails, since the job's memory is about to be reused.
static cudaError_t drain(Stream *stream, bool abandoned) {
  cudaError_t failure = mark_last_launch(stream), result;
  double start = clock_seconds();
  while ((result = cudaStreamQuery(stream->current)) == cudaErrorNotReady) {
    if (!stream->stopping && (abandoned || atomic_load(stream->cancelled)) && failure == cudaSuccess)
      failure = stop_kernels(stream);
    double waited = clock_seconds() - start;
    if (waited > POLL_SECONDS)
      sleep_seconds(waited * SLEEP_SHARE < LONGEST_SLEEP_SECONDS ? waited * SLEEP_SHARE
                                                                 : LONGEST_SLEEP_SECONDS);
    else
      sched_yield();
  }
  if (result != cudaSuccess)
    (void)cudaStreamSynchronize(stream->current);
  stream->pending = false;
  stream->staging_used = 0;
  return result != cudaSuccess ? result : failure;
}

static bool finish_pending(Stream *stream, bool abandoned, GmError *error) {
  cudaError_t result = stream->pending ? drain(stream, abandoned) : cudaSuccess;
  if (result != cudaSuccess && stream->launched)
    return cuda_fail_kernel(stream->kernel, false, cudaSuccess, result, error);
  return cuda_ok(result, "copying", error);
}

bool cuda_wait(Stream *stream, Status *status, GmError *error) {
  if (status && !cuda_copy(stream, &stream->pinned->status, &stream->words->status, sizeof *status, error))
    return false;
  if (!finish_pending(stream, false, error))
    return false;
  if (status) {
    *status = stream->pinned->status;
    stream->status_is_set |= memcmp(status, &(Status){0}, sizeof *status) != 0;
  }
  return true;
}

// A kernel that has crashed, or waits behind others, is left to an ordinary wait.
bool cuda_await_signal(Stream *stream, const unsigned *word) {
  for (double start = clock_seconds(); !__atomic_load_n(word, __ATOMIC_ACQUIRE); sched_yield())
    if (clock_seconds() - start > POLL_SECONDS)
      return false;
  stream->pending = false;
  stream->lingers = true;
  return true;
}

static void begin(Stream *stream, bool is_timed) {
  stream->current = stream->urgent;
  stream->readback_used = 0;
  stream->stopping = stream->launched = stream->unmarked = false;
  stream->is_timed = is_timed;
}

JobWords *cuda_begin_quick_jobs(Stream *stream) {
  if (stream->status_is_set || stream->pending)
    return NULL;
  begin(stream, false);
  return stream->words;
}

JobWords *cuda_begin_job(Stream *stream, GmError *error) {
  begin(stream, true);
  // Waited for, or a prompt cancel on the other stream could be overwritten.
  if (stream->status_is_set &&
      !(cuda_fill(stream, stream->words, 0, sizeof(JobWords), error) && finish_pending(stream, false, error)))
    return NULL;
  stream->status_is_set = stream->stopping; // a cancel during that wait has set it again
  return stream->words;
}

bool cuda_lower_priority(Stream *stream, GmError *error) {
  if (stream->current != stream->bulk && !finish_pending(stream, false, error))
    return false;
  stream->current = stream->bulk;
  return true;
}

double cuda_end_job(Stream *stream, GmError *error) {
  stream->pending |= stream->lingers;
  stream->lingers = false;
  finish_pending(stream, error->code != GM_OK, error);
  stream->status_is_set |= error->code != GM_OK;
  float milliseconds = 0;
  if (error->code == GM_OK && stream->launched && stream->is_timed)
    cuda_ok(cudaEventElapsedTime(&milliseconds, stream->first_launch, stream->last_launch), "timing kernels",
            error);
  return milliseconds * 1e-3;
}

// A kernel's failure can surface in any later call, and should still name the kernel.
static bool enqueued(Stream *stream, cudaError_t result, const char *doing, GmError *error) {
  return result == cudaSuccess || (finish_pending(stream, true, error) && cuda_ok(result, doing, error));
}

bool cuda_fill(Stream *stream, void *to, int byte, size_t bytes, GmError *error) {
  return enqueued(stream, mark_last_launch(stream), "timing kernels", error) &&
         enqueued(stream, cudaMemsetAsync(to, byte, bytes, stream->current), "filling memory", error);
}

bool cuda_copy(Stream *stream, void *to, const void *from, size_t bytes, GmError *error) {
  return enqueued(stream, mark_last_launch(stream), "timing kernels", error) &&
         enqueued(stream, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream->current), "copying",
                  error);
}

bool cuda_note_launch(Stream *stream, const char *name, GmError *error) {
  stream->pending = true;
  if (!stream->launched && stream->is_timed &&
      !cuda_ok(cudaEventRecord(stream->first_launch, stream->current), "timing kernels", error))
    return false;
  stream->launched = true;
  stream->unmarked = stream->is_timed;
  memcpy(stream->kernel, name, strlen(name) + 1);
  return true;
}

bool cuda_launch(Stream *stream, const Function *function, Launch launch, const void *args, GmError *error) {
  if (launch.blocks < 0 || launch.blocks > INT32_MAX)
    return gm_fail(error, GM_TOO_LARGE, "kernel %s would need %lld blocks", function->name,
                   (long long)launch.blocks);
  if (!cuda_note_launch(stream, function->name, error))
    return false;
  dim3 grid = {(unsigned)launch.blocks, 1, 1}, block = {(unsigned)launch.threads, 1, 1};
  void *arguments[] = {(void *)args};
  cudaGraphExec_t graph = cuda_find_replay(stream, function, launch, args);
  cudaError_t result =
      graph ? cudaGraphLaunch(graph, stream->current)
            : (launch.cooperative ? cudaLaunchCooperativeKernel : cudaLaunchKernel)(
                  function->handle, grid, block, arguments, launch.shared_bytes, stream->current);
  return result == cudaSuccess || cuda_fail_kernel(function->name, false, result, drain(stream, true), error);
}

// Only a blocking wait makes CUDA hand over what the kernel printed.
bool cuda_run_foreign(Stream *stream, const Function *function, Geometry geometry, void **args,
                      GmError *error) {
  if (!finish_pending(stream, false, error) ||
      !cuda_ok(cudaEventRecord(stream->first_launch, stream->current), "timing kernels", error))
    return false;
  stream->launched = stream->unmarked = true;
  memcpy(stream->kernel, function->name, sizeof stream->kernel);
  dim3 grid = {geometry.grid[0], geometry.grid[1], geometry.grid[2]};
  dim3 block = {geometry.block[0], geometry.block[1], geometry.block[2]};
  cudaError_t launch =
      cudaLaunchKernel(function->handle, grid, block, args, geometry.shared_bytes, stream->current);
  cudaError_t marked = mark_last_launch(stream), sync = cudaStreamSynchronize(stream->current);
  if (launch != cudaSuccess || sync != cudaSuccess)
    return cuda_fail_kernel(function->name, true, launch, sync, error);
  return cuda_ok(marked, "timing kernels", error);
}
