#include "daemon/link.h"

#include "daemon/chore.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { JOINED_BYTES = 64 * 1024, JOB_BYTES = 2048, MOST_BYTES_A_TURN = 1 << 20 };

typedef struct {
  List node;
  Parcel parcel;
  size_t sent;
  int splices_sent;
} Outgoing;

void parcel_splice(Parcel *parcel, const GmDense *dense) {
  gm_write_dense_head(&parcel->writer, dense);
  Splice *splices = realloc(parcel->splices, (size_t)(parcel->splice_count + 1) * sizeof *splices);
  if (splices)
    parcel->splices = splices;
  int fd = splices ? fcntl(dense->fd, F_DUPFD_CLOEXEC, 0) : -1;
  if (fd < 0)
    parcel->writer.failed = true;
  else
    splices[parcel->splice_count++] = (Splice){parcel->writer.size, fd, dense->offset, gm_dense_bytes(dense)};
}

// A job still holds the files that it sent to a worker, so closing these copies frees nothing.
static void close_attached(const Parcel *parcel, int fd) {
  if (parcel->file_bytes == 0 && is_memory_file(fd))
    close(fd);
  else
    close_off_loop(parcel->user, fd);
}

void parcel_free(Parcel *parcel) {
  while (parcel->writer.fd_count > 0)
    close_attached(parcel, parcel->writer.fds[--parcel->writer.fd_count]);
  for (int i = 0; i < parcel->splice_count; i++)
    close_off_loop(parcel->user, parcel->splices[i].fd);
  free(parcel->splices);
  gm_writer_free(&parcel->writer);
  *parcel = (Parcel){0};
}

// ---- The socket

void link_stir(Link *link) {
  if (list_is_empty(&link->stirred))
    list_append(&link->daemon->stirred, &link->stirred);
}

// libuv reports a hang-up as whichever events were asked for. UV_PRIORITIZED is always asked for and has no
// other use here, so it tells a closed peer from one that has only stopped sending.
static void on_poll(uv_poll_t *poll, int status, int events) {
  Link *link = poll->data;
  if (link->input_waits && events == UV_READABLE)
    return;
  link->daemon->heard = true;
  link->dead |= status < 0 || (events & UV_PRIORITIZED);
  link_stir(link);
  if (events & UV_READABLE)
    link->handlers->readable(link);
}

void link_watch(Link *link, bool wants_input) {
  int events =
      UV_PRIORITIZED | (wants_input ? UV_READABLE : 0) | (list_is_empty(&link->outbox) ? 0 : UV_WRITABLE);
  if (events != link->events && uv_poll_start(&link->poll, events, on_poll) != 0) {
    link->dead = true;
    link_stir(link);
  }
  link->events = events;
}

Link *link_open(Daemon *daemon, int fd, GmFrameLimits limits, const LinkHandlers *handlers, void *owner) {
  Link *link = malloc(sizeof *link);
  if (!link)
    return NULL;
  *link = (Link){
      .daemon = daemon, .owner = owner, .handlers = handlers, .fd = fd, .reader = gm_reader_new(limits)};
  if (!link->reader || uv_poll_init(&daemon->loop, &link->poll, fd) != 0) {
    gm_reader_free(link->reader);
    free(link);
    return NULL;
  }
  link->poll.data = link;
  list_init(&link->outbox);
  list_init(&link->stirred);
  link_watch(link, true);
  return link;
}

static void count_unsent(Link *link, const Parcel *parcel, int64_t sign) {
  link->unsent_copies += sign * (int64_t)parcel->writer.size;
  link->unsent.bytes += sign * ((int64_t)parcel->writer.size + parcel->file_bytes);
  link->unsent.fds += sign * (parcel->writer.fd_count + parcel->splice_count);
}

static void discard(Link *link, Outgoing *outgoing) {
  count_unsent(link, &outgoing->parcel, -1);
  list_remove(&outgoing->node);
  parcel_free(&outgoing->parcel);
  free(outgoing);
}

static void free_link(uv_handle_t *poll) { free(poll->data); }

void link_close(Link *link) {
  LIST_EACH (node, &link->outbox) {
    discard(link, OWNER(node, Outgoing, node));
  }
  list_remove(&link->stirred);
  gm_reader_free(link->reader);
  gm_hatch_free(link->hatch);
  uv_close((uv_handle_t *)&link->poll, free_link);
}

// ---- Sending

static bool is_small_and_plain(const Parcel *parcel) {
  return parcel->writer.size < JOINED_BYTES && parcel->writer.fd_count == 0 && parcel->splice_count == 0;
}

// Small messages share one system call.
static Parcel *last_with_room(const Link *link) {
  Parcel *last = list_is_empty(&link->outbox) ? NULL : &OWNER(link->outbox.previous, Outgoing, node)->parcel;
  return last && is_small_and_plain(last) ? last : NULL;
}

static bool join_last(Link *link, const Parcel *parcel) {
  Parcel *last = last_with_room(link);
  if (!last || !is_small_and_plain(parcel))
    return false;
  count_unsent(link, last, -1);
  gm_write_encoded(&last->writer, parcel->writer.bytes, parcel->writer.size);
  count_unsent(link, last, 1);
  link->dead |= last->writer.failed;
  return true;
}

static bool add_outgoing(Link *link, Parcel *parcel) {
  Outgoing *outgoing = malloc(sizeof *outgoing);
  if (!outgoing)
    return false;
  count_unsent(link, parcel, 1);
  *outgoing = (Outgoing){.parcel = *parcel};
  *parcel = (Parcel){0};
  list_init(&outgoing->node);
  list_append(&link->outbox, &outgoing->node);
  return true;
}

void link_post_parcel(Link *link, Parcel *parcel) {
  if (parcel->writer.failed || (!join_last(link, parcel) && !add_outgoing(link, parcel)))
    link->dead = true;
  parcel_free(parcel);
  link_stir(link);
}

bool link_post_pieces(Link *link, const GmText *pieces, size_t count) {
  size_t size = 0;
  for (size_t i = 0; i < count; i++)
    size += pieces[i].length;
  Parcel fresh = {0}, *last = last_with_room(link);
  // Growing by steps would copy a row of jobs once more.
  if (!gm_writer_reserve(last ? &last->writer : &fresh.writer,
                         last || size < JOB_BYTES ? size : JOINED_BYTES + size))
    return false;
  if (!last && !add_outgoing(link, &fresh)) {
    parcel_free(&fresh);
    return false;
  }
  last = last_with_room(link);
  count_unsent(link, last, -1);
  for (size_t i = 0; i < count; i++)
    gm_write_encoded(&last->writer, pieces[i].bytes, pieces[i].length);
  count_unsent(link, last, 1);
  link_stir(link);
  return true;
}

void link_post(Link *link, GmWriter *writer) {
  Parcel parcel = {.writer = *writer};
  *writer = (GmWriter){0};
  link_post_parcel(link, &parcel);
}

// A bounded piece at a time, so that a fast reader of a huge result does not keep the loop to itself.
static GmIo send_splice(int socket, Splice *splice) {
  if (splice->left == 0)
    return GM_IO_DONE;
  size_t wanted = splice->left < MOST_BYTES_A_TURN ? (size_t)splice->left : MOST_BYTES_A_TURN;
  ssize_t sent = sendfile(socket, splice->fd, &splice->offset, wanted);
  if (sent <= 0)
    return sent < 0 && (errno == EAGAIN || errno == EINTR) ? GM_IO_AGAIN : GM_IO_FAILED;
  splice->left -= sent;
  return splice->left == 0 ? GM_IO_DONE : GM_IO_AGAIN;
}

static GmIo send_outgoing(const Link *link, Outgoing *outgoing) {
  Parcel *parcel = &outgoing->parcel;
  for (; outgoing->splices_sent < parcel->splice_count; outgoing->splices_sent++) {
    Splice *splice = &parcel->splices[outgoing->splices_sent];
    GmWriter before = parcel->writer;
    before.size = splice->at;
    GmIo io = gm_send(link->fd, &before, &outgoing->sent, 0);
    if (io == GM_IO_DONE)
      io = send_splice(link->fd, splice);
    if (io != GM_IO_DONE)
      return io;
  }
  return gm_hatch_send(link->hatch, !link->is_crowded, link->fd, &parcel->writer, &outgoing->sent);
}

void link_flush(Link *link) {
  LIST_EACH (node, &link->outbox) {
    Outgoing *outgoing = OWNER(node, Outgoing, node);
    GmIo io = link->dead ? GM_IO_CLOSED : send_outgoing(link, outgoing);
    if (io != GM_IO_DONE) {
      link->dead = io != GM_IO_AGAIN;
      return;
    }
    if (outgoing->parcel.writer.fd_count > 0) {
      link->passed.bytes += outgoing->parcel.file_bytes;
      link->passed.fds += outgoing->parcel.writer.fd_count;
    }
    discard(link, outgoing);
  }
}

// A kernel that cannot say gets the benefit of the doubt.
void link_notice_reading(Link *link) {
  int unread = 0;
  if (link->passed.fds > 0 && (ioctl(link->fd, SIOCOUTQ, &unread) != 0 || unread == 0))
    link->passed = (Load){0};
}
