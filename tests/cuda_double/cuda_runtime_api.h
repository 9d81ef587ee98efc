// The part of cudart's interface that gpu/cuda uses, so that the double builds without a toolkit.
#ifndef GPUMAT_TESTS_CUDA_DOUBLE_CUDA_RUNTIME_API_H
#define GPUMAT_TESTS_CUDA_DOUBLE_CUDA_RUNTIME_API_H

#include <stddef.h>

#define CUDART_VERSION 13000

#define DOUBLE_ERRORS(X)                                                                                     \
  X(cudaSuccess, 0)                                                                                          \
  X(cudaErrorInvalidValue, 1)                                                                                \
  X(cudaErrorMemoryAllocation, 2)                                                                            \
  X(cudaErrorInvalidConfiguration, 9)                                                                        \
  X(cudaErrorInsufficientDriver, 35)                                                                         \
  X(cudaErrorInvalidDevice, 101)                                                                             \
  X(cudaErrorInvalidKernelImage, 200)                                                                        \
  X(cudaErrorSymbolNotFound, 500)                                                                            \
  X(cudaErrorNotReady, 600)                                                                                  \
  X(cudaErrorLaunchTimeout, 702)                                                                             \
  X(cudaErrorLaunchFailure, 719)                                                                             \
  X(cudaErrorCooperativeLaunchTooLarge, 720)

#define DOUBLE_ERROR_CONSTANT(name, number) name = (number),
typedef enum { DOUBLE_ERRORS(DOUBLE_ERROR_CONSTANT) } cudaError_t;

typedef struct DoubleStream *cudaStream_t;
typedef struct DoubleEvent *cudaEvent_t;
typedef struct DoubleLibrary *cudaLibrary_t;
typedef struct DoubleKernel *cudaKernel_t;
typedef struct DoubleGraph *cudaGraph_t, *cudaGraphNode_t, *cudaGraphExec_t;

typedef struct {
  unsigned x, y, z;
} dim3;

enum { cudaStreamNonBlocking = 1, cudaEventDefault = 0, cudaHostAllocDefault = 0, cudaHostAllocMapped = 2 };
enum { cudaHostRegisterDefault = 0 };
enum cudaMemcpyKind { cudaMemcpyDefault };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaDeviceAttr {
  cudaDevAttrMaxThreadsPerMultiProcessor,
  cudaDevAttrMaxBlocksPerMultiprocessor,
  cudaDevAttrMaxRegistersPerMultiprocessor,
  cudaDevAttrMaxSharedMemoryPerMultiprocessor,
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrTotalConstantMemory,
  cudaDevAttrL2CacheSize
};

struct cudaDeviceProp {
  char name[256];
  int major, minor, multiProcessorCount;
  size_t totalGlobalMem, sharedMemPerBlockOptin;
};

struct cudaFuncAttributes {
  int numRegs, maxThreadsPerBlock;
  size_t sharedSizeBytes, localSizeBytes;
};

struct cudaKernelNodeParams {
  void *func;
  dim3 gridDim, blockDim;
  unsigned sharedMemBytes;
  void **kernelParams;
};

const char *cudaGetErrorName(cudaError_t error);
const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError(void);

cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest);

cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaFree(void *memory);
cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void *memory);
cudaError_t cudaHostRegister(void *memory, size_t bytes, unsigned flags);
cudaError_t cudaHostUnregister(void *memory);
cudaError_t cudaMemGetInfo(size_t *unused, size_t *total);

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *made, unsigned flags, int priority);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *image, void *jit_options,
                                void **jit_values, unsigned jit_count, void *options, void **values,
                                unsigned count);
cudaError_t cudaLibraryUnload(cudaLibrary_t library);
cudaError_t cudaLibraryGetKernel(cudaKernel_t *found, cudaLibrary_t library, const char *name);
cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel);
cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value);
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel, int threads,
                                                          size_t shared_bytes);
cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **args, size_t shared_bytes,
                             cudaStream_t stream);
cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **args,
                                        size_t shared_bytes, cudaStream_t stream);

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags);
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t after_count, const struct cudaKernelNodeParams *kernel);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *made, cudaGraph_t graph, unsigned long long flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph);

#endif
