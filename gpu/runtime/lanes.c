// One lane at a time listens to the daemon. When it reads a job it leaves that post and runs the job itself,
// and an idle lane is woken to take the post only if more arrives meanwhile. So jobs that come one after
// another wake no thread, which would take longer than a small job does. Lanes last as long as the process.
#include "gpu/runtime/lanes.h"

#include "gpu/runtime/quick.h"
#include "protocol/heap.h"

#include <math.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
  MOST_JOBS = 64,
  MOST_LANES = 4 * MOST_JOBS, // lanes that have answered may still be freeing memory
  LANE_STACK_BYTES = 16 << 20
};

static const double TICK_SECONDS = 1;

typedef struct Lane {
  struct Lanes *lanes;
  Stream *stream; // made for its first job
  bool has_job;
  uint64_t job_id;
  atomic_bool cancelled;
} Lane;

typedef struct Lanes {
  Runtime *runtime;
  int wakers;     // an epoll of the daemon's socket and the bell, which wakes one idle lane at a time
  int bell, tick; // an eventfd; the timer for "alive" and for shrinking the pool

  GmReader *reader; // the listener's
  GmMessage *ahead; // the listener's: read already, and next in line

  pthread_mutex_t mutex; // for all below, and each lane's stream, has_job and job_id
  bool has_listener, ticking;
  bool has_worked; // since the last tick
  int count, idle, running;
  Lane all[MOST_LANES];
} Lanes;

static void *run_lane(void *argument);

static bool start_lane(Lanes *lanes, void *(*run)(void *lane)) {
  if (lanes->count == MOST_LANES)
    return false;
  Lane *lane = &lanes->all[lanes->count];
  lane->lanes = lanes;
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, LANE_STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  bool started = pthread_create(&thread, &attributes, run, lane) == 0;
  pthread_attr_destroy(&attributes);
  lanes->count += started;
  lanes->idle += started;
  return started;
}

static bool watch(const Lanes *lanes, int operation, int fd, uint32_t events) {
  return epoll_ctl(lanes->wakers, operation, fd, &(struct epoll_event){.events = events}) == 0;
}

// With the mutex held. False if no lane could take over, and the caller must stay.
static bool leave_post(Lanes *lanes) {
  if (lanes->idle == 0 && !start_lane(lanes, run_lane))
    return false;
  lanes->has_listener = !(lanes->ahead ? eventfd_write(lanes->bell, 1) == 0
                                       : watch(lanes, EPOLL_CTL_MOD, DAEMON_FD, EPOLLIN | EPOLLONESHOT));
  return !lanes->has_listener;
}

// Returns once this lane is the listener. It counts as idle until then.
static void take_post(Lanes *lanes) {
  pthread_mutex_lock(&lanes->mutex);
  while (lanes->has_listener) {
    pthread_mutex_unlock(&lanes->mutex);
    epoll_wait(lanes->wakers, &(struct epoll_event){0}, 1, -1);
    pthread_mutex_lock(&lanes->mutex);
  }
  lanes->has_listener = true;
  lanes->idle--;
  watch(lanes, EPOLL_CTL_MOD, DAEMON_FD, EPOLLONESHOT); // at worst a lane wakes in vain
  pthread_mutex_unlock(&lanes->mutex);
}

static _Noreturn void give_up(const GmError *error) {
  fprintf(stderr, "gpumatd: the worker cannot read from the daemon: %s\n", error->message);
  _exit(EXIT_FAILURE);
}

static bool is_readable(int milliseconds) {
  return poll(&(struct pollfd){.fd = DAEMON_FD, .events = POLLIN}, 1, milliseconds) != 0;
}

// Requests tend to follow one another closely, and waking from sleep takes longer than a small job.
static void poll_briefly(Lanes *lanes) {
  GmHatch *hatch = lanes->runtime->hatch;
  double until = clock_seconds() + 1e-6 * (double)lanes->runtime->settings.poll_us;
  gm_hatch_open(hatch, lanes->reader);
  while (!gm_hatch_is_full(hatch) && !is_readable(0) && !gm_hatch_is_full(hatch) && clock_seconds() < until)
    sched_yield();
}

static void receive(Lanes *lanes) {
  GmError error = {0};
  GmIo outcome;
  if (lanes->runtime->settings.poll_us > 0)
    poll_briefly(lanes);
  while ((outcome = gm_hatch_fill(lanes->runtime->hatch, lanes->reader, DAEMON_FD, &error)) == GM_IO_AGAIN)
    is_readable(-1);
  if (outcome == GM_IO_CLOSED)
    _exit(EXIT_SUCCESS);
  if (outcome == GM_IO_FAILED)
    give_up(&error);
}

// NULL if the reader holds no whole message.
static GmMessage *buffered_message(Lanes *lanes) {
  for (;;) {
    GmMessage *message = NULL;
    GmError error;
    gm_error_clear(&error);
    uint64_t id = 0;
    GmNext next = gm_reader_next(lanes->reader, &message, &id, &error);
    if (next == GM_NEXT_BROKEN)
      give_up(&error);
    if (next != GM_NEXT_REFUSED)
      return next == GM_NEXT_MESSAGE ? message : NULL;
    send_error(lanes->runtime, id, &error);
  }
}

// Reads one ahead, because a message that is in the reader already would wake nobody.
static GmMessage *next_message(Lanes *lanes) {
  GmMessage *message = lanes->ahead;
  while (!message) {
    receive(lanes);
    message = buffered_message(lanes);
  }
  lanes->ahead = buffered_message(lanes);
  return message;
}

static bool set_timer(const Lanes *lanes, double seconds) {
  struct timespec wait = {(time_t)seconds, (long)(1e9 * fmod(seconds, 1))};
  return timerfd_settime(lanes->tick, 0, &(struct itimerspec){.it_value = wait}, NULL) == 0;
}

// With the mutex held.
static void tick_soon(Lanes *lanes) {
  lanes->has_worked = true;
  if (!lanes->ticking)
    lanes->ticking = set_timer(lanes, TICK_SECONDS);
}

// The timer lapses once no lane is at work and the pool is empty, so an idle worker never wakes.
static void await_tick(Lanes *lanes) {
  Runtime *runtime = lanes->runtime;
  uint64_t ticks;
  if (read(lanes->tick, &ticks, sizeof ticks) < 0)
    return;
  pthread_mutex_lock(&lanes->mutex);
  bool has_jobs = lanes->running > 0, was_quiet = !lanes->has_worked && !has_jobs;
  lanes->has_worked = false;
  lanes->ticking = false;
  if (!was_quiet || lanes->idle + lanes->has_listener < lanes->count)
    lanes->ticking = set_timer(lanes, TICK_SECONDS);
  pthread_mutex_unlock(&lanes->mutex);
  if (has_jobs)
    send_notice(runtime, "alive");
  double next_trim = pool_trim(&runtime->pool, (double)runtime->settings.pool_ms / 1000);
  send_memory_use(runtime);
  if (was_quiet)
    gm_heap_return_freed();
  pthread_mutex_lock(&lanes->mutex);
  if (!lanes->ticking)
    set_timer(lanes, next_trim);
  pthread_mutex_unlock(&lanes->mutex);
}

static void cancel(Lanes *lanes, uint64_t id) {
  pthread_mutex_lock(&lanes->mutex);
  for (Lane *lane = lanes->all; lane < lanes->all + lanes->count; lane++) {
    if (!lane->has_job || lane->job_id != id)
      continue;
    atomic_store(&lane->cancelled, true);
    if (lane->stream && lanes->runtime->backend->interrupt)
      lanes->runtime->backend->interrupt(lane->stream);
  }
  pthread_mutex_unlock(&lanes->mutex);
}

static bool accept_job(Lane *lane, uint64_t id) {
  Lanes *lanes = lane->lanes;
  pthread_mutex_lock(&lanes->mutex);
  bool accepted = lanes->running < MOST_JOBS && leave_post(lanes);
  if (accepted) {
    lanes->running++;
    tick_soon(lanes);
    lane->has_job = true;
    lane->job_id = id;
    atomic_store(&lane->cancelled, false);
  }
  pthread_mutex_unlock(&lanes->mutex);
  return accepted;
}

static bool ensure_stream(Lane *lane, GmError *error) {
  const Runtime *runtime = lane->lanes->runtime;
  if (lane->stream)
    return true;
  Stream *stream = runtime->backend->new_stream(runtime->device, &lane->cancelled, error);
  pthread_mutex_lock(&lane->lanes->mutex);
  lane->stream = stream;
  pthread_mutex_unlock(&lane->lanes->mutex);
  return stream != NULL;
}

// The job stops counting before its answer leaves, since the daemon may send another at once.
static void answer(Lane *lane, Job *job) {
  Lanes *lanes = lane->lanes;
  if (job->error.cuda.sticky)
    exit_with_notice(lanes->runtime, "fault", &job->error);
  pthread_mutex_lock(&lanes->mutex);
  lane->has_job = false;
  lanes->running--;
  pthread_mutex_unlock(&lanes->mutex);
  if (job_ok(job))
    send_to_daemon(lanes->runtime, &job->reply);
  else
    send_error(lanes->runtime, job->request->id, &job->error);
  gm_writer_free(&job->reply);
}

static void serve_job(Lane *lane, GmMessage *request) {
  Runtime *runtime = lane->lanes->runtime;
  struct JobPrivate own = {
      .runtime = runtime, .cancelled = &lane->cancelled, .last_progress = clock_seconds()};
  Job job = {.request = request, .params = request->params, .device = &runtime->facts, .own = &own};
  request->from_daemon = true;
  JobWords *words =
      ensure_stream(lane, &job.error) ? runtime->backend->begin_job(lane->stream, &job.error) : NULL;
  if (words) {
    own.stream = lane->stream;
    job.status = &words->status;
    job.counter = &words->counter;
    run_job(&job);
  }
  runtime->pool.leaving_jobs++;
  answer(lane, &job);
  job_release_holdings(&job); // after the answer, since freeing can wait for other jobs' kernels
  runtime->pool.leaving_jobs--;
}

// Whether this lane is still the listener afterwards. Such jobs are short enough to run at the post, if no
// lane can take it over.
static bool serve_quick_jobs(Lane *lane, QuickBatch *batch) {
  Lanes *lanes = lane->lanes;
  while (lanes->ahead && quick_add(batch, lanes->ahead))
    lanes->ahead = buffered_message(lanes);
  pthread_mutex_lock(&lanes->mutex);
  // With no other lane at work, nothing can hold up a launch, and the post is left while the kernel runs.
  bool launches_first = batch->count == 1 && !lanes->ahead && lanes->idle + 1 == lanes->count;
  lanes->running += batch->count;
  atomic_store(&lane->cancelled, false);
  pthread_mutex_unlock(&lanes->mutex);
  if (launches_first)
    quick_launch(batch);
  pthread_mutex_lock(&lanes->mutex);
  bool relieved = leave_post(lanes);
  tick_soon(lanes);
  pthread_mutex_unlock(&lanes->mutex);
  if (!launches_first)
    quick_launch(batch);
  quick_finish(batch);
  pthread_mutex_lock(&lanes->mutex);
  lanes->running -= batch->count;
  pthread_mutex_unlock(&lanes->mutex);
  quick_answer(batch);
  return !relieved;
}

// Whether this lane is still the listener afterwards.
static bool handle_request(Lane *lane, GmMessage *request) {
  if (accept_job(lane, request->id)) {
    serve_job(lane, request);
    return false;
  }
  GmError error = {0};
  gm_fail(&error, GM_BUSY, "the worker has no room for another job; try again");
  send_error(lane->lanes->runtime, request->id, &error);
  return true;
}

static bool handle_notification(Lanes *lanes, const GmMessage *message) {
  if (gm_text_equals(message->method, "cancel"))
    cancel(lanes, (uint64_t)gm_integer(gm_get(message->params, "id"), -1));
  if (!gm_text_equals(message->method, "drop"))
    return true;
  pthread_mutex_lock(&lanes->mutex);
  bool relieved = leave_post(lanes); // freeing can stall, and cancels must still be heard
  tick_soon(lanes);
  pthread_mutex_unlock(&lanes->mutex);
  kept_copies_drop(lanes->runtime, (uint64_t)gm_integer(gm_get(message->params, "kept"), 0));
  return !relieved;
}

static bool handle_message(Lane *lane, GmMessage *message) {
  QuickBatch batch;
  quick_open(&batch, lane->lanes->runtime, lane->stream);
  if (quick_add(&batch, message))
    return serve_quick_jobs(lane, &batch);
  bool listens =
      message->kind == GM_REQUEST ? handle_request(lane, message) : handle_notification(lane->lanes, message);
  gm_message_free(message);
  return listens;
}

static void *run_lane(void *argument) {
  Lane *lane = argument;
  Lanes *lanes = lane->lanes;
  for (;;) {
    take_post(lanes);
    while (handle_message(lane, next_message(lanes)))
      continue;
    pthread_mutex_lock(&lanes->mutex);
    lanes->idle++;
    pthread_mutex_unlock(&lanes->mutex);
  }
  return NULL;
}

// A spare makes its stream beforehand, as that takes some milliseconds.
static void *run_first_lane(void *argument) {
  Lane *lane = argument;
  Runtime *runtime = lane->lanes->runtime;
  GmError error = {0};
  if (runtime->settings.spare && !ensure_stream(lane, &error))
    exit_with_notice(runtime, "failed", &error);
  if (runtime->settings.spare)
    stand_by(runtime, lane->stream, lane->lanes->reader);
  send_ready(runtime);
  return run_lane(lane);
}

void serve_on_lanes(Runtime *runtime) {
  gm_heap_keep_freed();
  // The daemon has applied the configured limits already.
  GmFrameLimits limits = {.bytes = SIZE_MAX / 4, .values = SIZE_MAX / 256, .depth = 32};
  Lanes lanes = {.runtime = runtime,
                 .wakers = epoll_create1(EPOLL_CLOEXEC),
                 .bell = eventfd(0, EFD_CLOEXEC),
                 .tick = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                 .reader = gm_reader_new(limits),
                 .mutex = PTHREAD_MUTEX_INITIALIZER};
  pthread_mutex_lock(&lanes.mutex);
  bool started = lanes.reader && lanes.tick >= 0 &&
                 watch(&lanes, EPOLL_CTL_ADD, lanes.bell, EPOLLIN | EPOLLET) &&
                 watch(&lanes, EPOLL_CTL_ADD, DAEMON_FD, EPOLLONESHOT) && start_lane(&lanes, run_first_lane);
  pthread_mutex_unlock(&lanes.mutex);
  if (!started) {
    perror("gpumatd: the worker cannot start");
    _exit(EXIT_FAILURE);
  }
  for (;;)
    await_tick(&lanes);
}
