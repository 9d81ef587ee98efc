// Registered buffers, and files that change under a job, as a client of the bare protocol meets them.
#include "fixture.h"
#include "harness.h"
#include "protocol/memfd.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROWS = 20000, IN_BYTES = ROWS * 2 * 4, OUT_BYTES = ROWS * 8, BYTES = 1 << 20, MARK = 0x5a };
#define PAIRS "{dtype: 'int32', shape: [20000, 2], buffer: %l, offset: 4}"

typedef struct {
  int64_t number;
  char *memory;
} Shared;

static int make_memfd(int64_t bytes, int seals) {
  int fd = gm_memfd_create(bytes, &(GmError){0});
  assert_int_equal(fcntl(fd, F_ADD_SEALS, seals), 0);
  return fd;
}

static uint64_t offer(TestClient *client, int fd) {
  GmWriter writer = {0};
  uint64_t id = test_begin(client, &writer, "register");
  gm_writer_attach(&writer, fd);
  test_write(&writer, "{}");
  test_send_writer(client, &writer);
  close(fd);
  return id;
}

static Shared share(TestClient *client) {
  int fd = make_memfd(BYTES, F_SEAL_SHRINK | F_SEAL_GROW);
  char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  const GmValue *result = test_wait_result(client, offer(client, fd));
  assert_int_equal(test_integer(result, "bytes"), BYTES);
  memset(memory, MARK, BYTES);
  return (Shared){test_integer(result, "buffer"), memory};
}

static void unshare_buffer(TestClient *client, Shared shared) {
  assert_int_equal(test_integer(test_call(client, "unregister", "{buffer: %l}", shared.number), "bytes"),
                   BYTES);
  munmap(shared.memory, BYTES);
}

static void fill_pairs(Shared shared, int round) {
  int32_t *cells = (int32_t *)shared.memory + 1;
  for (int64_t k = 0; k < ROWS; k++)
    cells[2 * k] = (int32_t)k, cells[2 * k + 1] = round;
}

static void assert_sums(const void *sums, int round) {
  for (int k = 0; k < ROWS; k++)
    assert_int_equal(((const int64_t *)sums)[k], k + round);
}

static void sum_in_place(const TestExecutor *on, Shared shared, int round) {
  fill_pairs(shared, round);
  const GmValue *result = case_call(on, "sum", "{x: " PAIRS ", axis: 1, reply_buffer: %l, reply_offset: %d}",
                                    shared.number, shared.number, BYTES / 2);
  assert_int_equal(test_integer(result, "value.buffer"), shared.number);
  assert_int_equal(test_integer(result, "value.offset"), BYTES / 2);
  assert_int_equal(test_integer(result, "value.shape.0"), ROWS);
  assert_int_equal(test_integer(result, "count.offset"), BYTES / 2 + OUT_BYTES);
  assert_sums(shared.memory + BYTES / 2, round);
  assert_int_equal(shared.memory[BYTES / 2 - 1], MARK);
  assert_int_equal(shared.memory[BYTES / 2 + 2 * OUT_BYTES], MARK);
}

static void a_buffer_serves_both_ways_and_outlives_the_worker(void **state) {
  const TestExecutor *on = *state;
  Shared shared = share(on->client);
  sum_in_place(on, shared, 1);
  sum_in_place(on, shared, 2);
  if (!on->options.wrapper)
    kill_worker(on->client);
  sum_in_place(on, shared, 3);
  unshare_buffer(on->client, shared);
  case_refused(on, GM_NOT_FOUND, "sum", "{x: " PAIRS "}", shared.number);
}

static void what_does_not_fit_comes_as_usual(void **state) {
  const TestExecutor *on = *state;
  Shared shared = share(on->client);
  fill_pairs(shared, 7);
  const GmValue *result =
      case_call(on, "sum", "{x: " PAIRS ", axis: 1, reply_buffer: %l, reply_offset: %d, reply_bytes: %d}",
                shared.number, shared.number, IN_BYTES + 8, 2 * OUT_BYTES - 1);
  assert_sums(shared.memory + IN_BYTES + 8, 7);
  assert_int_equal(((const int64_t *)test_array(on->client, result, "count").data)[ROWS - 1], 2);
  assert_int_equal(shared.memory[IN_BYTES + 8 + OUT_BYTES], MARK);
  unshare_buffer(on->client, shared);
}

static void kept_arrays_do_not_live_in_the_buffer(void **state) {
  const TestExecutor *on = *state;
  Shared shared = share(on->client);
  fill_pairs(shared, 5);
  test_call(on->client, "put", "{name: 'pairs', x: " PAIRS "}", shared.number);
  memset(shared.memory, 0, BYTES);
  case_call(on, "sum", "{x: {name: 'pairs'}, axis: 1, keep: 'sums', reply_buffer: %l}", shared.number);
  memset(shared.memory, 0, BYTES);
  assert_sums(test_array(on->client, test_call(on->client, "get", "{name: 'sums'}"), "value").data, 5);
  unshare_buffer(on->client, shared);
}

static void jobs_sent_earlier_keep_an_unregistered_buffer(void **state) {
  const TestExecutor *on = *state;
  Shared shared = share(on->client);
  fill_pairs(shared, 9);
  uint64_t id = case_send(on, "sum", "{x: " PAIRS ", axis: 1, reply_buffer: %l, reply_offset: %d}",
                          shared.number, shared.number, BYTES / 2);
  test_call(on->client, "unregister", "{buffer: %l}", shared.number);
  test_wait_result(on->client, id);
  assert_sums(shared.memory + BYTES / 2, 9);
  munmap(shared.memory, BYTES);
}

static void mistakes_are_refused(void **state) {
  const TestExecutor *on = *state;
  TestClient *client = on->client, *other = test_client_open(on->daemon);
  const int both = F_SEAL_SHRINK | F_SEAL_GROW,
            seals[] = {0, F_SEAL_SHRINK, F_SEAL_GROW, both | F_SEAL_WRITE};
  for (size_t i = 0; i < sizeof seals / sizeof *seals; i++)
    test_wait_refusal(client, offer(client, make_memfd(4096, seals[i])), GM_BAD_REQUEST);
  test_wait_refusal(client, offer(client, make_memfd(0, both)), GM_BAD_REQUEST);
  test_wait_refusal(client, offer(client, make_memfd(INT64_C(1) << 50, both)), GM_TOO_LARGE);
  test_refused(client, GM_BAD_REQUEST, "register", "{}");
  Shared shared = share(client);
  int64_t number = shared.number;
  test_refused(other, GM_NOT_FOUND, "sum", "{x: " PAIRS "}", number);
  test_refused(other, GM_NOT_FOUND, "unregister", "{buffer: %l}", number);
  case_refused(on, GM_BAD_REQUEST, "sum", "{x: {dtype: 'int16', shape: [1], buffer: %l, offset: %d}}", number,
               BYTES - 1);
  case_refused(on, GM_BAD_REQUEST, "sum", "{x: {dtype: 'int8', shape: [1], buffer: %l, data: <01>}}", number);
  case_refused(on, GM_BAD_REQUEST, "sum", "{x: [1], reply_buffer: %l, reply_offset: %d}", number, BYTES + 1);
  case_refused(on, GM_BAD_REQUEST, "sum", "{x: [1], reply_buffer: %l, reply_bytes: %d}", number, BYTES + 1);
  case_refused(on, GM_BAD_REQUEST, "sum", "{x: [1], reply_offset: 8}");
  const GmError *error =
      case_refused(on, GM_BAD_REQUEST, "sum", "{x: " PAIRS ", reply_buffer: %l, reply_offset: %d}", number,
                   number, IN_BYTES + 3);
  assert_non_null(strstr(error->message, "overwrite an input"));
  unshare_buffer(client, shared);
  test_client_close(other);
}

static void a_cancel_is_answered_once_the_worker_has_let_go(void **state) {
  const TestExecutor *on = *state;
  Shared shared = share(on->client);
  uint64_t id = case_send(on, "iterate",
                          "{formula: 'u[i] = u[i] / 2 + t; return u', shape: 64, steps: 1000000000000, "
                          "reply_buffer: %l}",
                          shared.number);
  await_status(on->client, "running", 1);
  test_send(on->client, "cancel", "{id: %l}", (int64_t)id);
  test_wait_refusal(on->client, id, GM_CANCELLED);
  assert_int_equal(test_integer(test_call(on->client, "status", "{}"), "running"), 0);
  unshare_buffer(on->client, shared);
}

typedef struct {
  _Atomic int64_t *offsets;
  int fd;
  atomic_bool stop;
} Meddler;

static void *meddle(void *argument) {
  Meddler *meddler = argument;
  for (int turn = 0; !meddler->stop; turn++) {
    meddler->offsets[1] = turn % 2 ? INT64_C(1) << 40 : 2;
    meddler->stop |= ftruncate(meddler->fd, turn % 2 ? 4096 : BYTES) != 0;
    usleep(200);
  }
  return NULL;
}

static void assert_right_or_refused(const TestExecutor *on, uint64_t id, int64_t first) {
  const GmMessage *reply = test_wait(on->client, id);
  if (reply->failure) {
    assert_string_equal(test_string(reply->failure, "code"), "bad_request");
    return;
  }
  GmDense value = test_array(on->client, reply->result, "value");
  assert_true(gm_load_real(value.dtype, value.data, 0) == (double)first);
}

static void changing_an_input_hurts_only_its_own_job(void **state) {
  const TestExecutor *on = *state;
  Shared shared = share(on->client);
  memcpy(shared.memory, (int64_t[]){0, 2, 4}, 24);
  Meddler meddler = {(_Atomic int64_t *)shared.memory, make_memfd(BYTES, 0)};
  int64_t pid = test_integer(test_call(on->client, "status", "{}"), "workers.0.pid");
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, meddle, &meddler), 0);
  for (int round = 0; round < 20; round++) {
    uint64_t ragged =
        case_send(on, "dtw",
                  "{x: {values: [1.0, 2, 3, 4], offsets: {dtype: 'int64', shape: [3], buffer: %l}}, "
                  "y: [1.0, 5]}",
                  shared.number);
    uint64_t cut =
        case_send(on, "sum", "{x: %A}",
                  &(GmDense){.dtype = GM_INT64, .rank = 1, .shape = {BYTES / 8}, .fd = meddler.fd});
    assert_int_equal(test_integer(case_call(on, "sum", "{x: [1, 2, 3]}"), "value"), 6);
    assert_right_or_refused(on, ragged, 3);
    assert_right_or_refused(on, cut, 0);
  }
  meddler.stop = true;
  pthread_join(thread, NULL);
  assert_int_equal(test_integer(test_call(on->client, "status", "{}"), "workers.0.pid"), pid);
  close(meddler.fd);
  unshare_buffer(on->client, shared);
}

static int count_in_log(const TestDaemon *daemon, const char *line) {
  int count = 0;
  for (const char *at = test_daemon_log(daemon); (at = strstr(at, line)); at++)
    count++;
  return count;
}

static void a_buffer_is_pinned_once_and_charged_until_its_connection_closes(void **state) {
  TestExecutor on = *(const TestExecutor *)*state;
  if (strcmp(on.name, "double") != 0)
    skip();
  on.daemon =
      test_daemon_start((TestDaemonOptions){"gpumatd-double", "gpu", "[limits]\nbuffer_bytes = 1M\n",
                                            .environment = (const char *[]){"GPUMAT_DOUBLE_PINS=1", NULL}});
  on.client = test_client_open(on.daemon);
  TestClient *other = test_client_open(on.daemon);
  Shared shared = share(on.client);
  sum_in_place(&on, shared, 1);
  sum_in_place(&on, shared, 2);
  assert_int_equal(count_in_log(on.daemon, "pinned"), 1);
  kill_worker(on.client);
  sum_in_place(&on, shared, 3);
  assert_int_equal(count_in_log(on.daemon, "pinned"), 2);
  const GmError *error =
      test_wait_refusal(other, offer(other, make_memfd(1, F_SEAL_SHRINK | F_SEAL_GROW)), GM_TOO_LARGE);
  assert_non_null(strstr(error->message, "buffer_bytes"));
  test_client_close(on.client);
  munmap(shared.memory, BYTES);
  for (int tries = 0; count_in_log(on.daemon, "let go") == 0;)
    test_pause(&tries);
  unshare_buffer(other, share(other));
  finish((Fixture){on.daemon, other});
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(what_does_not_fit_comes_as_usual),
      cmocka_unit_test(kept_arrays_do_not_live_in_the_buffer),
      cmocka_unit_test(jobs_sent_earlier_keep_an_unregistered_buffer),
      cmocka_unit_test(mistakes_are_refused),
      cmocka_unit_test(a_cancel_is_answered_once_the_worker_has_let_go),
      cmocka_unit_test(changing_an_input_hurts_only_its_own_job),
      cmocka_unit_test(a_buffer_serves_both_ways_and_outlives_the_worker),
      cmocka_unit_test(a_buffer_is_pinned_once_and_charged_until_its_connection_closes),
  };
  return run_cases(cases, sizeof cases / sizeof *cases, argc, argv);
}
