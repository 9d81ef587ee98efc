#include "gpu/jobs/kernel/findings.h"
#include "support/testing.h"

static void a_stray_access_is_reported_once_for_its_line(void **state) {
  (void)state;
  Findings findings = {0};
  findings_read(
      &findings, "access",
      "========= COMPUTE-SANITIZER\n"
      "========= Invalid __global__ read of size 8 bytes\n"
      "=========     at slope+0xa0 in kernel.cu:5\n"
      "=========     by thread (231,1,2) in block (3,0,0)\n"
      "=========     Access to 0x7f0000001f40 is out of bounds\n"
      "=========     and is 1 bytes after the nearest allocation at 0x7f0000000000 of size 8,000 bytes\n"
      "========= \n"
      "========= Invalid __global__ read of size 8 bytes\n"
      "=========     at slope+0xa0 in kernel.cu:5\n"
      "=========     by thread (232,1,2) in block (3,0,0)\n"
      "========= \n"
      "========= Target application returned an error\n"
      "========= ERROR SUMMARY: 2 errors");
  assert_int_equal(findings.count, 1);
  const Finding *finding = findings.items;
  assert_int_equal(finding->line, 5);
  assert_memory_equal(finding->thread, ((int64_t[]){231, 1, 2}), sizeof finding->thread);
  assert_memory_equal(finding->block, ((int64_t[]){3, 0, 0}), sizeof finding->block);
  assert_int_equal(finding->address, 0x7f0000001f40);
  assert_contains(finding->message, "read of size 8 bytes; at slope");
}

static void a_race_has_two_lines(void **state) {
  (void)state;
  Findings findings = {0};
  findings_read(&findings, "race",
                "========= Error: Potential RAW hazard detected at __shared__ 0xcf8 in block (0,0,0) :\n"
                "=========     Write Thread (31,0,0) at field+0x1f0 in kernel.cu:11\n"
                "=========     Read Thread (32,0,0) at field+0x230 in kernel.cu:13\n"
                "=========     Current Value : 0\n");
  assert_int_equal(findings.count, 1);
  assert_int_equal(findings.items->line, 11);
  assert_int_equal(findings.items->other_line, 13);
  assert_int_equal(findings.items->thread[0], 31);
  assert_int_equal(findings.items->address, 0xcf8);
}

static void a_clean_or_cut_log_has_no_findings(void **state) {
  (void)state;
  Findings findings = {0};
  findings_read(&findings, "barrier", "");
  findings_read(&findings, "barrier", "========= COMPUTE-SANITIZER\n========= ERROR SUMMARY: 0 errors\n");
  findings_read(&findings, "barrier", "noise\n========= \n=========     by thread (1,2,3) in block (4,");
  assert_int_equal(findings.count, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_stray_access_is_reported_once_for_its_line),
      cmocka_unit_test(a_race_has_two_lines),
      cmocka_unit_test(a_clean_or_cut_log_has_no_findings),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
