// Mixed jobs from eight clients must leave the daemon and its worker no larger than they were once warm.
//
//   test_soak               a short run on the CPU
//   test_soak cpu|gpu [N]   100,000 jobs, or N. Nothing else may use the GPU meanwhile.
#include "crowd.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  CLIENTS = 8,
  WARMING_CLIENTS = 24,
  WARMING_JOBS = 150,
  MOST_GROWTH = 10 * 1000 * 1000,
  SETTLING_TRIES = 200
};

typedef struct {
  const char *device;
  int64_t jobs;
} Options;

typedef struct {
  int64_t host_bytes, descriptors, device_free;
} Footprint;

static int64_t resident_bytes(int64_t pid) {
  char line[128];
  snprintf(line, sizeof line, "/proc/%d/statm", (int)pid);
  FILE *file = fopen(line, "re");
  assert_non_null(file);
  assert_non_null(fgets(line, sizeof line, file));
  fclose(file);
  return strtoll(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

// A memfd's pages are not resident in a process that has not mapped them.
static void add_process(Footprint *footprint, int64_t pid) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
  DIR *folder = opendir(path);
  assert_non_null(folder);
  footprint->host_bytes += resident_bytes(pid);
  for (const struct dirent *entry; (entry = readdir(folder));) {
    char target[8] = "";
    struct stat facts;
    if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0)
      continue;
    footprint->descriptors++;
    if (strcmp(target, "/memfd:") == 0 && fstatat(dirfd(folder), entry->d_name, &facts, 0) == 0)
      footprint->host_bytes += facts.st_size;
  }
  closedir(folder);
}

static Footprint glance(const Options *options, TestClient *client) {
  Footprint footprint = {0};
  await_status(client, "running", 0);
  if (strcmp(options->device, "gpu") == 0)
    footprint.device_free = test_integer(test_call(client, "sum", "{x: [1], force: 'memory'}"), "value");
  const GmValue *status = test_call(client, "status", "{}");
  assert_int_equal(test_integer(status, "workers.0.restarts"), 0);
  add_process(&footprint, test_integer(status, "pid"));
  add_process(&footprint, test_integer(status, "workers.0.pid"));
  return footprint;
}

static bool holds_more(Footprint now, Footprint before) {
  return now.descriptors > before.descriptors || now.device_free < before.device_free;
}

// A job's memory and descriptors are given back just after its answer.
static Footprint measure(const Options *options, Crowd *crowd, TestClient *client, const Footprint *hoped) {
  crowd_rest(crowd);
  for (int i = 0; i < crowd->count;
       i++) // so that each kept array has its copy on the device at both readings
    caller_do(crowd->callers[i], WORK_KEPT);
  Footprint footprint = glance(options, client);
  for (int tries = 0; hoped && holds_more(footprint, *hoped) && tries < SETTLING_TRIES; test_pause(&tries))
    footprint = glance(options, client);
  return footprint;
}

// Lanes, pools and loaded kernels are kept for reuse, so more of each are made first than the soak can want.
static void warm(const TestDaemon *daemon, TestClient *client) {
  test_refused(client, GM_TIMEOUT, "iterate",
               "{formula: 'u[i] = sin(u[i] + t)', inputs: {u: [1.5]}, steps: 2000000000, timeout: 2}");
  Crowd crowd = crowd_gather(daemon, WARMING_CLIENTS);
  for (crowd.work = 0; crowd.work <= WORK_KINDS; crowd.work++)
    crowd_work(&crowd, WARMING_JOBS);
  crowd_disperse(&crowd);
}

static void nothing_grows(void **state) {
  const Options *options = *state;
  TestDaemon *daemon = test_daemon_start((TestDaemonOptions){"gpumatd-stray", options->device});
  Fixture fixture = {daemon, test_client_open(daemon)};
  warm(daemon, fixture.client);
  Crowd crowd = crowd_gather(daemon, CLIENTS);
  Footprint before = measure(options, &crowd, fixture.client, NULL);
  double start = seconds_now();
  crowd_work(&crowd, options->jobs);
  Footprint after = measure(options, &crowd, fixture.client, &before);
  printf("%lld jobs in %.1f s. Host memory: %.2f MB, then %.2f MB. Descriptors: %d, then %d. Device memory "
         "grew by %lld bytes.\n",
         (long long)crowd.answers, seconds_now() - start, (double)before.host_bytes / 1e6,
         (double)after.host_bytes / 1e6, (int)before.descriptors, (int)after.descriptors,
         (long long)(before.device_free - after.device_free));
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) // which hold on to freed memory
  assert_true(after.host_bytes - before.host_bytes < MOST_GROWTH);
#endif
  assert_true(after.descriptors <= before.descriptors);
  assert_true(after.device_free >= before.device_free);
  crowd_disperse(&crowd);
  finish(fixture);
}

int main(int argc, char **argv) {
  Options options = {argc > 1 ? argv[1] : "cpu", argc > 2   ? strtoll(argv[2], NULL, 10)
                                                 : argc > 1 ? 100000
                                                            : 3000};
  const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(nothing_grows, &options)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
