#include "daemon/connection.h"

#include "daemon/buffer.h"
#include "daemon/chore.h"
#include "daemon/request.h"
#include "daemon/serve.h"
#include "protocol/memfd.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

// Where reading pauses, well before a well-behaved client would be refused.
enum { PAUSE_AT_FDS = 128, PAUSE_AT_COPIED_REPLY_BYTES = 64 << 20 };
enum { ROW_OF_REQUESTS = 2, ENOUGH_UNFINISHED = 96, LONGEST_BACKLOG = 128 };

static void set_charge(Connection *connection, Quota quota, int64_t amount) {
  user_charge(connection->user, quota, amount - connection->charged[quota]);
  connection->charged[quota] = amount;
}

static void update_charges(Connection *connection) {
  const Link *link = connection->link;
  set_charge(connection, QUOTA_QUEUED_BYTES, (int64_t)gm_reader_held_bytes(link->reader));
  set_charge(connection, QUOTA_UNREAD_BYTES, link->unsent.bytes + link->passed.bytes);
  set_charge(connection, QUOTA_DESCRIPTORS,
             1 + gm_reader_held_fds(link->reader) + link->unsent.fds + link->passed.fds);
}

// ---- Replies

void connection_refuse(Connection *connection, uint64_t id, const GmError *error) {
  GmWriter writer = {0};
  gm_write_error_reply(&writer, id, error);
  link_post(connection->link, &writer);
  update_charges(connection);
}

void connection_reply(Connection *connection, uint64_t id, Parcel *parcel) {
  if (parcel->writer.failed) {
    GmError error = {0};
    gm_fail_memory(&error);
    parcel_free(parcel);
    connection_refuse(connection, id, &error);
    return;
  }
  link_post_parcel(connection->link, parcel);
  update_charges(connection);
}

// One reply may be of any size: the limit is on what is still unread when the next is ready.
static bool reply_fits(const User *user, const Parcel *parcel, GmError *error) {
  int fds = parcel->writer.fd_count + parcel->splice_count;
  return user_has_room(user, QUOTA_UNREAD_BYTES, 1, error) &&
         (fds == 0 || user_has_room(user, QUOTA_DESCRIPTORS, fds, error));
}

bool connections_have_room_for_reply(User *user, const Parcel *parcel, GmError *error) {
  if ((parcel->file_bytes == 0 && parcel->writer.size <= GM_INLINE_BYTES) ||
      reply_fits(user, parcel, &(GmError){0}))
    return true;
  LIST_EACH (node, &user->connections) {
    Connection *connection = OWNER(node, Connection, node);
    link_notice_reading(connection->link);
    update_charges(connection);
  }
  return reply_fits(user, parcel, error);
}

// ---- Requests

// Each of these ends when this connection's own jobs finish or its own replies are read.
static bool must_pause(const Connection *connection) {
  const User *user = connection->user;
  const Config *config = &user->daemon->config;
  const Link *link = connection->link;
  return connection->request_count >= config->pipeline || connection->request_load.fds >= PAUSE_AT_FDS ||
         connection->request_load.bytes > config->quota[QUOTA_QUEUED_BYTES] / 4 ||
         link->unsent_copies > PAUSE_AT_COPIED_REPLY_BYTES ||
         (link->unsent.bytes > 0 && user->used[QUOTA_UNREAD_BYTES] > config->quota[QUOTA_UNREAD_BYTES]);
}

// Earlier requests are still answered. The shutdown releases a client that is blocked in sending.
static void give_up_reading(Connection *connection, uint64_t id, const GmError *error) {
  connection_refuse(connection, id, error);
  shutdown(connection->link->fd, SHUT_RD);
  connection->input_ended = true;
  connection->may_hold_frames = false;
}

static void check_unfinished_frame(Connection *connection) {
  const GmReader *reader = connection->link->reader;
  int64_t bytes = (int64_t)gm_reader_held_bytes(reader);
  if (bytes <= GM_INLINE_BYTES && gm_reader_held_fds(reader) == 0)
    return;
  GmError error = {0};
  set_charge(connection, QUOTA_QUEUED_BYTES, 0);
  if (!user_has_room(connection->user, QUOTA_QUEUED_BYTES, bytes, &error) ||
      (gm_reader_held_fds(reader) > 0 && !user_has_room(connection->user, QUOTA_DESCRIPTORS, 0, &error)))
    give_up_reading(connection, gm_reader_partial_id(reader), &error);
  update_charges(connection);
}

static void take_frame(Connection *connection) {
  GmMessage *message;
  GmError error;
  gm_error_clear(&error);
  uint64_t id;
  GmNext next = gm_reader_next(connection->link->reader, &message, &id, &error);
  update_charges(connection);
  if (next == GM_NEXT_MESSAGE) {
    serve_message(connection, message);
  } else if (next == GM_NEXT_REFUSED) {
    connection_refuse(connection, id, &error);
  } else if (next == GM_NEXT_BROKEN) {
    give_up_reading(connection, id, &error);
  } else {
    connection->may_hold_frames = false;
    check_unfinished_frame(connection);
  }
}

static void take_frames(Connection *connection) {
  while (connection->may_hold_frames && !must_pause(connection))
    take_frame(connection);
}

// Descriptors cannot be declined, and closing them may stall. So a client that goes on sending them after it
// has been refused is no longer read.
static bool floods_descriptors(const Connection *connection, GmError *error) {
  const User *user = connection->user;
  return gm_reader_held_fds(connection->link->reader) > 0 &&
         user->used[QUOTA_DESCRIPTORS] > user->daemon->config.quota[QUOTA_DESCRIPTORS] + GM_MAX_FDS &&
         !user_has_room(user, QUOTA_DESCRIPTORS, 1, error);
}

static void fill_and_take_frames(Connection *connection) {
  Link *link = connection->link;
  GmError error;
  gm_error_clear(&error);
  link_notice_reading(link);
  GmIo io = gm_reader_fill(link->reader, link->fd, 0, &error);
  if (io == GM_IO_CLOSED && gm_reader_held_bytes(link->reader) > 0)
    gm_fail(&error, GM_BAD_REQUEST, "the stream ended in the middle of a message");
  if (error.code != GM_OK || floods_descriptors(connection, &error)) {
    give_up_reading(connection, gm_reader_partial_id(link->reader), &error);
    return;
  }
  connection->input_ended = io == GM_IO_CLOSED;
  connection->may_hold_frames = io == GM_IO_DONE;
  take_frames(connection);
}

static void leave_backlog(Connection *connection) {
  connection->user->backlog_length -= connection->link->input_waits;
  connection->link->input_waits = false;
  list_remove(&connection->in_backlog);
}

static void read_requests(Connection *connection) {
  Link *link = connection->link;
  leave_backlog(connection);
  if (connection->may_hold_frames || connection->input_ended)
    return;
  int64_t before = connection->request_count;
  gm_reader_borrow(link->reader, &link->daemon->reading_room);
  fill_and_take_frames(connection);
  link->dead |= !gm_reader_give_back(link->reader);
  connection->streams = connection->request_count - before >= ROW_OF_REQUESTS;
  link_stir(link);
}

// Requests that are read long before a worker has room for them have left the processor's cache by then,
// which makes each dearer. So those of a stream stay in the socket while their user has enough unfinished.
// That holds for some turns of the loop at most, as one connection is read in each, and the loop cannot sleep
// while another is readable.
static bool has_enough_unfinished(const User *user) {
  return user->used[QUOTA_QUEUED_JOBS] >= ENOUGH_UNFINISHED && user->backlog_length < LONGEST_BACKLOG;
}

static void on_readable(Link *link) {
  Connection *connection = link->owner;
  User *user = connection->user;
  bool must_wait = user->backlog_length > 0 || has_enough_unfinished(user);
  if (link->dead || !connection->streams || !must_wait) {
    read_requests(connection);
  } else if (!link->input_waits) {
    link->input_waits = true;
    user->backlog_length++;
    list_append(&user->backlog, &connection->in_backlog);
  }
}

void connections_read_backlog(Daemon *daemon) {
  LIST_EACH (node, &daemon->users) {
    User *user = OWNER(node, User, node);
    for (bool is_due = true; is_due && user->backlog_length > 0; is_due = !has_enough_unfinished(user)) {
      daemon->heard = true;
      read_requests(OWNER(user->backlog.next, Connection, in_backlog));
    }
  }
}

static void on_update(Link *link) {
  Connection *connection = link->owner;
  link_flush(link);
  update_charges(connection);
  if (!link->dead)
    take_frames(connection);
  if (link->dead ||
      (connection->input_ended && connection->request_count == 0 && list_is_empty(&link->outbox)))
    connection_close(connection);
  else
    link_watch(link, !connection->input_ended && !must_pause(connection));
}

// ---- Opening and closing

// Unread bytes may bear descriptors, which the kernel closes along with the socket.
static void close_socket(User *user, int fd) {
  int unread = 0;
  shutdown(fd, SHUT_RDWR);
  if (user && (ioctl(fd, FIONREAD, &unread) != 0 || unread > 0))
    close_off_loop(user, fd);
  else
    close(fd);
}

void connection_close(Connection *connection) {
  while (!list_is_empty(&connection->requests))
    request_end(OWNER(connection->requests.next, Request, on_connection));
  buffers_orphan(connection);
  leave_backlog(connection);
  int fd = connection->link->fd;
  link_close(connection->link);
  close_socket(connection->user, fd);
  for (Quota quota = 0; quota < QUOTA_COUNT; quota++)
    set_charge(connection, quota, 0);
  list_remove(&connection->node);
  free(connection);
}

static void close_unclaimed(void *user, int fd) { close_off_loop(user, fd); }

static bool open_connection(User *user, int fd, GmError *error) {
  static const LinkHandlers handlers = {on_readable, on_update};
  const Config *config = &user->daemon->config;
  GmFrameLimits limits = {(size_t)config->frame_bytes, (size_t)config->frame_values,
                          (int)config->frame_depth};
  Connection *connection = calloc(1, sizeof *connection);
  Link *link = connection ? link_open(user->daemon, fd, limits, &handlers, connection) : NULL;
  if (!link) {
    free(connection);
    return gm_fail_memory(error);
  }
  gm_reader_close_with(link->reader, close_unclaimed, user);
  connection->user = user;
  connection->link = link;
  list_init(&connection->node);
  list_init(&connection->requests);
  list_init(&connection->buffers);
  list_init(&connection->in_backlog);
  list_append(&user->connections, &connection->node);
  set_charge(connection, QUOTA_CONNECTIONS, 1);
  update_charges(connection);
  return true;
}

static User *identify(Daemon *daemon, int fd, GmError *error) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    gm_fail(error, GM_FORBIDDEN, "the daemon cannot tell which user is calling");
    return NULL;
  }
  User *user = user_find(daemon, peer.uid);
  if (!user)
    gm_fail_memory(error);
  return user;
}

void connection_accept(Daemon *daemon, int fd) {
  GmError error = {0};
  User *user = identify(daemon, fd, &error);
  if (user && user_has_room(user, QUOTA_CONNECTIONS, 1, &error) &&
      user_has_room(user, QUOTA_DESCRIPTORS, 1, &error) && open_connection(user, fd, &error))
    return;
  GmWriter writer = {0};
  gm_write_error_reply(&writer, 0, &error);
  gm_send(fd, &writer, &(size_t){0}, MSG_DONTWAIT);
  gm_writer_free(&writer);
  close_socket(user, fd);
}
