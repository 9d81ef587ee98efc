#include "workload.h"

#include "protocol/memfd.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST = 2 * MOST_ANSWERS, ROWS = 20, COLUMNS = 45, CELLS = 300 };

// Whole numbers from 0 to 999, valid until the next call.
static const int32_t *draw(Caller *caller, int count) {
  static int32_t cells[LONGEST];
  for (int i = 0; i < count; i++)
    cells[i] = rand_r(&caller->seed) % 1000;
  return cells;
}

static int draw_length(Caller *caller, int most) { return 1 + rand_r(&caller->seed) % most; }

static double total(const int32_t *cells, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += cells[i];
  return sum;
}

static uint64_t send_sum(Caller *caller) {
  int count = draw_length(caller, 5000);
  const int32_t *x = draw(caller, count);
  caller->values[0] = total(x, count);
  return test_send(caller->client, "sum", "{x: %A}", TEST_ARRAY(GM_INT32, x, count));
}

static uint64_t send_argmin(Caller *caller) {
  const int32_t *x = draw(caller, 1000);
  int best = -1;
  for (int i = 0; i < 1000; i++)
    best = x[i] != 7 && x[i] > 5 && (best < 0 || x[i] < x[best]) ? i : best;
  caller->key = "index";
  caller->values[0] = best;
  return test_send(caller->client, "argmin", "{x: %A, skip: 7, where: 'x > 5'}",
                   TEST_ARRAY(GM_INT32, x, 1000));
}

static uint64_t send_columns(Caller *caller) {
  const int32_t *x = draw(caller, LONGEST);
  caller->count = MOST_ANSWERS;
  for (int i = 0; i < MOST_ANSWERS; i++)
    caller->values[i] = x[i] + x[MOST_ANSWERS + i];
  return test_send(caller->client, "sum",
                   rand_r(&caller->seed) % 2 ? "{x: %A, axis: 0}" : "{x: %A, axis: 0, reply_fds: true}",
                   TEST_ARRAY(GM_INT32, x, 2, MOST_ANSWERS));
}

static uint64_t send_put(Caller *caller) {
  const int32_t *x = draw(caller, 20000);
  caller->kept_sum = total(x, 20000);
  caller->key = "bytes";
  caller->values[0] = 20000 * sizeof *x;
  return test_send(caller->client, "put", "{name: %s, x: %A}", caller->name, TEST_ARRAY(GM_INT32, x, 20000));
}

static uint64_t send_kept(Caller *caller) {
  caller->values[0] = caller->kept_sum;
  return test_send(caller->client, "sum", "{x: {name: %s}}", caller->name);
}

static uint64_t send_iterate(Caller *caller) {
  const int32_t *x = draw(caller, CELLS);
  int steps = draw_length(caller, 6);
  double *u = caller->values;
  caller->count = CELLS;
  for (int i = 0; i < CELLS; i++)
    u[i] = x[i];
  for (int step = 0; step < steps; step++) {
    double left = u[0];
    for (int i = 1; i < CELLS - 1; i++) {
      double old = u[i];
      u[i] = (left + u[i + 1]) / 2;
      left = old;
    }
  }
  return test_send(caller->client, "iterate",
                   "{formula: 'u[i] = (u[i-1] + u[i+1]) / 2', inputs: {u: %A}, steps: %d}",
                   TEST_ARRAY(GM_INT32, x, CELLS), steps);
}

static double cheapest_warp(const int32_t *x, const int32_t *y) {
  double table[ROWS + 1][COLUMNS + 1];
  for (int i = 0; i <= ROWS; i++)
    for (int j = 0; j <= COLUMNS; j++)
      table[i][j] = i && j ? abs(x[i - 1] - y[j - 1]) +
                                 fmin(table[i - 1][j - 1], fmin(table[i - 1][j], table[i][j - 1]))
                    : i || j ? INFINITY
                             : 0;
  return table[ROWS][COLUMNS];
}

static uint64_t send_warp(Caller *caller, const char *method, const char *params) {
  const int32_t *x = draw(caller, ROWS + COLUMNS);
  caller->values[0] = cheapest_warp(x, x + ROWS);
  return test_send(caller->client, method, params, TEST_ARRAY(GM_INT32, x, ROWS),
                   TEST_ARRAY(GM_INT32, x + ROWS, COLUMNS));
}

static uint64_t send_wavefront(Caller *caller) {
  return send_warp(caller, "wavefront",
                   "{formula: 'edge D = inf; D[-1,-1] = 0; D[i,j] = abs(x[i] - y[j]) + min(D[i-1,j], "
                   "D[i,j-1], D[i-1,j-1])', inputs: {x: %A, y: %A}}");
}

static uint64_t send_dtw(Caller *caller) {
  return send_warp(caller, "dtw", "{x: %A, y: %A, cost: 'absolute'}");
}

static int64_t register_copy(Caller *caller, const void *cells, size_t bytes) {
  int fd = gm_memfd_create((int64_t)bytes, &(GmError){0});
  assert_int_equal(write(fd, cells, bytes), bytes);
  assert_int_equal(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW), 0);
  GmWriter writer = {0};
  uint64_t id = test_begin(caller->client, &writer, "register");
  gm_writer_attach(&writer, fd);
  test_write(&writer, "{}");
  test_send_writer(caller->client, &writer);
  close(fd);
  return test_integer(test_wait_result(caller->client, id), "buffer");
}

static uint64_t send_windows(Caller *caller) {
  const int32_t *x = draw(caller, LONGEST);
  caller->values[0] = total(x, LONGEST);
  if (caller->buffer)
    test_call(caller->client, "unregister", "{buffer: %l}", caller->buffer);
  caller->buffer = register_copy(caller, x, LONGEST * sizeof *x);
  return test_send(caller->client, "sum",
                   "{x: {dtype: 'int32', shape: [%d], buffer: %l}, force: 'window_bytes=200000,pieces=2'}",
                   LONGEST, caller->buffer);
}

static uint64_t send_pieces(Caller *caller) {
  const int32_t *x = draw(caller, ROWS + 2 * COLUMNS);
  caller->values[0] = fmin(cheapest_warp(x, x + ROWS), cheapest_warp(x, x + ROWS + COLUMNS));
  return test_send(caller->client, "dtw", "{x: %A, y: %A, cost: 'absolute', top: 1, force: 'piece_items=1'}",
                   TEST_ARRAY(GM_INT32, x, ROWS), TEST_ARRAY(GM_INT32, x + ROWS, 2, COLUMNS));
}

// On the face where it enters, a plane wave is its pulse; in one step it gets no further.
static uint64_t send_fdtd(Caller *caller) {
  caller->key = "probes";
  caller->values[0] = *draw(caller, 1);
  return test_send(
      caller->client, "fdtd",
      "{eps: [1, 1, 1, 1, 1, 1, 1], pml: 2, steps: 1, probes: [{at: [2]}], snapshots: {every: 1}, "
      "fourier: {frequencies: [0.1]}, "
      "sources: [{kind: 'plane', box: [[2], [4]], pulse: {kind: 'samples', values: [%g]}}]}",
      caller->values[0]);
}

static uint64_t send_out_of_bounds(Caller *caller) {
  caller->code = GM_OUT_OF_BOUNDS;
  return test_send(caller->client, "iterate",
                   "{formula: 'u[i] = u[at[i]]', inputs: {u: [1, 2], at: [0, 2]}, steps: 1}");
}

static uint64_t send_bad_formula(Caller *caller) {
  caller->code = GM_BAD_FORMULA;
  return test_send(caller->client, "iterate",
                   "{formula: 'u[i] = u[i] + unknown', inputs: {u: [1]}, steps: 1}");
}

static uint64_t send_timeout(Caller *caller) {
  caller->code = GM_TIMEOUT;
  return test_send(
      caller->client, "iterate",
      "{formula: 'u[i] = sin(u[i] + t)', inputs: {u: [1.5]}, steps: 2000000000, timeout: 0.002}");
}

static const struct {
  const char *name;
  uint64_t (*send)(Caller *caller);
} WORKS[] = {
    {"sum", send_sum},
    {"argmin", send_argmin},
    {"columns", send_columns},
    {"put", send_put},
    {"kept", send_kept},
    {"iterate", send_iterate},
    {"wavefront", send_wavefront},
    {"dtw", send_dtw},
    {"pieces", send_pieces},
    {"out of bounds", send_out_of_bounds},
    {"bad formula", send_bad_formula},
    {"timeout", send_timeout},
    [WORK_WINDOWS] = {"windows", send_windows},
    {"fdtd", send_fdtd},
};

const char *work_name(Work work) { return WORKS[work].name; }

void caller_send(Caller *caller, Work work) {
  caller->code = GM_OK;
  caller->key = "value";
  caller->count = 1;
  caller->id = WORKS[work].send(caller);
}

void caller_check(Caller *caller, const GmMessage *reply) {
  GmError error = {0};
  if (reply->failure)
    gm_error_read(reply->failure, &error);
  if (error.code != caller->code)
    fail_msg("wanted %s, and got %s: %s", gm_code_name(caller->code), gm_code_name(error.code),
             error.message);
  if (error.code == GM_OK) {
    GmDense answer = test_array(caller->client, reply->result, caller->key);
    assert_int_equal(gm_dense_count(&answer), caller->count);
    for (int i = 0; i < caller->count; i++)
      if (gm_load_real(answer.dtype, answer.data, i) != caller->values[i])
        fail_msg("a wrong answer: %g at %d, not %g", gm_load_real(answer.dtype, answer.data, i), i,
                 caller->values[i]);
  }
  test_client_forget(caller->client);
  caller->id = 0;
}

void caller_do(Caller *caller, Work work) {
  caller_send(caller, work);
  caller_check(caller, test_wait(caller->client, caller->id));
}

Caller *caller_open(const TestDaemon *daemon, unsigned number) {
  Caller *caller = calloc(1, sizeof *caller);
  assert_non_null(caller);
  caller->client = test_client_open(daemon);
  caller->seed = number;
  snprintf(caller->name, sizeof caller->name, "kept%u", number);
  return caller;
}

void caller_close(Caller *caller) {
  test_client_close(caller->client);
  free(caller);
}
