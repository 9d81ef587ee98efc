#include "daemon/run.h"

#include "daemon/command_line.h"
#include "daemon/gpus.h"
#include "daemon/listener.h"
#include "daemon/route.h"
#include "daemon/tally.h"
#include "protocol/heap.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <time.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 1024, LAST_REPLIES_MS = 1000, LAST_CHILDREN_MS = 5000, STOP_MARGIN_SECONDS = 15 };
enum { QUIET_MS = 200 };

typedef enum {
  SERVING,
  DRAINING, // accepted jobs may finish
  FLUSHING, // the rest are cancelled, and clients may read that
  CLOSING,  // workers and helpers are ending
  CLOSED,
} Phase;

typedef struct {
  Daemon daemon;
  Listener listener;
  Phase phase;
  uv_prepare_t turn;
  uv_idle_t polling;
  uint64_t poll_until_ns;
  uv_timer_t quiet, idle, deadline, watchdog;
  uv_signal_t terminate, interrupt;
} Run;

static void each_connection(Daemon *daemon, void (*visit)(Connection *)) {
  LIST_EACH (user, &daemon->users) {
    LIST_EACH (node, &OWNER(user, User, node)->connections) {
      visit(OWNER(node, Connection, node));
    }
  }
}

// ---- Stopping

static void cancel_requests(Connection *connection) {
  GmError error = {0};
  gm_fail(&error, GM_CANCELLED, "the daemon was stopped before the job finished; connect and send it again");
  error.retry = true;
  LIST_EACH (node, &connection->requests) {
    request_fail(OWNER(node, Request, on_connection), &error);
  }
}

static void close_if_quiet(Connection *connection) {
  if (connection->request_count == 0 && list_is_empty(&connection->link->outbox))
    connection_close(connection);
}

static void stop_further(Run *run);
static void on_deadline(uv_timer_t *timer) { stop_further(timer->loop->data); }

static void enter(Run *run, Phase phase, int64_t deadline_ms) {
  run->phase = phase;
  uv_timer_start(&run->deadline, on_deadline, (uint64_t)deadline_ms, 0);
}

// systemd is asked to wait for as long as the stop may take, so `stop_seconds` may exceed TimeoutStopSec=.
static void announce_stop(const Daemon *daemon) {
  double seconds = (double)daemon->config.stop_ms / 1000;
  sd_notify(false, "STOPPING=1");
  sd_notifyf(false, "EXTEND_TIMEOUT_USEC=%.0f", (seconds + STOP_MARGIN_SECONDS) * 1e6);
  log_event((LogEvent){LOG_INFO, "stopping"}, "stopping; %" PRId64 " unfinished requests have %g s",
            daemon->used[QUOTA_QUEUED_JOBS], seconds);
}

static void stop_further(Run *run) {
  Daemon *daemon = &run->daemon;
  if (run->phase == SERVING) {
    announce_stop(daemon);
    daemon->stopping = true;
    listener_close(&run->listener);
    uv_timer_stop(&run->idle);
    enter(run, DRAINING, daemon->config.stop_ms);
  } else if (run->phase == DRAINING) {
    if (daemon->used[QUOTA_CONNECTIONS] > 0)
      log_event((LogEvent){LOG_WARNING, "stop_deadline"}, "the remaining jobs are cancelled");
    each_connection(daemon, cancel_requests);
    enter(run, FLUSHING, LAST_REPLIES_MS);
  } else if (run->phase == FLUSHING) {
    each_connection(daemon, connection_close);
    supervisor_close_all(daemon);
    LIST_EACH (user, &daemon->users) {
      store_drop_all(OWNER(user, User, node));
    }
    enter(run, CLOSING, LAST_CHILDREN_MS);
  } else if (run->phase == CLOSING) {
    daemon_log("leaving without waiting for a stalled file or worker");
    _exit(0);
  }
}

static void on_signal(uv_signal_t *signal, int number) {
  (void)number;
  Run *run = signal->loop->data;
  if (run->phase <= DRAINING)
    stop_further(run);
}

static void close_handle(uv_handle_t *handle, void *run) {
  bool is_ours = (char *)handle > (char *)run && (char *)handle < (char *)((Run *)run + 1);
  if (is_ours && !uv_is_closing(handle))
    uv_close(handle, NULL);
}

static void continue_stopping(Run *run) {
  Daemon *daemon = &run->daemon;
  each_connection(daemon, close_if_quiet);
  while (run->phase < CLOSING && daemon->used[QUOTA_CONNECTIONS] == 0)
    stop_further(run);
  if (run->phase == CLOSING && daemon->processes == 0 && !chores_are_running(daemon)) {
    run->phase = CLOSED;
    chores_close(daemon);
    uv_walk(&daemon->loop, close_handle, run);
  }
}

static bool is_idle(const Daemon *daemon) {
  return daemon->used[QUOTA_CONNECTIONS] + daemon->used[QUOTA_QUEUED_JOBS] +
             daemon->used[QUOTA_KEPT_ARRAYS] ==
         0;
}

static void on_idle_time(uv_timer_t *timer) {
  Run *run = timer->loop->data;
  listener_accept_waiting(&run->listener);
  if (is_idle(&run->daemon))
    stop_further(run);
}

static void watch_idleness(Run *run) {
  if (!is_idle(&run->daemon))
    uv_timer_stop(&run->idle);
  else if (!uv_is_active((uv_handle_t *)&run->idle))
    uv_timer_start(&run->idle, on_idle_time, (uint64_t)run->daemon.config.idle_ms, 0);
}

// ---- Each turn of the loop

// While an idle handle is active the loop does not sleep; waking from sleep is most of a small job's time.
static void on_polling(uv_idle_t *polling) {
  Run *run = polling->loop->data;
  bool goes_on = uv_hrtime() < run->poll_until_ns;
  supervisor_poll(&run->daemon, goes_on);
  if (!goes_on)
    uv_idle_stop(polling);
}

static void keep_polling(Run *run) {
  run->poll_until_ns = uv_hrtime() + (uint64_t)run->daemon.config.poll_microseconds * 1000;
  uv_idle_start(&run->polling, on_polling);
}

static void on_quiet(uv_timer_t *timer) {
  (void)timer;
  gm_heap_return_freed();
}

static void catch_up(Daemon *daemon) {
  do {
    for (List *node; (node = list_pop(&daemon->woken));)
      request_resume(OWNER(node, Request, place));
    supervisor_dispatch(daemon);
    gpus_even_out(daemon);
    if (list_is_empty(&daemon->stirred) && list_is_empty(&daemon->woken))
      return;
    for (List *node; (node = list_pop(&daemon->stirred));) {
      Link *link = OWNER(node, Link, stirred);
      link->handlers->update(link);
    }
  } while (true);
}

static void on_turn(uv_prepare_t *turn) {
  Run *run = turn->loop->data;
  Daemon *daemon = &run->daemon;
  connections_read_backlog(daemon);
  catch_up(daemon);
  if (daemon->heard && daemon->config.poll_microseconds > 0)
    keep_polling(run);
  if (daemon->heard)
    uv_timer_start(&run->quiet, on_quiet, QUIET_MS, 0);
  daemon->heard = false;
  if (run->phase != SERVING)
    continue_stopping(run);
  else if (daemon->config.idle_ms > 0)
    watch_idleness(run);
}

// ---- Starting

static void on_watchdog(uv_timer_t *timer) {
  (void)timer;
  sd_notify(false, "WATCHDOG=1");
}

static void start_handles(Run *run) {
  uv_loop_t *loop = &run->daemon.loop;
  loop->data = run;
  uv_prepare_init(loop, &run->turn);
  uv_prepare_start(&run->turn, on_turn);
  uv_idle_init(loop, &run->polling);
  uv_timer_init(loop, &run->quiet);
  uv_timer_init(loop, &run->idle);
  uv_timer_init(loop, &run->deadline);
  uv_timer_init(loop, &run->watchdog);
  uv_signal_init(loop, &run->terminate);
  uv_signal_init(loop, &run->interrupt);
  uv_signal_start(&run->terminate, on_signal, SIGTERM);
  uv_signal_start(&run->interrupt, on_signal, SIGINT);
  uint64_t watchdog_us;
  if (sd_watchdog_enabled(true, &watchdog_us) > 0)
    uv_timer_start(&run->watchdog, on_watchdog, 0, watchdog_us / 3000 + 1);
}

// Some stay free for workers and their results, and no user may take more than half of the rest.
static void budget_descriptors(Daemon *daemon) {
  struct rlimit files = {SPARE_DESCRIPTORS, SPARE_DESCRIPTORS};
  getrlimit(RLIMIT_NOFILE, &files);
  if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0)
    files.rlim_cur = files.rlim_max;
  int64_t all = files.rlim_cur < INT_MAX ? (int64_t)files.rlim_cur : INT_MAX;
  daemon->most_descriptors = all - (all / 2 < SPARE_DESCRIPTORS ? all / 2 : SPARE_DESCRIPTORS);
  if (daemon->config.quota[QUOTA_DESCRIPTORS] > daemon->most_descriptors / 2)
    daemon->config.quota[QUOTA_DESCRIPTORS] = daemon->most_descriptors / 2;
}

// Otherwise a client's socket could become standard error. A starter's signal mask is inherited too.
static void prepare_process(void) {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
      break;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN); // a limit on file sizes holds for shared memory too
  gm_heap_keep_freed();
}

// Signals are caught before the socket appears, so whoever can connect can also stop the daemon cleanly.
static bool start(Run *run, GmError *error) {
  Daemon *daemon = &run->daemon;
  list_init(&daemon->users);
  list_init(&daemon->workers);
  list_init(&daemon->tallies);
  list_init(&daemon->stirred);
  list_init(&daemon->woken);
  list_init(&daemon->awaiting_starts);
  daemon->start_time = time(NULL);
  prepare_process();
  budget_descriptors(daemon);
  if (uv_loop_init(&daemon->loop) != 0 || !chores_open(daemon))
    return gm_fail(error, GM_INTERNAL, "cannot make an event loop");
  start_handles(run);
  if (!listener_open(&run->listener, daemon, error))
    return false;
  log_event((LogEvent){LOG_INFO, "started", {{"VERSION", GPUMAT_VERSION}}},
            "version " GPUMAT_VERSION " is listening");
  gpus_open(daemon);
  route_wake_default(daemon);
  sd_notify(false, "READY=1");
  return true;
}

int daemon_main(int argc, char **argv) {
  static Run run; // signal handlers and helper threads may point into it for as long as the process lives
  int status;
  if (!command_line_read(argc, argv, &run.daemon.config, &status))
    return status;
  GmError error = {0};
  if (!start(&run, &error)) {
    daemon_log("%s", error.message);
    return 1;
  }
  uv_run(&run.daemon.loop, UV_RUN_DEFAULT);
  users_forget_idle(&run.daemon);
  tally_free_all(&run.daemon);
  if (uv_loop_close(&run.daemon.loop) == 0 && list_is_empty(&run.daemon.users))
    return 0;
  daemon_log("something was still open or charged at the end");
  return 1;
}
