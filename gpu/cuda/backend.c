// Opens a GPU, and holds its memory.
#include "gpu/cuda/cuda.h"
#include "gpu/cuda/nvrtc.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_COPY_THREADS = 12 };

bool cuda_enter(const Device *device, GmError *error) {
  return cuda_ok(cudaSetDevice(device->ordinal), "being selected", error);
}

static bool count_devices(Device *device, GmError *error) {
  int driver = 0;
  cudaError_t result = cudaGetDeviceCount(&device->count);
  if (result == cudaErrorInsufficientDriver && cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0)
    return gm_fail(error, GM_NO_DEVICE,
                   "the NVIDIA driver supports CUDA %d.%d, and this build needs %d; update the driver",
                   driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  if (result == cudaErrorInsufficientDriver)
    return gm_fail(error, GM_NO_DEVICE, "no NVIDIA driver is installed");
  if (result != cudaSuccess)
    return gm_fail(error, GM_NO_DEVICE, "CUDA finds no GPU: %s (%s)", cudaGetErrorString(result),
                   cudaGetErrorName(result));
  if (device->ordinal >= device->count)
    return gm_fail(error, GM_NO_DEVICE, "there is no cuda:%d; CUDA finds %d GPUs", device->ordinal,
                   device->count);
  return true;
}

static bool read_facts(Device *device, DeviceFacts *facts, GmError *error) {
  struct cudaDeviceProp properties;
  if (!cuda_ok(cudaGetDeviceProperties(&properties, device->ordinal), "describing itself", error))
    return false;
  device->processors = properties.multiProcessorCount;
  // A card from before Volta has no larger amount to opt in to, and may report none.
  device->shared_bytes_per_block =
      properties.sharedMemPerBlockOptin ? (int)properties.sharedMemPerBlockOptin : 48 << 10;
  *facts = (DeviceFacts){.architecture = 10 * properties.major + properties.minor,
                         .ordinal = device->ordinal,
                         .gpu_count = device->count,
                         .processors = device->processors,
                         .memory_bytes = (int64_t)properties.totalGlobalMem,
                         .shared_bytes_per_block = device->shared_bytes_per_block};
  snprintf(facts->label, sizeof facts->label, "cuda:%d", device->ordinal);
  snprintf(facts->name, sizeof facts->name, "%s", properties.name);
  return true;
}

static Device *open_device(int ordinal, DeviceFacts *facts, Compiler *compiler, GmError *error) {
  Device *device = malloc(sizeof *device);
  if (!device) {
    gm_fail_memory(error);
    return NULL;
  }
  int processors = host_processors();
  *device = (Device){.ordinal = ordinal,
                     .copy_threads = processors < MOST_COPY_THREADS ? processors : MOST_COPY_THREADS,
                     .mutex = PTHREAD_MUTEX_INITIALIZER};
  bool exists = count_devices(device, error);
  facts->gpu_count = device->count;
  if (exists && read_facts(device, facts, error) &&
      nvrtc_describe(facts->architecture, compiler, device->compiler, sizeof device->compiler, error) &&
      cuda_enter(device, error) &&
      cuda_ok(cudaDeviceGetStreamPriorityRange(&device->bulk_priority, &device->urgent_priority), "starting",
              error))
    return device;
  free(device);
  return NULL;
}

static void describe(Device *device, GmWriter *writer, GmOpenMap *facts) {
  static const struct {
    const char *key;
    enum cudaDeviceAttr attribute;
  } ATTRIBUTES[] = {
      {"threads_per_sm", cudaDevAttrMaxThreadsPerMultiProcessor},
      {"blocks_per_sm", cudaDevAttrMaxBlocksPerMultiprocessor},
      {"registers_per_sm", cudaDevAttrMaxRegistersPerMultiprocessor},
      {"shared_bytes_per_sm", cudaDevAttrMaxSharedMemoryPerMultiprocessor},
      {"shared_bytes_per_block", cudaDevAttrMaxSharedMemoryPerBlockOptin},
      {"constant_bytes", cudaDevAttrTotalConstantMemory},
      {"l2_bytes", cudaDevAttrL2CacheSize},
  };
  gm_write_key(writer, facts, "device_count");
  gm_write_integer(writer, device->count);
  gm_write_key(writer, facts, "compiler");
  gm_write_string(writer, device->compiler);
  for (size_t i = 0; i < sizeof ATTRIBUTES / sizeof *ATTRIBUTES; i++) {
    int value;
    if (cudaDeviceGetAttribute(&value, ATTRIBUTES[i].attribute, device->ordinal) != cudaSuccess)
      continue;
    gm_write_key(writer, facts, ATTRIBUTES[i].key);
    gm_write_integer(writer, value);
  }
}

static void *allocate(Device *device, size_t bytes, GmError *error) {
  (void)device;
  void *memory = NULL;
  cudaError_t result = cudaMalloc(&memory, bytes);
  if (result != cudaErrorMemoryAllocation)
    return cuda_ok(result, "allocating memory", error) ? memory : NULL;
  (void)cudaGetLastError();
  return NULL;
}

// Only a sticky error can fail this, and the next job meets that too.
static void release(Device *device, void *memory) {
  if (cudaSetDevice(device->ordinal) == cudaSuccess)
    (void)cudaFree(memory);
}

static int64_t free_bytes(Device *device) {
  (void)device;
  size_t unused, total;
  return cudaMemGetInfo(&unused, &total) == cudaSuccess ? (int64_t)unused : 0;
}

static int driver_version(void) {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

const Backend cuda_backend = {
    .name = "cuda",
    .open = open_device,
    .describe = describe,
    .alloc = allocate,
    .free = release,
    .free_bytes = free_bytes,
    .new_stream = cuda_new_stream,
    .begin_job = cuda_begin_job,
    .begin_quick_jobs = cuda_begin_quick_jobs,
    .await_signal = cuda_await_signal,
    .lower_priority = cuda_lower_priority,
    .wait = cuda_wait,
    .end_job = cuda_end_job,
    .readback = cuda_readback,
    .fill = cuda_fill,
    .copy = cuda_copy,
    .upload = cuda_upload,
    .download = cuda_download,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .download_to_file = cuda_download_to_file,
    .upload_beside = cuda_upload_beside,
    .compile = nvrtc_compile,
    .load = cuda_load,
    .unload = cuda_unload,
    .find = cuda_find,
    .resident_blocks = cuda_resident_blocks,
    .launch = cuda_launch,
    .room_to_multiply = cuda_room_to_multiply,
    .multiply = cuda_multiply,
    .find_compiler = nvrtc_find_compiler,
    .compile_foreign = nvrtc_compile_foreign,
    .alloc_fenced = cuda_alloc_fenced,
    .run_foreign = cuda_run_foreign,
    .driver_version = driver_version,
};
