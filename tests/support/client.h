// A raw client for tests. Parameters are written in the notation of notation.h:
//
//   const GmValue *result = test_call(client, "sum", "{x: %A, axis: 0}", TEST_ARRAY(GM_INT32, cells, 2, 3));
//   assert_int_equal(test_integer(result, "skipped"), 0);
//   GmDense sums = test_array(client, result, "value");
//
// Whatever it returns lives until test_client_forget or test_client_close. Any surprise fails the test.
#ifndef GPUMAT_TESTS_SUPPORT_CLIENT_H
#define GPUMAT_TESTS_SUPPORT_CLIENT_H

#include "protocol/channel.h"
#include "support/daemon.h"
#include "support/notation.h"

typedef struct TestClient TestClient;

TestClient *test_client_open(const TestDaemon *daemon);
void test_client_close(TestClient *client);
void test_client_forget(TestClient *client); // frees the messages handed out so far
int test_client_socket(const TestClient *client);

// ---- One request and its reply

const GmValue *test_call(TestClient *client, const char *method, const char *params, ...); // the result
const GmError *test_refused(TestClient *client, GmCode code, const char *method, const char *params, ...);

// ---- In steps

uint64_t test_send(TestClient *client, const char *method, const char *params, ...); // the id

// For parameters that are built by hand: write one map after test_begin.
uint64_t test_begin(TestClient *client, GmWriter *writer, const char *method);
void test_send_writer(TestClient *client, GmWriter *writer); // and frees it

GmMessage *test_wait(TestClient *client, uint64_t id);                // success or failure
GmMessage *test_wait_unless_hung_up(TestClient *client, uint64_t id); // or NULL
const GmValue *test_wait_result(TestClient *client, uint64_t id);
const GmError *test_wait_refusal(TestClient *client, uint64_t id, GmCode code);
GmMessage *test_wait_notification(TestClient *client);
void test_wait_hang_up(TestClient *client);

// ---- Reading a result. A path is keys and list positions, as in "workers.0.pid"; "" is the value itself.

const GmValue *test_find(const GmValue *value, const char *path); // NULL if it is not there
int64_t test_integer(const GmValue *value, const char *path);
double test_real(const GmValue *value, const char *path);
bool test_bool(const GmValue *value, const char *path);
const char *test_string(const GmValue *value, const char *path); // valid for the next 3 calls

// Inline, by descriptor, a plain list or a number: `data` is always aligned memory.
GmDense test_array(TestClient *client, const GmValue *value, const char *path);

#endif
