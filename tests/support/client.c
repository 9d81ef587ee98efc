#include "support/client.h"

#include "protocol/memfd.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 600 }; // enough for a job under compute-sanitizer

typedef struct {
  GmMessage *message;
  bool taken;
} Received;

struct TestClient {
  int socket;
  GmReader *reader;
  uint64_t last_id;
  Received *received;
  size_t count, first_untaken;
  GmMessage *latest;
};

TestClient *test_client_open(const TestDaemon *daemon) {
  TestClient *client = calloc(1, sizeof *client);
  assert_non_null(client);
  client->reader = gm_reader_new((GmFrameLimits){SIZE_MAX / 2, SIZE_MAX / 64, 32});
  client->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  assert_true(client->reader && client->socket >= 0);
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  memcpy(address.sun_path, daemon->socket, sizeof daemon->socket);
  struct timeval patience = {PATIENCE_SECONDS, 0};
  setsockopt(client->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(client->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  assert_return_code(connect(client->socket, (struct sockaddr *)&address, sizeof address), errno);
  return client;
}

void test_client_forget(TestClient *client) {
  size_t kept = 0;
  for (size_t i = 0; i < client->count; i++) {
    if (client->received[i].taken)
      gm_message_free(client->received[i].message);
    else
      client->received[kept++] = client->received[i];
  }
  client->count = kept;
  client->first_untaken = 0;
  client->latest = NULL;
}

void test_client_close(TestClient *client) {
  for (size_t i = 0; i < client->count; i++)
    gm_message_free(client->received[i].message);
  close(client->socket);
  gm_reader_free(client->reader);
  free(client->received);
  free(client);
}

int test_client_socket(const TestClient *client) { return client->socket; }

// ---- Sending

uint64_t test_begin(TestClient *client, GmWriter *writer, const char *method) {
  *writer = (GmWriter){0};
  gm_write_request_head(writer, ++client->last_id, method);
  return client->last_id;
}

// A daemon that has hung up may still have said why, so that is for the wait to find.
void test_send_writer(TestClient *client, GmWriter *writer) {
  GmIo io = gm_send(client->socket, writer, &(size_t){0}, 0);
  gm_writer_free(writer);
  assert_true(io == GM_IO_DONE || io == GM_IO_CLOSED);
}

static uint64_t send_request(TestClient *client, const char *method, const char *params, va_list arguments) {
  GmWriter writer;
  uint64_t id = test_begin(client, &writer, method);
  test_vwrite(&writer, params, arguments);
  test_send_writer(client, &writer);
  return id;
}

uint64_t test_send(TestClient *client, const char *method, const char *params, ...) {
  va_list arguments;
  va_start(arguments, params);
  uint64_t id = send_request(client, method, params, arguments);
  va_end(arguments);
  return id;
}

const GmValue *test_call(TestClient *client, const char *method, const char *params, ...) {
  va_list arguments;
  va_start(arguments, params);
  uint64_t id = send_request(client, method, params, arguments);
  va_end(arguments);
  return test_wait_result(client, id);
}

const GmError *test_refused(TestClient *client, GmCode code, const char *method, const char *params, ...) {
  va_list arguments;
  va_start(arguments, params);
  uint64_t id = send_request(client, method, params, arguments);
  va_end(arguments);
  return test_wait_refusal(client, id, code);
}

// ---- Receiving

// False once the daemon has hung up.
static bool receive(TestClient *client) {
  GmError error = {0};
  GmMessage *message;
  uint64_t id;
  while (gm_reader_next(client->reader, &message, &id, &error) == GM_NEXT_NONE) {
    GmIo io = gm_reader_fill(client->reader, client->socket, 0, &error);
    if (io == GM_IO_CLOSED)
      return false;
    if (io != GM_IO_DONE)
      fail_msg("no reply: %s", io == GM_IO_AGAIN ? "timed out" : error.message);
  }
  if (!message)
    fail_msg("a malformed reply: %s", error.message);
  if (client->count % 1024 == 0)
    client->received = realloc(client->received, (client->count + 1024) * sizeof *client->received);
  assert_non_null(client->received);
  client->received[client->count++] = (Received){message, false};
  return true;
}

// NULL if the daemon hangs up first.
static GmMessage *look_for(TestClient *client, GmMessageKind kind, uint64_t id) {
  while (client->first_untaken < client->count && client->received[client->first_untaken].taken)
    client->first_untaken++;
  for (size_t i = client->first_untaken; i < client->count || receive(client); i++) {
    Received *each = &client->received[i];
    if (!each->taken && each->message->kind == kind && each->message->id == id) {
      each->taken = true;
      return client->latest = each->message;
    }
  }
  return NULL;
}

static GmMessage *wait_for(TestClient *client, GmMessageKind kind, uint64_t id) {
  GmMessage *message = look_for(client, kind, id);
  if (message)
    return message;
  fail_msg("the daemon hung up before answering request %d", (int)id);
  abort();
}

GmMessage *test_wait_unless_hung_up(TestClient *client, uint64_t id) {
  return look_for(client, GM_REPLY, id);
}

GmMessage *test_wait(TestClient *client, uint64_t id) { return wait_for(client, GM_REPLY, id); }
GmMessage *test_wait_notification(TestClient *client) { return wait_for(client, GM_NOTIFICATION, 0); }

void test_wait_hang_up(TestClient *client) {
  while (receive(client)) {
  }
}

const GmValue *test_wait_result(TestClient *client, uint64_t id) {
  GmMessage *reply = test_wait(client, id);
  if (reply->failure)
    fail_msg("%s: %s", test_string(reply->failure, "code"), test_string(reply->failure, "message"));
  return reply->result;
}

static void *allocate_with(GmMessage *message, size_t bytes) {
  void *memory = malloc(bytes + 1);
  assert_true(memory && msgpack_zone_push_finalizer(message->zone, free, memory));
  return memory;
}

const GmError *test_wait_refusal(TestClient *client, uint64_t id, GmCode code) {
  GmMessage *reply = test_wait(client, id);
  if (!reply->failure)
    fail_msg("wanted %s, but the request succeeded", gm_code_name(code));
  GmError *error = allocate_with(reply, sizeof *error);
  gm_error_read(reply->failure, error);
  if (error->code != code)
    fail_msg("wanted %s, got %s: %s", gm_code_name(code), gm_code_name(error->code), error->message);
  return error;
}

// ---- Reading results

const GmValue *test_find(const GmValue *value, const char *path) {
  while (value && *path) {
    char key[128];
    size_t length = strcspn(path, ".");
    snprintf(key, sizeof key, "%.*s", (int)length, path);
    value = value->type == MSGPACK_OBJECT_ARRAY ? gm_item(value, strtoul(key, NULL, 10)) : gm_get(value, key);
    path += length + (path[length] == '.');
  }
  return value;
}

static const GmValue *find_kind(const GmValue *root, const char *path, bool (*fits)(const GmValue *)) {
  const GmValue *value = test_find(root, path);
  if (!fits(value))
    fail_msg("`%s` is %s", path, gm_kind_of(value));
  return value;
}

static bool is_bool(const GmValue *value) { return value && value->type == MSGPACK_OBJECT_BOOLEAN; }

int64_t test_integer(const GmValue *value, const char *path) {
  return gm_integer(find_kind(value, path, gm_is_integer), 0);
}
double test_real(const GmValue *value, const char *path) {
  return gm_real(find_kind(value, path, gm_is_number), 0);
}
bool test_bool(const GmValue *value, const char *path) {
  return gm_bool(find_kind(value, path, is_bool), false);
}

const char *test_string(const GmValue *value, const char *path) {
  static char copies[4][4096];
  static unsigned next;
  GmText text = gm_text(find_kind(value, path, gm_is_text));
  char *copy = copies[next++ % 4];
  snprintf(copy, sizeof copies[0], "%.*s", (int)text.length, text.bytes);
  return copy;
}

static GmMessage *message_of(const TestClient *client, const GmValue *result) {
  for (size_t i = client->count; i-- > 0;)
    if (client->received[i].message->result == result)
      return client->received[i].message;
  return client->latest;
}

GmDense test_array(TestClient *client, const GmValue *value, const char *path) {
  GmMessage *message = message_of(client, value);
  GmArray array;
  GmError error = {0};
  if (!gm_array_read(message, test_find(value, path), path, &array, &error))
    fail_msg("%s", error.message);
  assert_int_equal(array.form, GM_DENSE);
  GmDense dense = array.values;
  void *cells = allocate_with(message, (size_t)gm_dense_bytes(&dense));
  if (!gm_dense_copy(&dense, 0, gm_dense_bytes(&dense), cells, &error))
    fail_msg("%s", error.message);
  dense.data = cells;
  dense.fd = -1;
  dense.offset = 0;
  return dense;
}
