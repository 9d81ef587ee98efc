#include "harness.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Each fills fresh memory with its own pattern, so a result that depends on what was there cannot pass on
// all.
static const char *const ZEROS[] = {"GPUMAT_POISON=0", NULL}, *const ONES[] = {"GPUMAT_POISON=0xff", NULL};
static const char *const STRIPES[] = {"GPUMAT_POISON=0x55", NULL};
static const char *const FORWARD[] = {"GPUMAT_POISON=0x7f", NULL};
static const char *const REVERSE[] = {"GPUMAT_DOUBLE_ORDER=reverse", "GPUMAT_POOL=off", NULL};

static const TestExecutor EXECUTORS[] = {
    {"reference", "reference", .options = {.environment = ZEROS}},
    {"cpu", "cpu", .is_fast = true, .options = {.environment = ONES}},
    {"cpu-stripes", "cpu", .is_fast = true, .options = {.environment = STRIPES}},
    {"double", "gpu", .is_cuda = true, .options = {"gpumatd-double", "auto", .environment = FORWARD}},
    {"double-reverse", "gpu", .is_cuda = true, .options = {"gpumatd-double", "auto", .environment = REVERSE}},
    {"gpu", "gpu", .is_cuda = true, .is_fast = true, .is_gpu = true,
     .options = {.device = "auto", .environment = ONES}},
    {"gpu-stripes", "gpu", .is_cuda = true, .is_fast = true, .is_gpu = true,
     .options = {.device = "auto", .environment = STRIPES}},
};

static uint64_t send_with_device(const TestExecutor *executor, const char *method, const char *params,
                                 va_list arguments) {
  char *notation;
  assert_int_equal(params[0], '{');
  assert_true(asprintf(&notation, "{device: '%s'%s%s", executor->device, params[1] == '}' ? "" : ", ",
                       params + 1) > 0);
  GmWriter writer = {0};
  uint64_t id = test_begin(executor->client, &writer, method);
  test_vwrite(&writer, notation, arguments);
  test_send_writer(executor->client, &writer);
  free(notation);
  return id;
}

uint64_t case_send(const TestExecutor *executor, const char *method, const char *params, ...) {
  va_list arguments;
  va_start(arguments, params);
  uint64_t id = send_with_device(executor, method, params, arguments);
  va_end(arguments);
  return id;
}

const GmValue *case_call(const TestExecutor *executor, const char *method, const char *params, ...) {
  va_list arguments;
  va_start(arguments, params);
  uint64_t id = send_with_device(executor, method, params, arguments);
  va_end(arguments);
  return test_wait_result(executor->client, id);
}

const GmError *case_refused(const TestExecutor *executor, GmCode code, const char *method, const char *params,
                            ...) {
  va_list arguments;
  va_start(arguments, params);
  uint64_t id = send_with_device(executor, method, params, arguments);
  va_end(arguments);
  return test_wait_refusal(executor->client, id, code);
}

static bool is_named(const char *list, const char *name) {
  for (const char *at = list; *at; at += *at == ',') {
    size_t length = strcspn(at, ",");
    if (length == strlen(name) && strncmp(at, name, length) == 0)
      return true;
    at += length;
  }
  return false;
}

// Starts its daemon if there is one to start. Any failure but no_device is left for the cases to show.
static bool is_present(TestExecutor *executor, GmError *reason) {
  const char *program = executor->options.executable;
  if (program && access(test_program_path(program), X_OK) != 0)
    return gm_fail(reason, GM_NO_DEVICE, "%s was not built", program);
  executor->daemon = test_daemon_start(executor->options);
  executor->client = test_client_open(executor->daemon);
  const GmMessage *reply =
      test_wait(executor->client, case_send(executor, "count", "{x: [[]], axis: 0, explain: true}"));
  if (reply->failure)
    gm_error_read(reply->failure, reason);
  else if (executor->is_fast && strstr(test_string(reply->result, "run.plan"), "reference"))
    gm_fail(reason, GM_NO_DEVICE, "there is no C compiler");
  return reason->code != GM_NO_DEVICE;
}

static void say_whether_nvrtc_checks(const TestExecutor *executor) {
  const GmValue *compiler = test_find(test_call(executor->client, "devices", "{}"), "devices.0.compiler");
  if (gm_text_is(compiler, "NVRTC 0.0"))
    printf("[ SKIPPED  ] %s: the kernels are NOT also compiled by the real NVRTC\n", executor->name);
}

// The daemon is stopped rather than its wrapper, whose verdict is its exit status.
static bool stop_wrapped(TestExecutor *executor) {
  TestDaemon *daemon = executor->daemon;
  kill((pid_t)test_integer(test_call(executor->client, "status", "{}"), "pid"), SIGTERM);
  int status = test_wait_for_exit(daemon->pid);
  daemon->pid = 0;
  printf("%s[ WRAPPER  ] ended with status %d\n", test_daemon_log(daemon), status);
  char log[sizeof daemon->folder + 8];
  snprintf(log, sizeof log, "%s/log", daemon->folder);
  unlink(log);
  return status == 0;
}

static bool stop(TestExecutor *executor) {
  if (!executor->daemon)
    return true;
  bool clean = !executor->options.wrapper || stop_wrapped(executor);
  test_client_close(executor->client);
  test_daemon_stop(executor->daemon);
  return clean;
}

static int forget_messages(void **state) {
  test_client_forget(((TestExecutor *)*state)->client);
  return 0;
}

static bool run_on(TestExecutor *executor, const struct CMUnitTest *cases, size_t count) {
  const TestExecutor oracle = {"reference", "reference", .daemon = executor->daemon,
                               .client = executor->client};
  struct CMUnitTest *tests = calloc(count, sizeof *tests);
  assert_non_null(tests);
  for (size_t i = 0; i < count; i++)
    tests[i] = (struct CMUnitTest){cases[i].name, cases[i].test_func, NULL, forget_messages, executor};
  executor->oracle = &oracle;
  printf("[ EXECUTOR ] %s\n", executor->name);
  if (executor->options.executable)
    say_whether_nvrtc_checks(executor);
  int failures = _cmocka_run_group_tests(executor->name, tests, count, NULL, NULL);
  if (failures)
    printf("[  FAILED  ] on %s, whose daemon said:\n%s\n", executor->name, test_daemon_log(executor->daemon));
  executor->oracle = NULL;
  free(tests);
  return failures == 0;
}

// Returns how many are left.
static size_t leave_out(struct CMUnitTest *cases, size_t count, const char *pattern) {
  size_t left = 0;
  for (size_t i = 0; i < count; i++)
    if (fnmatch(pattern, cases[i].name, 0) == 0)
      printf("[ SKIPPED  ] %s: the command line leaves it out\n", cases[i].name);
    else
      cases[left++] = cases[i];
  return left;
}

int run_cases(const struct CMUnitTest *cases, size_t count, int argc, char **argv) {
  struct CMUnitTest chosen[count];
  memcpy(chosen, cases, sizeof chosen);
  for (int i = 2; i < argc; i++)
    count = leave_out(chosen, count, argv[i]);
  const char *named = getenv("GPUMAT_TEST_EXECUTORS");
  setvbuf(stdout, NULL, _IOLBF, 0);
#ifndef __SANITIZE_ADDRESS__ // the plain build's run proves it already
  setenv("GPUMAT_DOUBLE_NVRTC", "1", false);
#endif
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  bool passed = true, ran = false;
  for (size_t i = 0; i < sizeof EXECUTORS / sizeof *EXECUTORS; i++) {
    TestExecutor executor = EXECUTORS[i];
    GmError reason = {0};
    executor.options.wrapper = getenv("GPUMAT_TEST_WRAPPER");
    if (named && !is_named(named, executor.name)) {
      printf("[ SKIPPED  ] EVERY CASE ON %s: GPUMAT_TEST_EXECUTORS leaves it out\n", executor.name);
    } else if (is_present(&executor, &reason)) {
      passed &= run_on(&executor, chosen, count);
      ran = true;
    } else {
      printf("[ SKIPPED  ] EVERY CASE ON %s: %s\n", executor.name, reason.message);
      passed &= !named;
    }
    passed &= stop(&executor);
  }
  return passed && ran ? EXIT_SUCCESS : EXIT_FAILURE;
}
