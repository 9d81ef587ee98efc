#include "gpu/occupancy.h"
#include "support/testing.h"

#ifdef HAS_CALCULATOR
#include <cuda_occupancy.h>

static int ask_calculator(const Architecture *gpu, BlockNeeds needs) {
  cudaOccDeviceProp device = {.computeMajor = gpu->number / 10,
                              .computeMinor = gpu->number % 10,
                              .maxThreadsPerBlock = 1024,
                              .maxThreadsPerMultiprocessor = gpu->threads,
                              .regsPerBlock = gpu->block_registers,
                              .regsPerMultiprocessor = gpu->registers,
                              .warpSize = 32,
                              .sharedMemPerBlock = 48 << 10,
                              .sharedMemPerMultiprocessor = (size_t)gpu->shared_bytes,
                              .numSms = 1,
                              .sharedMemPerBlockOptin = (size_t)gpu->block_shared_bytes,
                              .reservedSharedMemPerBlock = gpu->number >= 80 ? 1024 : 0};
  cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024,
                                  .numRegs = (int)needs.registers,
                                  .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                  .maxDynamicSharedSizeBytes = (size_t)gpu->block_shared_bytes,
                                  .numBlockBarriers = (int)needs.barriers};
  cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
  cudaOccResult result = {0};
  cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(
      &result, &device, &kernel, &state, (int)needs.threads, (size_t)needs.shared_bytes);
  return error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}
#else
static int ask_calculator(const Architecture *gpu, BlockNeeds needs) {
  (void)gpu, (void)needs;
  return -1;
}
#endif

static void compare(const Architecture *gpu, BlockNeeds needs) {
  int ours = occupancy_of(gpu, needs).per_sm, theirs = ask_calculator(gpu, needs);
  if (ours != theirs)
    fail_msg("sm_%d, %d threads, %d registers, %d bytes: %d blocks, not %d", gpu->number, (int)needs.threads,
             (int)needs.registers, (int)needs.shared_bytes, ours, theirs);
}

static void it_agrees_with_the_toolkits_calculator(void **state) {
  (void)state;
  int compared = 0;
  const Architecture *gpu;
  for (size_t i = 0; (gpu = architecture_at(i)); i++) {
    if (ask_calculator(gpu, (BlockNeeds){32}) < 0) // too old for it, or too new
      continue;
    compared++;
    for (int threads = 1; threads < 1100; threads += 31) {
      for (int registers = 0; registers <= gpu->thread_registers; registers++)
        compare(gpu, (BlockNeeds){threads, registers, 0, registers % 17});
      for (int bytes = 0; bytes < 240 << 10; bytes += 127 + bytes / 64)
        compare(gpu, (BlockNeeds){threads, 24, bytes});
    }
    compare(gpu, (BlockNeeds){32, 24, gpu->block_shared_bytes});
    compare(gpu, (BlockNeeds){32, 24, gpu->block_shared_bytes + 1});
  }
  if (compared == 0)
    skip();
  assert_true(compared >= 15);
}

static void assert_limit(int architecture, BlockNeeds needs, int per_sm, Limit limit) {
  Occupancy occupancy = occupancy_of(architecture_near(architecture), needs);
  assert_int_equal(occupancy.per_sm, per_sm);
  assert_int_equal(occupancy.limit, limit);
}

// The calculator has dropped Fermi: 48 warps, 8 blocks, 32768 registers in units of 64, and 48 KiB.
static void fermi_follows_its_published_sizes(void **state) {
  (void)state;
  assert_limit(20, (BlockNeeds){128}, 8, BY_BLOCKS);
  assert_limit(20, (BlockNeeds){1024}, 1, BY_THREADS);
  assert_limit(20, (BlockNeeds){256, 20}, 6, BY_THREADS);
  assert_limit(20, (BlockNeeds){256, 21}, 5, BY_REGISTERS);
  assert_limit(20, (BlockNeeds){32, 64}, 0, BY_REGISTERS);
  assert_limit(20, (BlockNeeds){64, 8, 16385}, 2, BY_SHARED);
}

static void absurd_sizes_fit_nowhere(void **state) {
  (void)state;
  assert_limit(90, (BlockNeeds){INT64_MAX, 8}, 0, BY_THREADS);
  assert_limit(90, (BlockNeeds){32, INT64_MAX}, 0, BY_REGISTERS);
  assert_limit(90, (BlockNeeds){32, 8, INT64_MAX}, 0, BY_SHARED);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(it_agrees_with_the_toolkits_calculator),
      cmocka_unit_test(fermi_follows_its_published_sizes),
      cmocka_unit_test(absurd_sizes_fit_nowhere),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
