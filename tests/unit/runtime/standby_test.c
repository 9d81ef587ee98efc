// A worker that was a spare, on a card whose memory the lost worker has not yet given up.
#include "gpu/runtime/runtime.h"
#include "support/testing.h"

#include <signal.h>
#include <unistd.h>

// The holder is told to leave when it is first found in the way, and then takes its time.
struct Device {
  pid_t holder;
  int notice;
  char memory[1];
};

static void *allocate(Device *device, size_t bytes, GmError *error) {
  (void)bytes, (void)error;
  if (kill(device->holder, 0) != 0)
    return device->memory;
  assert_int_equal(write(device->notice, "", 1), 1);
  return NULL;
}

static int64_t free_bytes(Device *device) {
  (void)device;
  return 0;
}

static GmCode take_block_beside(bool is_predecessor, bool is_cancelled) {
  static const Backend backend = {.alloc = allocate, .free_bytes = free_bytes};
  static Runtime runtime;
  int ends[2];
  assert_int_equal(pipe(ends), 0);
  Device device = {fork(), ends[1]};
  assert_true(device.holder >= 0);
  if (device.holder == 0) {
    close(ends[1]);
    if (is_predecessor && !is_cancelled && read(ends[0], &(char){0}, 1) == 1)
      _exit(usleep(50000));
    while (read(ends[0], &(char){0}, 1) == 1)
      continue;
    _exit(0);
  }
  runtime = (Runtime){
      .backend = &backend, .predecessor = is_predecessor ? device.holder : 0, .took_over = clock_seconds()};
  pool_init(&runtime.pool, &backend, &device, 0);
  kept_copies_init(&runtime);
  atomic_bool cancelled = is_cancelled;
  Job job = {.device = &runtime.facts, .own = &(struct JobPrivate){&runtime, .cancelled = &cancelled}};
  Block block = job_take_block(&job, 1);
  assert_int_equal(block.memory != NULL, job_ok(&job));
  close(ends[0]);
  close(ends[1]);
  return job.error.code;
}

static void a_job_waits_for_the_memory_of_the_lost_worker_and_no_other(void **state) {
  (void)state;
  signal(SIGCHLD, SIG_IGN); // as the daemon reaps a worker
  assert_int_equal(take_block_beside(true, false), GM_OK);
  assert_int_equal(take_block_beside(true, true), GM_CANCELLED);
  assert_int_equal(take_block_beside(false, false), GM_OUT_OF_MEMORY);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_job_waits_for_the_memory_of_the_lost_worker_and_no_other),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
