#include "gpu/runtime/runtime.h"
#include "support/testing.h"

typedef struct {
  Runtime runtime;
  struct JobPrivate own;
  Job job;
} Rig;

// A card of 1,000 bytes, a host of 2,000, and 2,500 for one job.
static Job *new_job(void) {
  static const Backend card = {.host_memory = false};
  static const GmMethod method = {.name = "sum"};
  static Rig rig;
  rig = (Rig){{.settings = {.job_bytes = 2500, .strict = true},
               .backend = &card,
               .facts = {.memory_bytes = 1000},
               .host_bytes = 2000}};
  rig.own.runtime = &rig.runtime;
  rig.job = (Job){&method, .device = &rig.runtime.facts, .own = &rig.own};
  return &rig.job;
}

static void what_is_taken_after_a_reservation_adds_to_it(void **state) {
  (void)state;
  Job *job = new_job();
  assert_true(job_reserve(job, 0, 1600) && job_charge_device(job, 901));
  close_reservations(job);
  assert_int_equal(job->error.code, GM_TOO_LARGE);
  assert_contains(job->error.message, "2501 bytes");
  assert_false(job->own->lacks_memory);
}

static void a_reservation_beyond_the_card_lets_a_batch_be_cut(void **state) {
  (void)state;
  Job *job = new_job();
  assert_true(job_charge_device(job, 600));
  assert_false(job_reserve(job, 401, 0));
  assert_true(job->own->lacks_memory);
}

static void the_first_piece_answers_for_the_results_of_all(void **state) {
  (void)state;
  for (int bytes = 66; bytes <= 67; bytes++) {
    Job *job = new_job();
    job->batch = (JobBatch){1, .whole = {50}, .is_piece = true, .count = {5}};
    assert_true(job_reserve_result(job, bytes));
    close_reservations(job);
    assert_int_equal(job->error.code, bytes * 10 * 3 > 2000 ? GM_TOO_LARGE : GM_OK);
  }
}

static void taking_more_than_was_reserved_is_noticed(void **state) {
  (void)state;
  Job *job = new_job();
  assert_true(job_reserve(job, 100, 0) && job_reserve_result(job, 50));
  close_reservations(job);
  job->may_outgrow = true;
  assert_true(job_charge_host(job, 500));
  job->may_outgrow = false;
  assert_true(job_charge_device(job, 100) && job_charge_host(job, 50) && job_reserve(job, 0, 1));
  assert_false(job_charge_host(job, 1));
  assert_int_equal(job->error.code, GM_INTERNAL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(what_is_taken_after_a_reservation_adds_to_it),
      cmocka_unit_test(a_reservation_beyond_the_card_lets_a_batch_be_cut),
      cmocka_unit_test(the_first_piece_answers_for_the_results_of_all),
      cmocka_unit_test(taking_more_than_was_reserved_is_noticed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
