#include "daemon/blame.h"

// A job that uses up the host's memory is killed again and again, so the last try is made in isolation.
enum { KILLS_BEFORE_ISOLATION = 3, MOST_KILLS = 4 };

static void isolate(Supervised *worker, Request *request, const GmError *cause) {
  Supervised *isolated = supervisor_get(worker->daemon, worker->device, ROLE_ISOLATED);
  if (!isolated) {
    request_fail(request, cause);
    return;
  }
  queue_add_first(&isolated->queue, request); // newest first: the oldest has shown that it is long
  supervisor_wake(isolated);
}

static void judge_after_kill(Supervised *worker, Request *request, const GmError *cause) {
  int tries_in_place = worker->role == ROLE_THROWAWAY ? MOST_KILLS : KILLS_BEFORE_ISOLATION;
  if (++request->job.kills < tries_in_place) {
    queue_add_first(&worker->queue, request);
  } else if (request->job.kills < MOST_KILLS) {
    isolate(worker, request, cause);
  } else {
    GmError error = {0};
    gm_fail(&error, GM_WORKER_LOST, "the job lost %d workers; in the end, %s", MOST_KILLS, cause->message);
    request_fail(request, &error);
  }
}

static int count_sent(const Queue *queue) {
  int count = 0;
  LIST_EACH (node, &queue->running) {
    count += OWNER(node, Request, place)->job.sent;
  }
  return count;
}

void blame_jobs(Supervised *worker, Loss loss, const GmError *cause) {
  bool proved = worker->role != ROLE_SHARED || (loss == LOSS_FAULT && count_sent(&worker->queue) == 1);
  LIST_EACH (node, &worker->queue.running) {
    Request *request = OWNER(node, Request, place);
    bool was_sent = request->job.sent;
    queue_remove(request);
    if (!request->connection)
      request_end(request);
    else if (!was_sent)
      queue_add_first(&worker->queue, request);
    else if (loss == LOSS_KILL)
      judge_after_kill(worker, request, cause);
    else if (proved)
      request_fail(request, cause);
    else
      isolate(worker, request, cause);
  }
}
