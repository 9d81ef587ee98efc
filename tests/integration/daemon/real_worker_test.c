// The daemon and the real CPU worker together.
#include "fixture.h"

#include "protocol/memfd.h"

#include <unistd.h>

static Fixture start_real(const char *config) {
  TestDaemon *daemon = test_daemon_start((TestDaemonOptions){.config = config});
  return (Fixture){daemon, test_client_open(daemon)};
}

static int64_t total_of(GmDense x) {
  int64_t total = 0;
  for (int64_t i = 0; i < x.shape[0]; i++)
    total += ((const uint8_t *)x.data)[i];
  return total;
}

static void every_way_to_send_an_array_gives_the_same_sum(void **state) {
  (void)state;
  Fixture f = start_real(NULL);
  GmDense x = make_bytes(3000001, 2), shared = x;
  shared.fd = gm_memfd_of(x.data, 3000001, &(GmError){0});
  test_send(f.client, "put", "{name: 'a', x: %A}", &shared);
  assert_int_equal(test_integer(test_call(f.client, "sum", "{x: {name: 'a'}}"), "value"), total_of(x));
  assert_int_equal(test_integer(test_call(f.client, "sum", "{x: %A}", &x), "value"), total_of(x));
  assert_int_equal(test_integer(test_call(f.client, "sum", "{x: %A}", &shared), "value"), total_of(x));
  shared.offset = 1;
  test_refused(f.client, GM_BAD_REQUEST, "sum", "{x: %A}", &shared);
  close(shared.fd);
  free_bytes(x);
  finish(f);
}

static void a_large_result_can_be_returned_or_kept(void **state) {
  (void)state;
  Fixture f = start_real(NULL);
  GmDense x = make_bytes(500000, 4), column = *TEST_ARRAY(GM_UINT8, x.data, 500000, 1);
  assert_same_array(test_array(f.client, test_call(f.client, "max", "{x: %A, axis: 1}", &column), "value"),
                    x);
  test_send(f.client, "max", "{x: %A, axis: 1, keep: 'a'}", &column);
  test_send(f.client, "sum", "{x: {name: 'a'}, keep: 'total'}");
  GmDense total = test_array(f.client, test_call(f.client, "get", "{name: 'total'}"), "value");
  assert_int_equal(total.rank, 0);
  assert_int_equal(gm_load_integer(total.dtype, total.data, 0), total_of(x));
  free_bytes(x);
  finish(f);
}

static void kills_under_load_lose_no_request(void **state) {
  (void)state;
  enum { ROUNDS = 5, JOBS = 200 };
  Fixture f = start_real(NULL);
  TestClient *busy = test_client_open(f.daemon);
  test_call(busy, "put", "{name: 'a', x: [1, 2, 3]}");
  for (int round = 0; round < ROUNDS; round++) {
    assert_int_equal(test_integer(test_call(busy, "sum", "{x: {name: 'a'}}"), "value"), 6);
    uint64_t ids[JOBS];
    for (int i = 0; i < JOBS; i++)
      ids[i] = test_send(busy, "sum", "{x: [%d, %d]}", i, round);
    kill_worker(f.client);
    for (int i = 0; i < JOBS; i++)
      assert_int_equal(test_integer(test_wait_result(busy, ids[i]), "value"), i + round);
  }
  await_status(f.client, "workers.0.restarts", ROUNDS);
  test_client_close(busy);
  finish(f);
}

static void the_worker_gives_up_a_cancelled_job(void **state) {
  (void)state;
  Fixture f = start_real("[daemon]\nhang_seconds = 5");
  GmDense zeros = *TEST_ARRAY(GM_UINT8, NULL, INT64_C(1) << 30);
  zeros.fd = gm_memfd_create(zeros.shape[0], &(GmError){0});
  assert_true(gm_memfd_seal(zeros.fd, &(GmError){0}));
  await_ready(f.client);
  uint64_t id = test_send(f.client, "stats", "{x: %A, device: 'reference'}", &zeros);
  await_status(f.client, "running", 1);
  assert_int_equal(test_integer(test_call(f.client, "sum", "{x: [1, 2, 3], device: 'reference'}"), "value"),
                   6);
  test_call(f.client, "cancel", "{id: %l}", id);
  test_wait_refusal(f.client, id, GM_CANCELLED);
  await_status(f.client, "running", 0);
  assert_int_equal(test_integer(test_call(f.client, "status", "{}"), "workers.0.restarts"), 0);
  close(zeros.fd);
  finish(f);
}

static void a_job_over_its_footprint_is_refused(void **state) {
  (void)state;
  Fixture f = start_real("[limits]\njob_bytes = 4M");
  GmDense x = make_bytes(2000000, 1);
  test_refused(f.client, GM_TOO_LARGE, "mean", "{x: %A, axis: 1}", TEST_ARRAY(GM_UINT8, x.data, 2000000, 1));
  assert_int_equal(test_integer(test_call(f.client, "sum", "{x: [1, 2, 3]}"), "value"), 6);
  free_bytes(x);
  finish(f);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_way_to_send_an_array_gives_the_same_sum),
      cmocka_unit_test(a_large_result_can_be_returned_or_kept),
      cmocka_unit_test(kills_under_load_lose_no_request),
      cmocka_unit_test(the_worker_gives_up_a_cancelled_job),
      cmocka_unit_test(a_job_over_its_footprint_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
