// The real worker when things go wrong around it: its compiler, and the device's memory.
#include "support/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
  TestDaemon *daemon;
  TestClient *client;
} Rig;

// The daemon's PATH is its own folder, where `cc` is this script, or missing.
static Rig start_with_compiler(const char *script, const char *config) {
  TestDaemon *daemon = test_daemon_new();
  char cc[128], path[128];
  snprintf(cc, sizeof cc, "%s/cc", daemon->folder);
  snprintf(path, sizeof path, "PATH=%s", daemon->folder);
  if (script) {
    FILE *file = fopen(cc, "we");
    assert_non_null(file);
    fprintf(file, "#!/bin/sh\nPATH='%s'\ncd '%s'\n%s\n", getenv("PATH"), daemon->folder, script);
    assert_int_equal(fclose(file) | chmod(cc, 0700), 0);
  }
  const char *const environment[] = {path, "GPUMAT_CACHE=/dev/null/cache", NULL};
  daemon->pid = test_daemon_spawn(daemon, (TestDaemonOptions){.config = config, .environment = environment});
  test_daemon_await_socket(daemon);
  return (Rig){daemon, test_client_open(daemon)};
}

static void stop(Rig rig) {
  test_client_close(rig.client);
  test_daemon_stop(rig.daemon);
}

// The first line of a file, or "".
static const char *first_line(const char *folder, const char *name) {
  static char line[256];
  snprintf(line, sizeof line, "%s/%s", folder, name);
  FILE *file = fopen(line, "re");
  if (!file || !fgets(line, sizeof line, file))
    line[0] = '\0';
  if (file)
    fclose(file);
  return line;
}

static void without_a_compiler_the_reference_answers_and_says_so(void **state) {
  (void)state;
  Rig rig = start_with_compiler(NULL, NULL);
  const GmValue *result = test_call(rig.client, "sum", "{x: [1, 2, 3]}");
  assert_int_equal(test_integer(result, "value"), 6);
  assert_contains(test_string(result, "run.plan"), "no C compiler");
  stop(rig);
}

static void equal_jobs_share_one_compile_though_the_cache_is_unusable(void **state) {
  (void)state;
  Rig rig = start_with_compiler("printf x >>runs; exec cc \"$@\"", NULL);
  uint64_t ids[8];
  for (int i = 0; i < 8; i++)
    ids[i] = test_send(rig.client, "sum", "{x: [1, %d]}", i);
  for (int i = 0; i < 8; i++)
    assert_int_equal(test_integer(test_wait_result(rig.client, ids[i]), "value"), 1 + i);
  assert_string_equal(first_line(rig.daemon->folder, "runs"), "x");
  stop(rig);
}

static void a_failed_compile_is_quoted_and_not_remembered(void **state) {
  (void)state;
  Rig rig =
      start_with_compiler("[ -e tried ] && exec cc \"$@\"; touch tried; echo no luck >&2; exit 1", NULL);
  assert_contains(test_refused(rig.client, GM_COMPILE_FAILED, "sum", "{x: [1]}")->message, "no luck");
  assert_int_equal(test_integer(test_call(rig.client, "sum", "{x: [4]}"), "value"), 4);
  stop(rig);
}

static void a_compiler_that_is_killed_is_named(void **state) {
  (void)state;
  Rig rig = start_with_compiler("[ -e tried ] && exec cc \"$@\"; touch tried; kill -KILL $$", NULL);
  assert_contains(test_refused(rig.client, GM_COMPILE_FAILED, "sum", "{x: [1]}")->message,
                  "died of signal 9");
  assert_int_equal(test_integer(test_call(rig.client, "sum", "{x: [4]}"), "value"), 4);
  stop(rig);
}

// Every condition holds, so one compiled kernel can stand for all. The worker keeps 256.
static void the_oldest_kernels_are_unloaded(void **state) {
  (void)state;
  enum { KERNELS = 260 };
  Rig rig = start_with_compiler("printf x >>runs; [ -e code ] && exec cat code >&3\n"
                                "cc \"$@\" && cp /proc/self/fd/3 code",
                                NULL);
  for (int i = 0; i <= KERNELS; i++) {
    char where[16];
    snprintf(where, sizeof where, "x > %d", i % KERNELS);
    const GmValue *result = test_call(rig.client, "sum", "{x: [1000, %d], where: %s}", 1000 + i, where);
    assert_int_equal(test_integer(result, "value"), 2000 + i);
  }
  char path[128];
  struct stat runs;
  snprintf(path, sizeof path, "%s/runs", rig.daemon->folder);
  assert_int_equal(stat(path, &runs), 0);
  assert_int_equal(runs.st_size, KERNELS + 1);
  stop(rig);
}

static void a_cancel_kills_the_compiler_and_its_children(void **state) {
  (void)state;
  Rig rig = start_with_compiler("sleep 600 & echo $! >child; wait", NULL);
  uint64_t id = test_send(rig.client, "sum", "{x: [1]}");
  for (int tries = 0; !*first_line(rig.daemon->folder, "child");)
    test_pause(&tries);
  char process[32];
  snprintf(process, sizeof process, "/proc/%ld", strtol(first_line(rig.daemon->folder, "child"), NULL, 10));
  assert_int_equal(test_integer(test_call(rig.client, "sum", "{x: [5], device: 'reference'}"), "value"), 5);
  test_call(rig.client, "cancel", "{id: %l}", (int64_t)id);
  test_wait_refusal(rig.client, id, GM_CANCELLED);
  for (int tries = 0; strstr(first_line(process, "stat"), "(sleep) S");)
    test_pause(&tries);
  assert_int_equal(test_integer(test_call(rig.client, "status", "{}"), "workers.0.restarts"), 0);
  stop(rig);
}

// It outlasts hang_seconds, so the worker must have said that it was alive.
static void a_compile_has_a_time_limit(void **state) {
  (void)state;
  Rig rig = start_with_compiler("sleep 600", "[daemon]\nhang_seconds = 3\n[limits]\ncompile_seconds = 4\n");
  assert_contains(test_refused(rig.client, GM_COMPILE_FAILED, "sum", "{x: [1]}")->message, "4 s");
  assert_int_equal(test_integer(test_call(rig.client, "status", "{}"), "workers.0.restarts"), 0);
  stop(rig);
}

static void a_compile_has_a_memory_limit(void **state) {
  (void)state;
  Rig rig = start_with_compiler("exec cc \"$@\"", "[limits]\ncompile_bytes = 1M\n");
  test_refused(rig.client, GM_COMPILE_FAILED, "sum", "{x: [1]}");
  assert_int_equal(test_integer(test_call(rig.client, "sum", "{x: [5], device: 'reference'}"), "value"), 5);
  stop(rig);
}

static void a_formula_has_a_size_limit(void **state) {
  (void)state;
  Rig rig = start_with_compiler(NULL, "[limits]\nformula_terms = 100\n");
  const char *job = "{formula: %s, inputs: {u: [1]}, steps: 1}";
  test_call(rig.client, "iterate", job, "let f(a) = a + a; u[i] = f(f(u[i]))");
  assert_contains(test_refused(rig.client, GM_TOO_LARGE, "iterate", job,
                               "let f(a) = a + a; u[i] = f(f(f(f(f(f(u[i]))))))")
                      ->message,
                  "100 terms");
  stop(rig);
}

static void a_formula_and_a_condition_have_a_depth_limit(void **state) {
  (void)state;
  Rig rig = start_with_compiler(NULL, "[limits]\nformula_depth = 8\n");
  const char *job = "{formula: %s, inputs: {s: 1}, steps: 1}";
  assert_int_equal(test_integer(test_call(rig.client, "iterate", job, "s = s+s+s+s+s+s+s+s"), "value"), 8);
  assert_contains(test_refused(rig.client, GM_TOO_LARGE, "iterate", job, "s = s+s+s+s+s+s+s+s+s")->message,
                  "8 deep (the limit `formula_depth`)");
  assert_contains(
      test_refused(rig.client, GM_TOO_LARGE, "sum", "{x: [1], where: 'x+x+x+x+x+x+x+x > 0'}")->message,
      "formula_depth");
  stop(rig);
}

static void kept_copies_make_way_and_come_back(void **state) {
  (void)state;
  if (access(test_program_path("gpumatd-double"), X_OK) != 0)
    skip();
  const char *const environment[] = {"GPUMAT_DOUBLE_BYTES=1000000", NULL}, *const names[] = {"a", "b", "c"};
  Rig rig = {test_daemon_start((TestDaemonOptions){"gpumatd-double", "gpu", .environment = environment})};
  rig.client = test_client_open(rig.daemon);
  static int64_t cells[125001];
  for (int i = 0; i < 3; i++) {
    cells[i] = 1;
    test_call(rig.client, "put", "{name: %s, x: %A}", names[i], TEST_ARRAY(GM_INT64, cells, 50000));
  }
  for (int i = 0; i < 6; i++)
    assert_int_equal(test_integer(test_call(rig.client, "sum", "{x: {name: %s}}", names[i % 3]), "value"),
                     1 + i % 3);
  // Neither a reduction nor a batch, so it cannot stream.
  const char *job = "{formula: 's = x[0]; return s', inputs: {x: %A}, steps: 1}";
  const GmError *error =
      test_refused(rig.client, GM_TOO_LARGE, "iterate", job, TEST_ARRAY(GM_INT64, cells, 125001));
  assert_contains(error->message, "cuda:0 has 1000000");
  // It would fit, but for what the lanes hold.
  error = test_refused(rig.client, GM_OUT_OF_MEMORY, "iterate", job, TEST_ARRAY(GM_INT64, cells, 124980));
  assert_contains(error->message, "999840 more bytes are needed");
  assert_int_equal(test_integer(test_call(rig.client, "sum", "{x: {name: 'c'}}"), "value"), 3);
  stop(rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(without_a_compiler_the_reference_answers_and_says_so),
      cmocka_unit_test(equal_jobs_share_one_compile_though_the_cache_is_unusable),
      cmocka_unit_test(a_failed_compile_is_quoted_and_not_remembered),
      cmocka_unit_test(a_compiler_that_is_killed_is_named),
      cmocka_unit_test(the_oldest_kernels_are_unloaded),
      cmocka_unit_test(a_cancel_kills_the_compiler_and_its_children),
      cmocka_unit_test(a_compile_has_a_time_limit),
      cmocka_unit_test(a_compile_has_a_memory_limit),
      cmocka_unit_test(a_formula_has_a_size_limit),
      cmocka_unit_test(a_formula_and_a_condition_have_a_depth_limit),
      cmocka_unit_test(kept_copies_make_way_and_come_back),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
