// What the daemon does with a client's bytes before a worker sees them: framing, unpacking, and checking
// against the method table. However the bytes are split among reads, the outcome must be the same.
#include "protocol/channel.h"
#include "protocol/methods.h"
#include "target.h"

#include <sys/socket.h>
#include <unistd.h>

enum { MOST_BYTES = 32 << 10 }; // fits in a socket's buffer

typedef struct {
  int messages, accepted, refused;
  bool broken;
} Outcome;

static void require_explained(const GmError *error) {
  GmText message = {error->message, strlen(error->message)};
  REQUIRE(error->code != GM_OK && error->code != GM_INTERNAL);
  REQUIRE(message.length > 0 && gm_utf8_prefix(message) == message.length);
}

// Copying an array touches every byte that its shape claims.
static void copy_arrays(const GmMethod *method, GmMessage *message) {
  GmWriter writer = {0};
  for (const GmParam *param = method->params; param->name; param++) {
    const GmValue *value = gm_get(message->params, param->name);
    GmArray array;
    GmError error = {0};
    if (!value || param->type != GM_PARAM_ARRAY)
      continue;
    REQUIRE(gm_array_read(message, value, param->name, &array, &error));
    if (array.form != GM_NAMED)
      gm_write_array(&writer, &array);
  }
  gm_write_value(&writer, message->params);
  gm_writer_free(&writer);
}

static bool check(GmMessage *message) {
  GmError error = {0};
  if (message->kind == GM_REPLY) {
    gm_error_read(message->failure, &error);
    return false;
  }
  const GmMethod *method = gm_method_named(message->method, &error);
  if (method && gm_method_check(method, message, &error))
    copy_arrays(method, message);
  else
    require_explained(&error);
  return error.code == GM_OK;
}

static void take_messages(GmReader *reader, Outcome *outcome) {
  for (GmNext next = GM_NEXT_MESSAGE; next != GM_NEXT_NONE && !outcome->broken;) {
    GmMessage *message = NULL;
    GmError error = {0};
    next = gm_reader_next(reader, &message, &(uint64_t){0}, &error);
    if (next == GM_NEXT_MESSAGE) {
      outcome->messages++;
      outcome->accepted += check(message);
      gm_message_free(message);
    } else if (next != GM_NEXT_NONE) {
      require_explained(&error);
      outcome->refused++;
      outcome->broken = next == GM_NEXT_BROKEN;
    }
  }
}

static Outcome feed(const uint8_t *data, size_t size, size_t piece) {
  int pair[2];
  Outcome outcome = {0};
  GmReader *reader = gm_reader_new((GmFrameLimits){.bytes = 16 << 10, .values = 1024, .depth = 16});
  REQUIRE(reader && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
  for (size_t at = 0; at < size && !outcome.broken; at += piece) {
    REQUIRE(write(pair[0], data + at, size - at < piece ? size - at : piece) > 0);
    while (!outcome.broken && gm_reader_fill(reader, pair[1], MSG_DONTWAIT, &(GmError){0}) == GM_IO_DONE)
      take_messages(reader, &outcome);
  }
  close(pair[0]);
  close(pair[1]);
  gm_reader_free(reader);
  return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0 || size > MOST_BYTES)
    return 0;
  Outcome whole = feed(data, size, size), split = feed(data, size, 1 + size / 8 + data[size - 1] % 5);
  REQUIRE(whole.messages == split.messages && whole.accepted == split.accepted);
  REQUIRE(whole.refused == split.refused && whole.broken == split.broken);
  return 0;
}
