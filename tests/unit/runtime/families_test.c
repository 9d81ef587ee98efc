// The build finds the job families in their folders.
#include "support/testing.h"

#include "gpu/job.h"

static void every_job_in_the_table_has_its_family(void **state) {
  (void)state;
  const GmMethod *method;
  for (size_t i = 0; (method = gm_method_at(i)); i++)
    if (method->family && !job_family_named(method->family))
      fail_msg("`%s` needs a JobFamily named \"%s\" in a folder of gpu/jobs", method->name, method->family);
  assert_null(job_family_named("absent"));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_job_in_the_table_has_its_family)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
