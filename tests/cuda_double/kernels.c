// Loads and launches kernels. A "cubin" is a shared library after its size. A few host threads take a grid's
// blocks in order, as multiprocessors do, so blocks that wait for one another make progress.
#include "double.h"
#include "gpu/cpu/code.h"
#include "gpu/system.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RESIDENT_BLOCKS = PROCESSORS * BLOCKS_PER_PROCESSOR, MOST_ARGS_BYTES = 4096 };

struct DoubleKernel {
  struct DoubleKernel *next;
  char name[64];
  const SimEntry *entry;
};

struct DoubleLibrary {
  void *code;
  struct DoubleKernel *kernels;
};

typedef struct {
  Grid grid;
  atomic_uint next_block;
  void *pointers[SIM_MOST_ARGS];
  _Alignas(16) char args[MOST_ARGS_BYTES];
} QueuedLaunch;

static void *find_symbol(void *code, const char *prefix, const char *name) {
  GmError error = {0};
  Function symbol = {0};
  snprintf(symbol.name, sizeof symbol.name, "%s%s", prefix, name);
  return cpu_find(NULL, code, &symbol, &error) ? symbol.handle : NULL;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *image, void *jit_options,
                                void **jit_values, unsigned jit_count, void *options, void **values,
                                unsigned count) {
  (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
  GmError error = {0};
  size_t bytes;
  memcpy(&bytes, image, sizeof bytes);
  void *code = cpu_load(NULL, (const char *)image + sizeof bytes, bytes, &error);
  const Simulator **host = code ? find_symbol(code, "sim_", "host") : NULL;
  if (!host || !(*library = calloc(1, sizeof **library))) {
    fprintf(stderr, "CUDA double: %s\n", error.message);
    return cudaErrorInvalidKernelImage;
  }
  *host = &simulator;
  (*library)->code = code;
  return cudaSuccess;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  while (library->kernels) {
    cudaKernel_t kernel = library->kernels;
    library->kernels = kernel->next;
    free(kernel);
  }
  cpu_unload(NULL, library->code);
  free(library);
  return sticky_error();
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *found, cudaLibrary_t library, const char *name) {
  const SimEntry *entry = find_symbol(library->code, "sim_entry_", name);
  if (!entry)
    return cudaErrorSymbolNotFound;
  cudaKernel_t kernel = malloc(sizeof *kernel);
  if (!kernel)
    return cudaErrorMemoryAllocation;
  *kernel = (struct DoubleKernel){.next = library->kernels, .entry = entry};
  snprintf(kernel->name, sizeof kernel->name, "%s", name);
  *found = library->kernels = kernel;
  return sticky_error();
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel) {
  (void)kernel;
  *attributes = (struct cudaFuncAttributes){.numRegs = 32, .maxThreadsPerBlock = MOST_THREADS};
  return sticky_error();
}

cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value) {
  (void)kernel, (void)attribute;
  return value < 0 || value > SHARED_BYTES ? cudaErrorInvalidValue : sticky_error();
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel, int threads,
                                                          size_t shared_bytes) {
  (void)kernel;
  *blocks = threads <= MOST_THREADS && shared_bytes <= SHARED_BYTES ? BLOCKS_PER_PROCESSOR : 0;
  return sticky_error();
}

// A library's thread-local storage is exactly its shared memory, which a new block must not find zeroed.
static int soil_shared_memory(struct dl_phdr_info *library, size_t size, void *entry) {
  (void)size;
  bool is_ours = false;
  size_t shared_bytes = 0;
  for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++) {
    is_ours |=
        part->p_type == PT_LOAD && (uintptr_t)entry - library->dlpi_addr - part->p_vaddr < part->p_memsz;
    shared_bytes = part->p_type == PT_TLS ? part->p_memsz : shared_bytes;
  }
  if (is_ours && library->dlpi_tls_data)
    memset(library->dlpi_tls_data, FRESH_BYTE, shared_bytes);
  return is_ours;
}

static bool run_blocks(void *context, int rank, GmError *error) {
  (void)rank, (void)error;
  QueuedLaunch *launch = context;
  launch->grid.entry->make_shared_memory();
  unsigned index;
  while ((index = atomic_fetch_add(&launch->next_block, 1)) < launch->grid.blocks &&
         sticky_error() == cudaSuccess) {
    dl_iterate_phdr(soil_shared_memory, (void *)launch->grid.entry);
    run_block(&launch->grid, index);
  }
  return true;
}

static void run_grid(void *context) {
  QueuedLaunch *launch = context;
  const char *seconds = getenv("GPUMAT_DOUBLE_SECONDS");
  launch->grid.deadline = clock_seconds() + (seconds ? strtod(seconds, NULL) : 60);
  GmError error = {0};
  run_on_threads(launch->grid.blocks < RESIDENT_BLOCKS ? (int)launch->grid.blocks : RESIDENT_BLOCKS,
                 run_blocks, launch, &error);
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **args, size_t shared_bytes,
                             cudaStream_t stream) {
  const struct DoubleKernel *kernel = function;
  size_t args_bytes = 0, places[SIM_MOST_ARGS];
  for (size_t i = 0; i < kernel->entry->arg_count; i++) {
    places[i] = args_bytes;
    args_bytes += (kernel->entry->arg_bytes[i] + 15) / 16 * 16;
  }
  if (grid.x == 0 || block.x == 0 || block.x > MOST_THREADS || grid.y * grid.z * block.y * block.z != 1)
    return cudaErrorInvalidConfiguration;
  if (shared_bytes > SHARED_BYTES || args_bytes > MOST_ARGS_BYTES)
    return cudaErrorInvalidValue;
  QueuedLaunch *launch = malloc(sizeof *launch);
  if (launch) {
    *launch = (QueuedLaunch){.grid = {kernel->name, kernel->entry, launch->pointers, grid.x, block.x}};
    for (size_t i = 0; i < kernel->entry->arg_count; i++)
      launch->pointers[i] = memcpy(launch->args + places[i], args[i], kernel->entry->arg_bytes[i]);
  }
  return enqueue(stream, run_grid, launch);
}

cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **args,
                                        size_t shared_bytes, cudaStream_t stream) {
  return grid.x > RESIDENT_BLOCKS ? cudaErrorCooperativeLaunchTooLarge
                                  : cudaLaunchKernel(kernel, grid, block, args, shared_bytes, stream);
}

// ---- Graphs, of one kernel with one argument

struct DoubleGraph {
  struct cudaKernelNodeParams kernel;
  _Alignas(16) char args[MOST_ARGS_BYTES];
};

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags) {
  (void)flags;
  *graph = calloc(1, sizeof **graph);
  return *graph ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t after_count, const struct cudaKernelNodeParams *kernel) {
  const SimEntry *entry = ((const struct DoubleKernel *)kernel->func)->entry;
  if (graph->kernel.func || after || after_count > 0 || entry->arg_count != 1 ||
      entry->arg_bytes[0] > MOST_ARGS_BYTES)
    return cudaErrorInvalidValue;
  graph->kernel = *kernel;
  memcpy(graph->args, kernel->kernelParams[0], entry->arg_bytes[0]);
  *node = graph;
  return sticky_error();
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *made, cudaGraph_t graph, unsigned long long flags) {
  cudaError_t result = cudaGraphCreate(made, (unsigned)flags);
  if (result == cudaSuccess)
    **made = *graph;
  return result;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  const struct cudaKernelNodeParams *kernel = &graph->kernel;
  return cudaLaunchKernel(kernel->func, kernel->gridDim, kernel->blockDim, (void *[]){graph->args},
                          kernel->sharedMemBytes, stream);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  free(graph);
  return sticky_error();
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return cudaGraphDestroy(graph); }
