// One connection: sends requests, and sorts the replies to those who wait for them.
#include "client/lib/internal.h"

#include "client/lib/locate.h"
#include "protocol/channel.h"
#include "protocol/memfd.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

static const GmFrameLimits reply_limits = {.bytes = SIZE_MAX / 4, .values = UINT32_MAX, .depth = 32};

// A request that has been sent and not yet waited for.
typedef struct {
  uint32_t id;
  GmMessage *reply; // NULL until it comes
  GpumatBuffer *buffer;
} Pending;

struct GpumatClient {
  int socket;
  GmReader *reader;
  uint32_t last_id;
  void *pending;  // a tsearch tree
  GmError broken; // why the connection can no longer be used
  GpumatProgress *on_progress;
  void *progress_context;
  bool waited_long; // for the last reply
  GpumatBuffer *buffers;
  uint32_t probe_id; // of the request that shows whether descriptors pass
  enum { FDS_UNTRIED, FDS_TRIED, FDS_PASS, FDS_LOST } descriptors;
};

static int compare_ids(const void *a, const void *b) {
  uint32_t left = ((const Pending *)a)->id, right = ((const Pending *)b)->id;
  return (left > right) - (left < right);
}

static Pending *find_pending(GpumatClient *client, uint64_t id) {
  Pending **found =
      id <= UINT32_MAX ? tfind(&(Pending){.id = (uint32_t)id}, &client->pending, compare_ids) : NULL;
  return found ? *found : NULL;
}

static bool add_pending(GpumatClient *client, uint32_t id, GpumatBuffer *buffer) {
  Pending *pending = calloc(1, sizeof *pending);
  if (!pending)
    return false;
  pending->id = id;
  if (!tsearch(pending, &client->pending, compare_ids)) {
    free(pending);
    return false;
  }
  pending->buffer = gm_buffer_hold(buffer);
  return true;
}

static void free_pending(void *pending) {
  gm_message_free(((Pending *)pending)->reply);
  gm_buffer_release(((Pending *)pending)->buffer);
  free(pending);
}

static void remove_pending(GpumatClient *client, Pending *pending) {
  tdelete(pending, &client->pending, compare_ids);
  free_pending(pending);
}

uint32_t gm_client_next_id(GpumatClient *client) {
  do
    client->last_id++;
  while (client->last_id == 0 || find_pending(client, client->last_id));
  return client->last_id;
}

GpumatClient *gpumat_connect(const char *socket, unsigned flags, GpumatError *error) {
  GmError failure = {0};
  GpumatClient *client = calloc(1, sizeof *client);
  if (client && (client->reader = gm_reader_new(reply_limits))) {
    client->socket = gm_connect_daemon(socket, flags & GPUMAT_PRIVATE ? NULL : GM_SYSTEM_SOCKET, &failure);
    if (client->socket >= 0)
      return client;
    gm_reader_free(client->reader);
  }
  free(client);
  gm_fail_memory(&failure);
  gm_error_export(&failure, error);
  return NULL;
}

void gpumat_close(GpumatClient *client) {
  if (!client)
    return;
  for (GpumatBuffer *buffer = client->buffers; buffer; buffer = buffer->next)
    buffer->client = NULL;
  close(client->socket);
  gm_reader_free(client->reader);
  tdestroy(client->pending, free_pending);
  free(client);
}

GpumatBuffer **gm_client_buffers(GpumatClient *client) { return &client->buffers; }

void gpumat_on_progress(GpumatClient *client, GpumatProgress *callback, void *context) {
  client->on_progress = callback;
  client->progress_context = context;
}

static void report_progress(const GpumatClient *client, const GmValue *params) {
  client->on_progress(client->progress_context, (uint32_t)gm_integer(gm_get(params, "id"), 0),
                      gm_integer(gm_get(params, "done"), 0), gm_integer(gm_get(params, "total"), 0),
                      gm_real(gm_get(params, "residual"), NAN));
}

static void deliver(GpumatClient *client, GmMessage *message) {
  Pending *pending = message->kind == GM_REPLY ? find_pending(client, message->id) : NULL;
  if (pending && !pending->reply) {
    pending->reply = message;
    return;
  }
  if (message->kind == GM_REPLY && message->id == client->probe_id && client->descriptors == FDS_TRIED)
    client->descriptors =
        gm_text_is(gm_get(message->failure, "code"), gm_code_name(GM_BAD_REQUEST)) ? FDS_LOST : FDS_PASS;
  // No request has id 0, so that is the daemon refusing the connection itself.
  if (message->kind == GM_REPLY && message->id == 0 && message->failure)
    gm_error_read(message->failure, &client->broken);
  if (message->kind == GM_NOTIFICATION && client->on_progress && gm_text_equals(message->method, "progress"))
    report_progress(client, message->params);
  gm_message_free(message);
}

static bool is_usable(const GpumatClient *client) { return client->broken.code == GM_OK; }

static void lose_connection(GpumatClient *client) {
  gm_fail(&client->broken, GM_NO_DAEMON, "the daemon closed the connection; it may have been stopped");
}

// Reads once, and delivers every whole message. False if nothing came.
static bool receive(GpumatClient *client, int flags) {
  GmIo io = gm_reader_fill(client->reader, client->socket, flags, &client->broken);
  if (io == GM_IO_CLOSED)
    lose_connection(client);
  GmMessage *message;
  uint64_t id;
  while (is_usable(client) &&
         gm_reader_next(client->reader, &message, &id, &client->broken) == GM_NEXT_MESSAGE)
    deliver(client, message);
  return io == GM_IO_DONE && is_usable(client);
}

// The daemon stops reading from a client that leaves its replies unread, so a blocked sender must read.
static bool transmit(GpumatClient *client, const GmWriter *writer) {
  for (size_t sent = 0; is_usable(client);) {
    GmIo io = gm_send(client->socket, writer, &sent, MSG_DONTWAIT);
    if (io == GM_IO_DONE)
      return true;
    struct pollfd events = {.fd = client->socket, .events = POLLIN | POLLOUT};
    if (io == GM_IO_CLOSED) {
      while (receive(client, MSG_DONTWAIT)) // its last words may say why
        continue;
      lose_connection(client);
    } else if (io == GM_IO_FAILED && errno == ETOOMANYREFS) {
      // Too many descriptors are on their way; the daemon will take some.
      if (poll(&(struct pollfd){.fd = client->socket, .events = POLLIN}, 1, 1) > 0)
        receive(client, MSG_DONTWAIT);
    } else if (io == GM_IO_FAILED || (poll(&events, 1, -1) < 0 && errno != EINTR)) {
      gm_fail(&client->broken, GM_NO_DAEMON, "cannot send to the daemon: %s", strerror(errno));
    } else if (events.revents & POLLIN) {
      receive(client, MSG_DONTWAIT);
    }
  }
  return false;
}

// A socket forwarded by ssh drops descriptors silently. The daemon learns that from this request, before it
// answers any other, so only a client with a descriptor to send need wait for the reply.
static bool try_descriptors(GpumatClient *client, GmError *error) {
  if (client->descriptors != FDS_UNTRIED)
    return true;
  int fd = gm_memfd_create(0, error);
  if (fd < 0)
    return false;
  GmWriter writer = {0};
  gm_write_request_head(&writer, client->probe_id = gm_client_next_id(client), "status");
  GmOpenMap params = gm_open_map(&writer);
  gm_writer_attach(&writer, fd);
  gm_write_fd_count(&writer, &params);
  close(fd);
  bool written = !writer.failed || gm_fail_memory(error);
  if (written) {
    client->descriptors = FDS_TRIED;
    transmit(client, &writer);
  }
  gm_writer_free(&writer);
  return written;
}

// If the trial cannot be made, sending fails for the same reason.
bool gm_client_passes_fds(GpumatClient *client) {
  try_descriptors(client, &(GmError){0});
  while (client->descriptors == FDS_TRIED && is_usable(client))
    receive(client, 0);
  return client->descriptors != FDS_LOST;
}

static bool send_request(GpumatRequest *request, bool wants_reply) {
  GpumatClient *client = request->client;
  if (!gm_request_finish(request) || !try_descriptors(client, &request->error))
    return false;
  if (wants_reply && !add_pending(client, request->id, request->reply_buffer))
    return gm_fail_memory(&request->error);
  if (transmit(client, &request->writer))
    return true;
  request->error = client->broken;
  Pending *pending = find_pending(client, request->id);
  if (pending && pending->reply && pending->reply->failure)
    gm_error_read(pending->reply->failure, &request->error);
  if (pending)
    remove_pending(client, pending);
  return false;
}

static uint32_t send_and_free(GpumatRequest *request, bool wants_reply, GpumatError *error) {
  if (!request) {
    GmError failure = {0};
    gm_fail_memory(&failure);
    gm_error_export(&failure, error);
    return 0;
  }
  uint32_t id = send_request(request, wants_reply) ? request->id : 0;
  if (!id)
    gm_error_export(&request->error, error);
  gpumat_request_free(request);
  return id;
}

uint32_t gpumat_send(GpumatRequest *request, GpumatError *error) {
  return send_and_free(request, true, error);
}

bool gm_send_unheeded(GpumatRequest *request, GpumatError *error) {
  return send_and_free(request, false, error) != 0;
}

bool gpumat_cancel(GpumatClient *client, uint32_t id, GpumatError *error) {
  GpumatRequest *request = gpumat_request(client, "cancel");
  gpumat_add_integer(request, "id", id);
  return gm_send_unheeded(request, error);
}

static int64_t now_in_microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int64_t now_in_milliseconds(void) { return now_in_microseconds() / 1000; }

bool gpumat_ready(GpumatClient *client, uint32_t id, int milliseconds) {
  const Pending *pending = find_pending(client, id);
  int64_t deadline = now_in_milliseconds() + milliseconds;
  while (pending && !pending->reply && is_usable(client)) {
    int64_t left = deadline - now_in_milliseconds();
    struct pollfd events = {.fd = client->socket, .events = POLLIN};
    if (poll(&events, 1, milliseconds < 0 ? -1 : left > 0 ? (int)left : 0) <= 0)
      return false;
    receive(client, MSG_DONTWAIT);
  }
  return true;
}

static bool has_cores_to_spare(void) {
  enum { CORES_TO_SPARE_ONE = 4 };
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) >= CORES_TO_SPARE_ONE;
}

// Waking from sleep can take longer than a short job does, so the reply is polled for, if the last one came
// soon. A crowd of clients that all polled in vain would take the daemon's cores.
static void await_reply(GpumatClient *client, const Pending *pending) {
  enum { POLL_MICROSECONDS = 500 };
  int64_t until = now_in_microseconds() + POLL_MICROSECONDS;
  bool polls = !client->waited_long && has_cores_to_spare();
  while (!pending->reply && is_usable(client)) {
    polls = polls && now_in_microseconds() < until;
    if (!receive(client, polls ? MSG_DONTWAIT : 0) && polls)
      sched_yield();
  }
  client->waited_long = now_in_microseconds() > until;
}

GpumatReply *gpumat_wait(GpumatClient *client, uint32_t id, GpumatError *error) {
  Pending *pending = find_pending(client, id);
  if (pending && !pending->reply)
    await_reply(client, pending);
  GmError failure = {0};
  GpumatReply *reply = NULL;
  if (!pending) {
    gm_fail(&failure, GM_NOT_FOUND, "request %u was not sent on this connection, or has been waited for", id);
  } else if (!pending->reply) {
    failure = client->broken;
  } else if (pending->reply->failure) {
    gm_error_read(pending->reply->failure, &failure);
  } else {
    reply = gm_reply_new(pending->reply, pending->buffer);
    pending->reply = NULL;
    if (!reply)
      gm_fail_memory(&failure);
  }
  if (pending)
    remove_pending(client, pending);
  if (!reply)
    gm_error_export(&failure, error);
  return reply;
}

GpumatReply *gpumat_call(GpumatRequest *request, GpumatError *error) {
  GpumatClient *client = request ? request->client : NULL;
  uint32_t id = gpumat_send(request, error);
  return id && client ? gpumat_wait(client, id, error) : NULL;
}

void gm_client_peer(const GpumatClient *client, char *path, size_t size) {
  struct sockaddr_un address = {0};
  bool known = getpeername(client->socket, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0;
  snprintf(path, size, "%.*s", known ? (int)sizeof address.sun_path : 0, address.sun_path);
}
