// CUDA's errors, in plain words. Numbers are used because toolkits differ in which names they know.
#include "gpu/cuda/cuda.h"

#include <stdio.h>

typedef struct {
  int number;
  bool sticky; // the process can make no further CUDA call
  const char *meaning;
} KnownError;

static const KnownError KNOWN_ERRORS[] = {
    {9, false, "the grid or block has a size that this GPU does not allow"},
    {209, false, "the code was compiled for another kind of GPU"},
    {214, true, "the GPU's memory has an error that it cannot correct"},
    {226, true, "the GPU contained a hardware error"},
    {700, true, "a thread read or wrote an address outside its memory"},
    {701, false, "a block needs more registers or shared memory than the GPU has"},
    {702, true, "a kernel ran for longer than the display's watchdog allows"},
    {710, true, "an assertion in a kernel failed"},
    {714, true, "a thread's stack overflowed or was overwritten"},
    {715, true, "a thread met an illegal instruction"},
    {716, true, "a thread read or wrote at an address that is not aligned for its type"},
    {717, true, "a thread used an address in the wrong kind of memory"},
    {718, true, "a thread jumped to an invalid address"},
    {719, true, "a kernel crashed, most often by a bad pointer or an access outside shared memory"},
    {720, false, "more blocks must run at once than the GPU can hold"},
    {721, true, "a kernel left tensor memory allocated"},
    {810, true, "the multi-process service ended this process's work"},
    {911, true, "a device outside the GPU reported an error"},
    {999, true, "the driver reported an error that it cannot name"},
};

static KnownError look_up(cudaError_t result) {
  for (size_t i = 0; i < sizeof KNOWN_ERRORS / sizeof *KNOWN_ERRORS; i++)
    if (KNOWN_ERRORS[i].number == (int)result)
      return KNOWN_ERRORS[i];
  return (KnownError){(int)result, false, cudaGetErrorString(result)};
}

// A sticky error outranks an earlier one, since it ends the worker.
static GmCudaDetail *fail(cudaError_t result, const char *circumstance, GmError *error) {
  KnownError known = look_up(result);
  (void)cudaGetLastError(); // clears an error that is not sticky
  if (known.sticky && !error->cuda.sticky)
    *error = (GmError){0};
  if (error->code != GM_OK)
    return NULL;
  gm_fail(error, result == cudaErrorMemoryAllocation ? GM_OUT_OF_MEMORY : GM_CUDA_ERROR,
          "%s: %s (%s, CUDA error %d)", circumstance, known.meaning, cudaGetErrorName(result), known.number);
  error->cuda.number = known.number;
  error->cuda.sticky = known.sticky;
  return &error->cuda;
}

static void name_errors(GmCudaDetail *detail, const char *kernel, cudaError_t launch, cudaError_t sync) {
  if (!detail)
    return;
  snprintf(detail->launch, sizeof detail->launch, "%s", cudaGetErrorName(launch));
  snprintf(detail->sync, sizeof detail->sync, "%s", cudaGetErrorName(sync));
  snprintf(detail->kernel, sizeof detail->kernel, "%s", kernel);
}

bool cuda_ok(cudaError_t result, const char *doing, GmError *error) {
  if (result == cudaSuccess)
    return true;
  char circumstance[128];
  snprintf(circumstance, sizeof circumstance, "the GPU failed while %s", doing);
  bool deferred = look_up(result).sticky;
  name_errors(fail(result, circumstance, error), "", deferred ? cudaSuccess : result,
              deferred ? result : cudaSuccess);
  return false;
}

bool cuda_fail_kernel(const char *kernel, bool ran_alone, cudaError_t launch, cudaError_t sync,
                      GmError *error) {
  char circumstance[128];
  bool at_launch = launch != cudaSuccess && !look_up(sync).sticky;
  snprintf(circumstance, sizeof circumstance, "kernel %s %s", kernel,
           at_launch   ? "could not be launched"
           : ran_alone ? "failed while running"
                       : "(or one before it) failed while running");
  name_errors(fail(at_launch ? launch : sync, circumstance, error), kernel, launch, sync);
  return false;
}
