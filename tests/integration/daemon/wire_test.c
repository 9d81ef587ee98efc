// Frames, pipelining and descriptors.
#include "fixture.h"

#include "protocol/memfd.h"
#include "protocol/methods.h"

#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static void a_broken_frame_is_explained_and_ends_only_its_connection(void **state) {
  (void)state;
  static const struct {
    const char *bytes;
    size_t size;
    uint64_t id;
    GmCode code;
  } frames[] = {
      {"\xc1", 1, 0, GM_BAD_REQUEST},
      {"GET / HTTP/1.1\r\n", 16, 0, GM_BAD_REQUEST},
      {"\xdd\xff\xff\xff\xff", 5, 0, GM_TOO_LARGE},
      {"\x94\x00\x07\xdf\x04\x00\x00\x00", 8, 7, GM_TOO_LARGE},
      {"\x94\x00\x08\xa3su", 6, 8, GM_BAD_REQUEST},
  };
  Fixture f = start_scripted(NULL, NULL);
  for (size_t i = 0; i < sizeof frames / sizeof frames[0]; i++) {
    TestClient *other = test_client_open(f.daemon);
    uint64_t earlier = test_send(other, "sum", "{x: [1]}");
    send_raw(other, frames[i].bytes, frames[i].size);
    shutdown(test_client_socket(other), SHUT_WR);
    test_wait_refusal(other, frames[i].id, frames[i].code);
    test_wait_result(other, earlier);
    test_wait_hang_up(other);
    test_client_close(other);
    assert_still_serves(f.client);
  }
  finish(f);
}

static void a_wrong_request_leaves_the_connection_usable(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  assert_contains(test_refused(f.client, GM_BAD_REQUEST, "argmni", "{}")->message, "argmin");
  assert_contains(test_refused(f.client, GM_BAD_REQUEST, "sum", "{x: [1], axes: 0}")->message, "`axis`");
  assert_contains(test_refused(f.client, GM_BAD_REQUEST, "sum", "{x: [1], device: 'tpu'}")->message, "tpu");
  test_refused(f.client, GM_BAD_REQUEST, "sum", "[1, 2]");
  test_refused(f.client, GM_BAD_REQUEST, "sum", "{x: [1], fds: 1}");
  GmWriter notification = {0};
  test_write(&notification, "[2, 'hello', [1, 2, 3]]");
  test_send_writer(f.client, &notification);
  assert_still_serves(f.client);
  finish(f);
}

static void pipelined_replies_match_their_requests(void **state) {
  (void)state;
  enum { CLIENTS = 4, JOBS = 3000 };
  Fixture f = start_scripted(NULL, NULL);
  TestClient *clients[CLIENTS];
  for (int c = 0; c < CLIENTS; c++)
    clients[c] = test_client_open(f.daemon);
  for (int job = 1; job <= JOBS; job++)
    for (int c = 0; c < CLIENTS; c++)
      test_send(clients[c], "sum", "{x: [%d]}", job * CLIENTS + c);
  for (int c = 0; c < CLIENTS; c++) {
    for (int job = 1; job <= JOBS; job++) {
      const GmValue *result = test_wait_result(clients[c], (uint64_t)job);
      assert_int_equal(gm_load_integer(GM_INT64, gm_text(test_find(result, "value.data")).bytes, 0),
                       job * CLIENTS + c);
      assert_true(test_integer(result, "run.queue_us") >= 0);
    }
    test_client_close(clients[c]);
  }
  finish(f);
}

static void large_arrays_go_by_descriptor_only_where_that_is_allowed(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  int before = count_descriptors(f.daemon);
  static const int64_t sizes[] = {GM_INLINE_BYTES, GM_INLINE_BYTES + 1, 20000003};
  for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
    GmDense x = make_bytes(sizes[i], (int)i);
    for (int allowed = 0; allowed < 2; allowed++) {
      GmMessage *reply = test_wait(
          f.client, test_send(f.client, "sum", allowed ? "{x: %A, reply_fds: true}" : "{x: %A}", &x));
      assert_int_equal(test_bool(reply->result, "by_descriptor"), i > 0);
      assert_int_equal(reply->fd_count, allowed && i > 0);
      assert_same_array(test_array(f.client, reply->result, "value"), x);
    }
    free_bytes(x);
  }
  await_descriptors(f.daemon, before);
  finish(f);
}

static void pipelined_descriptors_stay_with_their_requests(void **state) {
  (void)state;
  enum { JOBS = 300 };
  Fixture f = start_scripted(NULL, NULL);
  int before = count_descriptors(f.daemon);
  uint64_t ids[JOBS + 1];
  for (int64_t job = 1; job <= JOBS; job++) {
    GmDense x = *TEST_ARRAY(GM_INT64, &job, 1);
    x.fd = job % 3 ? gm_memfd_of((int64_t[]){-1, job}, 16, &(GmError){0}) : -1;
    x.offset = x.fd < 0 ? 0 : 8;
    ids[job] = test_send(f.client, "sum", "{x: %A}", &x);
    if (x.fd >= 0)
      close(x.fd);
  }
  for (int64_t job = 1; job <= JOBS; job++)
    assert_same_array(test_array(f.client, test_wait_result(f.client, ids[job]), "value"),
                      *TEST_ARRAY(GM_INT64, &job, 1));
  await_descriptors(f.daemon, before);
  finish(f);
}

static void a_client_that_leaves_midway_leaves_nothing_open(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  int before = count_descriptors(f.daemon);
  GmDense x = make_bytes(3000000, 1), shared = x;
  shared.fd = gm_memfd_of(x.data, 3000000, &(GmError){0});
  for (int round = 0; round < 10; round++) {
    TestClient *other = test_client_open(f.daemon);
    test_send(other, "sum", "{x: %A, force: 'hold', keep: 'never'}", &shared);
    test_send(other, "sum", "{x: {name: 'never'}}");
    test_send(other, "sum", "{x: %A, wrong: 1}", &shared);
    test_send(other, "sum", "{x: %A, reply_fds: true}", &shared);
    test_send(other, "sum", "{x: %A}", &x);
    test_client_close(other);
  }
  assert_still_serves(f.client);
  await_descriptors(f.daemon, before);
  await_status(f.client, "running", 0);
  close(shared.fd);
  free_bytes(x);
  finish(f);
}

// Its last close waits for an hour, or until *peer is closed.
static int make_lingering_socket(int *peer) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
      fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(server, (struct sockaddr *)&address, sizeof address) != 0 || listen(server, 1) != 0 ||
      getsockname(server, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0 ||
      connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
    skip();
  *peer = accept4(server, NULL, NULL, SOCK_CLOEXEC);
  close(server);
  static const char filling[65536];
  while (send(fd, filling, sizeof filling, MSG_DONTWAIT) > 0) {
  }
  assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 3600}, sizeof(struct linger)),
                   0);
  return fd;
}

static void a_descriptor_that_will_not_close_holds_up_nobody(void **state) {
  (void)state;
  int peer;
  GmDense x = *TEST_ARRAY(GM_UINT8, NULL, 1);
  x.fd = make_lingering_socket(&peer);
  Fixture f = start_scripted(NULL, NULL);
  kill(f.daemon->pid, SIGSTOP); // so that the daemon's copy is the last
  uint64_t id = test_send(f.client, "put", "{name: 'a', x: %A}", &x);
  close(x.fd);
  kill(f.daemon->pid, SIGCONT);
  assert_contains(test_wait_refusal(f.client, id, GM_BAD_REQUEST)->message, "regular file");
  test_call(f.client, "put", "{name: 'b', x: [1]}");
  assert_still_serves(f.client);
  close(peer);
  finish(f);
}

static void methods_describes_the_table(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, NULL);
  const GmValue *methods = test_find(test_call(f.client, "methods", "{}"), "methods");
  assert_null(gm_method_at(gm_count(methods)));
  assert_non_null(gm_method_at(gm_count(methods) - 1));
  assert_string_equal(test_string(methods, "0.name"), "argmin");
  assert_string_equal(test_string(methods, "0.parameters.0.type"), "array");
  assert_true(test_bool(methods, "0.parameters.0.required"));
  assert_string_equal(test_string(methods, "0.results.0.name"), "index");
  finish(f);
}

// The daemon replaces only the id of such a job and of its answer, whatever forms the heads take.
static void a_small_job_in_long_forms_passes_through(void **state) {
  (void)state;
  static const char frame[] = "\xdc\x00\x04"
                              "\xd1\x00\x00"
                              "\xcf\x12\x34\x56\x78\x9a\xbc\xde\xf0"
                              "\xc4\x03sum"
                              "\x91\x82\xa1x\xa2hi\xa7timeout\x3c";
  Fixture f = start_scripted(NULL, NULL);
  send_raw(f.client, frame, sizeof frame - 1);
  const GmValue *result = test_wait_result(f.client, UINT64_C(0x123456789abcdef0));
  assert_same_array(test_array(f.client, result, "value"), *TEST_ARRAY(GM_UINT8, "hi", 2));
  assert_string_equal(test_string(result, "run.device"), "cpu");
  assert_true(test_integer(result, "run.queue_us") >= 0);
  assert_still_serves(f.client);
  finish(f);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_broken_frame_is_explained_and_ends_only_its_connection),
      cmocka_unit_test(a_wrong_request_leaves_the_connection_usable),
      cmocka_unit_test(pipelined_replies_match_their_requests),
      cmocka_unit_test(large_arrays_go_by_descriptor_only_where_that_is_allowed),
      cmocka_unit_test(pipelined_descriptors_stay_with_their_requests),
      cmocka_unit_test(a_client_that_leaves_midway_leaves_nothing_open),
      cmocka_unit_test(a_descriptor_that_will_not_close_holds_up_nobody),
      cmocka_unit_test(methods_describes_the_table),
      cmocka_unit_test(a_small_job_in_long_forms_passes_through),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
