#include "suite.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL "extern \"C\" __global__ void "

static const char FILL[] = KERNEL "fill(float *x, long long stride, double add) {\n"
                                  "  x[threadIdx.x * stride] = threadIdx.x + add;\n"
                                  "  if (threadIdx.x == 3) printf(\"secret %lld\\xff\\n\", stride);\n"
                                  "}";
static const char ENDLESS[] = KERNEL "endless(volatile int *x) { while (*x == 0) {} }";
static const float ZEROS[32];
#define FLOATS TEST_ARRAY(GM_FLOAT32, ZEROS, 32)

static void assert_fills(TestClient *client) {
  const GmValue *result =
      test_call(client, "kernel", "{source: %s, arguments: [%A, 1, 0.5], block: 32}", FILL, FLOATS);
  const float *cells = test_array(client, result, "arrays.0").data;
  for (int i = 0; i < 32; i++)
    assert_true(cells[i] == (float)i + 0.5f);
  assert_string_equal(test_string(result, "output"), "secret 1?\n");
  assert_true(test_integer(result, "occupancy.registers") > 0);
  assert_int_equal(test_integer(result, "occupancy.resident"), 1);
}

static void assert_shared_worker_was_spared(Fixture fixture) {
  assert_int_equal(test_integer(test_call(fixture.client, "status", "{}"), "workers.0.restarts"), 0);
  assert_null(strstr(test_daemon_log(fixture.daemon), "secret"));
}

static void a_kernel_returns_its_arrays_and_output(void **state) {
  (void)state;
  Fixture fixture = start_cuda(NULL);
  TestClient *client = fixture.client;
  assert_fills(client);
  static int32_t large[40000] = {7};
  test_call(client, "put", "{name: 'kept', x: %A}", TEST_ARRAY(GM_INT32, large, 40000));
  const char *source = "// __global__ void decoy(int);\n" KERNEL
                       "__launch_bounds__(64) add(int *x, const int *y, short by) { x[39999] = y[0] + by; }";
  const GmValue *result = test_call(client, "kernel", "{source: %s, arguments: [{name: 'kept'}, %A, %A]}",
                                    source, TEST_ARRAY(GM_INT32, large, 200, 200),
                                    &(GmDense){GM_INT16, .data = &(int16_t){-2}, .fd = -1});
  assert_int_equal(((const int32_t *)test_array(client, result, "arrays.0").data)[39999], 5);
  assert_int_equal(test_array(client, result, "arrays.1").shape[1], 200);
  assert_null(test_find(result, "arrays.2"));
  assert_int_equal(
      ((const int32_t *)test_array(client, test_call(client, "get", "{name: 'kept'}"), "value").data)[39999],
      0);
  assert_shared_worker_was_spared(fixture);
  finish(fixture);
}

static void a_wrong_argument_is_refused_and_not_reinterpreted(void **state) {
  (void)state;
  static const char *const CASES[][2] = {
      {"[%A, 1]", "takes 3 arguments, not 2"},
      {"[[1.5], 1, 1]", "array of float64, and fill takes an array of float32"},
      {"[%A, 1.5, 1]", "takes one int64 there"},
      {"[0, 1, 1]", "argument 0"},
      {"[%A, 9223372036854775808, 1]", "takes one int64 there, which cannot hold it"},
      {"[{values: [1], offsets: [0, 1]}, 1, 1]", "is ragged or sparse"},
      {"5", "must be a list of arrays and numbers"},
      {"[%A, 1, 1], shared: 3000000000", "`shared` is 3000000000 bytes"},
  };
  Fixture fixture = start_cuda(NULL);
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    char params[128];
    snprintf(params, sizeof params, "{source: %%s, arguments: %s}", CASES[i][0]);
    assert_contains(test_refused(fixture.client, GM_BAD_REQUEST, "kernel", params, FILL, FLOATS)->message,
                    CASES[i][1]);
  }
  assert_contains(test_refused(fixture.client, GM_BAD_REQUEST, "kernel", "{source: %s}",
                               KERNEL "a() {}\n" KERNEL "b() {}")
                      ->message,
                  "name one in `entry`");
  test_refused(fixture.client, GM_BAD_REQUEST, "kernel", "{source: %s, grid: [1, 1, 1, 1]}", FILL);
  test_refused(fixture.client, GM_BAD_REQUEST, "kernel", "{source: %s, entry: %s}", FILL, "fill\n#error");
  test_refused(fixture.client, GM_BAD_REQUEST, "kernel", "{source: ''}");
  test_refused(fixture.client, GM_NO_DEVICE, "kernel", "{source: %s, device: 'cpu'}", FILL);
  assert_contains(test_refused(fixture.client, GM_BAD_REQUEST, "kernel", "{source: <2f002f00>}")->message,
                  "save it as UTF-8");
  assert_contains(
      test_refused(fixture.client, GM_BAD_REQUEST, "occupancy", "{source: %s, block: 32, registers: 9}", FILL)
          ->message,
      "give `registers` or `source`, not both");
  finish(fixture);
}

static void launch_and_run_errors_are_told_apart(void **state) {
  (void)state;
  Fixture fixture = start_cuda(NULL);
  TestClient *client = fixture.client;
  const GmError *error = test_refused(client, GM_CUDA_ERROR, "kernel",
                                      "{source: %s, arguments: [%A, 0, 0], block: 4096}", FILL, FLOATS);
  assert_string_not_equal(error->cuda.launch, "cudaSuccess");
  assert_string_equal(error->cuda.sync, "cudaSuccess");
  assert_false(error->cuda.sticky);
  assert_contains(error->message, "A block has 4096 threads");
  error = test_refused(client, GM_CUDA_ERROR, "kernel", "{source: %s}", KERNEL "stop() { __trap(); }");
  assert_string_equal(error->cuda.launch, "cudaSuccess");
  assert_string_equal(error->cuda.kernel, "stop");
  assert_true(error->cuda.sticky);
  assert_contains(error->message, "failed while running");
  assert_fills(client);
  assert_shared_worker_was_spared(fixture);
  finish(fixture);
}

static void a_refused_launch_names_the_limit(void **state) {
  (void)state;
  static const char *const CASES[][2] = {
      {"block: [1, 1, 65]", "65 threads along z, and the most is 64"},
      {"grid: [1, 65536]", "only 65535 along y or z"},
      {"shared: 1000000", "A block asks for 1000000 bytes of shared memory"},
  };
  Fixture fixture = start_cuda(NULL);
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    char params[128];
    snprintf(params, sizeof params, "{source: %%s, arguments: [%%A, 0, 0], %s}", CASES[i][0]);
    assert_contains(test_refused(fixture.client, GM_CUDA_ERROR, "kernel", params, FILL, FLOATS)->message,
                    CASES[i][1]);
  }
  assert_fills(fixture.client);
  finish(fixture);
}

static void an_illegal_address_is_traced_to_its_line(void **state) {
  (void)state;
  skip_unless_real_gpu();
  Fixture fixture = start_cuda(NULL);
  const GmError *error = test_refused(fixture.client, GM_CUDA_ERROR, "kernel",
                                      "{source: %s, arguments: [%A, %l, 0], block: 32, sanitize: true}", FILL,
                                      FLOATS, INT64_C(1) << 30);
  assert_string_equal(error->cuda.sync, "cudaErrorIllegalAddress");
  assert_contains(error->message, "argument 0 has 32 elements");
  assert_contains(error->message, "by thread (");
  assert_int_equal(error->line, 2);
  error = test_refused(fixture.client, GM_CUDA_ERROR, "kernel", "{source: %s, arguments: [0]}",
                       "#include <cassert>\n__global__ void sure(int secret) { assert(secret); }");
  assert_contains(error->message, "secret");
  assert_shared_worker_was_spared(fixture);
  finish(fixture);
}

static void repeat_says_where_runs_differ(void **state) {
  (void)state;
  Fixture fixture = start_cuda(NULL);
  const char *source =
      "__device__ int runs;\n" KERNEL "drift(long *x, int calm) { x[0]++; x[2] = ++runs > calm; }";
  const GmValue *result =
      test_call(fixture.client, "kernel", "{source: %s, arguments: [[0, 0, 0], 3], repeat: 5}", source);
  assert_int_equal(test_integer(result, "repeat.differ"), 2);
  assert_int_equal(test_integer(result, "repeat.index"), 2);
  assert_int_equal(test_integer(result, "repeat.values.1"), 1);
  result = test_call(fixture.client, "kernel", "{source: %s, arguments: [[0, 0, 0], 5], repeat: 5}", source);
  assert_int_equal(test_integer(result, "repeat.differ"), 0);
  finish(fixture);
}

static pid_t await_throwaway(TestClient *client) {
  for (int tries = 0;; test_pause(&tries)) {
    const GmValue *worker = test_find(test_call(client, "status", "{}"), "workers.1");
    if (worker && test_integer(worker, "running") == 1 && test_bool(worker, "throwaway"))
      return (pid_t)test_integer(worker, "pid");
  }
}

static void an_endless_kernel_ends_with_its_process(void **state) {
  (void)state;
  Fixture fixture = start_cuda(NULL);
  TestClient *client = fixture.client;
  uint64_t id =
      test_send(client, "kernel", "{source: %s, arguments: [%A]}", ENDLESS, TEST_ARRAY(GM_INT32, ZEROS, 1));
  pid_t pid = await_throwaway(client);
  assert_int_equal(test_integer(test_call(client, "sum", "{x: [1, 2, 3]}"), "value"), 6);
  test_call(client, "cancel", "{id: %l}", (int64_t)id);
  test_wait_refusal(client, id, GM_CANCELLED);
  for (int tries = 0; kill(pid, 0) == 0;)
    test_pause(&tries);
  assert_fills(client);
  assert_shared_worker_was_spared(fixture);
  finish(fixture);
}

static void source_has_a_time_limit(void **state) {
  (void)state;
  Fixture fixture = start_cuda("[limits]\nsource_seconds = 1\n");
  assert_contains(test_refused(fixture.client, GM_TIMEOUT, "kernel", "{source: %s, arguments: [%A]}", ENDLESS,
                               TEST_ARRAY(GM_INT32, ZEROS, 1))
                      ->message,
                  "`source_seconds`, 1 s");
  assert_shared_worker_was_spared(fixture);
  finish(fixture);
}

static void source_from_another_user_is_forbidden_unless_allowed(void **state) {
  (void)state;
  skip_unless_root();
  Fixture fixture = start_cuda("[daemon]\nsocket_mode = 0666\n");
  TestClient *other = connect_as_other_user(fixture.daemon);
  test_refused(other, GM_FORBIDDEN, "kernel", "{source: %s}", FILL);
  test_refused(other, GM_FORBIDDEN, "occupancy", "{source: %s, block: 32, arch: 'sm_90'}", FILL);
  assert_int_equal(test_integer(test_call(other, "occupancy", "{block: 128, arch: 'sm_20'}"), "per_sm"), 8);
  test_client_close(other);
  finish(fixture);
  fixture = start_cuda("[daemon]\nsocket_mode = 0666\nsource_from_anyone = yes\n");
  other = connect_as_other_user(fixture.daemon);
  assert_fills(other);
  test_client_close(other);
  finish(fixture);
}

static const GmValue *check_named(const GmValue *result, const char *name) {
  const GmValue *checks = test_find(result, "checks");
  for (size_t i = 0; i < gm_count(checks); i++)
    if (gm_text_is(gm_get(gm_item(checks, i), "name"), name))
      return gm_item(checks, i);
  return NULL;
}

static void doctor_says_what_to_mend(void **state) {
  (void)state;
  Fixture fixture = start_cuda(NULL);
  const GmValue *result = test_call(fixture.client, "doctor", "{}");
  assert_true(test_bool(result, "healthy"));
  assert_string_equal(test_string(check_named(result, "gpu"), "state"), "ok");
  assert_string_equal(test_string(check_named(result, "cache"), "state"), "ok");
  finish(fixture);
  const char *const environment[] = {"GPUMAT_CACHE=/dev/null/cache", "PATH=/nowhere",
                                     "CUDA_VISIBLE_DEVICES=", NULL};
  TestDaemon *daemon = test_daemon_start((TestDaemonOptions){.device = "gpu", .environment = environment});
  fixture = (Fixture){daemon, test_client_open(daemon)};
  result = test_call(fixture.client, "doctor", "{}");
  assert_contains(test_string(check_named(result, "cache"), "finding"),
                  "/dev/null/cache is full or cannot be written");
  assert_string_equal(test_string(check_named(result, "compiler"), "state"), "warning");
  assert_contains(test_string(check_named(result, "gpu"), "finding"), "only the CPU");
  finish(fixture);
}

int run_kernel_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_kernel_returns_its_arrays_and_output),
      cmocka_unit_test(a_wrong_argument_is_refused_and_not_reinterpreted),
      cmocka_unit_test(launch_and_run_errors_are_told_apart),
      cmocka_unit_test(a_refused_launch_names_the_limit),
      cmocka_unit_test(an_illegal_address_is_traced_to_its_line),
      cmocka_unit_test(repeat_says_where_runs_differ),
      cmocka_unit_test(an_endless_kernel_ends_with_its_process),
      cmocka_unit_test(source_has_a_time_limit),
      cmocka_unit_test(source_from_another_user_is_forbidden_unless_allowed),
      cmocka_unit_test(doctor_says_what_to_mend),
  };
  return cmocka_run_group_tests_name("kernel", tests, NULL, NULL);
}
