// The shared library against a real daemon, through the public header alone.
#include "support/daemon.h"

#include <gpumat.h>
#include <stdio.h>

static TestDaemon *server;
static GpumatClient *client;

static int start(void **state) {
  (void)state;
  server = test_daemon_start((TestDaemonOptions){0});
  return !(client = gpumat_connect(server->socket, 0, NULL));
}

static int stop(void **state) {
  (void)state;
  gpumat_close(client);
  test_daemon_stop(server);
  return 0;
}

static GpumatReply *call(GpumatRequest *request) {
  GpumatError error;
  GpumatReply *reply = gpumat_call(request, &error);
  if (!reply)
    fail_msg("%s", error.message);
  return reply;
}

static const GpumatValue *entry(const GpumatReply *reply, const char *key) {
  return gpumat_get(gpumat_result(reply), key);
}

static void large_arrays_both_ways(void **state) {
  (void)state;
  enum { ROWS = 50000 };
  static int32_t cells[ROWS][2];
  for (int k = 0; k < ROWS; k++)
    cells[k][0] = cells[k][1] = k;
  GpumatRequest *request = gpumat_request(client, "sum");
  gpumat_add_array(request, "x", &(GpumatArray){"int32", 2, {ROWS, 2}, cells});
  gpumat_add_integer(request, "axis", 1);
  GpumatReply *reply = call(request);
  GpumatArray sums;
  assert_non_null(gpumat_get(entry(reply, "value"), "fd"));
  assert_true(gpumat_array(reply, entry(reply, "value"), &sums, NULL));
  assert_string_equal(sums.dtype, "int64");
  assert_int_equal(sums.shape[0], ROWS);
  for (int k = 0; k < ROWS; k++)
    assert_int_equal(((const int64_t *)sums.data)[k], 2 * k);
  gpumat_reply_free(reply);
}

static void a_file_can_be_closed_once_added(void **state) {
  (void)state;
  FILE *file = tmpfile();
  assert_non_null(file);
  fwrite((double[]){100, 1, 2.5, 4}, sizeof(double), 4, file);
  fflush(file);
  GpumatRequest *request = gpumat_request(client, "sum");
  gpumat_add_file(request, "x", &(GpumatArray){"float64", 1, {3}}, fileno(file), sizeof(double));
  fclose(file);
  GpumatReply *reply = call(request);
  assert_true(gpumat_real(entry(reply, "value")) == 7.5);
  gpumat_reply_free(reply);
}

static void pipelined_jobs_keep_their_answers_apart(void **state) {
  (void)state;
  enum { JOBS = 200 };
  uint32_t ids[JOBS];
  for (int k = 0; k < JOBS; k++) {
    float cells[JOBS] = {0};
    cells[k] = -1;
    GpumatRequest *request = gpumat_request(client, "argmin");
    gpumat_add_array(request, "x", &(GpumatArray){"float32", 1, {JOBS}, cells});
    ids[k] = gpumat_send(request, NULL);
  }
  for (int k = JOBS - 1; k >= 0; k--) {
    GpumatReply *reply = gpumat_wait(client, ids[k], NULL);
    assert_int_equal(gpumat_integer(entry(reply, "index"), -1), k);
    gpumat_reply_free(reply);
  }
}

static void note_progress(void *heard, uint32_t id, int64_t done, int64_t total, double residual) {
  (void)residual;
  *(uint32_t *)heard = done <= total ? id : 0;
}

static void a_job_reports_progress_and_is_cancelled(void **state) {
  (void)state;
  static uint32_t heard;
  GpumatError error;
  gpumat_on_progress(client, note_progress, &heard);
  GpumatRequest *request = gpumat_request(client, "iterate");
  gpumat_add_text(request, "formula", "u[i] = sin(u[i] + t); return u");
  gpumat_add_integer(request, "shape", 4096);
  gpumat_add_integer(request, "steps", 2000000000);
  gpumat_add_bool(request, "progress", true);
  uint32_t id = gpumat_send(request, NULL);
  for (int tries = 0; heard != id; test_pause(&tries))
    assert_false(gpumat_ready(client, id, 0));
  assert_true(gpumat_cancel(client, id, NULL));
  assert_null(gpumat_wait(client, id, &error));
  assert_string_equal(error.code, "cancelled");
  gpumat_reply_free(call(gpumat_request(client, "status")));
}

static void assert_refused(GpumatRequest *request, const char *code, const char *words) {
  GpumatError error;
  assert_null(gpumat_call(request, &error));
  assert_string_equal(error.code, code);
  assert_contains(error.message, words);
  request = gpumat_request(client, "sum");
  gpumat_add_text(request, "x", "ab");
  gpumat_add_text(request, "where", NULL);
  GpumatReply *reply = call(request);
  assert_int_equal(gpumat_integer(entry(reply, "value"), 0), 'a' + 'b');
  gpumat_reply_free(reply);
}

static void a_wrong_array_is_refused(void **state) {
  (void)state;
  static const struct {
    GpumatArray array;
    const char *code, *words;
  } cases[] = {
      {{NULL}, "bad_request", "is no element type"},
      {{"int8", 9}, "bad_request", "0 to 8 axes, not 9"},
      {{"int8", 2, {1, -1}}, "bad_request", "axis 1 of an array has a negative length"},
      {{"int64", 2, {INT64_MAX, 2}}, "too_large", "does not fit 64 bits"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    GpumatRequest *request = gpumat_request(client, "sum");
    gpumat_add_array(request, "x", &cases[i].array);
    assert_refused(request, cases[i].code, cases[i].words);
  }
}

static void calls_out_of_order_are_refused(void **state) {
  (void)state;
  GpumatRequest *request = gpumat_request(client, "sum");
  gpumat_add_integer(request, NULL, 1);
  assert_refused(request, "bad_request", "an entry of a map needs a key");
  gpumat_begin_list(request = gpumat_request(client, "sum"), "x", 0);
  gpumat_add_integer(request, NULL, 1);
  assert_refused(request, "bad_request", "more items than gpumat_begin_list was told");
  gpumat_end(request = gpumat_request(client, "sum"));
  assert_refused(request, "bad_request", "no list or map to end");
  request = gpumat_request(client, "sum");
  for (int depth = 0; depth < 16; depth++)
    gpumat_begin_map(request, "x");
  assert_refused(request, "too_large", "nest at most 15 deep");
  GpumatBuffer *buffer = gpumat_buffer_new(client, 64, NULL);
  gpumat_reply_into(request = gpumat_request(client, "sum"), buffer, 0, 64);
  gpumat_reply_into(request, buffer, 0, 64);
  assert_refused(request, "bad_request", "gpumat_reply_into comes once");
  gpumat_buffer_free(buffer);
}

static void a_value_or_client_of_the_wrong_kind_is_refused(void **state) {
  (void)state;
  GpumatError error;
  assert_null(gpumat_buffer_new(NULL, 64, &error));
  assert_string_equal(error.code, "no_daemon");
  GpumatReply *reply = call(gpumat_request(client, "status"));
  assert_false(gpumat_array(reply, gpumat_result(reply), &(GpumatArray){0}, &error));
  assert_string_equal(error.code, "bad_request");
  gpumat_reply_free(reply);
}

static void too_many_files_are_refused(void **state) {
  (void)state;
  FILE *file = tmpfile();
  assert_non_null(file);
  GpumatRequest *request = gpumat_request(client, "kernel");
  gpumat_begin_list(request, "arguments", 129);
  for (int k = 0; k < 129; k++)
    gpumat_add_file(request, NULL, &(GpumatArray){"int8", 1, {0}}, fileno(file), 0);
  fclose(file);
  assert_refused(request, "too_large", "at most 128 descriptors");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(large_arrays_both_ways),
      cmocka_unit_test(a_file_can_be_closed_once_added),
      cmocka_unit_test(pipelined_jobs_keep_their_answers_apart),
      cmocka_unit_test(a_job_reports_progress_and_is_cancelled),
      cmocka_unit_test(a_wrong_array_is_refused),
      cmocka_unit_test(calls_out_of_order_are_refused),
      cmocka_unit_test(a_value_or_client_of_the_wrong_kind_is_refused),
      cmocka_unit_test(too_many_files_are_refused),
  };
  return cmocka_run_group_tests(tests, start, stop);
}
