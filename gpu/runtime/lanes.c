// One lane at a time listens to the daemon. When it reads a job it wakes another lane to listen, and runs the
// job itself, so that no job waits for a thread to wake. Lanes last as long as the process.
#include "gpu/runtime/lanes.h"

#include "protocol/channel.h"

#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
  MOST_JOBS = 64,
  MOST_LANES = 4 * MOST_JOBS, // lanes that have answered may still be freeing memory
  LANE_STACK_BYTES = 16 << 20,
  PROCESSORS_TO_SPARE_ONE = 4
};

// Requests tend to follow one another closely, and waking from sleep takes longer than a small job.
static const double POLL_SECONDS = 500e-6, ALIVE_SECONDS = 1;

typedef struct Lane {
  struct Lanes *lanes;
  struct Lane *next_idle;
  sem_t wake;
  Stream *stream; // made for its first job
  bool has_job;
  uint64_t job_id;
  atomic_bool cancelled;
} Lane;

typedef struct Lanes {
  Runtime *runtime;
  GmReader *reader; // the listener's
  bool polls;
  _Atomic double last_activity;
  pthread_mutex_t mutex; // for all below, and each lane's stream, has_job and job_id
  double next_alive;
  int count, running;
  Lane *idle; // the most recently used first, whose memory is still in the caches
  Lane all[MOST_LANES];
} Lanes;

static void *run_lane(void *argument);

static bool start_lane(Lanes *lanes) {
  if (lanes->count == MOST_LANES)
    return false;
  Lane *lane = &lanes->all[lanes->count];
  lane->lanes = lanes;
  sem_init(&lane->wake, 0, 0);
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, LANE_STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  bool started = pthread_create(&thread, &attributes, run_lane, lane) == 0;
  pthread_attr_destroy(&attributes);
  lanes->count += started;
  return started;
}

// With the mutex held.
static bool appoint_listener(Lanes *lanes) {
  Lane *lane = lanes->idle;
  if (!lane)
    return start_lane(lanes);
  lanes->idle = lane->next_idle;
  sem_post(&lane->wake);
  return true;
}

static void rest(Lane *lane) {
  Lanes *lanes = lane->lanes;
  pthread_mutex_lock(&lanes->mutex);
  lane->next_idle = lanes->idle;
  lanes->idle = lane;
  pthread_mutex_unlock(&lanes->mutex);
  while (sem_wait(&lane->wake) != 0)
    continue;
}

// Says that we are alive if that is due. Gives the milliseconds until it is due again, or -1 while idle.
static int keep_alive(Lanes *lanes) {
  double now = clock_seconds();
  pthread_mutex_lock(&lanes->mutex);
  bool busy = lanes->running > 0, due = busy && now >= lanes->next_alive;
  if (due)
    lanes->next_alive = now + ALIVE_SECONDS;
  int milliseconds = busy ? 1 + (int)((lanes->next_alive - now) * 1e3) : -1;
  pthread_mutex_unlock(&lanes->mutex);
  if (due) {
    GmWriter message = {0};
    gm_write_notification_head(&message, "alive");
    gm_write_map(&message, 0);
    send_to_daemon(lanes->runtime, &message);
  }
  return milliseconds;
}

static _Noreturn void give_up(const GmError *error) {
  fprintf(stderr, "gpumatd: the worker cannot read from the daemon: %s\n", error->message);
  _exit(EXIT_FAILURE);
}

static void receive(Lanes *lanes, GmError *error) {
  int timeout = keep_alive(lanes);
  GmIo outcome;
  do
    outcome = gm_reader_fill(lanes->reader, DAEMON_FD, MSG_DONTWAIT, error);
  while (outcome == GM_IO_AGAIN && lanes->polls && clock_seconds() - lanes->last_activity < POLL_SECONDS);
  if (outcome == GM_IO_AGAIN)
    poll(&(struct pollfd){.fd = DAEMON_FD, .events = POLLIN}, 1, timeout);
  else if (outcome == GM_IO_CLOSED)
    _exit(EXIT_SUCCESS);
  else if (outcome == GM_IO_FAILED)
    give_up(error);
}

static GmMessage *next_message(Lanes *lanes) {
  for (;;) {
    GmMessage *message = NULL;
    GmError error = {0};
    uint64_t id = 0;
    switch (gm_reader_next(lanes->reader, &message, &id, &error)) {
    case GM_NEXT_MESSAGE:
      return message;
    case GM_NEXT_NONE:
      receive(lanes, &error);
      break;
    case GM_NEXT_REFUSED:
      send_error(lanes->runtime, id, &error);
      break;
    case GM_NEXT_BROKEN:
      give_up(&error);
    }
  }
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
  double now = clock_seconds();
  lanes->last_activity = now;
  pthread_mutex_lock(&lanes->mutex);
  bool accepted = lanes->running < MOST_JOBS && appoint_listener(lanes);
  if (accepted) {
    if (lanes->running++ == 0)
      lanes->next_alive = now + ALIVE_SECONDS;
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
  lanes->last_activity = clock_seconds();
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
  if (ensure_stream(lane, &job.error)) {
    own.stream = lane->stream;
    job.status = runtime->backend->begin_job(lane->stream, &job.error);
  }
  if (job.status)
    run_job(&job);
  answer(lane, &job);
  job_release_holdings(&job); // after the answer, since freeing can wait for other jobs' kernels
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

static bool is_named(const GmMessage *message, const char *method) {
  return message->method.length == strlen(method) &&
         memcmp(message->method.bytes, method, strlen(method)) == 0;
}

static bool handle_notification(Lanes *lanes, const GmMessage *message) {
  if (is_named(message, "cancel"))
    cancel(lanes, (uint64_t)gm_integer(gm_get(message->params, "id"), -1));
  if (!is_named(message, "drop"))
    return true;
  pthread_mutex_lock(&lanes->mutex);
  bool relieved = appoint_listener(lanes); // freeing can stall, and cancels must still be heard
  pthread_mutex_unlock(&lanes->mutex);
  kept_copies_drop(lanes->runtime, (uint64_t)gm_integer(gm_get(message->params, "kept"), 0));
  return !relieved;
}

static void *run_lane(void *argument) {
  Lane *lane = argument;
  for (;;) {
    GmMessage *message = next_message(lane->lanes);
    bool listens = message->kind == GM_REQUEST ? handle_request(lane, message)
                                               : handle_notification(lane->lanes, message);
    gm_message_free(message);
    if (!listens)
      rest(lane);
  }
  return NULL;
}

void serve_on_lanes(Runtime *runtime) {
  // The daemon has applied the configured limits already.
  GmFrameLimits limits = {.bytes = SIZE_MAX / 4, .values = SIZE_MAX / 256, .depth = 32};
  Lanes lanes = {.runtime = runtime,
                 .reader = gm_reader_new(limits),
                 .polls = !runtime->backend->host_memory && host_processors() >= PROCESSORS_TO_SPARE_ONE,
                 .mutex = PTHREAD_MUTEX_INITIALIZER};
  pthread_mutex_lock(&lanes.mutex);
  bool started = lanes.reader && start_lane(&lanes);
  pthread_mutex_unlock(&lanes.mutex);
  while (started)
    pause();
  fprintf(stderr, "gpumatd: the worker cannot start a thread\n");
  _exit(EXIT_FAILURE);
}
