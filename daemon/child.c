#include "daemon/child.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SOCKET_BUFFER_BYTES = 1 << 20, HATCH_FD = 4 };

struct Child {
  Daemon *daemon;
  uv_process_t process;
  uv_timer_t grace;
  const ChildHandlers *handlers; // NULL once it is dismissed
  void *owner;
};

typedef struct {
  const char *words[40];
  char numbers[40][24];
  int count;
} Arguments;

static void add_option(Arguments *arguments, const char *name, const char *value) {
  arguments->words[arguments->count++] = name;
  arguments->words[arguments->count++] = value;
}

static void add_number(Arguments *arguments, const char *name, int64_t value) {
  char *text = arguments->numbers[arguments->count];
  snprintf(text, sizeof arguments->numbers[0], "%" PRId64, value);
  add_option(arguments, name, text);
}

static void add_limit(Arguments *arguments, const char *name, int64_t value) {
  if (value > 0)
    add_number(arguments, name, value);
}

static void list_arguments(Arguments *arguments, const Config *config, const char *device, const char *mode) {
  *arguments = (Arguments){.words = {"gpumatd"}, .count = 1};
  add_option(arguments, "--worker", device);
  int gpu = gpu_named((GmText){device, strlen(device)});
  if (gpu >= 0 && gpu < config->gpus.count)
    add_number(arguments, "--ordinal", config->gpus.ordinals[gpu]);
  if (mode)
    add_option(arguments, mode, "1");
  if (*config->cache_directory)
    add_option(arguments, "--cache-dir", config->cache_directory);
  add_limit(arguments, "--cache-bytes", config->cache_bytes);
  add_limit(arguments, "--compile-seconds", config->compile_seconds);
  add_limit(arguments, "--compile-bytes", config->compile_bytes);
  add_limit(arguments, "--formula-terms", config->formula_terms);
  add_limit(arguments, "--formula-depth", config->formula_depth);
  add_limit(arguments, "--job-bytes", config->job_bytes);
  add_limit(arguments, "--device-bytes", config->device_bytes);
  add_limit(arguments, "--pool-ms", config->pool_ms);
  add_limit(arguments, "--poll-us", gpu >= 0 ? config->poll_microseconds : 0);
}

static void free_child(uv_handle_t *grace) { free(grace->data); }

static void close_timer(uv_handle_t *process) {
  Child *child = process->data;
  uv_close((uv_handle_t *)&child->grace, free_child);
}

static void on_end(uv_process_t *process, int64_t status, int signal) {
  Child *child = process->data;
  child->daemon->processes--;
  if (child->handlers)
    child->handlers->ended(child->owner, status, signal);
  uv_timer_stop(&child->grace);
  uv_close((uv_handle_t *)process, close_timer);
}

// In a session of its own, so that Ctrl-C reaches only the daemon, which then lets jobs finish.
static int spawn(Child *child, const char *device, const char *mode, int socket, int hatch) {
  Arguments arguments;
  list_arguments(&arguments, &child->daemon->config, device, mode);
  if (hatch >= 0)
    add_number(&arguments, "--hatch", HATCH_FD);
  uv_stdio_container_t files[] = {{UV_IGNORE},
                                  {UV_INHERIT_FD, .data.fd = STDERR_FILENO},
                                  {UV_INHERIT_FD, .data.fd = STDERR_FILENO},
                                  {UV_INHERIT_FD, .data.fd = socket},
                                  [HATCH_FD] = {UV_INHERIT_FD, .data.fd = hatch}};
  uv_process_options_t options = {.exit_cb = on_end,
                                  .file = "/proc/self/exe",
                                  .args = (char **)arguments.words,
                                  .flags = UV_PROCESS_DETACHED,
                                  .stdio_count = HATCH_FD + (hatch >= 0),
                                  .stdio = files};
  uv_timer_init(&child->daemon->loop, &child->grace);
  int problem = uv_spawn(&child->daemon->loop, &child->process, &options);
  child->process.data = child->grace.data = child;
  return problem;
}

static Child *start(Daemon *daemon, const char *device, const char *mode, int hatch, int *socket,
                    GmError *error) {
  int pair[2];
  Child *child = malloc(sizeof *child);
  if (!child || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
    gm_fail(error, GM_WORKER_LOST, "cannot start a worker: %s", strerror(errno));
    free(child);
    return NULL;
  }
  *child = (Child){.daemon = daemon};
  int problem = spawn(child, device, mode, pair[1], hatch);
  close(pair[1]);
  if (problem) {
    gm_fail(error, GM_WORKER_LOST, "cannot start a worker: %s", uv_strerror(problem));
    uv_close((uv_handle_t *)&child->process, close_timer);
    close(pair[0]);
    return NULL;
  }
  setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int)); // only a wish
  daemon->processes++;
  *socket = pair[0];
  return child;
}

Child *child_spawn(Daemon *daemon, const char *device, const char *mode, const ChildHandlers *handlers,
                   void *owner, Link **link, GmError *error) {
  static const GmFrameLimits generous = {SIZE_MAX / 2, SIZE_MAX / 64, 32};
  int socket, hatch_fd = -1;
  GmHatch *hatch = daemon->config.poll_microseconds > 0 ? gm_hatch_make(&hatch_fd) : NULL;
  Child *child = start(daemon, device, mode, hatch_fd, &socket, error);
  if (hatch)
    close(hatch_fd);
  *link = child ? link_open(daemon, socket, generous, &handlers->link, owner) : NULL;
  if (*link) {
    (*link)->hatch = hatch;
    child_adopt(child, *link, handlers, owner);
    return child;
  }
  gm_hatch_free(hatch);
  if (child) {
    close(socket);
    child_dismiss(child, 0);
    gm_fail_memory(error);
  }
  return NULL;
}

void child_adopt(Child *child, Link *link, const ChildHandlers *handlers, void *owner) {
  child->handlers = handlers;
  link->handlers = &handlers->link;
  child->owner = link->owner = owner;
}

void child_hang_up(Link *link) {
  int fd = link->fd;
  link_close(link);
  close(fd);
}

int child_pid(const Child *child) { return child->process.pid; }

static void after_grace(uv_timer_t *grace) {
  Child *child = grace->data;
  uv_kill(-child->process.pid, SIGKILL); // its group, which may hold a sanitizer
  uv_process_kill(&child->process, SIGKILL);
}

void child_dismiss(Child *child, uint64_t grace_ms) {
  child->handlers = NULL;
  uv_timer_start(&child->grace, after_grace, grace_ms, 0);
}
