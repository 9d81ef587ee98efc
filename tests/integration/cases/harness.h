// Runs one list of cases on every executor that is present, each through a real daemon, and says which it
// skipped. A case is a cmocka test whose *state is the TestExecutor.
//
//   GPUMAT_TEST_EXECUTORS  some of reference,cpu,cpu-stripes,double,double-reverse,gpu,gpu-stripes; one
//                          that is named must be present. "stripes" poisons memory with a second pattern
//   GPUMAT_TEST_WRAPPER    a command to run the daemon under, such as
//                          "compute-sanitizer --target-processes all --error-exitcode 1" (with
//                          GPUMAT_POOL=off)
//   GPUMAT_DOUBLE_NVRTC=0  spares the double from compiling each kernel with the real NVRTC as well
//
// The first argument, if given, is a pattern for the names of the cases to run; any others, for those to
// leave out.
#ifndef GPUMAT_TESTS_INTEGRATION_CASES_HARNESS_H
#define GPUMAT_TESTS_INTEGRATION_CASES_HARNESS_H

#include "support/client.h"

typedef struct TestExecutor {
  const char *name;   // as above
  const char *device; // the parameter that picks it
  bool is_cuda;       // it has the GPU's plans: a GPU, or the double
  bool is_fast;       // enough for large sizes: the CPU's compiled loops, or a GPU
  bool is_gpu;        // a real one
  TestDaemonOptions options;
  TestDaemon *daemon;
  TestClient *client;                // its messages are freed after each case
  const struct TestExecutor *oracle; // the reference executor, on the same client
} TestExecutor;

int run_cases(const struct CMUnitTest *cases, size_t count, int argc, char **argv); // main's exit status

// As test_send, test_call and test_refused, with `device` added to the parameters.
uint64_t case_send(const TestExecutor *executor, const char *method, const char *params, ...);
const GmValue *case_call(const TestExecutor *executor, const char *method, const char *params, ...);
const GmError *case_refused(const TestExecutor *executor, GmCode code, const char *method, const char *params,
                            ...);

#endif
