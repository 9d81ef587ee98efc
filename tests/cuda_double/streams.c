// Each stream is a queue with a thread of its own, so work really does run after the call that enqueued it.
#include "double.h"
#include "gpu/system.h"

#include <stdlib.h>
#include <string.h>

typedef struct Task {
  struct Task *next;
  void (*run)(void *context);
  void *context;
} Task;

struct DoubleStream {
  pthread_t thread;
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  Task *first, *last; // the first stays in the queue while it runs
  bool closing;
};

struct DoubleEvent {
  _Atomic double seconds; // 0 until its record has run
};

static void *serve(void *argument) {
  cudaStream_t stream = argument;
  pthread_mutex_lock(&stream->mutex);
  while (stream->first || !stream->closing) {
    Task *task = stream->first;
    if (!task) {
      pthread_cond_wait(&stream->changed, &stream->mutex);
      continue;
    }
    pthread_mutex_unlock(&stream->mutex);
    if (sticky_error() == cudaSuccess)
      task->run(task->context);
    free(task->context);
    pthread_mutex_lock(&stream->mutex);
    stream->first = task->next;
    free(task);
    if (!stream->first)
      pthread_cond_broadcast(&stream->changed);
  }
  pthread_mutex_unlock(&stream->mutex);
  return NULL;
}

cudaError_t enqueue(cudaStream_t stream, void (*run)(void *context), void *context) {
  cudaError_t refusal = sticky_error();
  Task *task = context && refusal == cudaSuccess ? malloc(sizeof *task) : NULL;
  if (!task) {
    free(context);
    return refusal != cudaSuccess ? refusal : cudaErrorMemoryAllocation;
  }
  *task = (Task){NULL, run, context};
  pthread_mutex_lock(&stream->mutex);
  *(stream->first ? &stream->last->next : &stream->first) = task;
  stream->last = task;
  pthread_cond_broadcast(&stream->changed);
  pthread_mutex_unlock(&stream->mutex);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *made, unsigned flags, int priority) {
  (void)flags, (void)priority;
  cudaStream_t stream = malloc(sizeof *stream);
  if (!stream)
    return cudaErrorMemoryAllocation;
  *stream = (struct DoubleStream){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
  if (pthread_create(&stream->thread, NULL, serve, stream) != 0) {
    free(stream);
    return cudaErrorMemoryAllocation;
  }
  *made = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  pthread_mutex_lock(&stream->mutex);
  stream->closing = true;
  pthread_cond_broadcast(&stream->changed);
  pthread_mutex_unlock(&stream->mutex);
  pthread_join(stream->thread, NULL);
  free(stream);
  return sticky_error();
}

// Waits a little, so that a polling lane leaves its core to the kernel.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  pthread_mutex_lock(&stream->mutex);
  if (stream->first)
    wait_briefly(&stream->changed, &stream->mutex);
  bool busy = stream->first != NULL;
  pthread_mutex_unlock(&stream->mutex);
  return busy ? cudaErrorNotReady : sticky_error();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  cudaError_t result;
  while ((result = cudaStreamQuery(stream)) == cudaErrorNotReady)
    continue;
  return result;
}

typedef struct {
  void *to;
  const void *from; // NULL to fill
  int byte;
  size_t bytes;
} Write;

static void run_write(void *context) {
  const Write *write = context;
  if (write->from)
    memcpy(write->to, write->from, write->bytes);
  else
    memset(write->to, write->byte, write->bytes);
}

static cudaError_t enqueue_write(cudaStream_t stream, void (*run)(void *context), Write write) {
  Write *copy = malloc(sizeof *copy);
  if (copy)
    *copy = write;
  return enqueue(stream, run, copy);
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream) {
  return enqueue_write(stream, run_write, (Write){to, NULL, byte, bytes});
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  (void)kind;
  return enqueue_write(stream, run_write, (Write){to, from, 0, bytes});
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  (void)flags;
  *event = calloc(1, sizeof **event);
  return *event ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  free(event);
  return sticky_error();
}

static void run_record(void *context) {
  cudaEvent_t event = ((const Write *)context)->to;
  event->seconds = clock_seconds();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->seconds = 0;
  return enqueue_write(stream, run_record, (Write){.to = event});
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (start->seconds == 0 || end->seconds < start->seconds)
    return cudaErrorNotReady;
  *milliseconds = (float)(1e3 * (end->seconds - start->seconds));
  return sticky_error();
}
