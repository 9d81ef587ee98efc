#include "daemon/spare.h"

#include "protocol/entries.h"

// CUDA's processes start one at a time, so the pause lets those that jobs wait for go first.
enum { PAUSE_MS = 500, MOST_TRIES = 2 };

static void on_pause_over(uv_timer_t *timer);

void spare_init(Spare *spare, Daemon *daemon, const char *device) {
  *spare = (Spare){.daemon = daemon, .device = device};
  uv_timer_init(&daemon->loop, &spare->timer);
  spare->timer.data = spare;
}

static void forget(Spare *spare) {
  spare->child = NULL;
  spare->link = NULL;
  spare->is_ready = false;
  uv_timer_stop(&spare->timer);
}

void spare_stop(Spare *spare) {
  if (spare->child) {
    child_hang_up(spare->link);
    child_dismiss(spare->child, 0);
  }
  forget(spare);
}

// A card that allows one process only, or has no room for another, never takes a spare.
static void fail(Spare *spare, const char *why) {
  spare_stop(spare);
  if (spare->tries < MOST_TRIES)
    uv_timer_start(&spare->timer, on_pause_over, PAUSE_MS, 0);
  else
    log_event((LogEvent){LOG_WARNING, "spare_unavailable", {{"DEVICE", spare->device}}},
              "%s goes without a spare worker: %s", spare->device, why);
}

static void take_message(Spare *spare, GmMessage *message) {
  if (gm_text_equals(message->method, "standing_by")) {
    spare->is_ready = true;
    uv_timer_stop(&spare->timer);
  } else {
    GmError cause;
    gm_error_read(gm_get(message->params, "error"), &cause);
    fail(spare, cause.message);
  }
  gm_message_free(message);
}

static void on_readable(Link *link) {
  Spare *spare = link->owner;
  GmError error = {0};
  GmIo io = gm_reader_fill(link->reader, link->fd, 0, &error);
  link->dead |= io == GM_IO_CLOSED || io == GM_IO_FAILED;
  GmMessage *message;
  while (spare->link && gm_reader_next(link->reader, &message, &(uint64_t){0}, &error) == GM_NEXT_MESSAGE)
    take_message(spare, message);
}

static void on_update(Link *link) {
  if (link->dead)
    fail(link->owner, "its process ended");
}

static void on_too_slow(uv_timer_t *timer) { fail(timer->data, "it was not ready within `start_seconds`"); }

static void on_ended(void *spare, int64_t status, int signal) {
  (void)status, (void)signal;
  fail(spare, "its process ended");
}

static void on_pause_over(uv_timer_t *timer) {
  static const ChildHandlers handlers = {{on_readable, on_update}, on_ended};
  Spare *spare = timer->data;
  GmError error = {0};
  spare->tries++;
  spare->child = child_spawn(spare->daemon, spare->device, "--spare", &handlers, spare, &spare->link, &error);
  if (spare->child)
    uv_timer_start(timer, on_too_slow, (uint64_t)spare->daemon->config.start_ms, 0);
  else
    fail(spare, error.message);
}

void spare_start_soon(Spare *spare) {
  spare->tries = 0;
  if (!spare->child)
    uv_timer_start(&spare->timer, on_pause_over, PAUSE_MS, 0);
}

bool spare_promote(Spare *spare, int predecessor, Child **child, Link **link) {
  *child = spare->child;
  *link = spare->link;
  forget(spare);
  if (!*child)
    return false;
  GmWriter writer = {0};
  gm_write_notification_head(&writer, "take_over");
  GmOpenMap map = gm_open_map(&writer);
  entry_integer(&writer, &map, "predecessor", predecessor);
  link_post(*link, &writer);
  return true;
}
