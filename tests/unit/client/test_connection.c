// The library against a stand-in that echoes `x`, and that reads nothing while a reply is unsent.
#include "client/lib/gpumat.h"
#include "client/lib/locate.h"
#include "protocol/channel.h"
#include "scratch.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int listener;
static pthread_t server;
static GpumatClient *client;

static void write_progress(GmWriter *writer, uint64_t id) {
  gm_write_notification_head(writer, "progress");
  GmOpenMap map = gm_open_map(writer);
  static const char *const keys[] = {"id", "done", "total"};
  for (uint64_t k = 0; k < 3; k++) {
    gm_write_key(writer, &map, keys[k]);
    gm_write_unsigned(writer, k ? 10 * k : id);
  }
}

static void write_answer(GmWriter *writer, GmMessage *request) {
  const GmValue *x = gm_get(request->params, "x");
  GmArray array;
  GmError error = {.line = 2, .column = 15};
  if (gm_bool(gm_get(request->params, "progress"), false))
    write_progress(writer, request->id);
  if (!x) {
    gm_fail(&error, GM_BUSY, "no x");
    gm_write_error_reply(writer, request->id, &error);
    return;
  }
  gm_write_result_head(writer, request->id);
  GmOpenMap map = gm_open_map(writer);
  gm_write_key(writer, &map, "value");
  if (gm_get(x, "dtype") && gm_array_read(request, x, "x", &array, &error))
    gm_write_array(writer, &array);
  else
    gm_write_value(writer, x);
  gm_write_fd_count(writer, &map);
}

static void *serve(void *unused) {
  int peer = accept(listener, NULL, NULL);
  GmReader *reader = gm_reader_new((GmFrameLimits){1 << 20, 1 << 10, 16});
  GmError error = {0};
  for (bool open = true; open && gm_reader_fill(reader, peer, 0, &error) == GM_IO_DONE;) {
    GmMessage *request;
    for (uint64_t id; open && gm_reader_next(reader, &request, &id, &error) == GM_NEXT_MESSAGE;) {
      GmWriter writer = {0};
      write_answer(&writer, request);
      open = !gm_text_equals(request->method, "hang_up") &&
             gm_send(peer, &writer, &(size_t){0}, 0) == GM_IO_DONE;
      gm_writer_free(&writer);
      gm_message_free(request);
    }
  }
  gm_reader_free(reader);
  close(peer);
  return unused;
}

static int start(void **state) {
  struct sockaddr_un address = {AF_UNIX, "s"};
  listener = socket(AF_UNIX, SOCK_STREAM, 0);
  return scratch_enter(state) || bind(listener, (struct sockaddr *)&address, sizeof address) ||
         listen(listener, 8) || !(client = gpumat_connect("s", 0, NULL)) ||
         pthread_create(&server, NULL, serve, NULL);
}

static int stop(void **state) {
  gpumat_close(client);
  return pthread_join(server, NULL) || close(listener) || scratch_leave(state);
}

static GpumatRequest *echo_of(const int32_t *values, int64_t count) {
  GpumatRequest *request = gpumat_request(client, "echo");
  gpumat_add_array(request, "x", &(GpumatArray){"int32", 1, {count}, values});
  return request;
}

static const GpumatValue *value_of(const GpumatReply *reply) {
  return gpumat_get(gpumat_result(reply), "value");
}

static void pipelining_survives_full_buffers(void **state) {
  (void)state;
  enum { REQUESTS = 300, COUNT = 15000 };
  static int32_t values[COUNT];
  uint32_t ids[REQUESTS];
  for (int k = 0; k < REQUESTS; k++) {
    values[COUNT - 1] = k;
    assert_true(ids[k] = gpumat_send(echo_of(values, COUNT), NULL));
  }
  for (int k = REQUESTS - 1; k >= 0; k--) {
    GpumatReply *reply = gpumat_wait(client, ids[k], NULL);
    GpumatArray array;
    assert_true(gpumat_array(reply, value_of(reply), &array, NULL));
    assert_int_equal((uintptr_t)array.data % sizeof(int32_t), 0);
    assert_int_equal(((const int32_t *)array.data)[COUNT - 1], k);
    gpumat_reply_free(reply);
  }
  GpumatError error;
  assert_null(gpumat_wait(client, ids[0], &error));
  assert_string_equal(error.code, "not_found");
}

static void large_arrays_go_by_descriptor(void **state) {
  (void)state;
  enum { COUNT = 1 << 20 }; // too long for the stand-in's frames
  static int32_t values[COUNT];
  values[COUNT - 1] = 7;
  GpumatReply *reply = gpumat_call(echo_of(values, COUNT), NULL);
  GpumatArray array;
  assert_true(gpumat_array(reply, value_of(reply), &array, NULL));
  assert_non_null(gpumat_get(value_of(reply), "fd"));
  assert_string_equal(array.dtype, "int32");
  assert_memory_equal(array.data, values, sizeof values);
  gpumat_reply_free(reply);
}

static void values_keep_their_kinds(void **state) {
  (void)state;
  GpumatRequest *request = gpumat_request(client, "echo");
  gpumat_begin_list(request, "x", 5);
  gpumat_add_integer(request, NULL, INT64_MIN);
  gpumat_add_unsigned(request, NULL, UINT64_MAX);
  gpumat_add_real(request, NULL, 0.5);
  gpumat_add_nil(request, NULL);
  gpumat_add_kept(request, NULL, "big");
  gpumat_end(request);
  GpumatReply *reply = gpumat_call(request, NULL);
  const GpumatValue *list = value_of(reply);
  size_t length;
  assert_int_equal(gpumat_count(list), 5);
  assert_true(gpumat_integer(gpumat_item(list, 0), 0) == INT64_MIN);
  assert_int_equal(gpumat_integer(gpumat_item(list, 1), 3), 3);
  assert_true(gpumat_unsigned(gpumat_item(list, 1), 0) == UINT64_MAX);
  assert_true(gpumat_real(gpumat_item(list, 2)) == 0.5);
  assert_true(isnan(gpumat_real(gpumat_item(list, 3))));
  assert_memory_equal(gpumat_text(gpumat_get(gpumat_item(list, 4), "name"), &length), "big", 3);
  assert_int_equal(length, 3);
  assert_null(gpumat_item(list, 5));
  gpumat_reply_free(reply);
}

static void expect_error(GpumatRequest *request, const char *code, const char *reason) {
  GpumatError error;
  assert_null(gpumat_call(request, &error));
  assert_string_equal(error.code, code);
  assert_contains(error.message, reason);
}

static void a_badly_built_request_is_not_sent(void **state) {
  (void)state;
  GpumatRequest *request = gpumat_request(client, "echo");
  gpumat_begin_list(request, "x", 2);
  gpumat_add_nil(request, NULL);
  gpumat_end(request);
  expect_error(request, "bad_request", "fewer items");
  gpumat_begin_map(request = gpumat_request(client, "echo"), "x");
  expect_error(request, "bad_request", "gpumat_end");
  gpumat_add_array(request = gpumat_request(client, "echo"), "x", &(GpumatArray){"double"});
  expect_error(request, "bad_request", "double");
  gpumat_add_file(request = gpumat_request(client, "echo"), "x", &(GpumatArray){"int8"}, -1, 0);
  expect_error(request, "bad_request", "not open");
  expect_error(echo_of(NULL, 3), "bad_request", "NULL");
  expect_error(gpumat_request(NULL, "echo"), "no_daemon", "no connection");
  expect_error(gpumat_request(client, "echo"), "busy", "no x");
}

static void note_progress(void *heard, uint32_t id, int64_t done, int64_t total, double residual) {
  *(uint32_t *)heard = done == 10 && total == 20 && isnan(residual) ? id : 0;
}

static void progress_and_errors_arrive_whole(void **state) {
  (void)state;
  uint32_t heard = 0;
  GpumatError error;
  gpumat_on_progress(client, note_progress, &heard);
  GpumatRequest *request = gpumat_request(client, "echo");
  gpumat_add_bool(request, "progress", true);
  uint32_t id = gpumat_send(request, NULL);
  assert_true(gpumat_ready(client, id, -1));
  assert_int_equal(heard, id);
  assert_null(gpumat_wait(client, id, &error));
  assert_true(error.retry && error.line == 2 && error.column == 15);
}

static void replies_outlive_a_lost_connection(void **state) {
  (void)state;
  uint32_t answered = gpumat_send(echo_of(NULL, 0), NULL);
  expect_error(gpumat_request(client, "hang_up"), "no_daemon", "closed");
  expect_error(gpumat_request(client, "echo"), "no_daemon", "closed");
  GpumatReply *reply = gpumat_wait(client, answered, NULL);
  assert_int_equal(gpumat_kind(value_of(reply)), GPUMAT_ARRAY);
  gpumat_reply_free(reply);
}

static bool connects(const char *named, const char *system) {
  int fd = gm_connect_daemon(named, system, &(GmError){0});
  return fd >= 0 && close(fd) == 0;
}

static void sockets_are_chosen_in_order(void **state) {
  (void)state;
  // A file in the way of its folder keeps any private daemon from starting.
  scratch_write_text("gpumat", "");
  setenv("XDG_RUNTIME_DIR", scratch_folder(), 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  setenv("GPUMAT_SOCKET", "nowhere", 1);
  assert_true(connects("s", "nowhere"));
  assert_false(connects(NULL, "s"));
  unsetenv("GPUMAT_SOCKET");
  assert_true(connects(NULL, "s"));
  assert_false(connects("nowhere", "s"));
  setenv("CUDA_VISIBLE_DEVICES", "0", 1);
  assert_false(connects(NULL, "s"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(pipelining_survives_full_buffers), TEST(large_arrays_go_by_descriptor),
      TEST(values_keep_their_kinds),          TEST(a_badly_built_request_is_not_sent),
      TEST(progress_and_errors_arrive_whole), TEST(replies_outlive_a_lost_connection),
      TEST(sockets_are_chosen_in_order),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
