#include "daemon/gpus.h"

#include <stdio.h>

// A cost is counted in long jobs that share the GPU. Bringing this much of a kept array there counts as one.
static const double COPIED_BYTES_PER_JOB = 256 << 20, BRIEF_JOB = 1.0 / 64;
static const double STARTING = 0.25, STOPPED = 0.5, NOT_NOW = 1e6, TOO_SMALL = 1e7, GIVEN_UP = 1e9;

enum { JOBS_LOOKED_AT = 16 }; // of a queue, in each turn of the loop

static void add_workers(Daemon *daemon, int64_t count) {
  while (daemon->gpu_count < count && daemon->gpu_count < MOST_GPUS) {
    char device[24];
    snprintf(device, sizeof device, "cuda:%d", daemon->gpu_count);
    if (!(daemon->gpus[daemon->gpu_count] = supervisor_get(daemon, device, ROLE_SHARED)))
      return;
    daemon->gpu_count++;
  }
}

// A daemon that leaves when idle is some user's own, and should not take memory on cards that it may never
// use.
static void start_unless_private(Daemon *daemon) {
  for (int i = 0; i < daemon->gpu_count && daemon->config.idle_ms == 0; i++)
    if (daemon->gpus[i]->state == WORKER_STOPPED)
      supervisor_wake(daemon->gpus[i]);
}

void gpus_open(Daemon *daemon) {
  if (daemon->config.device == USE_CPU)
    return;
  daemon->knows_gpus = daemon->config.gpus.count > 0;
  add_workers(daemon, daemon->knows_gpus ? daemon->config.gpus.count : 1);
  start_unless_private(daemon);
}

void gpus_learn_count(Daemon *daemon, const GmValue *said_by_worker) {
  int64_t count = gm_integer(gm_get(said_by_worker, "device_count"), 0);
  if (daemon->knows_gpus || count == 0)
    return;
  daemon->knows_gpus = true;
  add_workers(daemon, count);
  start_unless_private(daemon);
}

bool gpus_never_worked(const Daemon *daemon) {
  for (int i = 0; i < daemon->gpu_count; i++)
    if (!daemon->gpus[i]->given_up || daemon->gpus[i]->hello)
      return false;
  return daemon->gpu_count > 0;
}

// ---- Copies of kept arrays

static uint64_t bit_of(const Supervised *worker) {
  return worker->role == ROLE_SHARED && worker->gpu >= 0 ? UINT64_C(1) << worker->gpu : 0;
}

void gpus_note_copies(const Supervised *worker, const Request *request) {
  for (int i = 0; i < request->input_count; i++)
    if (request->inputs[i].kept)
      request->inputs[i].kept->on_gpus |= bit_of(worker);
}

void gpus_forget_copies(const Supervised *worker) {
  LIST_EACH (user, &worker->daemon->users) {
    LIST_EACH (node, &OWNER(user, User, node)->kept) {
      OWNER(node, Kept, node)->on_gpus &= ~bit_of(worker);
    }
  }
}

// ---- Choosing

static double cost_of_state(const Supervised *worker, bool may_wait) {
  if (worker->state == WORKER_READY)
    return 0;
  if (worker->given_up)
    return worker->hello ? GIVEN_UP : 2 * GIVEN_UP;
  bool is_in_trouble = worker->state == WORKER_RESTARTING || worker->failed_starts > 0;
  return (is_in_trouble || !may_wait ? NOT_NOW : 0) + (worker->state == WORKER_STOPPED ? STOPPED : STARTING);
}

// Suspects and CUDA source run in other processes, but on the same card.
static double cost_of_load(const Supervised *worker) {
  double cost = 0;
  LIST_EACH (node, &worker->daemon->workers) {
    const Queue *queue = &OWNER(node, Supervised, node)->queue;
    int long_jobs = queue->long_count + queue->long_waiting_count;
    if (OWNER(node, Supervised, node)->gpu == worker->gpu)
      cost += long_jobs + BRIEF_JOB * (queue->running_count + queue->waiting_count - long_jobs);
  }
  return cost;
}

static double cost_of_inputs(const Supervised *worker, const Request *request) {
  double missing = 0;
  for (const Input *input = request->inputs; input < request->inputs + request->input_count; input++)
    if (input->kept && !(input->kept->on_gpus & bit_of(worker)))
      missing += (double)input->kept->load.bytes;
  const GmValue *memory = worker->hello ? gm_get(worker->hello->params, "memory_bytes") : NULL;
  return missing / COPIED_BYTES_PER_JOB +
         (request->job.input_bytes > gm_integer(memory, INT64_MAX) ? TOO_SMALL : 0);
}

static double cost(const Supervised *worker, const Request *request) {
  if (!request)
    return cost_of_state(worker, false);
  return cost_of_state(worker, !request->job.brief) + cost_of_load(worker) + cost_of_inputs(worker, request);
}

static Supervised *cheapest(const Daemon *daemon, const Request *request) {
  if (daemon->gpu_count <= 1)
    return daemon->gpu_count ? daemon->gpus[0] : NULL;
  Supervised *best = NULL;
  double least = 0;
  for (int i = 0; i < daemon->gpu_count; i++) {
    double each = cost(daemon->gpus[i], request);
    if (!best || each < least) {
      best = daemon->gpus[i];
      least = each;
    }
  }
  return best;
}

Supervised *gpus_first_usable(const Daemon *daemon) { return cheapest(daemon, NULL); }

Supervised *gpus_choose(Daemon *daemon, const Request *request) {
  add_workers(daemon, 1); // if memory ran out at the start
  return cheapest(daemon, request);
}

// ---- Evening out

static bool has_room(const Supervised *worker) {
  return worker->state == WORKER_READY && worker->queue.waiting_count == 0 &&
         worker->queue.running_count < worker->queue.lanes;
}

// A job counts in the load where it is. It moves only for a clear gain, so that it never moves straight back.
static bool take_some(Supervised *to, Supervised *from) {
  Request *waiting[JOBS_LOOKED_AT];
  int count = queue_peek_waiting(&from->queue, waiting, JOBS_LOOKED_AT);
  bool took = false;
  for (int i = 0; i < count && has_room(to); i++) {
    Request *request = waiting[i];
    if (!request->job.may_move || cost(to, request) + 1 >= cost(from, request))
      continue;
    gpus_note_copies(to, request);
    queue_add(&to->queue, request);
    queue_dispatch(&to->queue);
    took = true;
  }
  return took;
}

void gpus_even_out(Daemon *daemon) {
  for (int from = 0; from < daemon->gpu_count; from++)
    for (int to = 0; to < daemon->gpu_count && daemon->gpus[from]->queue.waiting_count > 0; to++)
      while (has_room(daemon->gpus[to]) && take_some(daemon->gpus[to], daemon->gpus[from]))
        continue;
}
