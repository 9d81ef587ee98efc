// A small GPU whose memory is the host's. Allocations have their exact size, so that ASan sees a stray
// access.
#include "double.h"
#include "gpu/cuda/cuda.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const size_t ALIGNMENT = 256;

static _Atomic cudaError_t sticky;
static atomic_size_t used_bytes;

static size_t memory_bytes(void) {
  const char *bytes = getenv("GPUMAT_DOUBLE_BYTES");
  return bytes ? strtoull(bytes, NULL, 10) : (size_t)512 << 20;
}

cudaError_t sticky_error(void) { return sticky; }
void set_sticky_error(cudaError_t error) { sticky = error; }

const char *cudaGetErrorName(cudaError_t error) {
#define NAME_CASE(name, number)                                                                              \
  case name:                                                                                                 \
    return #name;
  switch (error) { DOUBLE_ERRORS(NAME_CASE) }
  return "cudaErrorUnknown";
}

const char *cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }
cudaError_t cudaGetLastError(void) { return sticky; }

cudaError_t cudaDriverGetVersion(int *version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? sticky : cudaErrorInvalidDevice; }

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
  *properties = (struct cudaDeviceProp){"CUDA test double", 9, 0, PROCESSORS, memory_bytes(), SHARED_BYTES};
  return cudaSetDevice(device);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
  static const int VALUES[] = {
      [cudaDevAttrMaxThreadsPerMultiProcessor] = BLOCKS_PER_PROCESSOR * MOST_THREADS,
      [cudaDevAttrMaxBlocksPerMultiprocessor] = BLOCKS_PER_PROCESSOR,
      [cudaDevAttrMaxRegistersPerMultiprocessor] = 1 << 16,
      [cudaDevAttrMaxSharedMemoryPerMultiprocessor] = BLOCKS_PER_PROCESSOR * SHARED_BYTES,
      [cudaDevAttrMaxSharedMemoryPerBlockOptin] = SHARED_BYTES,
      [cudaDevAttrTotalConstantMemory] = 1 << 16,
      [cudaDevAttrL2CacheSize] = 1 << 20,
  };
  *value = VALUES[attribute];
  return cudaSetDevice(device);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  *least = 0;
  *greatest = -1;
  return sticky;
}

cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned flags) {
  (void)flags;
  if (sticky != cudaSuccess)
    return sticky;
  if (posix_memalign(memory, ALIGNMENT, bytes) != 0)
    return cudaErrorMemoryAllocation;
  memset(*memory, FRESH_BYTE, bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory) {
  free(memory);
  return sticky;
}

// Tests count these lines in the daemon's log.
cudaError_t cudaHostRegister(void *memory, size_t bytes, unsigned flags) {
  (void)memory, (void)flags;
  if (getenv("GPUMAT_DOUBLE_PINS"))
    fprintf(stderr, "pinned %zu\n", bytes);
  return sticky;
}

cudaError_t cudaHostUnregister(void *memory) {
  (void)memory;
  if (getenv("GPUMAT_DOUBLE_PINS"))
    fprintf(stderr, "let go\n");
  return sticky;
}

cudaError_t cudaMalloc(void **memory, size_t bytes) {
  cudaError_t result =
      used_bytes + bytes > memory_bytes() ? cudaErrorMemoryAllocation : cudaHostAlloc(memory, bytes, 0);
  if (result == cudaSuccess)
    used_bytes += malloc_usable_size(*memory);
  return result;
}

cudaError_t cudaFree(void *memory) {
  used_bytes -= malloc_usable_size(memory);
  return cudaFreeHost(memory);
}

cudaError_t cudaMemGetInfo(size_t *unused, size_t *total) {
  size_t used = used_bytes;
  *unused = used < memory_bytes() ? memory_bytes() - used : 0;
  *total = memory_bytes();
  return sticky;
}

// Stands in for gpu/cuda/fence.c, which needs the driver.
void *cuda_alloc_fenced(Device *device, size_t bytes) {
  (void)device, (void)bytes;
  return NULL;
}
