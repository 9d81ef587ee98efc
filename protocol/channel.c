#include "protocol/channel.h"

#include "protocol/scan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
  READ_BYTES = sizeof(GmReadingRoom), // a longer frame takes the buffer with it instead of being copied out
  KERNEL_MAX_FDS = 253,
  MOST_WAITING_FDS = 2 * GM_MAX_FDS,
};

// The kernel may join earlier bytes to those that bear a descriptor, but ends the read with them. So a
// descriptor belongs to a message that starts within the read that brought it.
typedef struct {
  int fd;
  uint64_t read_from, read_to; // places in the stream
} WaitingFd;

struct GmReader {
  GmFrameLimits limits;
  char *buffer;
  bool borrows; // the buffer
  size_t start, end, capacity;
  uint64_t position; // of `start` in the stream
  GmScan scan;
  WaitingFd *waiting;
  int waiting_count;
  bool fds_announced, fds_seen;
  void (*close_fd)(void *context, int fd);
  void *close_context;
};

typedef union {
  struct cmsghdr aligned;
  char bytes[CMSG_SPACE(KERNEL_MAX_FDS * sizeof(int))];
} Control;

GmReader *gm_reader_new(GmFrameLimits limits) {
  GmReader *reader = calloc(1, sizeof *reader);
  if (reader)
    reader->limits = limits;
  return reader;
}

void gm_reader_close_with(GmReader *reader, void (*close_fd)(void *context, int fd), void *context) {
  reader->close_fd = close_fd;
  reader->close_context = context;
}

size_t gm_reader_held_bytes(const GmReader *reader) { return reader->end - reader->start; }
uint64_t gm_reader_received(const GmReader *reader) {
  return reader->position + gm_reader_held_bytes(reader);
}
int gm_reader_held_fds(const GmReader *reader) { return reader->waiting_count; }
bool gm_reader_misses_fds(const GmReader *reader) { return reader->fds_announced && !reader->fds_seen; }

uint64_t gm_reader_partial_id(const GmReader *reader) {
  size_t held = gm_reader_held_bytes(reader);
  return held ? gm_scan_id((const uint8_t *)reader->buffer + reader->start, held) : 0;
}

static void discard_fd(const GmReader *reader, int fd) {
  if (reader->close_fd)
    reader->close_fd(reader->close_context, fd);
  else
    close(fd);
}

static int take_fd(GmReader *reader) {
  int fd = reader->waiting[0].fd;
  memmove(reader->waiting, reader->waiting + 1, (size_t)--reader->waiting_count * sizeof *reader->waiting);
  return fd;
}

void gm_reader_free(GmReader *reader) {
  if (!reader)
    return;
  while (reader->waiting_count > 0)
    discard_fd(reader, take_fd(reader));
  free(reader->waiting);
  free(reader->buffer);
  free(reader);
}

// ---- Receiving

// To the start of this buffer or another.
static void move_held(GmReader *reader, char *to, size_t capacity) {
  size_t held = gm_reader_held_bytes(reader);
  if (held > 0)
    memmove(to, reader->buffer + reader->start, held);
  reader->buffer = to;
  reader->capacity = capacity;
  reader->start = 0;
  reader->end = held;
}

void gm_reader_borrow(GmReader *reader, GmReadingRoom *room) {
  if (gm_reader_held_bytes(reader) > READ_BYTES / 2)
    return;
  char *own = reader->buffer;
  move_held(reader, room->bytes, READ_BYTES);
  reader->borrows = true;
  free(own);
}

bool gm_reader_give_back(GmReader *reader) {
  if (!reader->borrows)
    return true;
  size_t held = gm_reader_held_bytes(reader);
  char *own = held > 0 ? malloc(held) : NULL;
  if (!own)
    reader->start = reader->end;
  move_held(reader, own, own ? held : 0);
  reader->borrows = false;
  return own || held == 0;
}

// At most doubles, whatever a header has promised. Large blocks are remapped by realloc, not copied.
static bool make_room(GmReader *reader, size_t least) {
  size_t held = gm_reader_held_bytes(reader);
  if (reader->start > 0)
    move_held(reader, reader->buffer, reader->capacity);
  if (reader->capacity - held >= least)
    return true;
  size_t more = held > READ_BYTES ? held : READ_BYTES, capacity = held + (more > least ? more : least);
  char *buffer = realloc(reader->buffer, capacity);
  if (!buffer)
    return false;
  reader->buffer = buffer;
  reader->capacity = capacity;
  return true;
}

// Never far past the frame in hand, since what follows a long one has to be copied.
static size_t bytes_to_ask(const GmReader *reader) {
  size_t promised = reader->scan.at > reader->end ? reader->scan.at - reader->end : 0;
  size_t room = reader->capacity - reader->end;
  return promised + READ_BYTES < room ? promised + READ_BYTES : room;
}

static bool keep_fd(GmReader *reader, WaitingFd arrival) {
  reader->fds_seen = true;
  if (!reader->waiting)
    reader->waiting = malloc(MOST_WAITING_FDS * sizeof *reader->waiting);
  if (!reader->waiting || reader->waiting_count == MOST_WAITING_FDS) {
    discard_fd(reader, arrival.fd);
    return false;
  }
  reader->waiting[reader->waiting_count++] = arrival;
  return true;
}

static bool keep_fds(GmReader *reader, struct msghdr *header, size_t received, GmError *error) {
  uint64_t from = gm_reader_received(reader);
  bool kept_all = true;
  for (struct cmsghdr *part = CMSG_FIRSTHDR(header); part; part = CMSG_NXTHDR(header, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
      continue;
    for (size_t at = 0; at < part->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
      WaitingFd arrival = {.read_from = from, .read_to = from + received};
      memcpy(&arrival.fd, CMSG_DATA(part) + at, sizeof(int));
      kept_all &= keep_fd(reader, arrival);
    }
  }
  if (header->msg_flags & MSG_CTRUNC)
    return gm_fail(error, GM_BUSY, "descriptors were lost on the way: the receiver has too many files open");
  return kept_all || gm_fail(error, GM_TOO_LARGE, "a message may carry at most %d descriptors", GM_MAX_FDS);
}

GmIo gm_reader_fill(GmReader *reader, int socket, int flags, GmError *error) {
  if (!make_room(reader, READ_BYTES / 2)) {
    gm_fail_memory(error);
    return GM_IO_FAILED;
  }
  Control control;
  struct iovec space = {reader->buffer + reader->end, bytes_to_ask(reader)};
  struct msghdr header = {
      .msg_iov = &space, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  ssize_t received;
  do
    received = recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC);
  while (received < 0 && errno == EINTR);
  if (received == 0 || (received < 0 && errno == ECONNRESET))
    return GM_IO_CLOSED;
  if (received < 0 && errno == EAGAIN)
    return GM_IO_AGAIN;
  if (received < 0) {
    gm_fail(error, GM_INTERNAL, "cannot read from the socket: %s", strerror(errno));
    return GM_IO_FAILED;
  }
  bool kept = keep_fds(reader, &header, (size_t)received, error);
  reader->end += (size_t)received;
  return kept ? GM_IO_DONE : GM_IO_FAILED;
}

bool gm_reader_add(GmReader *reader, GmText bytes, GmError *error) {
  if (!make_room(reader, bytes.length))
    return gm_fail_memory(error);
  memcpy(reader->buffer + reader->end, bytes.bytes, bytes.length);
  reader->end += bytes.length;
  return true;
}

// ---- Taking messages

static GmMessage *copy_frame(GmReader *reader, size_t size) {
  const char *frame = reader->buffer + reader->start;
  reader->start += size;
  GmMessage *message = malloc(sizeof *message + size);
  if (message)
    *message = (GmMessage){.frame = memcpy(message + 1, frame, size), .frame_follows = true};
  return message;
}

// The frame is passed over even if there is no memory for it.
static GmMessage *take_frame(GmReader *reader, size_t size) {
  if (size <= READ_BYTES || reader->start > 0)
    return copy_frame(reader, size);
  size_t rest = reader->end - size;
  GmMessage *message = malloc(sizeof *message);
  char *fresh = message ? malloc(rest + READ_BYTES) : NULL;
  if (!fresh) {
    free(message);
    reader->start = size;
    return NULL;
  }
  *message = (GmMessage){.frame = reader->buffer};
  reader->buffer = memcpy(fresh, message->frame + size, rest);
  reader->end = rest;
  reader->capacity = rest + READ_BYTES;
  return message;
}

static const GmValue *unpack(GmMessage *message) {
  if (!msgpack_zone_init(&message->own_zone, (message->value_count + 8) * sizeof(GmValue)))
    return NULL;
  message->zone = &message->own_zone;
  GmValue *root = msgpack_zone_malloc(message->zone, sizeof *root);
  size_t used = 0;
  if (!root || msgpack_unpack(message->frame, message->frame_size, &used, message->zone, root) !=
                   MSGPACK_UNPACK_SUCCESS)
    return NULL;
  return root;
}

static bool read_call(GmMessage *message, const GmValue *method, const GmValue *params, GmError *error) {
  static const GmValue no_params = {.type = MSGPACK_OBJECT_MAP};
  if (!gm_is_text(method))
    return gm_fail(error, GM_BAD_REQUEST, "the method's name must be text, not %s", gm_kind_of(method));
  message->method = gm_text(method);
  const GmValue *map = gm_item(params, 0);
  message->params = map && map->type == MSGPACK_OBJECT_MAP ? map : &no_params;
  bool well_formed =
      gm_count(params) <= 1 && (!map || map == message->params || map->type == MSGPACK_OBJECT_NIL);
  // A stock client's own notifications have other shapes, and must get no reply.
  return well_formed || message->kind == GM_NOTIFICATION ||
         gm_fail(error, GM_BAD_REQUEST,
                 "parameters go by name in one map, as in [0, 1, \"sum\", [{\"x\": [1, 2]}]]");
}

static bool read_envelope(GmMessage *message, const GmValue *root, GmError *error) {
  int64_t kind = gm_integer(gm_item(root, 0), -1);
  size_t count = gm_count(root);
  if (kind == GM_NOTIFICATION && (count == 2 || count == 3)) {
    message->kind = GM_NOTIFICATION;
    return read_call(message, gm_item(root, 1), gm_item(root, 2), error);
  }
  bool has_shape =
      (kind == GM_REQUEST && count == 3) || ((kind == GM_REQUEST || kind == GM_REPLY) && count == 4);
  if (!has_shape || gm_integer(gm_item(root, 1), -1) < 0)
    return gm_fail(error, GM_BAD_REQUEST, "a request is [0, id, method, [parameters]], with an id from 0 up");
  message->kind = (GmMessageKind)kind;
  message->id = gm_item(root, 1)->via.u64;
  if (kind == GM_REQUEST)
    return read_call(message, gm_item(root, 2), gm_item(root, 3), error);
  message->failure = gm_item(root, 2)->type == MSGPACK_OBJECT_NIL ? NULL : gm_item(root, 2);
  message->result = gm_item(root, 3);
  return true;
}

static bool claim_fds(GmReader *reader, GmMessage *message, GmError *error) {
  const GmValue *said = gm_get(message->kind == GM_REPLY ? message->result : message->params, "fds");
  int64_t wanted = said ? gm_integer(said, -1) : 0;
  if (wanted == 0)
    return true;
  if (wanted > GM_MAX_FDS)
    return gm_fail(error, GM_TOO_LARGE, "a message may carry at most %d descriptors", GM_MAX_FDS);
  reader->fds_announced |= wanted > 0;
  int arrived = 0;
  while (arrived < reader->waiting_count && reader->waiting[arrived].read_from <= reader->position)
    arrived++;
  if (wanted < 0 || wanted > arrived)
    return gm_fail(error, GM_BAD_REQUEST,
                   "`fds` must be the number of descriptors sent with the message's first byte, and %d came; "
                   "a forwarded socket carries none",
                   arrived);
  message->fds = malloc((size_t)wanted * sizeof *message->fds);
  if (!message->fds)
    return gm_fail_memory(error);
  while (message->fd_count < wanted)
    message->fds[message->fd_count++] = take_fd(reader);
  return true;
}

static GmMessage *take_message(GmReader *reader, GmError *error) {
  GmMessage *message = take_frame(reader, reader->scan.at);
  if (!message) {
    gm_fail_memory(error);
    return NULL;
  }
  message->frame_size = reader->scan.at;
  message->value_count = reader->scan.values;
  const GmValue *root = unpack(message);
  if (root ? read_envelope(message, root, error) && claim_fds(reader, message, error) : gm_fail_memory(error))
    return message;
  gm_message_free(message);
  return NULL;
}

GmNext gm_reader_next(GmReader *reader, GmMessage **message, uint64_t *id, GmError *error) {
  *message = NULL;
  *id = 0;
  size_t held = gm_reader_held_bytes(reader);
  if (held == 0)
    return GM_NEXT_NONE;
  const uint8_t *frame = (const uint8_t *)reader->buffer + reader->start;
  GmScanned scanned = gm_scan(&reader->scan, frame, held, reader->limits, error);
  if (scanned == GM_SCAN_PARTIAL)
    return GM_NEXT_NONE;
  *id = gm_scan_id(frame, held);
  if (scanned == GM_SCAN_BROKEN)
    return GM_NEXT_BROKEN;
  *message = take_message(reader, error);
  reader->position += reader->scan.at;
  reader->scan.at = reader->scan.values = 0;
  while (reader->waiting_count > 0 && reader->waiting[0].read_to <= reader->position)
    discard_fd(reader, take_fd(reader));
  return *message ? GM_NEXT_MESSAGE : GM_NEXT_REFUSED;
}

// ---- Sending

static void attach_fds(struct msghdr *header, Control *control, const GmWriter *writer) {
  size_t size = (size_t)writer->fd_count * sizeof(int);
  memset(control, 0, CMSG_SPACE(size));
  control->aligned.cmsg_level = SOL_SOCKET;
  control->aligned.cmsg_type = SCM_RIGHTS;
  control->aligned.cmsg_len = CMSG_LEN(size);
  memcpy(control->bytes + CMSG_LEN(0), writer->fds, size);
  header->msg_control = control;
  header->msg_controllen = CMSG_SPACE(size);
}

GmIo gm_send(int socket, const GmWriter *writer, size_t *sent, int flags) {
  if (writer->failed) {
    errno = ENOMEM;
    return GM_IO_FAILED;
  }
  while (*sent < writer->size) {
    Control control;
    struct iovec rest = {writer->bytes + *sent, writer->size - *sent};
    struct msghdr header = {.msg_iov = &rest, .msg_iovlen = 1};
    if (*sent == 0 && writer->fd_count > 0)
      attach_fds(&header, &control, writer);
    ssize_t count = sendmsg(socket, &header, flags | MSG_NOSIGNAL);
    if (count >= 0)
      *sent += (size_t)count;
    else if (errno == EAGAIN)
      return GM_IO_AGAIN;
    else if (errno != EINTR)
      return errno == EPIPE || errno == ECONNRESET ? GM_IO_CLOSED : GM_IO_FAILED;
  }
  return GM_IO_DONE;
}
