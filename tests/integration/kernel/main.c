// The one argument, if given, is a pattern for the names of the tests to run.
#include "suite.h"

#include <stdio.h>
#include <unistd.h>

bool has_real_gpu(void) {
  static enum { UNKNOWN, PRESENT, ABSENT } gpu;
  if (gpu == UNKNOWN) {
    TestDaemon *daemon = test_daemon_start((TestDaemonOptions){.device = "auto"});
    Fixture fixture = {daemon, test_client_open(daemon)};
    gpu = gm_text_is(test_find(test_call(fixture.client, "devices", "{}"), "devices.0.state"), "ready")
              ? PRESENT
              : ABSENT;
    finish(fixture);
  }
  return gpu == PRESENT;
}

void skip_unless_real_gpu(void) {
  if (!has_real_gpu())
    skip();
}

const char *cuda_daemon(void) {
  const char *program = has_real_gpu() ? "gpumatd" : "gpumatd-double";
  if (access(test_program_path(program), X_OK) != 0)
    skip();
  return program;
}

Fixture start_cuda(const char *config) {
  TestDaemon *daemon = test_daemon_start((TestDaemonOptions){cuda_daemon(), "gpu", config});
  return (Fixture){daemon, test_client_open(daemon)};
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  return run_kernel_tests() + run_example_tests() + run_sanitize_tests() + run_occupancy_tests() != 0;
}
