#include "relay.h"

#include "support/testing.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void *pass_bytes(void *argument) {
  const int *ends = argument;
  char bytes[1 << 16];
  for (ssize_t got; (got = read(ends[0], bytes, sizeof bytes)) > 0;)
    if (send(ends[1], bytes, (size_t)got, MSG_NOSIGNAL) != got)
      break;
  shutdown(ends[1], SHUT_RDWR);
  return NULL;
}

static struct sockaddr_un address_of(const char *path) {
  struct sockaddr_un address = {AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  return address;
}

static _Noreturn void serve(int listener, struct sockaddr_un address) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (;;) {
    int near = accept(listener, NULL, NULL), far = socket(AF_UNIX, SOCK_STREAM, 0), back[] = {far, near};
    pthread_t thread;
    if (near < 0 || far < 0 || connect(far, (struct sockaddr *)&address, sizeof address) != 0 ||
        pthread_create(&thread, NULL, pass_bytes, back) != 0)
      _exit(1);
    pass_bytes((int[]){near, far});
    pthread_join(thread, NULL);
    close(near);
    close(far);
  }
}

pid_t relay_start(const char *path, const char *daemon_socket) {
  struct sockaddr_un address = address_of(path);
  int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  assert_true(listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(listener, 8) == 0);
  pid_t pid = fork();
  assert_true(pid >= 0);
  if (pid == 0)
    serve(listener, address_of(daemon_socket));
  close(listener);
  return pid;
}
