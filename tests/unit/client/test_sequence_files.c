// FASTA and FASTQ, as they come from other programs.
#include "reading.h"

#include <string.h>
#include <zlib.h>

static Input read_text(const char *text) {
  return read_or_fail(scratch_write_text("s.txt", text), (InputOptions){.rows = ROWS_SEQUENCES});
}

// Frees the input.
static void expect(Input input, int rank, const char *letters, const char *labels) {
  assert_int_equal(input.values.dtype, GM_UINT8);
  assert_int_equal(input.values.rank, rank);
  assert_int_equal(gm_dense_count(&input.values), strlen(letters));
  assert_memory_equal(input.values.data, letters, strlen(letters));
  assert_int_equal(input.label_bytes, strlen(labels));
  assert_memory_equal(input.labels, labels, strlen(labels));
  input_free(&input);
}

static void expect_refusal_at(const char *text, InputOptions options, int line, const char *reason) {
  assert_int_equal(expect_refusal_with(scratch_write_text("s.txt", text), options, reason), line);
}

static void unequal_records_are_ragged(void **state) {
  (void)state;
  Input input =
      read_text("; old comment\r\n>sp|P1 first one\r\nmk w\r\n\r\nLV*\r\n>empty\r\n> third\tx\r\nAC");
  assert_int_equal(input.row_count, 3);
  assert_memory_equal(input.offsets, ((int64_t[]){0, 6, 6, 8}), 4 * sizeof(int64_t));
  expect(input, 1, "MKWLV*AC", "sp|P1\nempty\nthird\n");
}

static void equal_records_are_dense(void **state) {
  (void)state;
  Input input = read_text("\n>a\rAC\rG\r>b\rTTT\r");
  assert_null(input.offsets);
  expect(input, 2, "ACGTTT", "a\nb\n");
  expect(read_text(">a\nAC\nG\n"), 1, "ACG", "a\n");
  expect(read_or_fail("s.txt", (InputOptions){.two_axes = true}), 2, "ACG", "a\n");
  expect(read_text(">"), 1, "", "\n");
}

static void qualities_may_look_like_headings(void **state) {
  (void)state;
  expect(read_text("@r1 x\nacg\n+\n@II\n@r2\nTT\nN\n+r2\n+I\n@\n\n"), 2, "ACGTTN", "r1\nr2\n");
  expect(read_text("@none\n\n+\n\n@one\nA\n+\nI"), 1, "A", "none\none\n");
}

static void gzip_is_undone(void **state) {
  (void)state;
  gzFile file = gzopen("r.fq.gz", "w");
  assert_true(gzputs(file, "@r\nACGT\n+\nIIII\n") > 0);
  assert_int_equal(gzclose(file), Z_OK);
  expect(read_or_fail("r.fq.gz", (InputOptions){0}), 1, "ACGT", "r\n");
}

static void damage_is_refused_with_its_line(void **state) {
  (void)state;
  const InputOptions any = {.rows = ROWS_ANY};
  expect_refusal_at(">a\nACGT\n61 ACGT\n", any, 3, "'6'");
  expect_refusal_at(">a\nACGT>b\nAC\n", any, 2, "'>'");
  expect_refusal_at(";c\nACGT\n>b\nAC\n", any, 2, "starts with '>'");
  expect_refusal_at("@a\nAC\n+\nII\n@b\nACG\n+\nII", any, 5, "3 letters but 2 qualities");
  expect_refusal_at("@a\nAC\n+\nII\n@b\nACG", any, 5, "cut short");
  expect_refusal_at("@a\nAC\n+\nII\nII\n", any, 5, "starts with '@'");
  expect_refusal_at(">a\nAC\n>b\nA\n", (InputOptions){0}, 0, "--batch");
  expect_refusal_at(">a\nAC\n", (InputOptions){.columns = "1:"}, 0, "--columns");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(unequal_records_are_ragged),       cmocka_unit_test(equal_records_are_dense),
      cmocka_unit_test(qualities_may_look_like_headings), cmocka_unit_test(gzip_is_undone),
      cmocka_unit_test(damage_is_refused_with_its_line),
  };
  return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
