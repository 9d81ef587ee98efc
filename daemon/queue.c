#include "daemon/queue.h"

#include "daemon/inputs.h"
#include "daemon/relay.h"
#include "protocol/entries.h"

#include <stdlib.h>

enum { LANES_KEPT_FOR_BRIEF_JOBS = 8 };

typedef struct Line {
  List node;
  Queue *queue;
  User *user;
  List brief, other;
  int running_count, long_count;
} Line;

void queue_init(Queue *queue, int lanes) {
  *queue = (Queue){.lanes = lanes};
  list_init(&queue->lines);
  list_init(&queue->running);
}

bool queue_is_empty(const Queue *queue) { return list_is_empty(&queue->lines); }
const Queue *queue_of(const Request *request) { return request->job.line ? request->job.line->queue : NULL; }

static void count_running(const Request *request, int change) {
  Line *line = request->job.line;
  line->running_count += change;
  line->queue->running_count += change;
  if (!request->job.brief) {
    line->long_count += change;
    line->queue->long_count += change;
  }
}

static void count_waiting(const Request *request, int change) {
  Queue *queue = request->job.line->queue;
  queue->waiting_count += change;
  queue->long_waiting_count += request->job.brief ? 0 : change;
}

void queue_remove(Request *request) {
  Line *line = request->job.line;
  list_remove(&request->place);
  if (!line)
    return;
  if (request->job.running)
    count_running(request, -1);
  else
    count_waiting(request, -1);
  request->job.line = NULL;
  request->job.running = request->job.sent = false;
  if (line->running_count == 0 && list_is_empty(&line->brief) && list_is_empty(&line->other)) {
    list_remove(&line->node);
    free(line);
  }
}

static Line *line_for(Queue *queue, User *user) {
  LIST_EACH (node, &queue->lines) {
    if (OWNER(node, Line, node)->user == user)
      return OWNER(node, Line, node);
  }
  Line *line = malloc(sizeof *line);
  if (!line)
    return NULL;
  *line = (Line){.queue = queue, .user = user};
  list_init(&line->node);
  list_init(&line->brief);
  list_init(&line->other);
  list_prepend(&queue->lines, &line->node);
  return line;
}

static void fail_for_memory(Request *request) {
  GmError error = {0};
  gm_fail_memory(&error);
  request_fail(request, &error);
}

static void add(Queue *queue, Request *request, void (*insert)(List *, List *)) {
  queue_remove(request);
  Line *line = line_for(queue, request->user);
  if (!line) {
    fail_for_memory(request);
    return;
  }
  request->job.line = line;
  count_waiting(request, 1);
  insert(request->job.brief ? &line->brief : &line->other, &request->place);
}

void queue_add(Queue *queue, Request *request) { add(queue, request, list_append); }
void queue_add_first(Queue *queue, Request *request) { add(queue, request, list_prepend); }

static Request *first_of(const List *list) {
  return list_is_empty(list) ? NULL : OWNER(list->next, Request, place);
}

int queue_peek_waiting(const Queue *queue, Request **into, int most) {
  int count = 0;
  LIST_EACH (each, &queue->lines) {
    const List *lists[] = {&OWNER(each, Line, node)->brief, &OWNER(each, Line, node)->other};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
      for (const List *node = lists[i]->next; node != lists[i] && count < most; node = node->next)
        into[count++] = OWNER(node, Request, place);
  }
  return count;
}

void queue_take_waiting(Queue *queue, List *into) {
  LIST_EACH (node, &queue->lines) {
    Line *line = OWNER(node, Line, node);
    list_append_all(into, &line->brief);
    list_append_all(into, &line->other);
    if (line->running_count == 0) {
      list_remove(node);
      free(line);
    }
  }
  LIST_EACH (node, into) {
    OWNER(node, Request, place)->job.line = NULL;
  }
  queue->waiting_count = queue->long_waiting_count = 0;
}

Request *queue_find_sent(const Queue *queue, uint64_t serial) {
  LIST_EACH (node, &queue->running) {
    Request *request = OWNER(node, Request, place);
    if (request->job.serial == serial && request->job.sent)
      return request;
  }
  return NULL;
}

void queue_withdraw(Request *request) {
  if (!request->job.sent) {
    queue_remove(request);
    return;
  }
  Link *link = request->job.line->queue->link;
  if (!link)
    return;
  GmWriter writer = {0};
  gm_write_notification_head(&writer, "cancel");
  GmOpenMap map = gm_open_map(&writer);
  entry_integer(&writer, &map, "id", (int64_t)request->job.serial);
  link_post(link, &writer);
}

// ---- Dispatch

static bool may_start_long(const Line *line) {
  const Queue *queue = line->queue;
  return line->long_count < line->user->daemon->config.running_jobs &&
         (queue->long_count == 0 || queue->long_count < queue->lanes - LANES_KEPT_FOR_BRIEF_JOBS);
}

// The older goes first, unless it would take the only lane from a brief one.
static Request *next_in(const Line *line) {
  Request *brief = first_of(&line->brief), *other = may_start_long(line) ? first_of(&line->other) : NULL;
  if (!brief || !other)
    return brief ? brief : other;
  return line->queue->lanes == 1 || brief->job.serial < other->job.serial ? brief : other;
}

static Request *next_to_run(const Queue *queue) {
  Request *best = NULL;
  LIST_EACH (node, &queue->lines) {
    const Line *line = OWNER(node, Line, node);
    Request *request = next_in(line);
    if (request && (!best || line->running_count < best->job.line->running_count))
      best = request;
  }
  return best;
}

static bool post_rewritten(Request *request, Link *link) {
  Parcel parcel = {.user = request->user};
  inputs_write_job(request, &parcel.writer);
  if (parcel.writer.failed) {
    parcel_free(&parcel);
    fail_for_memory(request);
    return false;
  }
  link_post_parcel(link, &parcel);
  return true;
}

// While its inputs were being staged, the worker may have been lost and the job put back.
static void send_to_worker(Request *request) {
  Link *link = request->job.running ? request->job.line->queue->link : NULL;
  if (!link || !(relay_job(request, link) || post_rewritten(request, link)))
    return;
  request->job.sent = true;
  request->job.sent_ns = uv_hrtime();
}

static void start(Queue *queue, Request *request) {
  request->job.running = true;
  count_waiting(request, -1);
  count_running(request, 1);
  list_append(&queue->running, &request->place);
  list_append(&queue->lines, &request->job.line->node);
  if (request->in_chore)
    return;
  if (inputs_survey(request).needs_staging)
    request_do_off_loop(request, inputs_stage, send_to_worker);
  else
    send_to_worker(request);
}

void queue_dispatch(Queue *queue) {
  for (Request *request;
       queue->link && queue->running_count < queue->lanes && (request = next_to_run(queue));)
    start(queue, request);
}
