// Kept arrays.
#include "fixture.h"

#include "protocol/memfd.h"

#include <fcntl.h>
#include <unistd.h>

static int64_t first_cell(TestClient *client, const GmValue *result, const char *path) {
  GmDense dense = test_array(client, result, path);
  return gm_load_integer(dense.dtype, dense.data, 0);
}

static int64_t kept_cell(TestClient *client, const char *name) {
  return first_cell(client, test_call(client, "get", "{name: %s}", name), "value");
}

static void what_is_put_can_be_listed_fetched_and_dropped(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  int before = count_descriptors(f.daemon);
  GmDense x = make_bytes(5000001, 3);
  assert_int_equal(test_integer(test_call(f.client, "put", "{name: 'heights', x: %A}", &x), "bytes"),
                   5000001);
  const GmValue *list = test_call(f.client, "list", "{}");
  assert_string_equal(test_string(list, "arrays.0.name"), "heights");
  assert_string_equal(test_string(list, "arrays.0.dtype"), "uint8");
  assert_int_equal(test_integer(list, "arrays.0.shape.0"), 5000001);
  assert_same_array(test_array(f.client, test_call(f.client, "get", "{name: 'heights'}"), "value"), x);

  GmMessage *reply = test_wait(f.client, test_send(f.client, "get", "{name: 'heights', reply_fds: true}"));
  assert_int_equal(reply->fd_count, 1);
  assert_int_equal(pwrite(reply->fds[0], "x", 1, 0), -1);
  assert_same_array(test_array(f.client, reply->result, "value"), x);

  assert_contains(test_refused(f.client, GM_NOT_FOUND, "get", "{name: 'hieghts'}")->message, "`heights`");
  test_call(f.client, "drop", "{name: 'heights'}");
  test_refused(f.client, GM_NOT_FOUND, "sum", "{x: {name: 'heights'}}");
  test_refused(f.client, GM_NOT_FOUND, "drop", "{name: 'heights'}");
  assert_int_equal(test_integer(test_call(f.client, "list", "{}"), "bytes"), 0);
  await_descriptors(f.daemon, before);
  free_bytes(x);
  finish(f);
}

static void ragged_sparse_and_empty_arrays_keep_their_form(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  test_call(f.client, "put", "{name: 'r', x: {values: [7, 8, 9], offsets: [0, 1, 3]}}");
  test_call(f.client, "put",
            "{name: 's', x: {shape: [2, 6], indptr: [0, 0, 1], indices: [4], values: [11]}}");
  test_call(f.client, "put", "{name: 'e', x: []}");
  const GmValue *ragged = test_call(f.client, "get", "{name: 'r'}");
  assert_same_array(test_array(f.client, ragged, "value.offsets"),
                    *TEST_ARRAY(GM_INT64, ((int64_t[]){0, 1, 3}), 3));
  assert_int_equal(first_cell(f.client, ragged, "value.values"), 7);
  for (int through_worker = 0; through_worker < 2; through_worker++) {
    const GmValue *sparse = through_worker ? test_call(f.client, "sum", "{x: {name: 's'}}")
                                           : test_call(f.client, "get", "{name: 's'}");
    assert_int_equal(test_integer(sparse, "value.shape.1"), 6);
    assert_int_equal(test_array(f.client, sparse, "value.indptr").shape[0], 3);
    assert_int_equal(first_cell(f.client, sparse, "value.indices"), 4);
    assert_int_equal(first_cell(f.client, sparse, "value.values"), 11);
  }
  assert_int_equal(test_integer(test_call(f.client, "get", "{name: 'e'}"), "value.shape.0"), 0);
  finish(f);
}

static void a_file_that_can_change_is_copied(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  GmDense x = make_bytes(9000001, 5), file = x;
  file.fd = gm_memfd_create(0, &(GmError){0});
  file.offset = 13;
  assert_int_equal(pwrite(file.fd, x.data, 9000001, 13), 9000001);
  test_call(f.client, "put", "{name: 'a', x: %A}", &file);
  assert_int_equal(ftruncate(file.fd, 100), 0);
  test_refused(f.client, GM_BAD_REQUEST, "put", "{name: 'a', x: %A}", &file);
  close(file.fd);
  file.fd = open("/dev/zero", O_RDONLY);
  test_refused(f.client, GM_BAD_REQUEST, "put", "{name: 'a', x: %A}", &file);
  close(file.fd);
  assert_same_array(test_array(f.client, test_call(f.client, "get", "{name: 'a'}"), "value"), x);
  free_bytes(x);
  finish(f);
}

static void a_sealed_file_is_used_at_its_offset(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  GmDense x = *TEST_ARRAY(GM_INT64, NULL, 1);
  x.fd = gm_memfd_of((int64_t[]){1, 2}, 16, &(GmError){0});
  x.offset = 8;
  test_call(f.client, "put", "{name: 'a', x: %A}", &x);
  close(x.fd);
  test_call(f.client, "put", "{name: 'b', x: {name: 'a'}}");
  test_call(f.client, "drop", "{name: 'a'}");
  assert_int_equal(kept_cell(f.client, "b"), 2);
  finish(f);
}

static void pipelined_requests_meet_names_in_the_order_sent(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  GmDense slow = make_bytes(20000000, 1);
  test_send(f.client, "put", "{name: 'a', x: %A}", &slow);
  uint64_t first = test_send(f.client, "sum", "{x: {name: 'a'}, reply_fds: true}");
  test_send(f.client, "put", "{name: 'a', x: [2]}");
  test_send(f.client, "sum", "{x: {name: 'a'}, keep: 'b'}");
  test_send(f.client, "drop", "{name: 'a'}");
  uint64_t second = test_send(f.client, "get", "{name: 'b'}"),
           third = test_send(f.client, "get", "{name: 'a'}");
  assert_int_equal(first_cell(f.client, test_wait_result(f.client, first), "value"), 1);
  assert_int_equal(first_cell(f.client, test_wait_result(f.client, second), "value"), 2);
  test_wait_refusal(f.client, third, GM_NOT_FOUND);
  test_refused(f.client, GM_NOT_FOUND, "get", "{name: 'a'}");
  free_bytes(slow);
  finish(f);
}

static void keep_takes_the_main_result_out_of_the_reply(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  GmDense x = make_bytes(300000, 9);
  const GmValue *result = test_call(f.client, "sum", "{x: %A, keep: 'a', reply_fds: true}", &x);
  assert_null(test_find(result, "value"));
  assert_string_equal(test_string(result, "kept"), "a");
  test_call(f.client, "sum", "{x: {name: 'a'}, keep: 'a'}");
  assert_same_array(test_array(f.client, test_call(f.client, "get", "{name: 'a'}"), "value"), x);
  test_refused(f.client, GM_BAD_REQUEST, "sum", "{x: [1], keep: ''}");
  test_refused(f.client, GM_BAD_REQUEST, "sum", "{x: [1], keep: 'two\nlines'}");
  free_bytes(x);
  finish(f);
}

static void a_failed_keep_leaves_the_earlier_array(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  TestClient *other = test_client_open(f.daemon);
  test_call(f.client, "put", "{name: 'a', x: [1]}");
  uint64_t job = test_send(f.client, "sum", "{x: [2], keep: 'a', force: 'hold'}");
  uint64_t dependent = test_send(f.client, "sum", "{x: {name: 'a'}}");
  await_status(f.client, "running", 1);
  assert_int_equal(kept_cell(other, "a"), 1);
  test_call(f.client, "cancel", "{id: %l}", job);
  test_wait_refusal(f.client, dependent, GM_NOT_FOUND);
  assert_int_equal(kept_cell(f.client, "a"), 1);
  test_client_close(other);
  finish(f);
}

static void a_worker_can_cache_a_version_until_it_is_dropped(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  test_call(f.client, "put", "{name: 'a', x: [1]}");
  int64_t serial = test_integer(test_call(f.client, "sum", "{x: {name: 'a'}}"), "serial");
  assert_int_not_equal(serial, 0);
  assert_int_equal(test_integer(test_call(f.client, "sum", "{x: {name: 'a'}}"), "serial"), serial);
  test_refused(f.client, GM_BAD_REQUEST, "sum", "{x: {dtype: 'uint8', shape: [1], data: 'a', kept: %l}}",
               serial);
  test_call(f.client, "put", "{name: 'a', x: [2]}");
  const GmValue *result = test_call(f.client, "sum", "{x: {name: 'a'}}");
  assert_int_not_equal(test_integer(result, "serial"), serial);
  assert_int_equal(test_integer(result, "drops"), 1);
  finish(f);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(what_is_put_can_be_listed_fetched_and_dropped),
      cmocka_unit_test(ragged_sparse_and_empty_arrays_keep_their_form),
      cmocka_unit_test(a_file_that_can_change_is_copied),
      cmocka_unit_test(a_sealed_file_is_used_at_its_offset),
      cmocka_unit_test(pipelined_requests_meet_names_in_the_order_sent),
      cmocka_unit_test(keep_takes_the_main_result_out_of_the_reply),
      cmocka_unit_test(a_failed_keep_leaves_the_earlier_array),
      cmocka_unit_test(a_worker_can_cache_a_version_until_it_is_dropped),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
