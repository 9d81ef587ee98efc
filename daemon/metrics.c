#include "daemon/metrics.h"

#include "daemon/route.h"
#include "daemon/tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// No label's value comes from a client, so none needs escaping.
typedef struct {
  FILE *file;
  const Daemon *daemon;
  const User *user; // NULL for everyone
  const List *methods;
  const char *name; // of the metric that is being written
} Page;

static void begin(Page *page, const char *name, const char *type, const char *help) {
  page->name = name;
  fprintf(page->file, "# HELP gpumatd_%s %s.\n# TYPE gpumatd_%s %s\n", name, help, name, type);
}

static void put(const Page *page, int64_t value) {
  fprintf(page->file, "gpumatd_%s %" PRId64 "\n", page->name, value);
}

static void put_by(const Page *page, const char *label, const char *text, int64_t value) {
  fprintf(page->file, "gpumatd_%s{%s=\"%s\"} %" PRId64 "\n", page->name, label, text, value);
}

static void put_gauge(Page *page, const char *name, const char *help, int64_t value) {
  begin(page, name, "gauge", help);
  put(page, value);
}

// ---- Jobs that have ended

static void put_outcomes(Page *page) {
  begin(page, "jobs_total", "counter", "Jobs that have ended, by method and by ok or the error's code");
  LIST_EACH (node, page->methods) {
    const MethodTally *tally = OWNER(node, MethodTally, node);
    for (GmCode code = GM_OK; code < GM_CODE_COUNT; code++)
      if (code == GM_OK || tally->outcomes[code] > 0)
        fprintf(page->file, "gpumatd_%s{method=\"%s\",outcome=\"%s\"} %" PRId64 "\n", page->name,
                tally->method->name, gm_code_name(code), tally->outcomes[code]);
  }
}

static void put_histogram(const Page *page, const char *method, const Histogram *histogram) {
  int64_t count = 0;
  for (int bucket = 0; bucket <= BUCKET_COUNT; bucket++) {
    char bound[24] = "+Inf";
    if (bucket < BUCKET_COUNT)
      snprintf(bound, sizeof bound, "%g", (double)tally_bounds_us[bucket] / 1e6);
    count += histogram->buckets[bucket];
    fprintf(page->file, "gpumatd_%s_bucket{method=\"%s\",le=\"%s\"} %" PRId64 "\n", page->name, method, bound,
            count);
  }
  fprintf(page->file, "gpumatd_%s_sum{method=\"%s\"} %.6f\n", page->name, method,
          (double)histogram->sum_us / 1e6);
  fprintf(page->file, "gpumatd_%s_count{method=\"%s\"} %" PRId64 "\n", page->name, method, count);
}

static void put_stages(Page *page) {
  static const char *const stages[STAGE_COUNT][2] = {
      [STAGE_QUEUE] = {"job_queue_seconds", "Time that successful jobs waited for a worker"},
      [STAGE_COMPILE] = {"job_compile_seconds", "Time that they took to find, compile and load kernels"},
      [STAGE_COPY] = {"job_copy_seconds", "Time that they took to copy arrays"},
      [STAGE_KERNEL] = {"job_kernel_seconds", "Time from their first launch to the end of their last"},
  };
  for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
    begin(page, stages[stage][0], "histogram", stages[stage][1]);
    LIST_EACH (node, page->methods) {
      const MethodTally *tally = OWNER(node, MethodTally, node);
      put_histogram(page, tally->method->name, &tally->stages[stage]);
    }
  }
}

static void put_cache(Page *page) {
  int64_t answers[CACHE_ANSWER_COUNT] = {0};
  LIST_EACH (node, page->methods) {
    for (CacheAnswer answer = 0; answer < CACHE_ANSWER_COUNT; answer++)
      answers[answer] += OWNER(node, MethodTally, node)->cache[answer];
  }
  begin(page, "kernel_cache_hits_total", "counter", "Successful jobs that compiled nothing");
  put_by(page, "level", tally_cache_answers[CACHE_MEMORY], answers[CACHE_MEMORY]);
  put_by(page, "level", tally_cache_answers[CACHE_DISK], answers[CACHE_DISK]);
  begin(page, "kernel_cache_misses_total", "counter", "Successful jobs that had to compile a kernel");
  put(page, answers[CACHE_MISS]);
}

// ---- What users have now

static void count_jobs(const User *user, int64_t *queued, int64_t *running) {
  LIST_EACH (each, &user->connections) {
    LIST_EACH (node, &OWNER(each, Connection, node)->requests) {
      const Request *request = OWNER(node, Request, on_connection);
      *(request_is_running(request) ? running : queued) += request->method->family != NULL;
    }
  }
}

static void put_holdings(Page *page) {
  const int64_t *used = page->user ? page->user->used : page->daemon->used;
  int64_t queued = 0, running = 0;
  LIST_EACH (node, &page->daemon->users) {
    if (!page->user || page->user == OWNER(node, User, node))
      count_jobs(OWNER(node, User, node), &queued, &running);
  }
  put_gauge(page, "queued_jobs", "Jobs that are waiting", queued);
  put_gauge(page, "running_jobs", "Jobs that are in a worker", running);
  put_gauge(page, "connections", "Open connections", used[QUOTA_CONNECTIONS]);
  put_gauge(page, "kept_arrays", "Kept arrays", used[QUOTA_KEPT_ARRAYS]);
  put_gauge(page, "kept_bytes", "Host memory that kept arrays take", used[QUOTA_KEPT_BYTES]);
  put_gauge(page, "buffer_bytes", "Host memory that registered buffers take", used[QUOTA_BUFFER_BYTES]);
  put_gauge(page, "queued_bytes", "Host memory that unfinished requests take", used[QUOTA_QUEUED_BYTES]);
  put_gauge(page, "unread_bytes", "Host memory that unread replies take", used[QUOTA_UNREAD_BYTES]);
}

// ---- Processes

// -1 if the process has gone.
static int64_t resident_bytes(int pid) {
  char path[32], line[128];
  snprintf(path, sizeof path, "/proc/%d/statm", pid);
  FILE *file = fopen(path, "re");
  const char *second = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
  if (file)
    fclose(file);
  return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : -1;
}

static int64_t is_ready(const Supervised *worker) { return worker->state == WORKER_READY; }
static int64_t restarts(const Supervised *worker) { return worker->restarts; }
static int64_t in_use(const Supervised *worker) { return worker->used_bytes; }
static int64_t pooled(const Supervised *worker) { return worker->pooled_bytes; }
static int64_t resident(const Supervised *worker) {
  return worker->link ? resident_bytes(child_pid(worker->child)) : -1;
}
static int64_t capacity(const Supervised *worker) {
  return worker->hello ? gm_integer(gm_get(worker->hello->params, "memory_bytes"), -1) : -1;
}

static const struct {
  const char *name, *type, *help;
  int64_t (*read)(const Supervised *worker); // negative if there is no value
  bool follows_load;                         // and so tells of other users' work
} worker_metrics[] = {
    {"worker_ready", "gauge", "Whether the device's worker is up", is_ready},
    {"worker_restarts_total", "counter", "Times that the device's worker was replaced", restarts},
    {"device_memory_bytes", "gauge", "Memory that the device has", capacity},
    {"device_used_bytes", "gauge", "Its memory that holds jobs' arrays and copies of kept ones", in_use,
     true},
    {"device_pooled_bytes", "gauge", "Its memory that is free, but held for the next job", pooled, true},
    {"worker_resident_memory_bytes", "gauge", "Host memory of the device's worker", resident, true},
};

static void put_workers(Page *page) {
  for (size_t i = 0; i < sizeof worker_metrics / sizeof *worker_metrics; i++) {
    if (worker_metrics[i].follows_load && page->user)
      continue;
    begin(page, worker_metrics[i].name, worker_metrics[i].type, worker_metrics[i].help);
    LIST_EACH (node, &page->daemon->workers) {
      const Supervised *worker = OWNER(node, Supervised, node);
      int64_t value = worker->role == ROLE_SHARED ? worker_metrics[i].read(worker) : -1;
      if (value >= 0)
        put_by(page, "device", worker->device, value);
    }
  }
}

static void put_daemon(Page *page) {
  begin(page, "build_info", "gauge", "The daemon's version");
  put_by(page, "version", GPUMAT_VERSION, 1);
  put_gauge(page, "start_time_seconds", "When the daemon started, since the Unix epoch",
            page->daemon->start_time);
  int64_t bytes = page->user ? -1 : resident_bytes(getpid());
  if (bytes >= 0)
    put_gauge(page, "resident_memory_bytes", "Host memory of the daemon, without kept arrays", bytes);
}

static void put_page(FILE *file, const User *caller) {
  const Daemon *daemon = caller->daemon;
  bool sees_all = caller->uid == daemon->config.metrics_reader;
  const List *methods = tally_of(daemon, sees_all ? TALLY_EVERYONE : caller->uid);
  List none;
  list_init(&none);
  Page page = {file, daemon, sees_all ? NULL : caller, methods ? methods : &none};
  fputs(sees_all ? "# These are the totals of all users.\n"
                 : "# These count your own work only. The user named in `metrics_reader` gets the totals.\n",
        file);
  put_daemon(&page);
  put_workers(&page);
  put_holdings(&page);
  put_outcomes(&page);
  put_cache(&page);
  put_stages(&page);
}

bool report_metrics(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error) {
  (void)params;
  char *text = NULL;
  size_t length = 0;
  FILE *file = open_memstream(&text, &length);
  if (!file)
    return gm_fail_memory(error);
  put_page(file, connection->user);
  bool whole = !ferror(file);
  whole &= fclose(file) == 0;
  if (whole) {
    GmOpenMap map = gm_open_map(writer);
    gm_write_key(writer, &map, "text");
    gm_write_text(writer, (GmText){text, length});
  }
  free(text);
  return whole || gm_fail_memory(error);
}
