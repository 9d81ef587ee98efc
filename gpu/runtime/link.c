// Messages to the daemon, from any lane.
#include "gpu/runtime/runtime.h"
#include "protocol/entries.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static void send_locked(Runtime *runtime, const GmWriter *message) {
  size_t sent = 0;
  GmIo outcome;
  while ((outcome = gm_hatch_send(runtime->hatch, true, DAEMON_FD, message, &sent)) == GM_IO_AGAIN)
    poll(&(struct pollfd){.fd = DAEMON_FD, .events = POLLOUT}, 1, -1);
  if (outcome != GM_IO_DONE)
    _exit(outcome == GM_IO_CLOSED ? EXIT_SUCCESS : EXIT_FAILURE);
}

void send_to_daemon(Runtime *runtime, GmWriter *message) {
  if (!message->failed) {
    pthread_mutex_lock(&runtime->sending);
    send_locked(runtime, message);
    pthread_mutex_unlock(&runtime->sending);
  }
  gm_writer_free(message);
}

void send_error(Runtime *runtime, uint64_t id, const GmError *error) {
  GmWriter message = {0};
  gm_write_error_reply(&message, id, error);
  if (message.failed)
    _exit(EXIT_FAILURE); // the daemon notices a lost worker, but would wait for ever for a lost reply
  send_to_daemon(runtime, &message);
}

void send_notice(Runtime *runtime, const char *method) {
  GmWriter message = {0};
  gm_write_notification_head(&message, method);
  gm_write_map(&message, 0);
  send_to_daemon(runtime, &message);
}

void send_ready(Runtime *runtime) {
  const DeviceFacts *facts = &runtime->facts;
  GmWriter message = {0};
  gm_write_notification_head(&message, "ready");
  GmOpenMap map = gm_open_map(&message);
  entry_string(&message, &map, "device", facts->label);
  entry_string(&message, &map, "name", facts->name);
  entry_integer(&message, &map, "architecture", facts->architecture);
  entry_integer(&message, &map, "processors", facts->processors);
  entry_integer(&message, &map, "memory_bytes", facts->memory_bytes);
  runtime->backend->describe(runtime->device, &message, &map);
  if (message.failed)
    _exit(EXIT_FAILURE);
  send_to_daemon(runtime, &message);
}

void send_memory_use(Runtime *runtime) {
  Pool *pool = &runtime->pool;
  pthread_mutex_lock(&pool->mutex);
  size_t held = pool->held_bytes, idle = pool->idle_bytes;
  pthread_mutex_unlock(&pool->mutex);
  GmWriter message = {0};
  gm_write_notification_head(&message, "memory");
  GmOpenMap params = gm_open_map(&message);
  entry_integer(&message, &params, "used", (int64_t)(held - idle));
  entry_integer(&message, &params, "pooled", (int64_t)idle);
  send_to_daemon(runtime, &message);
}

void exit_with_notice(Runtime *runtime, const char *method, const GmError *error) {
  GmWriter message = {0};
  gm_write_notification_head(&message, method);
  GmOpenMap params = gm_open_map(&message);
  gm_write_key(&message, &params, "error");
  gm_write_error(&message, error);
  entry_integer(&message, &params, "device_count", runtime->facts.gpu_count);
  pthread_mutex_lock(&runtime->sending); // never unlocked: nothing may follow this
  if (!message.failed)
    send_locked(runtime, &message);
  _exit(EXIT_FAILURE);
}
