// `sanitize`, with a script in the place of compute-sanitizer, so that no GPU is needed and it can be broken.
#include "suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char CALM[] = "extern \"C\" __global__ void calm() {}";
static const char TRAPS[] = "extern \"C\" __global__ void traps() { __trap(); }";

#define RUN_THE_WORKER "tool=$2; shift 2; while [ \"${1#--}\" != \"$1\" ]; do shift; done; \"$@\"\n"
#define REPORT(line) "echo '========= " line "' >&4\n"
// clang-format off
static const char FINDS_A_STRAY_READ[] =
    RUN_THE_WORKER
    "if [ $tool = memcheck ]; then\n"
    REPORT("Invalid __global__ read of size 4 bytes")
    REPORT("    at calm+0x10 in kernel.cu:1")
    REPORT("    by thread (5,0,0) in block (7,0,0)")
    REPORT("    Access to 0x40 is out of bounds")
    "fi\n"
    REPORT("ERROR SUMMARY: 1 error");
// clang-format on

static void install_tool(const TestDaemon *daemon, const char *first_line, const char *script) {
  FILE *file = fopen(path_in(daemon, "compute-sanitizer"), "we");
  assert_non_null(file);
  fprintf(file, "%s\n%s", first_line, script);
  assert_int_equal(fchmod(fileno(file), 0700) | fclose(file), 0);
}

static Fixture start_with_tool(const char *script) {
  const char *program = cuda_daemon();
  TestDaemon *daemon = test_daemon_new();
  install_tool(daemon, "#!/bin/sh", script);
  char *path;
  assert_true(asprintf(&path, "PATH=%s:%s", daemon->folder, getenv("PATH")) > 0);
  daemon->pid = test_daemon_spawn(
      daemon, (TestDaemonOptions){program, "gpu", .environment = (const char *[]){path, NULL}});
  free(path);
  test_daemon_await_socket(daemon);
  return (Fixture){daemon, test_client_open(daemon)};
}

static void findings_come_with_the_result_or_the_error(void **state) {
  (void)state;
  Fixture fixture = start_with_tool(FINDS_A_STRAY_READ);
  const GmValue *result = test_call(fixture.client, "kernel", "{source: %s, sanitize: true}", CALM);
  assert_true(test_bool(result, "sanitizer.ran"));
  assert_int_equal(gm_count(test_find(result, "sanitizer.findings")), 1);
  const GmValue *finding = test_find(result, "sanitizer.findings.0");
  assert_string_equal(test_string(finding, "kind"), "access");
  assert_int_equal(test_integer(finding, "thread.0"), 5);
  assert_int_equal(test_integer(finding, "block.0"), 7);
  assert_int_equal(test_integer(finding, "address"), 0x40);
  const GmError *error =
      test_refused(fixture.client, GM_CUDA_ERROR, "kernel", "{source: %s, sanitize: true}", TRAPS);
  assert_contains(error->message, "Invalid __global__ read");
  assert_int_equal(error->line, 1);
  finish(fixture);
}

static void a_broken_tool_is_not_taken_for_a_clean_run(void **state) {
  (void)state;
  static const char *const CASES[][3] = {
      {"#!/nowhere/sh", "", "cannot start compute-sanitizer"},
      {"#!/bin/sh", RUN_THE_WORKER, "memcheck ended without a summary"},
      {"#!/bin/sh", REPORT("ERROR SUMMARY: 0 errors"), "the kernel did not run under memcheck"},
  };
  Fixture fixture = start_with_tool("");
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    install_tool(fixture.daemon, CASES[i][0], CASES[i][1]);
    const GmValue *result = test_call(fixture.client, "kernel", "{source: %s, sanitize: true}", CALM);
    assert_false(test_bool(result, "sanitizer.ran"));
    assert_contains(test_string(result, "sanitizer.problem"), CASES[i][2]);
  }
  assert_contains(
      test_refused(fixture.client, GM_CUDA_ERROR, "kernel", "{source: %s, sanitize: true}", TRAPS)->message,
      "Not sanitized: the kernel did not run");
  assert_still_serves(fixture.client);
  finish(fixture);
}

int run_sanitize_tests(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(findings_come_with_the_result_or_the_error),
                                     cmocka_unit_test(a_broken_tool_is_not_taken_for_a_clean_run)};
  return cmocka_run_group_tests_name("sanitize", tests, NULL, NULL);
}
