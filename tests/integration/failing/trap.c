// Makes one call fail, as the trap says. The linker sends our own code and msgpack-c here; the allocations of
// libuv and of the double are spared, since they stand for what is not ours to mend.
#include "trap.h"

#include "double.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uv.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker chooses these names

static Trap *trap;
static bool is_worker;
static _Thread_local int in_double;

static bool springs(Failure failure, const char *name) {
  if (!trap || in_double || trap->failure != failure)
    return false;
  int left = trap->countdown;
  while (left > 0 && !atomic_compare_exchange_weak(&trap->countdown, &left, left - 1))
    continue;
  if (left == 1)
    snprintf(trap->failed, sizeof trap->failed, "%s", name);
  return left == 1;
}

#define WRAPPER(name, Result, parameters)                                                                    \
  Result __real_##name parameters;                                                                           \
  Result __wrap_##name parameters;                                                                           \
  Result __wrap_##name parameters

// ---- Allocations

static bool runs_out(const char *name) {
  bool fails = springs(is_worker ? WORKER_ALLOCATION : DAEMON_ALLOCATION, name);
  errno = fails ? ENOMEM : errno;
  return fails;
}

#define ALLOCATOR(name, Result, failure, parameters, arguments)                                              \
  WRAPPER(name, Result, parameters) { return runs_out(#name) ? failure : __real_##name arguments; }

// clang-format off
ALLOCATOR(malloc, void *, NULL, (size_t a), (a))
ALLOCATOR(calloc, void *, NULL, (size_t a, size_t b), (a, b))
ALLOCATOR(realloc, void *, NULL, (void *a, size_t b), (a, b))
ALLOCATOR(strdup, char *, NULL, (const char *a), (a))
ALLOCATOR(strndup, char *, NULL, (const char *a, size_t b), (a, b))
ALLOCATOR(posix_memalign, int, ENOMEM, (void **a, size_t b, size_t c), (a, b, c))
ALLOCATOR(memfd_create, int, -1, (const char *a, unsigned b), (a, b))
ALLOCATOR(mmap, void *, MAP_FAILED, (void *a, size_t b, int c, int d, int e, off_t f), (a, b, c, d, e, f))
// clang-format on

typedef struct {
  void *(*run)(void *);
  void *argument;
} Start;

static void *start_in_double(void *opaque) {
  Start start = *(Start *)opaque;
  free(opaque);
  in_double = 1;
  return start.run(start.argument);
}

WRAPPER(pthread_create, int,
        (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)) {
  if (!in_double)
    return runs_out("pthread_create") ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
  Start *start = __real_malloc(sizeof *start);
  *start = (Start){run, argument};
  return __real_pthread_create(thread, attributes, start_in_double, start);
}

// ---- CUDA

static cudaError_t cuda_failure(const char *name) {
  if (springs(STICKY_CUDA_ERROR, name)) {
    set_sticky_error(cudaErrorLaunchFailure);
    return cudaErrorLaunchFailure;
  }
  if (!springs(CUDA_ERROR, name))
    return cudaSuccess;
  return strstr(name, "alloc") || strstr(name, "Alloc") ? cudaErrorMemoryAllocation : cudaErrorInvalidValue;
}

// A call that releases or waits does so even when it reports a failure.
#define CUDA_WRAPPER(name, always, parameters, arguments)                                                    \
  WRAPPER(name, cudaError_t, parameters) {                                                                   \
    cudaError_t failure = cuda_failure(#name);                                                               \
    in_double++;                                                                                             \
    cudaError_t result = always || failure == cudaSuccess ? __real_##name arguments : failure;               \
    in_double--;                                                                                             \
    return failure != cudaSuccess ? failure : result;                                                        \
  }
#define CUDA_CALL(name, parameters, arguments) CUDA_WRAPPER(name, false, parameters, arguments)
#define CUDA_RELEASE(name, parameters, arguments) CUDA_WRAPPER(name, true, parameters, arguments)

// clang-format off
CUDA_CALL(cudaGetDeviceCount, (int *a), (a))
CUDA_CALL(cudaSetDevice, (int a), (a))
CUDA_CALL(cudaGetDeviceProperties, (struct cudaDeviceProp *a, int b), (a, b))
CUDA_CALL(cudaDeviceGetAttribute, (int *a, enum cudaDeviceAttr b, int c), (a, b, c))
CUDA_CALL(cudaDeviceGetStreamPriorityRange, (int *a, int *b), (a, b))
CUDA_CALL(cudaMalloc, (void **a, size_t b), (a, b))
CUDA_CALL(cudaHostAlloc, (void **a, size_t b, unsigned c), (a, b, c))
CUDA_CALL(cudaHostRegister, (void *a, size_t b, unsigned c), (a, b, c))
CUDA_CALL(cudaMemGetInfo, (size_t *a, size_t *b), (a, b))
CUDA_CALL(cudaStreamCreateWithPriority, (cudaStream_t *a, unsigned b, int c), (a, b, c))
CUDA_CALL(cudaStreamQuery, (cudaStream_t a), (a))
CUDA_CALL(cudaMemsetAsync, (void *a, int b, size_t c, cudaStream_t d), (a, b, c, d))
CUDA_CALL(cudaMemcpyAsync, (void *a, const void *b, size_t c, enum cudaMemcpyKind d, cudaStream_t e), (a, b, c, d, e))
CUDA_CALL(cudaEventCreateWithFlags, (cudaEvent_t *a, unsigned b), (a, b))
CUDA_CALL(cudaEventRecord, (cudaEvent_t a, cudaStream_t b), (a, b))
CUDA_CALL(cudaEventElapsedTime, (float *a, cudaEvent_t b, cudaEvent_t c), (a, b, c))
CUDA_CALL(cudaLibraryLoadData, (cudaLibrary_t *a, const void *b, void *c, void **d, unsigned e, void *f, void **g, unsigned h), (a, b, c, d, e, f, g, h))
CUDA_CALL(cudaLibraryGetKernel, (cudaKernel_t *a, cudaLibrary_t b, const char *c), (a, b, c))
CUDA_CALL(cudaFuncGetAttributes, (struct cudaFuncAttributes *a, const void *b), (a, b))
CUDA_CALL(cudaFuncSetAttribute, (const void *a, enum cudaFuncAttribute b, int c), (a, b, c))
CUDA_CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor, (int *a, const void *b, int c, size_t d), (a, b, c, d))
CUDA_CALL(cudaLaunchKernel, (const void *a, dim3 b, dim3 c, void **d, size_t e, cudaStream_t f), (a, b, c, d, e, f))
CUDA_CALL(cudaLaunchCooperativeKernel, (const void *a, dim3 b, dim3 c, void **d, size_t e, cudaStream_t f), (a, b, c, d, e, f))
CUDA_CALL(cudaGraphCreate, (cudaGraph_t *a, unsigned b), (a, b))
CUDA_CALL(cudaGraphAddKernelNode, (cudaGraphNode_t *a, cudaGraph_t b, const cudaGraphNode_t *c, size_t d, const struct cudaKernelNodeParams *e), (a, b, c, d, e))
CUDA_CALL(cudaGraphInstantiate, (cudaGraphExec_t *a, cudaGraph_t b, unsigned long long c), (a, b, c))
CUDA_CALL(cudaGraphLaunch, (cudaGraphExec_t a, cudaStream_t b), (a, b))
CUDA_RELEASE(cudaStreamSynchronize, (cudaStream_t a), (a))
CUDA_RELEASE(cudaFree, (void *a), (a))
CUDA_RELEASE(cudaFreeHost, (void *a), (a))
CUDA_RELEASE(cudaHostUnregister, (void *a), (a))
CUDA_RELEASE(cudaStreamDestroy, (cudaStream_t a), (a))
CUDA_RELEASE(cudaEventDestroy, (cudaEvent_t a), (a))
CUDA_RELEASE(cudaLibraryUnload, (cudaLibrary_t a), (a))
// clang-format on

// ---- Starting and ending

// A worker leaves without running exit handlers, and so without the usual search for leaks. The double's
// device memory is the host's, so this covers that too.
WRAPPER(_exit, void, (int status)) {
#ifdef __SANITIZE_ADDRESS__
  if (is_worker)
    __lsan_do_recoverable_leak_check();
#endif
  __real__exit(status); // NOLINT(bugprone-signal-handler): it is _exit
}

static void leave(int signal) {
  (void)signal;
  __wrap__exit(EXIT_FAILURE);
}

__attribute__((constructor)) static void set_trap(int argc, char **argv) {
  uv_replace_allocator(__real_malloc, __real_realloc, __real_calloc, free);
  is_worker = argc > 1 && strcmp(argv[1], "--worker") == 0;
  if (is_worker)
    signal(SIGTERM, leave);
  int file = argc > 1 && strcmp(argv[1], "--compile") == 0 ? -1 : open("trap", O_RDWR | O_CLOEXEC);
  if (file < 0)
    return;
  trap = __real_mmap(NULL, sizeof *trap, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
}

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
