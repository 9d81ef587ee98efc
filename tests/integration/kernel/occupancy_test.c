#include "suite.h"

#include <stdio.h>

// Its registers grow with N.
static const char HEAVY[] =
    "#include <cstdint>\n"
    "template <int N, int SHARED> __global__ void heavy(float *x, int32_t n) {\n"
    "  __shared__ float tile[SHARED];\n"
    "  float r[N];\n"
    "  _Pragma(\"unroll\") for (int k = 0; k < N; k++) r[k] = x[k * n + threadIdx.x];\n"
    "  for (int s = 0; s < n; s++) {\n"
    "    tile[threadIdx.x % SHARED] = r[0];\n"
    "    __syncthreads();\n"
    "    _Pragma(\"unroll\") for (int k = 0; k < N; k++) r[k] += r[(k + 1) % N] * tile[s % SHARED];\n"
    "  }\n"
    "  _Pragma(\"unroll\") for (int k = 0; k < N; k++) x[k * n + threadIdx.x] = r[k];\n"
    "}";

static Fixture start_on_cpu(void) {
  TestDaemon *daemon = test_daemon_start((TestDaemonOptions){0});
  return (Fixture){daemon, test_client_open(daemon)};
}

static void occupancy_of_a_described_gpu(void **state) {
  (void)state;
  Fixture fixture = start_on_cpu();
  TestClient *client = fixture.client;
  const GmValue *result = test_call(client, "occupancy", "{arch: 'sm_30', sms: 2, block: 128, blocks: 50}");
  assert_int_equal(test_integer(result, "resident"), 32);
  assert_int_equal(test_integer(result, "waiting"), 18);
  assert_int_equal(test_integer(result, "waves"), 2);
  result = test_call(client, "occupancy", "{arch: 'sm_90a', sms: 132, block: [16, 16], registers: 65}");
  assert_int_equal(test_integer(result, "resident"), 3 * 132);
  assert_string_equal(test_string(result, "limit"), "registers");
  assert_true(test_real(result, "warp_share") == 0.375);
  result = test_call(client, "occupancy", "{arch: 'sm_75', block: 32, blocks: 5, shared: 70000}");
  assert_int_equal(test_integer(result, "per_sm"), 0);
  assert_int_equal(test_integer(result, "waiting"), 5);
  assert_contains(test_refused(client, GM_BAD_REQUEST, "occupancy", "{arch: 'sm_9', block: 1}")->message,
                  "sm_121");
  assert_contains(test_refused(client, GM_NO_DEVICE, "occupancy", "{block: 1}")->message, "`arch`");
  finish(fixture);
}

static void source_is_compiled_for_a_described_gpu(void **state) {
  (void)state;
  Fixture fixture = start_on_cpu();
  TestClient *client = fixture.client;
  const char *job = "{arch: 'sm_80', block: 64, shared: 100, source: %s, entry: %s}";
  const GmMessage *reply = test_wait(client, test_send(client, "occupancy", job, HEAVY, "heavy<100, 5000>"));
  if (gm_text_is(gm_get(reply->failure, "code"), "no_device")) { // there is no NVRTC
    finish(fixture);
    skip();
  }
  assert_null(reply->failure);
  assert_in_range(test_integer(reply->result, "registers"), 100, 255);
  assert_int_equal(test_integer(reply->result, "shared"), 20100);
  assert_int_equal(test_integer(reply->result, "limits.shared"), 164 * 1024 / 21248);
  const GmError *error = test_refused(client, GM_COMPILE_FAILED, "occupancy", job,
                                      "__global__ void k(int *x) {\n\n  x[0] = missing;\n}", "");
  assert_int_equal(error->line, 3);
  assert_contains(error->message, "missing");
  assert_contains(test_refused(client, GM_BAD_REQUEST, "occupancy", job, HEAVY, "light")->message,
                  "no single kernel `light`");
  assert_contains(
      test_refused(client, GM_COMPILE_FAILED, "occupancy", job, "__global__ void k() { {", "")->message,
      "missing }");
  finish(fixture);
}

static void assert_same_integer(const GmValue *a, const char *a_path, const GmValue *b, const char *b_path) {
  assert_int_equal(test_integer(a, a_path), test_integer(b, b_path));
}

static void the_table_equals_cudas_own_answer(void **state) {
  (void)state;
  static const struct {
    const char *entry;
    int block, shared;
  } CASES[] = {{"heavy<2, 1>", 32, 0},     {"heavy<2, 1>", 200, 0},     {"heavy<40, 32>", 96, 0},
               {"heavy<100, 32>", 160, 0}, {"heavy<100, 32>", 1024, 0}, {"heavy<2, 3000>", 64, 33000},
               {"heavy<2, 1>", 64, 7200},  {"heavy<2, 1>", 64, 300000}};
  skip_unless_real_gpu();
  Fixture fixture = start_cuda(NULL);
  TestClient *client = fixture.client;
  const GmValue *device = test_find(test_call(client, "devices", "{}"), "devices.0");
  char arch[16];
  snprintf(arch, sizeof arch, "sm_%d", (int)test_integer(device, "architecture"));
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    const GmValue *asked = test_call(client, "occupancy", "{source: %s, entry: %s, block: %d, shared: %d}",
                                     HEAVY, CASES[i].entry, CASES[i].block, CASES[i].shared);
    const GmValue *reckoned =
        test_call(client, "occupancy", "{arch: %s, block: %d, registers: %l, shared: %l}", arch,
                  CASES[i].block, test_integer(asked, "registers"), test_integer(asked, "shared"));
    printf("%s, %d threads: CUDA says %d blocks, limited by %s\n", CASES[i].entry, CASES[i].block,
           (int)test_integer(asked, "per_sm"), test_string(asked, "limit"));
    assert_string_equal(test_string(asked, "run.plan"), "asked of CUDA");
    assert_same_integer(asked, "per_sm", reckoned, "per_sm");
    assert_same_integer(device, "threads_per_sm", reckoned, "gpu.threads_per_sm");
    assert_same_integer(device, "blocks_per_sm", reckoned, "gpu.blocks_per_sm");
    assert_same_integer(device, "registers_per_sm", reckoned, "gpu.registers_per_sm");
    assert_same_integer(device, "shared_bytes_per_sm", reckoned, "gpu.shared_bytes_per_sm");
    assert_same_integer(device, "shared_bytes_per_block", reckoned, "gpu.shared_bytes_per_block");
  }
  finish(fixture);
}

// 64 threads load 4 cells each, 2 deep: tiles of 512 cells, dealt to 3 pieces, and those to 2 blocks.
static void explain_names_the_winner_and_where_the_data_sat(void **state) {
  (void)state;
  static const int CASES[][3] = {{0, 0, 0},           {259, 0, 0},      {512 + 41, 1, 10},
                                 {1024 + 255, 0, 63}, {2048 + 4, 1, 1}, {4002, 0, 2}};
  Fixture fixture = start_cuda(NULL);
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    float x[4003] = {0};
    x[CASES[i][0]] = -1;
    const GmValue *explanation = test_find(
        test_call(fixture.client, "argmin",
                  "{x: %A, explain: true, force: 'whole,threads=64,pack=4,depth=2,pieces=3,blocks=2'}",
                  TEST_ARRAY(GM_FLOAT32, x, 4003)),
        "explain");
    assert_int_equal(test_integer(explanation, "winner.block"), CASES[i][1]);
    assert_int_equal(test_integer(explanation, "winner.thread"), CASES[i][2]);
    assert_in_range(test_integer(explanation, "data.global"), sizeof x, 2 * sizeof x);
    assert_int_equal(test_integer(explanation, "data.registers"),
                     test_integer(explanation, "kernels.0.registers") * 2 * 64 * 4);
    assert_int_equal(test_integer(explanation, "kernels.0.waves"), 1);
  }
  finish(fixture);
}

static void assert_readers(TestClient *client, const GmValue *result, const int64_t *blocks,
                           const int64_t *threads, int count) {
  GmDense block = test_array(client, result, "explain.winner.block");
  assert_int_equal(gm_dense_count(&block), count);
  assert_memory_equal(block.data, blocks, (size_t)count * sizeof *blocks);
  assert_memory_equal(test_array(client, result, "explain.winner.thread").data, threads,
                      (size_t)count * sizeof *threads);
}

static void explain_names_a_winner_for_each_row_or_column(void **state) {
  (void)state;
  Fixture fixture = start_cuda(NULL);
  float x[3][100] = {[0][37] = 5, [0][70] = 5, [2][99] = 5};
  for (int column = 0; column < 100; column++)
    x[1][column] = -1;
  // A warp for each row, so two rows for each block.
  const GmValue *result =
      test_call(fixture.client, "argmax",
                "{x: %A, axis: 1, skip: -1, explain: true, force: 'short,threads=64,group=32,pack=1'}",
                TEST_ARRAY(GM_FLOAT32, x, 3, 100));
  assert_readers(fixture.client, result, (int64_t[]){0, -1, 1}, (int64_t[]){37 % 32, -1, 99 % 32}, 3);
  // As 100 x 3, the columns' winners are in rows 0, 12 and 99.
  // Blocks of 16 x 4 threads take bands of 16 rows in turn.
  result = test_call(fixture.client, "argmax",
                     "{x: %A, axis: 0, explain: true, force: 'narrow,threads=64,across=4,depth=1,pieces=4'}",
                     TEST_ARRAY(GM_FLOAT32, x, 100, 3));
  assert_readers(fixture.client, result, (int64_t[]){0, 0, 99 / 16 % 4},
                 (int64_t[]){0, 12 * 4 + 1, 99 % 16 * 4 + 2}, 3);
  finish(fixture);
}

int run_occupancy_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(occupancy_of_a_described_gpu),
      cmocka_unit_test(source_is_compiled_for_a_described_gpu),
      cmocka_unit_test(the_table_equals_cudas_own_answer),
      cmocka_unit_test(explain_names_the_winner_and_where_the_data_sat),
      cmocka_unit_test(explain_names_a_winner_for_each_row_or_column),
  };
  return cmocka_run_group_tests_name("occupancy", tests, NULL, NULL);
}
