// Loads compiled kernels.
#include "gpu/cuda/cuda.h"

#include <stdlib.h>
#include <string.h>

// CUDA loads lazily, and may read the image again long after it was handed over.
typedef struct {
  cudaLibrary_t library;
  void *image;
} Code;

void *cuda_load(Device *device, const void *image, size_t bytes, GmError *error) {
  (void)device;
  Code *code = malloc(sizeof *code);
  void *copy = malloc(bytes);
  if (!code || !copy) {
    gm_fail_memory(error);
  } else {
    code->image = memcpy(copy, image, bytes);
    if (cuda_ok(cudaLibraryLoadData(&code->library, copy, NULL, NULL, 0, NULL, NULL, 0), "loading a kernel",
                error))
      return code;
  }
  free(copy);
  free(code);
  return NULL;
}

void cuda_unload(Device *device, void *loaded) {
  Code *code = loaded;
  atomic_fetch_add(&device->unloads, 1);
  (void)cudaLibraryUnload(
      code->library); // only a sticky error can fail this, and the next job meets that too
  free(code->image);
  free(code);
}

bool cuda_find(Device *device, void *code, Function *function, GmError *error) {
  cudaKernel_t kernel;
  struct cudaFuncAttributes attributes;
  if (!cuda_ok(cudaLibraryGetKernel(&kernel, ((Code *)code)->library,
                                    function->symbol ? function->symbol : function->name),
               "looking for a kernel", error) ||
      !cuda_ok(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel", error))
    return false;
  function->handle = kernel;
  function->registers = attributes.numRegs;
  function->most_threads = attributes.maxThreadsPerBlock;
  function->shared_bytes = attributes.sharedSizeBytes;
  function->local_bytes = attributes.localSizeBytes;
  int room = device->shared_bytes_per_block - (int)attributes.sharedSizeBytes;
  return cuda_ok(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room),
                 "granting a kernel its shared memory", error);
}

int cuda_resident_blocks(Device *device, const Function *function, int threads, size_t shared_bytes,
                         GmError *error) {
  int blocks = 0;
  cudaError_t result =
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function->handle, threads, shared_bytes);
  return cuda_ok(result, "reckoning occupancy", error) ? blocks * device->processors : 0;
}
