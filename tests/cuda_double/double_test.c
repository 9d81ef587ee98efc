// Shows that the double catches what it is there to catch, and that the CUDA back end reports it. A fault is
// sticky, so each kernel runs in a process of its own.
#include "gpu/cuda/nvrtc.h"
#include "gpu/system.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 64, BLOCKS = 4 };

static const char SOURCE[] =
    "struct Args { int *out; unsigned *counter; volatile int *status; };\n"
    "#define KERNEL extern \"C\" __global__ void __launch_bounds__(64)\n"
    "KERNEL racy(Args a) {\n"
    "  __shared__ int cell;\n"
    "  if (threadIdx.x == 0) cell = 7;\n"
    "  a.out[threadIdx.x] = cell;\n"
    "}\n"
    "KERNEL warps(Args a) {\n"
    "  int t = threadIdx.x, *out = a.out + 6 * t;\n"
    "  out[0] = __shfl_up_sync(~0u, t, 2, 8);\n"
    "  out[1] = __shfl_down_sync(~0u, t + 0.5, 3, 8) * 2;\n"
    "  out[2] = __shfl_xor_sync(~0u, (long long)t << 40, 5) >> 40;\n"
    "  out[3] = __shfl_sync(~0u, t, 17, 16);\n"
    "  out[4] = __popc(__ballot_sync(~0u, t % 4 == 0)) + __reduce_max_sync(~0u, -t);\n"
    "  out[5] = __syncthreads_or(t == 63);\n"
    "}\n"
    "KERNEL meet(Args a) {\n"
    "  if (threadIdx.x > 0) return;\n"
    "  atomicAdd(a.counter, 1);\n"
    "  while (*(volatile unsigned *)a.counter < 4 && !*a.status) __nanosleep(0);\n"
    "  a.out[blockIdx.x] = *a.counter;\n"
    "}\n"
    "KERNEL half_barrier(Args) { if (threadIdx.x < 32) __syncthreads(); }\n"
    "KERNEL half_shuffle(Args) { if (threadIdx.x % 32 < 16) __shfl_down_sync(~0u, 1, 1); }\n"
    "KERNEL stuck_shuffle(Args) { if (threadIdx.x % 2) __syncwarp(); __syncthreads(); }\n";

typedef struct {
  const char *kernel;
  int blocks;
  bool cooperative, reversed, cancelled;
} Trial;

typedef struct {
  GmError error;
  int out[6 * THREADS];
} Outcome;

typedef struct {
  Blob image;
  Outcome *outcome; // shared with the child
  char said[1024];
} Bench;

static void try_kernel(const Bench *bench, Trial trial) {
  const Backend *cuda = &cuda_backend;
  GmError *error = &bench->outcome->error;
  DeviceFacts facts;
  Compiler compiler = {0};
  Function function = {0};
  atomic_bool cancelled = trial.cancelled;
  snprintf(function.name, sizeof function.name, "%s", trial.kernel);
  Device *device = cuda->open(0, &facts, &compiler, error);
  Stream *stream = device ? cuda->new_stream(device, &cancelled, error) : NULL;
  JobWords *words = stream ? cuda->begin_job(stream, error) : NULL;
  void *code = words ? cuda->load(device, bench->image.bytes, bench->image.size, error) : NULL;
  if (!code || !cuda->find(device, code, &function, error))
    return;
  const void *args[] = {bench->outcome->out, &words->counter, &words->status.word};
  if (cuda->launch(stream, &function, (Launch){trial.blocks, THREADS, 0, trial.cooperative}, args, error))
    cuda->wait(stream, NULL, error);
}

static const Outcome *run(Bench *bench, Trial trial, const char *spin_seconds) {
  if (!bench->image.bytes)
    skip();
  int log = memfd_create("log", MFD_CLOEXEC), status = -1;
  *bench->outcome = (Outcome){0};
  pid_t child = fork();
  if (child == 0) {
    dup2(log, STDERR_FILENO);
    setenv("GPUMAT_DOUBLE_ORDER", trial.reversed ? "reverse" : "forward", true);
    setenv("GPUMAT_DOUBLE_SECONDS", spin_seconds, true);
    try_kernel(bench, trial);
    _exit(0);
  }
  assert_int_equal(waitpid(child, &status, 0), child);
  ssize_t length = pread(log, bench->said, sizeof bench->said - 1, 0);
  bench->said[length > 0 ? length : 0] = '\0';
  close(log);
  assert_int_equal(status, 0);
  return bench->outcome;
}

static const int *output_of(Bench *bench, Trial trial) {
  const Outcome *outcome = run(bench, trial, "60");
  assert_string_equal(outcome->error.message, "");
  return outcome->out;
}

static void a_missing_barrier_shows_in_one_order(void **state) {
  assert_int_equal(output_of(*state, (Trial){"racy", 1})[THREADS - 1], 7);
  assert_int_not_equal(output_of(*state, (Trial){"racy", 1, .reversed = true})[THREADS - 1], 7);
}

static void warp_functions_follow_cuda(void **state) {
  const int *out = output_of(*state, (Trial){"warps", 1});
  const int of_thread_9[] = {9, 25, 12, 1, 8, 1}, of_thread_54[] = {52, 109, 51, 49, -24, 1};
  assert_memory_equal(out + 6 * 9, of_thread_9, sizeof of_thread_9);
  assert_memory_equal(out + 6 * 54, of_thread_54, sizeof of_thread_54);
}

static void blocks_can_wait_for_each_other(void **state) {
  const int all_came[] = {BLOCKS, BLOCKS, BLOCKS, BLOCKS};
  assert_memory_equal(output_of(*state, (Trial){"meet", BLOCKS, .cooperative = true}), all_came,
                      sizeof all_came);
}

static void a_cancel_reaches_a_running_kernel(void **state) {
  assert_int_equal(output_of(*state, (Trial){"meet", 1, .cancelled = true})[0], 1);
}

static void a_refused_launch_is_not_sticky(void **state) {
  const GmError *error = &run(*state, (Trial){"meet", BLOCKS + 1, .cooperative = true}, "60")->error;
  assert_int_equal(error->code, GM_CUDA_ERROR);
  assert_string_equal(error->cuda.launch, "cudaErrorCooperativeLaunchTooLarge");
  assert_string_equal(error->cuda.sync, "cudaSuccess");
  assert_false(error->cuda.sticky);
}

static void faults_surface_at_the_synchronisation(void **state) {
  Bench *bench = *state;
  const struct {
    const char *kernel, *said;
    int number;
  } faults[] = {{"half_barrier", "divergent barrier", 719},
                {"half_shuffle", "divergent shuffle", 719},
                {"stuck_shuffle", "deadlock", 719},
                {"meet", "still spinning", 702}};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
    const GmError *error = &run(bench, (Trial){faults[i].kernel, 1}, "0.01")->error;
    assert_contains(bench->said, faults[i].said);
    assert_int_equal(error->code, GM_CUDA_ERROR);
    assert_string_equal(error->cuda.launch, "cudaSuccess");
    assert_contains(error->cuda.sync, "cudaErrorLaunch");
    assert_string_equal(error->cuda.kernel, faults[i].kernel);
    assert_int_equal(error->cuda.number, faults[i].number);
    assert_true(error->cuda.sticky);
  }
}

static void code_that_one_gpu_lacks_is_refused(void **state) {
  (void)state;
  static const struct {
    const char *condition, *statement;
    bool is_accepted;
  } CASES[] = {
      {"__CUDA_ARCH__ >= 800", "*x = __reduce_add_sync(~0u, __ldg(x))", true},
      {"__CUDA_ARCH__", "*x = __reduce_add_sync(~0u, __ldg(x))", false},
      {"__CUDA_ARCH__ >= 900", "asm(\"max.s16x2 %0, %0, %0;\" : \"+r\"(*x))", true},
      {"__CUDA_ARCH__", "asm(\"max.s16\" \"x2 %0, %0, %0;\" : \"+r\"(*x))", false},
      {"__CUDA_ARCH__", "asm(\"ld.global.L2::256B.s32 %0, [%1];\" : \"=r\"(*x) : \"l\"(x + 1))", false},
      {"__CUDA_ARCH__ >= 900", "asm(\"nonsense %0;\" : \"+r\"(*x))", false},
  };
  Nvrtc nvrtc;
  int major = 0, minor;
  setenv("GPUMAT_DOUBLE_NVRTC", "1", true);
#ifdef __SANITIZE_ADDRESS__ // which would list the real NVRTC's leaks
  skip();
#endif
  if (!nvrtc_open(NULL, &nvrtc, &(GmError){0}) || nvrtc.version(&major, &minor) != 0 || major == 0)
    skip();
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    char source[256];
    snprintf(source, sizeof source, "extern \"C\" __global__ void f(int *x) {\n#if %s\n%s;\n#endif\n}",
             CASES[i].condition, CASES[i].statement);
    assert_int_equal(nvrtc_compile_source(&nvrtc, source, "sm_90", -1), CASES[i].is_accepted);
  }
}

static int compile_kernels(void **state) {
  static Bench bench;
  *state = &bench;
  bench.outcome = mmap(NULL, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Nvrtc nvrtc;
  GmError error = {0};
  if (!nvrtc_open(NULL, &nvrtc, &error)) {
    printf("[ SKIPPED  ] EVERY CASE: %s\n", error.message);
    return 0;
  }
  unsetenv("GPUMAT_DOUBLE_NVRTC");
  unsetenv("GPUMAT_DOUBLE_SOURCES"); // these are not the product's kernels
  int image = memfd_create("image", MFD_CLOEXEC);
  bool compiled =
      nvrtc_compile_source(&nvrtc, SOURCE, "sm_90", image) && read_whole_file(image, &bench.image);
  close(image);
  return compiled && bench.outcome != MAP_FAILED ? 0 : -1;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_missing_barrier_shows_in_one_order),
      cmocka_unit_test(warp_functions_follow_cuda),
      cmocka_unit_test(blocks_can_wait_for_each_other),
      cmocka_unit_test(a_cancel_reaches_a_running_kernel),
      cmocka_unit_test(a_refused_launch_is_not_sticky),
      cmocka_unit_test(faults_surface_at_the_synchronisation),
      cmocka_unit_test(code_that_one_gpu_lacks_is_refused),
  };
  return cmocka_run_group_tests(tests, compile_kernels, NULL);
}
