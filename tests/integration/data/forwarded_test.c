// The library and the command give the same answers on a local socket and on one that carries only bytes.
#include "../client/process.h"
#include "relay.h"

#include <gpumat.h>
#include <signal.h>
#include <stdio.h>

enum { ROWS = 50000, IN_BYTES = ROWS * 2 * 4, OUT_BYTES = ROWS * 8 };

static TestDaemon *server;
static pid_t relay;

static int start(void **state) {
  server = test_daemon_start((TestDaemonOptions){0});
  int failed = scratch_enter(state);
  relay = relay_start("forwarded", server->socket);
  return failed;
}

static int stop(void **state) {
  kill(relay, SIGKILL);
  test_wait_for_exit(relay);
  test_daemon_stop(server);
  return scratch_leave(state);
}

static GpumatArray make_pairs(int32_t *cells, int round) {
  for (int64_t k = 0; k < ROWS; k++)
    cells[2 * k] = (int32_t)k, cells[2 * k + 1] = round;
  return (GpumatArray){"int32", 2, {ROWS, 2}, cells};
}

static GpumatReply *sum_rows(GpumatRequest *request) {
  GpumatError error;
  gpumat_add_integer(request, "axis", 1);
  GpumatReply *reply = gpumat_call(request, &error);
  if (!reply)
    fail_msg("%s", error.message);
  return reply;
}

// Frees the reply, and gives where the sums lay.
static uintptr_t check_sums(GpumatReply *reply, const char *form, int round) {
  const GpumatValue *value = gpumat_get(gpumat_result(reply), "value");
  GpumatArray sums;
  assert_non_null(gpumat_get(value, form));
  assert_int_equal(gpumat_kind(value), GPUMAT_ARRAY);
  assert_true(gpumat_array(reply, value, &sums, NULL));
  for (int k = 0; k < ROWS; k++)
    assert_int_equal(((const int64_t *)sums.data)[k], k + round);
  gpumat_reply_free(reply);
  return (uintptr_t)sums.data;
}

static void use_every_form(const char *socket, bool is_local) {
  GpumatClient *client = gpumat_connect(socket, 0, NULL);
  GpumatBuffer *buffer = gpumat_buffer_new(client, IN_BYTES + OUT_BYTES, NULL);
  assert_non_null(buffer);
  GpumatArray pairs = make_pairs(gpumat_buffer_data(buffer), 1);
  GpumatRequest *request = gpumat_request(client, "sum");
  gpumat_add_array(request, "x", &pairs);
  check_sums(sum_rows(request), is_local ? "fd" : "data", 1);

  FILE *file = tmpfile();
  assert_non_null(file);
  assert_true(fwrite(pairs.data, 1, IN_BYTES, file) == IN_BYTES && fflush(file) == 0);
  request = gpumat_request(client, "sum");
  gpumat_add_file(request, "x", &pairs, fileno(file), 0);
  fclose(file);
  check_sums(sum_rows(request), is_local ? "fd" : "data", 1);

  make_pairs(gpumat_buffer_data(buffer), 2);
  request = gpumat_request(client, "sum");
  gpumat_add_shared(request, "x", &pairs, buffer);
  gpumat_reply_into(request, buffer, IN_BYTES, OUT_BYTES);
  GpumatReply *reply = sum_rows(request);
  uintptr_t room = (uintptr_t)gpumat_buffer_data(buffer) + IN_BYTES;
  gpumat_buffer_free(buffer);
  gpumat_close(client);
  assert_int_equal(check_sums(reply, is_local ? "buffer" : "data", 2) == room, is_local);
}

static void a_local_socket_shares_memory(void **state) {
  (void)state;
  use_every_form(server->socket, true);
}

static void a_forwarded_socket_takes_bytes(void **state) {
  (void)state;
  use_every_form("forwarded", false);
}

static void the_first_reply_may_be_large(void **state) {
  (void)state;
  static int32_t cells[2 * ROWS];
  GpumatClient *client = gpumat_connect(server->socket, 0, NULL);
  GpumatRequest *request = gpumat_request(client, "put");
  GpumatArray pairs = make_pairs(cells, 3);
  gpumat_add_text(request, "name", "pairs");
  gpumat_add_array(request, "x", &pairs);
  gpumat_reply_free(gpumat_call(request, NULL));
  gpumat_close(client);
  client = gpumat_connect("forwarded", 0, NULL);
  request = gpumat_request(client, "sum");
  gpumat_add_kept(request, "x", "pairs");
  check_sums(sum_rows(request), "data", 3);
  gpumat_close(client);
}

static void the_command_sends_a_file_as_bytes(void **state) {
  (void)state;
  RUN(0, "iterate", "u[i] = i; return u", "--shape", "100000", "--steps", "1", "--socket", "forwarded", "-o",
      "ramp.npy");
  assert_non_null(strstr(RUN(0, "sum", "ramp.npy", "--socket", "forwarded", "--json")->out, "4999950000"));
}

static void misuse_of_a_buffer_is_reported(void **state) {
  (void)state;
  GpumatError error;
  GpumatClient *client = gpumat_connect(server->socket, 0, NULL),
               *other = gpumat_connect(server->socket, 0, NULL);
  assert_null(gpumat_buffer_new(client, 0, &error));
  assert_string_equal(error.code, "bad_request");
  GpumatBuffer *buffer = gpumat_buffer_new(client, 16, NULL);
  GpumatRequest *request = gpumat_request(client, "sum");
  gpumat_add_shared(request, "x", &(GpumatArray){"int64", 1, {3}, gpumat_buffer_data(buffer)}, buffer);
  assert_null(gpumat_call(request, &error));
  assert_non_null(strstr(error.message, "inside"));
  request = gpumat_request(other, "sum");
  gpumat_reply_into(request, buffer, 0, 16);
  assert_null(gpumat_call(request, &error));
  assert_non_null(strstr(error.message, "client that made it"));
  gpumat_close(client);
  gpumat_close(other);
  gpumat_buffer_free(buffer);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_local_socket_shares_memory),   cmocka_unit_test(a_forwarded_socket_takes_bytes),
      cmocka_unit_test(the_first_reply_may_be_large),   cmocka_unit_test(the_command_sends_a_file_as_bytes),
      cmocka_unit_test(misuse_of_a_buffer_is_reported),
  };
  return cmocka_run_group_tests(tests, start, stop);
}
