// What `metrics` counts, and for whom.
#include "fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SHARED "[daemon]\nsocket_mode = 0666\n"

// Valid until the next call.
static const char *page_of(TestClient *client) {
  static char page[1 << 16];
  GmText text = gm_text(gm_get(test_call(client, "metrics", "{}"), "text"));
  assert_in_range(text.length, 1, sizeof page - 1);
  snprintf(page, sizeof page, "%.*s", (int)text.length, text.bytes);
  return page;
}

// NaN if there is no such series. Its labels are written with single quotes.
static double sample(const char *page, const char *series) {
  char start[160];
  snprintf(start, sizeof start, "\ngpumatd_%s ", series);
  for (char *quote; (quote = strchr(start, '\''));)
    *quote = '"';
  const char *line = strstr(page, start);
  return line ? strtod(line + strlen(start), NULL) : NAN;
}

static void assert_sample(const char *page, const char *series, double wanted) {
  if (!(fabs(sample(page, series) - wanted) < 1e-9))
    fail_msg("%s is not %g in\n%s", series, wanted, page);
}

static void every_ending_is_counted_once(void **state) {
  (void)state;
  Fixture f = start_scripted(NULL, "[limits]\nrunning_jobs = 1\nqueued_jobs = 2");
  test_call(f.client, "sum", "{x: [1]}");
  test_call(f.client, "sum", "{x: [1], keep: 'a'}");
  test_refused(f.client, GM_BAD_REQUEST, "sum", "{y: [1]}");
  test_refused(f.client, GM_NOT_FOUND, "sum", "{x: {name: 'b'}}");
  test_refused(f.client, GM_TIMEOUT, "dtw", "{x: [1], force: 'hold', timeout: 0.01}");
  test_refused(f.client, GM_CUDA_ERROR, "max", "{x: [1], force: 'fault'}");
  TestClient *leaver = test_client_open(f.daemon);
  test_send(leaver, "dtw", HELD);
  test_send(leaver, "dtw", HELD);
  await_status(f.client, "running", 1);
  await_status(f.client, "queued", 1);
  test_refused(f.client, GM_BUSY, "dtw", HELD);
  const char *page = page_of(f.client);
  assert_sample(page, "running_jobs", 1);
  assert_sample(page, "queued_jobs", 1);
  assert_sample(page, "connections", 2);
  test_client_close(leaver);
  await_status(f.client, "running", 0);
  page = page_of(f.client);
  assert_sample(page, "jobs_total{method='sum',outcome='ok'}", 2);
  assert_sample(page, "jobs_total{method='sum',outcome='bad_request'}", 1);
  assert_sample(page, "jobs_total{method='sum',outcome='not_found'}", 1);
  assert_sample(page, "jobs_total{method='max',outcome='cuda_error'}", 1);
  assert_sample(page, "jobs_total{method='dtw',outcome='ok'}", 0);
  assert_sample(page, "jobs_total{method='dtw',outcome='timeout'}", 1);
  assert_sample(page, "jobs_total{method='dtw',outcome='busy'}", 1);
  assert_sample(page, "jobs_total{method='dtw',outcome='cancelled'}", 2);
  assert_sample(page, "worker_restarts_total{device='cpu'}", 1);
  assert_sample(page, "worker_ready{device='cpu'}", 1);
  assert_sample(page, "kept_arrays", 1);
  assert_null(strstr(page, "status"));
  finish(f);
}

static void assert_histogram(const char *page, const char *stage, const GmValue *const *runs, int count) {
  static const double bounds[] = {1e-5, 1e-3, 0.03, 1, 1000, INFINITY};
  char key[32], series[96];
  snprintf(key, sizeof key, "%s_us", stage);
  double sum = 0;
  for (size_t b = 0; b < sizeof bounds / sizeof *bounds; b++) {
    int within = 0;
    for (int i = 0; i < count; i++) {
      double seconds = (double)test_integer(runs[i], key) / 1e6;
      within += seconds <= bounds[b];
      sum += b == 0 ? seconds : 0;
    }
    snprintf(series, sizeof series,
             isinf(bounds[b]) ? "job_%s_seconds_bucket{method='mean',le='+Inf'}"
                              : "job_%s_seconds_bucket{method='mean',le='%g'}",
             stage, bounds[b]);
    assert_sample(page, series, within);
  }
  snprintf(series, sizeof series, "job_%s_seconds_sum{method='mean'}", stage);
  assert_sample(page, series, sum);
  snprintf(series, sizeof series, "job_%s_seconds_count{method='mean'}", stage);
  assert_sample(page, series, count);
}

static void times_and_cache_hits_are_those_that_the_jobs_report(void **state) {
  (void)state;
  static const char *const caches[] = {"miss", "memory", "memory", "disk"};
  TestDaemon *daemon = test_daemon_start((TestDaemonOptions){.config = "[daemon]\ncache_directory = cache"});
  Fixture f = {daemon, test_client_open(daemon)};
  GmDense x = make_bytes(1 << 22, 1);
  const GmValue *runs[5];
  for (int i = 0; i < 4; i++) {
    if (i == 3)
      kill_worker(f.client);
    runs[i] = gm_get(test_call(f.client, "mean", "{x: %A, where: 'x > 3'}", &x), "run");
    assert_string_equal(test_string(runs[i], "cache"), caches[i]);
  }
  runs[4] = gm_get(test_call(f.client, "mean", "{x: [1], device: 'reference'}"), "run");
  test_refused(f.client, GM_EMPTY, "mean", "{x: [1], skip: 1, device: 'reference'}");
  const char *page = page_of(f.client);
  assert_sample(page, "jobs_total{method='mean',outcome='empty'}", 1);
  assert_sample(page, "kernel_cache_misses_total", 1);
  assert_sample(page, "kernel_cache_hits_total{level='memory'}", 2);
  assert_sample(page, "kernel_cache_hits_total{level='disk'}", 1);
  for (const char *const *stage = (const char *[]){"queue", "compile", "copy", "kernel", NULL}; *stage;
       stage++)
    assert_histogram(page, *stage, runs, 5);
  assert_true(sample(page, "resident_memory_bytes") > 1e5);
  assert_true(sample(page, "worker_resident_memory_bytes{device='cpu'}") > 1e5);
  free_bytes(x);
  finish(f);
}

static void await_sample(TestClient *client, const char *series, double least, double most) {
  for (int tries = 0;; test_pause(&tries)) {
    double value = sample(page_of(client), series);
    test_client_forget(client);
    if (value >= least && value <= most)
      return;
  }
}

static void device_memory_follows_a_kept_array(void **state) {
  (void)state;
  enum { BYTES = 1 << 20 };
  if (access(test_program_path("gpumatd-double"), X_OK) != 0)
    skip();
  TestDaemon *daemon = test_daemon_start((TestDaemonOptions){"gpumatd-double", "gpu"});
  Fixture f = {daemon, test_client_open(daemon)};
  GmDense x = make_bytes(BYTES, 1);
  test_call(f.client, "put", "{name: 'a', x: %A}", &x);
  test_call(f.client, "sum", "{x: {name: 'a'}}");
  await_sample(f.client, "device_used_bytes{device='cuda:0'}", BYTES, 1.5 * BYTES);
  test_call(f.client, "drop", "{name: 'a'}");
  await_sample(f.client, "device_used_bytes{device='cuda:0'}", 0, 0);
  await_sample(f.client, "device_pooled_bytes{device='cuda:0'}", BYTES, 1.5 * BYTES);
  kill_worker(f.client);
  await_ready(f.client);
  assert_sample(page_of(f.client), "device_pooled_bytes{device='cuda:0'}", 0);
  free_bytes(x);
  finish(f);
}

static void another_users_work_changes_nothing_on_the_page(void **state) {
  (void)state;
  skip_unless_root();
  Fixture f = start_scripted(NULL, SHARED);
  TestClient *other = connect_as_other_user(f.daemon);
  test_call(other, "max", "{x: [1]}");
  char *before = strdup(page_of(other));
  test_call(f.client, "put", "{name: 'secret', x: [1]}");
  test_call(f.client, "max", "{x: [1]}");
  test_send(f.client, "dtw", HELD);
  await_status(f.client, "running", 1);
  assert_string_equal(page_of(other), before);
  assert_sample(before, "jobs_total{method='max',outcome='ok'}", 1);
  assert_null(strstr(before, "resident"));
  assert_null(strstr(before, "device_used"));
  free(before);
  test_client_close(other);
  finish(f);
}

static void only_the_named_reader_gets_the_totals(void **state) {
  (void)state;
  skip_unless_root();
  Fixture f = start_scripted(NULL, SHARED "metrics_reader = 65534");
  TestClient *reader = connect_as_other_user(f.daemon);
  test_call(reader, "max", "{x: [1]}");
  test_call(f.client, "max", "{x: [1], keep: 'secret'}");
  assert_sample(page_of(reader), "jobs_total{method='max',outcome='ok'}", 2);
  assert_sample(page_of(reader), "kept_arrays", 1);
  assert_null(strstr(page_of(reader), "secret"));
  assert_sample(page_of(f.client), "jobs_total{method='max',outcome='ok'}", 1);
  test_client_close(reader);
  finish(f);
}

static void counts_outlive_a_users_connections(void **state) {
  (void)state;
  skip_unless_root();
  TestDaemon *daemon = test_daemon_start((TestDaemonOptions){"gpumatd-scripted", .config = SHARED});
  for (int visit = 1; visit <= 3; visit++) {
    TestClient *other = connect_as_other_user(daemon);
    test_call(other, "max", "{x: [1]}");
    assert_sample(page_of(other), "jobs_total{method='max',outcome='ok'}", visit);
    test_client_close(other);
    test_daemon_await_socket(daemon); // a new user's arrival makes the daemon forget the idle ones
  }
  test_daemon_stop(daemon);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_ending_is_counted_once),
      cmocka_unit_test(times_and_cache_hits_are_those_that_the_jobs_report),
      cmocka_unit_test(device_memory_follows_a_kept_array),
      cmocka_unit_test(another_users_work_changes_nothing_on_the_page),
      cmocka_unit_test(only_the_named_reader_gets_the_totals),
      cmocka_unit_test(counts_outlive_a_users_connections),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
