#include "daemon/result.h"

#include "daemon/buffer.h"
#include "daemon/keep.h"
#include "daemon/relay.h"
#include "protocol/entries.h"
#include "protocol/memfd.h"

#include <inttypes.h>

typedef struct {
  Request *request;
  Parcel parcel;
  GmOpenMap map;
  GmError error;
} Reply;

static void start_reply(Reply *reply, Request *request) {
  *reply = (Reply){.request = request, .parcel.user = request->user};
  gm_write_result_head(&reply->parcel.writer, request->message->id);
  reply->map = gm_open_map(&reply->parcel.writer);
}

// An array is kept only if its client hears so.
static void send_reply(Reply *reply) {
  Request *request = reply->request;
  gm_write_fd_count(&reply->parcel.writer, &reply->map);
  if (reply->parcel.writer.failed)
    gm_fail_memory(&reply->error);
  if (reply->error.code != GM_OK ||
      !connections_have_room_for_reply(request->user, &reply->parcel, &reply->error)) {
    parcel_free(&reply->parcel);
    request_fail(request, &reply->error);
    return;
  }
  if (request->output)
    store_settle(request->output, KEPT_READY);
  request_reply(request, &reply->parcel);
}

static bool takes_descriptors(const Request *request) {
  return gm_bool(gm_get(request->message->params, "reply_fds"), false) &&
         !gm_reader_misses_fds(request->connection->link->reader);
}

static void write_memfd(Reply *reply, GmDense dense) {
  GmWriter *writer = &reply->parcel.writer;
  int64_t bytes = gm_dense_bytes(&dense);
  dense.kept = 0;
  if (bytes <= GM_INLINE_BYTES) {
    void *space = gm_write_dense_space(writer, &dense);
    if (space)
      gm_dense_copy(&dense, 0, bytes, space, &reply->error);
    return;
  }
  reply->parcel.file_bytes += bytes;
  if (takes_descriptors(reply->request))
    gm_write_dense(writer, &dense);
  else if (bytes <= UINT32_MAX)
    parcel_splice(&reply->parcel, &dense);
  else
    gm_fail(&reply->error, GM_TOO_LARGE,
            "a result of %" PRId64 " bytes cannot go inline; ask with `reply_fds`, on a local socket", bytes);
}

static void write_value(Reply *reply, const GmValue *value) {
  GmWriter *writer = &reply->parcel.writer;
  GmArray array;
  if (gm_is_integer(gm_get(value, "fd")) && gm_is_text(gm_get(value, "dtype"))) {
    if (gm_array_read(reply->request->answer, value, "a result", &array, &reply->error))
      write_memfd(reply, array.values);
  } else if (reply->request->reply_buffer && gm_is_integer(gm_get(value, "buffer")) &&
             gm_array_read(reply->request->answer, value, "a result", &array, &(GmError){0})) {
    array.values.buffer = reply->request->reply_buffer->number;
    gm_write_dense_in_buffer(writer, &array.values);
  } else if (value->type == MSGPACK_OBJECT_MAP) {
    gm_write_map(writer, value->via.map.size);
    for (uint32_t i = 0; i < value->via.map.size; i++) {
      gm_write_value(writer, &value->via.map.ptr[i].key);
      write_value(reply, &value->via.map.ptr[i].val);
    }
  } else if (value->type == MSGPACK_OBJECT_ARRAY) {
    gm_write_list(writer, value->via.array.size);
    for (uint32_t i = 0; i < value->via.array.size; i++)
      write_value(reply, &value->via.array.ptr[i]);
  } else {
    gm_write_value(writer, value);
  }
}

static void write_run(GmWriter *writer, const Request *request, const GmValue *run) {
  GmOpenMap map = gm_open_map(writer);
  entries_except(writer, &map, run, "queue_us");
  entry_integer(writer, &map, "queue_us", (int64_t)(request->job.sent_ns - request->arrived_ns) / 1000);
}

static const char *main_key(const Request *request) { return request->method->results[0].name; }

static void send_result(Request *request) {
  Reply reply;
  start_reply(&reply, request);
  GmWriter *writer = &reply.parcel.writer;
  const msgpack_object_map *result = &request->answer->result->via.map;
  for (uint32_t i = 0; i < result->size; i++) {
    const GmValue *key = &result->ptr[i].key, *value = &result->ptr[i].val;
    if (gm_text_is(key, "fds") || (request->output && gm_text_is(key, main_key(request))))
      continue;
    gm_write_text_key(writer, &reply.map, gm_text(key));
    if (gm_text_is(key, "run"))
      write_run(writer, request, value);
    else
      write_value(&reply, value);
  }
  if (request->output)
    entry_string(writer, &reply.map, "kept", request->output->name);
  send_reply(&reply);
}

static void keep_main_result(Request *request) {
  const GmValue *value = gm_get(request->answer->result, main_key(request));
  if (value && gm_array_read(request->answer, value, "the result", &request->source, &(GmError){0})) {
    keep_source(request, send_result);
    return;
  }
  GmError error = {0};
  gm_fail(&error, GM_BAD_REQUEST, "`keep` needs one array, and this job's `%s` is %s", main_key(request),
          gm_kind_of(value));
  request_fail(request, &error);
}

static void forward_failure(Request *request) {
  Parcel parcel = {0};
  gm_write_list(&parcel.writer, 4);
  gm_write_integer(&parcel.writer, GM_REPLY);
  gm_write_unsigned(&parcel.writer, request->message->id);
  gm_write_value(&parcel.writer, request->answer->failure);
  gm_write_nil(&parcel.writer);
  request_reply(request, &parcel);
}

void result_deliver(Request *request, GmMessage *answer) {
  request->answer = answer;
  if (!request->connection)
    request_end(request);
  else if (answer->failure)
    forward_failure(request);
  else if (request->output)
    keep_main_result(request);
  else if (!relay_answer(request))
    send_result(request);
}

// A client that is behind with its reading misses some.
void result_forward_progress(Request *request, const GmValue *progress) {
  request->job.done = gm_integer(gm_get(progress, "done"), 0);
  request->job.total = gm_integer(gm_get(progress, "total"), 0);
  if (!request->connection || request->connection->link->unsent.bytes > GM_INLINE_BYTES ||
      !gm_bool(gm_get(request->message->params, "progress"), false))
    return;
  GmWriter writer = {0};
  gm_write_notification_head(&writer, "progress");
  GmOpenMap map = gm_open_map(&writer);
  gm_write_key(&writer, &map, "id");
  gm_write_unsigned(&writer, request->message->id);
  entries_except(&writer, &map, progress, "id");
  link_post(request->connection->link, &writer);
}

static void write_part(Reply *reply, GmOpenMap *map, const char *key, const GmDense *part) {
  gm_write_key(&reply->parcel.writer, map, key);
  write_memfd(reply, *part);
}

static void write_parts(Reply *reply, const GmArray *array) {
  GmWriter *writer = &reply->parcel.writer;
  GmOpenMap map = gm_open_map(writer);
  if (array->form == GM_SPARSE) {
    entry_list(writer, &map, "shape", 2);
    gm_write_integer(writer, array->shape[0]);
    gm_write_integer(writer, array->shape[1]);
    write_part(reply, &map, "indices", &array->indices);
  }
  write_part(reply, &map, array->form == GM_SPARSE ? "indptr" : "offsets", &array->offsets);
  write_part(reply, &map, "values", &array->values);
}

void result_send_array(Request *request, const GmArray *array) {
  Reply reply;
  start_reply(&reply, request);
  gm_write_key(&reply.parcel.writer, &reply.map, "value");
  if (array->form == GM_DENSE)
    write_memfd(&reply, array->values);
  else
    write_parts(&reply, array);
  send_reply(&reply);
}
