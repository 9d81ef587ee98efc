#include "daemon/buffer.h"

#include "daemon/supervisor.h"
#include "protocol/entries.h"
#include "protocol/memfd.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

// The seals fix the size, so that no access can fault and the charge stays right.
static bool measure(const GmMessage *message, int64_t *bytes, GmError *error) {
  if (message->fd_count != 1)
    return gm_fail(error, GM_BAD_REQUEST, "`register` needs one descriptor, and `fds: 1`");
  int fd = message->fds[0];
  struct stat facts;
  if (!gm_memfd_has_seals(fd, F_SEAL_SHRINK | F_SEAL_GROW) || fstat(fd, &facts) != 0)
    return gm_fail(error, GM_BAD_REQUEST,
                   "a buffer must be a memfd of ordinary pages, sealed with F_SEAL_SHRINK and F_SEAL_GROW");
  if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDWR ||
      (fcntl(fd, F_GET_SEALS) & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)))
    return gm_fail(error, GM_BAD_REQUEST, "a buffer must be open for reading and writing, and stay writable");
  *bytes = facts.st_size;
  return *bytes > 0 || gm_fail(error, GM_BAD_REQUEST, "a buffer cannot be empty; size it before sealing it");
}

static Buffer *add_buffer(Connection *connection, GmMessage *message, GmError *error) {
  User *user = connection->user;
  int64_t bytes = 0;
  if (!measure(message, &bytes, error) || !user_has_room(user, QUOTA_BUFFER_BYTES, bytes, error))
    return NULL;
  Buffer *buffer = malloc(sizeof *buffer);
  if (!buffer) {
    gm_fail_memory(error);
    return NULL;
  }
  *buffer = (Buffer){.user = user,
                     .connection = connection,
                     .number = ++connection->last_buffer,
                     .serial = ++user->daemon->serial,
                     .fd = message->fds[--message->fd_count],
                     .bytes = bytes,
                     .registered = true,
                     .holders = 1};
  list_init(&buffer->node);
  list_append(&connection->buffers, &buffer->node);
  user_charge(user, QUOTA_BUFFER_BYTES, bytes);
  user_charge(user, QUOTA_DESCRIPTORS, 1); // in place of the request, which was admitted with it
  return buffer;
}

static void describe(GmWriter *writer, const Buffer *buffer) {
  GmOpenMap map = gm_open_map(writer);
  entry_integer(writer, &map, "buffer", (int64_t)buffer->number);
  entry_integer(writer, &map, "bytes", buffer->bytes);
}

void buffer_release(Buffer *buffer) {
  if (!buffer || --buffer->holders > 0)
    return;
  supervisor_forget_kept(buffer->user->daemon, buffer->serial);
  close_off_loop(buffer->user, buffer->fd);
  user_charge(buffer->user, QUOTA_BUFFER_BYTES, -buffer->bytes);
  user_charge(buffer->user, QUOTA_DESCRIPTORS, -1);
  list_remove(&buffer->node);
  free(buffer);
}

static void unregister(Buffer *buffer) {
  if (!buffer->registered)
    return;
  buffer->registered = false;
  buffer_release(buffer);
}

void buffer_serve_register(Request *request) {
  GmError error = {0};
  Buffer *buffer = add_buffer(request->connection, request->message, &error);
  if (!buffer) {
    request_fail(request, &error);
    return;
  }
  Parcel parcel = {0};
  gm_write_result_head(&parcel.writer, request->message->id);
  describe(&parcel.writer, buffer);
  if (parcel.writer.failed)
    unregister(buffer);
  request_reply(request, &parcel);
}

static Buffer *find(const Connection *connection, uint64_t number, GmError *error) {
  LIST_EACH (node, &connection->buffers) {
    Buffer *buffer = OWNER(node, Buffer, node);
    if (buffer->registered && buffer->number == number)
      return buffer;
  }
  gm_fail(error, GM_NOT_FOUND, "no buffer %" PRIu64 " is registered on this connection", number);
  return NULL;
}

bool buffer_write_unregister(Connection *connection, const GmValue *params, GmWriter *writer,
                             GmError *error) {
  Buffer *buffer = find(connection, gm_get(params, "buffer")->via.u64, error);
  if (!buffer)
    return false;
  describe(writer, buffer);
  unregister(buffer);
  return true;
}

void buffers_orphan(Connection *connection) {
  for (List *node; (node = list_pop(&connection->buffers));) {
    OWNER(node, Buffer, node)->connection = NULL;
    unregister(OWNER(node, Buffer, node));
  }
}

Buffer *buffer_resolve(const Connection *connection, GmDense *dense, GmError *error) {
  Buffer *buffer = find(connection, dense->buffer, error);
  if (!buffer)
    return NULL;
  if (gm_dense_bytes(dense) > buffer->bytes - dense->offset) {
    gm_fail(error, GM_BAD_REQUEST,
            "%" PRId64 " bytes from offset %" PRId64 " do not lie inside buffer %" PRIu64
            ", which has %" PRId64,
            gm_dense_bytes(dense), dense->offset, buffer->number, buffer->bytes);
    return NULL;
  }
  dense->fd = buffer->fd;
  dense->buffer = buffer->serial;
  buffer->holders++;
  return buffer;
}

static bool overlap(const GmDense *a, const GmDense *b) {
  int64_t a_end = a->offset + gm_dense_bytes(a), b_end = b->offset + gm_dense_bytes(b);
  return a->buffer == b->buffer &&
         (a->offset > b->offset ? a->offset : b->offset) < (a_end < b_end ? a_end : b_end);
}

// A job reads its inputs in pieces, and again if its worker is lost.
static bool spares_the_inputs(Request *request, GmError *error) {
  for (Input *input = request->inputs; input && input < request->inputs + request->input_count; input++) {
    GmDense *parts[3];
    for (int i = gm_array_parts(&input->array, parts); i-- > 0;)
      if (overlap(parts[i], &request->reply_room))
        return gm_fail(error, GM_BAD_REQUEST,
                       "the result could overwrite an input in the same buffer; keep them apart with "
                       "`reply_offset` and `reply_bytes`");
  }
  return true;
}

bool buffer_find_reply_room(Request *request, GmError *error) {
  const GmValue *params = request->message->params, *bytes = gm_get(params, "reply_bytes");
  GmDense *room = &request->reply_room;
  if (!gm_get(params, "reply_buffer"))
    return !(bytes || gm_get(params, "reply_offset")) ||
           gm_fail(error, GM_BAD_REQUEST, "`reply_offset` and `reply_bytes` need `reply_buffer`");
  *room = (GmDense){.dtype = GM_UINT8,
                    .rank = 1,
                    .shape = {gm_integer(bytes, 0)},
                    .offset = gm_integer(gm_get(params, "reply_offset"), 0),
                    .buffer = gm_get(params, "reply_buffer")->via.u64};
  request->reply_buffer = buffer_resolve(request->connection, room, error);
  if (!request->reply_buffer)
    return false;
  if (!bytes)
    room->shape[0] = request->reply_buffer->bytes - room->offset;
  if (gm_get(params, "keep")) // which needs memory of the daemon's own
    room->shape[0] = 0;
  return spares_the_inputs(request, error);
}
