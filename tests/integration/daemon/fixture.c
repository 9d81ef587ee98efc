#include "fixture.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { NOBODY = 65534 };

Fixture start_scripted(const char *device, const char *config) {
  TestDaemon *daemon = test_daemon_start((TestDaemonOptions){"gpumatd-scripted", device, config});
  Fixture fixture = {daemon, test_client_open(daemon)};
  await_ready(fixture.client);
  return fixture;
}

Fixture start_with_file(const char *file, const char *device, const char *config) {
  TestDaemon *daemon = test_daemon_new();
  make_file(daemon, file);
  daemon->pid = test_daemon_spawn(daemon, (TestDaemonOptions){"gpumatd-scripted", device, config});
  test_daemon_await_socket(daemon);
  return (Fixture){daemon, test_client_open(daemon)};
}

void finish(Fixture fixture) {
  test_client_close(fixture.client);
  test_daemon_stop(fixture.daemon);
}

const char *path_in(const TestDaemon *daemon, const char *name) {
  static char path[256];
  snprintf(path, sizeof path, "%s/%s", daemon->folder, name);
  return path;
}

void make_file(const TestDaemon *daemon, const char *name) {
  assert_int_equal(close(creat(path_in(daemon, name), 0600)), 0);
}
void remove_file(const TestDaemon *daemon, const char *name) {
  assert_int_equal(unlink(path_in(daemon, name)), 0);
}

void await_status(TestClient *client, const char *path, int64_t wanted) {
  for (int tries = 0; test_integer(test_call(client, "status", "{}"), path) != wanted;)
    test_pause(&tries);
}

void await_ready(TestClient *client) {
  for (int tries = 0; !test_bool(test_call(client, "status", "{}"), "ready");)
    test_pause(&tries);
}

int64_t await_spare(TestClient *client) {
  for (int tries = 0;; test_pause(&tries)) {
    const GmValue *pid = gm_get(test_find(test_call(client, "status", "{}"), "workers.0"), "spare");
    if (pid)
      return gm_integer(pid, 0);
  }
}

void kill_worker(TestClient *client) {
  await_ready(client);
  const GmValue *status = test_call(client, "status", "{}");
  int64_t pid = test_integer(status, "workers.0.pid");
  assert_true(pid > 1);
  assert_int_equal(kill((pid_t)pid, SIGKILL), 0);
  for (int tries = 0; test_integer(test_call(client, "status", "{}"), "workers.0.pid") == pid;)
    test_pause(&tries);
}

void assert_still_serves(TestClient *client) {
  GmDense echo = test_array(client, test_call(client, "sum", "{x: [41]}"), "value");
  assert_int_equal(gm_load_integer(echo.dtype, echo.data, 0), 41);
}

void skip_unless_root(void) {
  if (geteuid() != 0 || seteuid(NOBODY) != 0) {
    print_message("only root can connect as a second user\n");
    skip();
  }
  assert_int_equal(seteuid(0), 0);
}

TestClient *connect_as_other_user(const TestDaemon *daemon) {
  assert_int_equal(chmod(daemon->folder, 0711), 0);
  assert_int_equal(seteuid(NOBODY), 0);
  TestClient *client = test_client_open(daemon);
  assert_int_equal(seteuid(0), 0);
  return client;
}

GmDense make_bytes(int64_t count, int seed) {
  uint8_t *cells = malloc((size_t)count);
  assert_non_null(cells);
  for (int64_t i = 0; i < count; i++)
    cells[i] = (uint8_t)((i * 7 + seed) % 251);
  return *TEST_ARRAY(GM_UINT8, cells, count);
}

void free_bytes(GmDense dense) { free((void *)dense.data); }

void assert_same_array(GmDense got, GmDense wanted) {
  assert_int_equal(got.dtype, wanted.dtype);
  assert_int_equal(got.rank, wanted.rank);
  assert_memory_equal(got.shape, wanted.shape, sizeof got.shape);
  assert_int_equal(memcmp(got.data, wanted.data, (size_t)gm_dense_bytes(&wanted)), 0);
}

void send_raw(TestClient *client, const void *bytes, size_t size) {
  assert_int_equal(send(test_client_socket(client), bytes, size, MSG_NOSIGNAL), size);
}

int bind_to(const char *path, int type) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
  assert_return_code(bind(fd, (struct sockaddr *)&address, sizeof address), errno);
  if (type == SOCK_STREAM)
    assert_return_code(listen(fd, 8), errno);
  return fd;
}

int count_descriptors(const TestDaemon *daemon) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd", (int)daemon->pid);
  DIR *folder = opendir(path);
  assert_non_null(folder);
  int count = 0;
  while (readdir(folder))
    count++;
  closedir(folder);
  return count;
}

void await_descriptors(const TestDaemon *daemon, int wanted) {
  for (int tries = 0; count_descriptors(daemon) != wanted;)
    test_pause(&tries);
}
