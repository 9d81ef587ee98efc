// Fails each allocation and each CUDA call of a job in turn. The job must be answered rightly or with an
// error that says so; no process may crash or keep a descriptor; and the next job must be right. Built with
// AddressSanitizer, each process is also searched for leaks as it ends.
#include "trap.h"
#include "workload.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  TestDaemon *daemon;
  TestClient *observer;
  Caller *caller;
  Trap *trap;
  bool afresh; // each try is made on a new worker, and so covers its start, streams and loading
} Rig;

static const char *path_of(const Rig *rig, const char *name) {
  static char path[128];
  snprintf(path, sizeof path, "%s/%s", rig->daemon->folder, name);
  return path;
}

static Rig start(const char *device) {
  Rig rig = {test_daemon_new()};
  int file = open(path_of(&rig, "trap"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  assert_int_equal(ftruncate(file, sizeof(Trap)), 0);
  rig.trap = mmap(NULL, sizeof(Trap), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  assert_true(rig.trap != MAP_FAILED);
  close(file);
  rig.daemon->pid = test_daemon_spawn(rig.daemon, (TestDaemonOptions){"gpumatd-failing", device});
  test_daemon_await_socket(rig.daemon);
  rig.observer = test_client_open(rig.daemon);
  rig.caller = caller_open(rig.daemon, 0);
  caller_do(rig.caller, WORK_PUT);
  return rig;
}

static void stop(Rig rig) {
  caller_close(rig.caller);
  munmap(rig.trap, sizeof(Trap));
  finish((Fixture){rig.daemon, rig.observer});
}

static int64_t worker_pid(const Rig *rig) {
  test_client_forget(rig->observer);
  return test_integer(test_call(rig->observer, "status", "{}"), "workers.0.pid");
}

static int worker_descriptors(const Rig *rig) {
  await_ready(rig->observer);
  return count_descriptors(&(TestDaemon){(pid_t)worker_pid(rig)});
}

static void replace_worker(const Rig *rig) {
  int64_t pid = worker_pid(rig);
  assert_true(pid > 1);
  assert_int_equal(kill((pid_t)pid, SIGTERM), 0);
  for (int tries = 0; worker_pid(rig) == pid;)
    test_pause(&tries);
}

static bool is_excused(const GmMessage *reply, Failure failure) {
  const GmValue *code = gm_get(reply->failure, "code");
  return gm_text_is(code, "out_of_memory") || (failure >= CUDA_ERROR && gm_text_is(code, "cuda_error")) ||
         (failure < CUDA_ERROR && gm_text_is(code, "busy"));
}

// With no memory even for an error, the daemon closes the connection.
static void try_job(Rig *rig, Work work, Failure failure) {
  Caller *caller = rig->caller;
  caller_send(caller, work);
  const GmMessage *reply = test_wait_unless_hung_up(caller->client, caller->id);
  if (!reply)
    assert_int_equal(failure, DAEMON_ALLOCATION);
  else if (!is_excused(reply, failure))
    caller_check(caller, reply);
  else
    assert_int_equal(rig->trap->countdown, 0);
}

static void assert_nothing_crashed(const Rig *rig) {
  const char *log = test_daemon_log(rig->daemon);
  if (strstr(log, "crashed") || strstr(log, "hung") || strstr(log, "SUMMARY: ") ||
      strstr(log, "runtime error"))
    fail_msg("after %s failed:\n%s", rig->trap->failed, log);
  assert_int_equal(truncate(path_of(rig, "log"), 0), 0);
}

// Whether the job made that many calls.
static bool fail_call(Rig *rig, Work work, Failure failure, int number) {
  rig->trap->failure = failure;
  rig->trap->countdown = number;
  if (rig->afresh)
    replace_worker(rig);
  try_job(rig, work, failure);
  bool reached = atomic_exchange(&rig->trap->countdown, 0) == 0;
  if (failure == DAEMON_ALLOCATION) {
    test_client_close(rig->caller->client);
    rig->caller->client = test_client_open(rig->daemon);
  }
  // A sticky error in a call that comes after the answer is met by the next job.
  if (failure == STICKY_CUDA_ERROR && reached)
    try_job(rig, work, failure);
  caller_do(rig->caller, work);
  assert_nothing_crashed(rig);
  return reached;
}

static void sweep(Rig *rig, Work work, Failure failure) {
  caller_do(rig->caller, work);
  int number = 1, descriptors = worker_descriptors(rig);
  while (fail_call(rig, work, failure, number))
    number++;
  for (int tries = 0; worker_descriptors(rig) > descriptors;)
    test_pause(&tries);
  printf("%s: failed %d calls\n", work_name(work), number - 1);
  assert_true(number > 1);
}

static const Work JOBS[] = {WORK_ARGMIN,    WORK_COLUMNS, WORK_KEPT,         WORK_ITERATE,
                            WORK_WAVEFRONT, WORK_DTW,     WORK_OUT_OF_BOUNDS};

static void sweep_jobs(const char *device, Failure failure) {
  Rig rig = start(device);
  caller_do(rig.caller, WORK_KEPT);
  int descriptors = count_descriptors(rig.daemon);
  for (size_t i = 0; i < sizeof JOBS / sizeof *JOBS; i++)
    sweep(&rig, JOBS[i], failure);
  if (failure == DAEMON_ALLOCATION)
    sweep(&rig, WORK_PUT, failure);
  await_descriptors(rig.daemon, descriptors);
  if (strcmp(device, "gpu") == 0) {
    sweep(&rig, WORK_WINDOWS, failure);
    sweep(&rig, WORK_PIECES, failure);
    sweep(&rig, WORK_FDTD, failure);
  }
  stop(rig);
}

static void sweep_new_workers(Work work, Failure failure) {
  Rig rig = start("gpu");
  rig.afresh = true;
  sweep(&rig, work, failure);
  stop(rig);
}

static void each_allocation_of_the_daemon(void **state) {
  (void)state;
  sweep_jobs("cpu", DAEMON_ALLOCATION);
}

static void each_allocation_of_the_cpu_worker(void **state) {
  (void)state;
  sweep_jobs("cpu", WORKER_ALLOCATION);
}

static void each_allocation_of_the_gpu_worker(void **state) {
  (void)state;
  sweep_jobs("gpu", WORKER_ALLOCATION);
  sweep_new_workers(WORK_KEPT, WORKER_ALLOCATION);
}

static void each_cuda_call(void **state) {
  (void)state;
  sweep_jobs("gpu", CUDA_ERROR);
  sweep_new_workers(WORK_COLUMNS, CUDA_ERROR);
}

static void a_sticky_error_at_each_cuda_call(void **state) {
  (void)state;
  Rig rig = start("gpu");
  sweep(&rig, WORK_ITERATE, STICKY_CUDA_ERROR);
  stop(rig);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_allocation_of_the_daemon),
      cmocka_unit_test(each_allocation_of_the_cpu_worker),
      cmocka_unit_test(each_allocation_of_the_gpu_worker),
      cmocka_unit_test(each_cuda_call),
      cmocka_unit_test(a_sticky_error_at_each_cuda_call),
  };
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
