// The faulty examples are caught, and their mended twins are clean and right.
#include "suite.h"

#include <math.h>
#include <stdio.h>

#define EXAMPLE(name)                                                                                        \
  __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" EXAMPLES #name ".cu\"\n.byte 0\n.popsection\n");    \
  extern const char name[] // NOLINT(bugprone-macro-parentheses)
EXAMPLE(slope_faulty);
EXAMPLE(slope_mended);
EXAMPLE(argmin_faulty);
EXAMPLE(argmin_mended);
EXAMPLE(field_faulty);
EXAMPLE(field_mended);

enum { CELLS = 50000, LINE = 256, STEPS = 10 };

// Distinct, since 7919 is prime; the least is 0.
static const double *cells(void) {
  static double x[CELLS];
  for (int i = 0; i < CELLS; i++)
    x[i] = (i + 12345) * 7919 % CELLS;
  return x;
}

// The double's runs do not differ, and it has no sanitizer.
static const GmValue *run(Fixture fixture, const char *source, const char *job, const GmDense *first,
                          const GmDense *second) {
  char params[256];
  snprintf(params, sizeof params, "{%s, block: 256, source: %%s%s}", job,
           has_real_gpu() ? ", repeat: 30, sanitize: true" : "");
  GmWriter writer = {0};
  uint64_t id = test_begin(fixture.client, &writer, "kernel");
  if (second)
    test_write(&writer, params, first, second, source);
  else
    test_write(&writer, params, first, source);
  test_send_writer(fixture.client, &writer);
  const GmValue *result = test_wait_result(fixture.client, id);
  if (test_find(result, "sanitizer.problem"))
    fail_msg("%s", test_string(result, "sanitizer.problem"));
  return result;
}

static const GmValue *run_slope(Fixture fixture, const char *source) {
  const GmDense *x = TEST_ARRAY(GM_FLOAT64, cells(), 1000);
  return run(fixture, source, "arguments: [%A, %A, 1000], grid: 4", x, x);
}

static const GmValue *run_argmin(Fixture fixture, const char *source) {
  return run(fixture, source, "arguments: [%A, %A, 50000], grid: 196", TEST_ARRAY(GM_FLOAT64, cells(), CELLS),
             TEST_ARRAY(GM_FLOAT64, ((double[]){INFINITY, -1}), 2));
}

static const GmValue *run_field(Fixture fixture, const char *source) {
  return run(fixture, source, "arguments: [%A, 10]", TEST_ARRAY(GM_FLOAT64, cells(), LINE), NULL);
}

static const double *clean_array(Fixture fixture, const GmValue *result, const char *path) {
  if (has_real_gpu()) {
    assert_true(test_bool(result, "sanitizer.ran"));
    assert_null(test_find(result, "sanitizer.findings.0"));
    assert_int_equal(test_integer(result, "repeat.differ"), 0);
  }
  return test_array(fixture.client, result, path).data;
}

static const GmValue *finding_of(const GmValue *result, const char *kind) {
  const GmValue *findings = test_find(result, "sanitizer.findings");
  for (size_t i = 0; i < gm_count(findings); i++)
    if (gm_text_is(gm_get(gm_item(findings, i), "kind"), kind))
      return gm_item(findings, i);
  fail_msg("no finding of the kind %s", kind);
  return NULL;
}

static void example_slope(void **state) {
  (void)state;
  Fixture fixture = start_cuda(NULL);
  const double *x = cells(), *out = clean_array(fixture, run_slope(fixture, slope_mended), "arrays.1");
  for (int i = 0; i < 1000; i++)
    assert_true(out[i] == (i < 999 ? x[i + 1] - x[i] : 0));
  if (has_real_gpu()) {
    const GmValue *finding = finding_of(run_slope(fixture, slope_faulty), "access");
    assert_int_equal(test_integer(finding, "line"), 5);
    assert_int_equal(test_integer(finding, "block.0") * 256 + test_integer(finding, "thread.0"), 999);
    assert_int_equal(test_integer(finding, "address") % 256, 8000 % 256);
  }
  finish(fixture);
}

static void example_argmin(void **state) {
  (void)state;
  Fixture fixture = start_cuda(NULL);
  const double *best = clean_array(fixture, run_argmin(fixture, argmin_mended), "arrays.1");
  assert_true(best[0] == 0 && best[1] == CELLS - 12345);
  if (has_real_gpu()) {
    const GmValue *result = run_argmin(fixture, argmin_faulty);
    int64_t line = test_integer(finding_of(result, "barrier"), "line");
    assert_true(line == 8 || line == 13); // the barriers at which its threads wait apart
    assert_true(test_integer(result, "repeat.differ") > 0);
  }
  finish(fixture);
}

static void example_field(void **state) {
  (void)state;
  Fixture fixture = start_cuda(NULL);
  double e[LINE], h[LINE] = {0};
  memcpy(e, cells(), sizeof e);
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < LINE - 1; i++)
      h[i] -= (e[i + 1] - e[i]) / 2;
    for (int i = 1; i < LINE; i++)
      e[i] -= (h[i] - h[i - 1]) / 2;
  }
  assert_memory_equal(clean_array(fixture, run_field(fixture, field_mended), "arrays.0"), e, sizeof e);
  if (has_real_gpu()) {
    const GmValue *finding = finding_of(run_field(fixture, field_faulty), "race");
    assert_int_equal(test_integer(finding, "line") * test_integer(finding, "other_line"), 11 * 13);
  }
  finish(fixture);
}

int run_example_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(example_slope),
      cmocka_unit_test(example_argmin),
      cmocka_unit_test(example_field),
  };
  return cmocka_run_group_tests_name("examples", tests, NULL, NULL);
}
