#include "daemon/supervisor.h"

#include "daemon/blame.h"
#include "daemon/gpus.h"
#include "daemon/result.h"
#include "daemon/route.h"
#include "protocol/entries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  LANES = 64,
  TICK_MS = 250,
  TICKS_TO_HEAR_HOW_IT_ENDED = 8,
  GRACE_MS = 2000,
  TRIES_TO_START = 3,
  FIRST_BACK_OFF_MS = 50,
  LONGEST_BACK_OFF_MS = 5000,
  UNAVAILABLE_RETRY_MS = 5000,
  HEALTHY_AFTER_MS = 30000,
};

static void start(Supervised *worker);

static LogEvent event_of(const Supervised *worker, int priority, const char *name) {
  return (LogEvent){priority, name, {{"DEVICE", worker->device}}};
}

static uint64_t now(const Supervised *worker) { return uv_now(&worker->daemon->loop); }

// ---- Losing a worker

static void close_link(Supervised *worker) {
  if (worker->link)
    child_hang_up(worker->link);
  worker->link = worker->queue.link = NULL;
}

static void stop_process(Supervised *worker, uint64_t grace_ms) {
  close_link(worker);
  if (worker->child) {
    worker->last_pid = child_pid(worker->child);
    child_dismiss(worker->child, grace_ms);
  }
  worker->child = NULL;
  worker->used_bytes = worker->pooled_bytes = 0;
  worker->state = WORKER_STOPPED;
  gpus_forget_copies(worker);
  uv_timer_stop(&worker->clock);
  uv_timer_stop(&worker->restart);
  list_append_all(&worker->daemon->woken, &worker->daemon->awaiting_starts);
}

static void on_restart(uv_timer_t *timer) {
  Supervised *worker = timer->data;
  worker->restarts++;
  start(worker);
}

static void restart_after_back_off(Supervised *worker, int failures) {
  uint64_t delay = failures <= 1 ? 0 : (uint64_t)FIRST_BACK_OFF_MS << (failures < 12 ? failures - 2 : 10);
  worker->state = WORKER_RESTARTING;
  uv_timer_start(&worker->restart, on_restart, delay < LONGEST_BACK_OFF_MS ? delay : LONGEST_BACK_OFF_MS, 0);
}

static void give_up(Supervised *worker) {
  if (!worker->given_up)
    log_event(event_of(worker, worker->hello ? LOG_ERR : LOG_WARNING, "device_unavailable"), "%s",
              worker->problem.message);
  worker->given_up = true;
  worker->state = WORKER_UNAVAILABLE;
  worker->retry_ms = now(worker) + UNAVAILABLE_RETRY_MS;
  if (worker->hello && worker->role == ROLE_SHARED)
    uv_timer_start(&worker->restart, on_restart, UNAVAILABLE_RETRY_MS, 0);
  route_away_from(worker);
}

// A worker that says that it has no device is believed at once, unless it has had one.
static void fail_to_start(Supervised *worker, const GmError *cause) {
  stop_process(worker, GRACE_MS);
  worker->problem = (GmError){0};
  gm_fail(&worker->problem, worker->role == ROLE_SHARED ? GM_NO_DEVICE : GM_WORKER_LOST, "%s %s: %s",
          worker->device,
          worker->role == ROLE_ISOLATED    ? "failed, and the job could not be tried again"
          : worker->role == ROLE_THROWAWAY ? "gave the job no process of its own"
          : worker->hello                  ? "was working and is gone"
                                           : "cannot be used",
          cause->message);
  worker->problem.retry |= worker->hello != NULL;
  worker->problem.cuda = cause->cuda;
  if (++worker->failed_starts >= TRIES_TO_START ||
      (cause->code == GM_NO_DEVICE && !worker->hello && worker->role == ROLE_SHARED))
    give_up(worker);
  else
    restart_after_back_off(worker, worker->failed_starts + 1);
}

static void lose(Supervised *worker, Loss loss, const GmError *cause) {
  if (worker->state == WORKER_STARTING) {
    fail_to_start(worker, cause);
    return;
  }
  if (worker->role == ROLE_THROWAWAY) {
    stop_process(worker, 0);
    blame_jobs(worker, loss, cause);
    return;
  }
  if (loss == LOSS_FAULT) // the message may quote a user's formula
    log_event(event_of(worker, LOG_WARNING, "cuda_fault"), "the %s worker met a CUDA fault (%d)",
              worker->device, cause->cuda.number);
  else
    log_event(event_of(worker, LOG_WARNING, "worker_lost"), "%s", cause->message);
  stop_process(worker, 0);
  if (now(worker) - worker->ready_ms > HEALTHY_AFTER_MS)
    worker->losses = 0;
  worker->was_lost = true;
  restart_after_back_off(worker, ++worker->losses);
  blame_jobs(worker, loss, cause);
}

static void lose_because(Supervised *worker, Loss loss, const char *what_it_did, const char *detail) {
  GmError cause = {0};
  gm_fail(&cause, GM_WORKER_LOST, "the %s worker %s%s", worker->device, what_it_did, detail);
  lose(worker, loss, &cause);
}

// ---- Listening

static bool wants_spare(const Supervised *worker) {
  SpareChoice choice = worker->daemon->config.spare_worker;
  return worker->role == ROLE_SHARED && worker->gpu >= 0 &&
         (choice == SPARE_ALWAYS || (choice == SPARE_AFTER_LOSS && worker->was_lost));
}

static void become_ready(Supervised *worker, GmMessage *hello) {
  if (worker->role == ROLE_SHARED)
    log_event(event_of(worker, LOG_INFO, "worker_ready"), "%s can be used now", worker->device);
  gm_message_free(worker->hello);
  worker->hello = hello;
  worker->state = WORKER_READY;
  worker->queue.link = worker->link;
  worker->problem = (GmError){0};
  worker->given_up = false;
  worker->failed_starts = 0;
  worker->ready_ms = now(worker);
  if (worker->gpu >= 0)
    gpus_learn_count(worker->daemon, hello->params);
  if (wants_spare(worker))
    spare_start_soon(&worker->spare);
  list_append_all(&worker->daemon->woken, &worker->daemon->awaiting_starts);
}

static void take_answer(Supervised *worker, GmMessage *answer) {
  Request *request = queue_find_sent(&worker->queue, answer->id);
  if (!request || (!answer->failure && answer->result->type != MSGPACK_OBJECT_MAP)) {
    gm_message_free(answer);
    lose_because(worker, LOSS_CRASH, "sent an answer that fits no job", "");
    return;
  }
  worker->losses = 0;
  if (gm_text_is(gm_get(answer->failure, "code"), gm_code_name(GM_OUT_OF_MEMORY)))
    spare_stop(&worker->spare); // the next try may fit in its room
  queue_remove(request);
  if (worker->role == ROLE_THROWAWAY)
    stop_process(worker, 0);
  if (!route_if_handed_back(request, answer))
    result_deliver(request, answer);
}

static void take_notification(Supervised *worker, const GmMessage *message) {
  if (gm_text_equals(message->method, "progress")) {
    Request *request =
        queue_find_sent(&worker->queue, (uint64_t)gm_integer(gm_get(message->params, "id"), 0));
    if (request)
      result_forward_progress(request, message->params);
  } else if (gm_text_equals(message->method, "memory")) {
    worker->used_bytes = gm_integer(gm_get(message->params, "used"), 0);
    worker->pooled_bytes = gm_integer(gm_get(message->params, "pooled"), 0);
  } else if (gm_text_equals(message->method, "fault") || gm_text_equals(message->method, "failed")) {
    GmError cause;
    gm_error_read(gm_get(message->params, "error"), &cause);
    if (worker->gpu >= 0)
      gpus_learn_count(worker->daemon, message->params);
    lose(worker, LOSS_FAULT, &cause);
  }
}

static void take_message(Supervised *worker, GmMessage *message) {
  worker->silent_ticks = 0;
  if (message->kind == GM_REPLY) {
    take_answer(worker, message);
  } else if (worker->state == WORKER_STARTING && gm_text_equals(message->method, "ready")) {
    become_ready(worker, message);
  } else {
    take_notification(worker, message);
    gm_message_free(message);
  }
}

// False when there is nothing more to read just now, or the worker has been lost.
static bool hear(Supervised *worker) {
  GmError error;
  gm_error_clear(&error);
  GmIo io = gm_hatch_fill(worker->link->hatch, worker->link->reader, worker->link->fd, &error);
  worker->link->dead |= io == GM_IO_CLOSED;
  GmMessage *message;
  uint64_t id;
  while (worker->link && error.code == GM_OK &&
         gm_reader_next(worker->link->reader, &message, &id, &error) == GM_NEXT_MESSAGE)
    take_message(worker, message);
  if (error.code != GM_OK)
    lose_because(worker, LOSS_CRASH, "could not be understood: ", error.message);
  return worker->link && io == GM_IO_DONE;
}

static void hear_last_words(Supervised *worker) {
  while (worker->link && hear(worker)) {
  }
}

static void on_ended(void *owner, int64_t status, int signal) {
  Supervised *worker = owner;
  hear_last_words(worker);
  if (!worker->child)
    return;
  char number[24];
  snprintf(number, sizeof number, "%d", (int)status);
  if (signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP)
    lose_because(worker, LOSS_KILL, "was ended from outside, or for want of memory: ", strsignal(signal));
  else if (signal)
    lose_because(worker, LOSS_CRASH, "crashed: ", strsignal(signal));
  else
    lose_because(worker, LOSS_CRASH, "exited with status ", number);
}

// ---- Watching for a hang. Ticks are counted, not time, so that a suspended machine loses no worker.

// A job that is stuck in reading a client's file says nothing about the worker.
static bool ignores_a_cancel(Supervised *worker) {
  bool ignores = false;
  LIST_EACH (node, &worker->queue.running) {
    Request *request = OWNER(node, Request, place);
    if (!request->connection && !request->job.may_stall)
      ignores |= ++request->job.cancel_ticks > worker->daemon->config.hang_ms / TICK_MS;
  }
  return ignores;
}

static bool has_sent_jobs(const Supervised *worker) {
  LIST_EACH (node, &worker->queue.running) {
    if (OWNER(node, Request, place)->job.sent)
      return true;
  }
  return false;
}

static void end_at_time_limit(Supervised *worker) {
  GmError cause = {0};
  gm_fail(&cause, GM_TIMEOUT,
          "the job was still running at the limit `source_seconds`, %g s; look for an endless loop, or a "
          "barrier that not every thread reaches",
          (double)worker->daemon->config.source_ms / 1000);
  lose(worker, LOSS_FAULT, &cause);
}

static void on_tick(uv_timer_t *clock) {
  Supervised *worker = clock->data;
  const Config *config = &worker->daemon->config;
  int64_t silent_ms = worker->silent_ticks++ * TICK_MS;
  if (!worker->link) {
    if (worker->silent_ticks > TICKS_TO_HEAR_HOW_IT_ENDED)
      lose_because(worker, LOSS_CRASH, "closed its socket", "");
  } else if (worker->state == WORKER_STARTING) {
    if (silent_ms >= config->start_ms)
      lose_because(worker, LOSS_CRASH, "was not ready within `start_seconds`", "");
  } else if (!has_sent_jobs(worker)) {
    uv_timer_stop(clock);
  } else if (worker->role == ROLE_THROWAWAY) {
    if (worker->busy_ticks++ * TICK_MS >= config->source_ms)
      end_at_time_limit(worker);
  } else if (silent_ms >= config->hang_ms) {
    lose_because(worker, LOSS_CRASH, "hung", "");
  } else if (ignores_a_cancel(worker)) {
    lose_because(worker, LOSS_KILL, "was replaced, as it did not stop a cancelled job", "");
  }
}

static void start_clock(Supervised *worker) {
  worker->silent_ticks = 0;
  uv_timer_start(&worker->clock, on_tick, TICK_MS, TICK_MS);
}

static void on_readable(Link *link) { hear(link->owner); }

// When the socket closes, only the exit status can tell a kill from a crash; so the verdict waits for that.
static void on_update(Link *link) {
  Supervised *worker = link->owner;
  link->is_crowded = worker->queue.running_count - worker->queue.long_count > 1;
  link_flush(link);
  if (!link->dead) {
    link_watch(link, true);
    if (worker->queue.running_count > 0 && !uv_is_active((uv_handle_t *)&worker->clock))
      start_clock(worker);
    return;
  }
  hear_last_words(worker);
  if (!worker->link)
    return;
  close_link(worker);
  if (worker->state == WORKER_READY)
    worker->state = WORKER_RESTARTING;
  start_clock(worker);
}

// ---- Starting and stopping

static void start(Supervised *worker) {
  static const ChildHandlers handlers = {{on_readable, on_update}, on_ended};
  GmError error = {0};
  uv_timer_stop(&worker->restart);
  worker->state = WORKER_STARTING;
  worker->busy_ticks = 0;
  if (spare_promote(&worker->spare, worker->last_pid, &worker->child, &worker->link))
    child_adopt(worker->child, worker->link, &handlers, worker);
  else
    worker->child =
        child_spawn(worker->daemon, worker->device, worker->role == ROLE_THROWAWAY ? "--throwaway" : NULL,
                    &handlers, worker, &worker->link, &error);
  if (worker->child)
    start_clock(worker);
  else
    fail_to_start(worker, &error);
}

void supervisor_wake(Supervised *worker) {
  if (worker->state == WORKER_STOPPED ||
      (worker->state == WORKER_UNAVAILABLE && now(worker) >= worker->retry_ms))
    start(worker);
}

Supervised *supervisor_find(const Daemon *daemon, const char *device, Role role) {
  LIST_EACH (node, &daemon->workers) {
    Supervised *worker = OWNER(node, Supervised, node);
    if (worker->role == role && strcmp(worker->device, device) == 0)
      return worker;
  }
  return NULL;
}

Supervised *supervisor_get(Daemon *daemon, const char *device, Role role) {
  Supervised *worker = supervisor_find(daemon, device, role);
  if (worker || !(worker = malloc(sizeof *worker)))
    return worker;
  *worker = (Supervised){.daemon = daemon, .role = role, .gpu = gpu_named((GmText){device, strlen(device)})};
  snprintf(worker->device, sizeof worker->device, "%s", device);
  queue_init(&worker->queue, role == ROLE_SHARED ? LANES : 1);
  uv_timer_init(&daemon->loop, &worker->clock);
  uv_timer_init(&daemon->loop, &worker->restart);
  worker->clock.data = worker->restart.data = worker;
  spare_init(&worker->spare, daemon, worker->device);
  list_init(&worker->node);
  list_append(&daemon->workers, &worker->node);
  return worker;
}

// Foreign code heeds no cancel, so its process is killed.
static void tend_throwaway(Supervised *worker) {
  Queue *queue = &worker->queue;
  Request *request = list_is_empty(&queue->running) ? NULL : OWNER(queue->running.next, Request, place);
  if (request && !request->connection) {
    stop_process(worker, 0);
    queue_remove(request);
    request_end(request);
  }
  if (!queue_is_empty(queue))
    supervisor_wake(worker);
}

void supervisor_dispatch(Daemon *daemon) {
  LIST_EACH (node, &daemon->workers) {
    Supervised *worker = OWNER(node, Supervised, node);
    if (worker->role == ROLE_THROWAWAY)
      tend_throwaway(worker);
    queue_dispatch(&worker->queue);
    if (worker->role != ROLE_SHARED && worker->state != WORKER_STOPPED && queue_is_empty(&worker->queue)) {
      stop_process(worker, GRACE_MS);
      worker->failed_starts = worker->losses = 0;
    }
  }
}

void supervisor_poll(Daemon *daemon, bool goes_on) {
  LIST_EACH (node, &daemon->workers) {
    Supervised *worker = OWNER(node, Supervised, node);
    if (worker->link && (!goes_on || gm_hatch_is_full(worker->link->hatch))) {
      link_stir(worker->link);
      daemon->heard |= hear(worker);
    }
    if (worker->link && goes_on && !worker->link->is_crowded)
      gm_hatch_open(worker->link->hatch, worker->link->reader);
  }
}

void supervisor_forget_kept(Daemon *daemon, uint64_t serial) {
  LIST_EACH (node, &daemon->workers) {
    Link *link = OWNER(node, Supervised, node)->queue.link;
    if (!link)
      continue;
    GmWriter writer = {0};
    gm_write_notification_head(&writer, "drop");
    GmOpenMap map = gm_open_map(&writer);
    entry_integer(&writer, &map, "kept", (int64_t)serial);
    link_post(link, &writer);
  }
}

static void free_worker(uv_handle_t *restart) { free(restart->data); }

static void close_restart(uv_handle_t *clock) {
  Supervised *worker = clock->data;
  uv_close((uv_handle_t *)&worker->restart, free_worker);
}

static void close_clock(uv_handle_t *spare_timer) {
  Supervised *worker = OWNER(spare_timer->data, Supervised, spare);
  uv_close((uv_handle_t *)&worker->clock, close_restart);
}

void supervisor_close_all(Daemon *daemon) {
  daemon->gpu_count = 0;
  for (List *node; (node = list_pop(&daemon->workers));) {
    Supervised *worker = OWNER(node, Supervised, node);
    stop_process(worker, GRACE_MS);
    LIST_EACH (job, &worker->queue.running) {
      queue_remove(OWNER(job, Request, place));
      request_end(OWNER(job, Request, place));
    }
    gm_message_free(worker->hello);
    spare_stop(&worker->spare);
    uv_close((uv_handle_t *)&worker->spare.timer, close_clock);
  }
}
