#include "daemon/listener.h"

#include "daemon/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum { MOST_ACCEPTS_A_TURN = 64, REST_MS = 100 };

static int new_socket(void) { return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

static bool refuse_second_daemon(const char *path, GmError *error) {
  return gm_fail(error, GM_BUSY, "another daemon is serving %s", path);
}

// The file is never removed: two daemons could then each hold a lock of that name.
static bool take_lock(Listener *listener, const char *path, GmError *error) {
  char name[sizeof(struct sockaddr_un) + sizeof ".lock"];
  snprintf(name, sizeof name, "%s.lock", path);
  listener->lock = open(name, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (listener->lock >= 0 && flock(listener->lock, LOCK_EX | LOCK_NB) == 0)
    return true;
  if (errno == EWOULDBLOCK)
    return refuse_second_daemon(path, error);
  return gm_fail(error, GM_BAD_FILE, "cannot lock %s: %s; choose another place with --socket", name,
                 strerror(errno));
}

// The lock does not prove that a socket is stale, as systemd or another program may be listening on it.
static bool remove_stale_socket(const struct sockaddr_un *address, GmError *error) {
  const char *path = address->sun_path;
  struct stat facts;
  if (lstat(path, &facts) != 0)
    return true;
  if (!S_ISSOCK(facts.st_mode))
    return gm_fail(error, GM_BAD_FILE, "%s exists and is not a socket", path);
  int probe = new_socket();
  int problem =
      probe >= 0 && connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ? 0 : errno;
  if (probe >= 0)
    close(probe);
  if (problem == 0 || problem == EAGAIN)
    return refuse_second_daemon(path, error);
  if (problem == ECONNREFUSED)
    problem = unlink(path) == 0 ? 0 : errno;
  return problem == 0 || gm_fail(error, GM_BAD_FILE, "cannot replace %s: %s", path, strerror(problem));
}

static bool make_socket(Listener *listener, const Config *config, GmError *error) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  size_t length = strlen(config->socket);
  if (length >= sizeof address.sun_path)
    return gm_fail(error, GM_BAD_FILE, "a socket's path may have %zu bytes, and %s has %zu",
                   sizeof address.sun_path - 1, config->socket, length);
  memcpy(address.sun_path, config->socket, length);
  if (!take_lock(listener, address.sun_path, error) || !remove_stale_socket(&address, error))
    return false;
  listener->fd = new_socket();
  mode_t mask = umask(0777 & ~(mode_t)config->socket_mode);
  listener->made_file =
      listener->fd >= 0 && bind(listener->fd, (struct sockaddr *)&address, sizeof address) == 0;
  umask(mask);
  return (listener->made_file && listen(listener->fd, SOMAXCONN) == 0) ||
         gm_fail(error, GM_BAD_FILE, "cannot listen on %s: %s", config->socket, strerror(errno));
}

static bool find_socket(Listener *listener, GmError *error) {
  int passed = sd_listen_fds(true);
  if (passed <= 0)
    return make_socket(listener, &listener->daemon->config, error);
  listener->fd = SD_LISTEN_FDS_START;
  return (passed == 1 && sd_is_socket(listener->fd, AF_UNIX, SOCK_STREAM, true) > 0) ||
         gm_fail(error, GM_BAD_FILE, "systemd must pass one listening Unix stream socket, with Accept=no");
}

static void release(Listener *listener) {
  if (listener->made_file)
    unlink(listener->daemon->config.socket);
  if (listener->fd >= 0)
    close(listener->fd);
  if (listener->lock >= 0)
    close(listener->lock);
}

static void on_poll(uv_poll_t *poll, int status, int events) {
  (void)status, (void)events;
  listener_accept_waiting(poll->data);
}

static void after_rest(uv_timer_t *rest) {
  Listener *listener = rest->data;
  uv_poll_start(&listener->poll, UV_READABLE, on_poll);
}

void listener_accept_waiting(Listener *listener) {
  for (int i = 0; i < MOST_ACCEPTS_A_TURN; i++) {
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0) {
      connection_accept(listener->daemon, fd);
      continue;
    }
    if (errno != EAGAIN) { // out of descriptors or memory: trying again at once would spin
      uv_poll_stop(&listener->poll);
      uv_timer_start(&listener->rest, after_rest, REST_MS, 0);
    }
    return;
  }
}

bool listener_open(Listener *listener, Daemon *daemon, GmError *error) {
  *listener = (Listener){.daemon = daemon, .fd = -1, .lock = -1};
  if (!find_socket(listener, error) || uv_poll_init(&daemon->loop, &listener->poll, listener->fd) != 0) {
    release(listener);
    return gm_fail(error, GM_INTERNAL, "cannot watch the socket");
  }
  uv_timer_init(&daemon->loop, &listener->rest);
  listener->poll.data = listener->rest.data = listener;
  uv_poll_start(&listener->poll, UV_READABLE, on_poll);
  return true;
}

void listener_close(Listener *listener) {
  uv_close((uv_handle_t *)&listener->poll, NULL);
  uv_close((uv_handle_t *)&listener->rest, NULL);
  release(listener);
}
