// Random formulas on random shapes under random plans, each compared with the reference executor.
//
//   GPUMAT_TEST_FORMULAS  how many of each kind
//   GPUMAT_TEST_SEED      that of the first formula; each next one adds 1. A failure prints its own.
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>

static uint64_t setting(const char *name, uint64_t fallback) {
  const char *text = getenv(name);
  return text ? strtoull(text, NULL, 10) : fallback;
}

static void try_many(const TestExecutor *on, int on_a_double, void (*try_one)(Trial *, Tally *)) {
  if (is_reference(on))
    skip();
  uint64_t count = setting("GPUMAT_TEST_FORMULAS", on->is_gpu ? 36 : on->is_cuda ? (uint64_t)on_a_double : 3);
  uint64_t first = setting("GPUMAT_TEST_SEED", 1000 * strlen(on->name)); // other formulas on each double
  Tally tally = {0};
  for (uint64_t seed = first; seed < first + count; seed++)
    try_one(&(Trial){seed, seed, on}, &tally);
  printf("%d results agree, %d errors agree, %d differ; %d ran under another plan\n", tally.compared,
         tally.failed_alike, tally.differed, tally.replanned);
  assert_int_equal(tally.differed, 0);
  assert_true(count < 2 || tally.compared > tally.failed_alike);
}

static void random_iterations(void **state) { try_many(*state, 1, try_random_iteration); }
static void random_wavefronts(void **state) { try_many(*state, 2, try_random_wavefront); }

static void random_stencils(void **state) {
  if (!((const TestExecutor *)*state)->is_cuda)
    skip();
  try_many(*state, 1, try_random_stencil);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(random_iterations),
      cmocka_unit_test(random_stencils),
      cmocka_unit_test(random_wavefronts),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
