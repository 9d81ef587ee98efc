// Matrix Market files, laid out by hand from the format's description.
#include "client/formats/input.h"
#include "scratch.h"

#define BANNER "%%MatrixMarket matrix "

static void expect_cells(const char *text, bool is_sparse, int rank, const double *wanted, int64_t count) {
  Input input;
  GmError error = {0};
  if (!input_read(scratch_write_text("t.mtx", text), &(InputOptions){0}, &input, &error))
    fail_msg("%s", error.message);
  assert_int_equal(input.indices != NULL, is_sparse);
  assert_int_equal(is_sparse ? 2 : input.values.rank, rank);
  assert_int_equal(is_sparse ? input.row_count * input.column_count : gm_dense_count(&input.values), count);
  const double *values = input.values.data;
  double cells[9] = {0};
  for (int64_t row = 0; input.indices && row < input.row_count; row++)
    for (int64_t k = input.offsets[row]; k < input.offsets[row + 1]; k++)
      cells[row * input.column_count + input.indices[k]] += values[k];
  for (int64_t k = 0; k < count; k++)
    assert_true((is_sparse ? cells : values)[k] == wanted[k]);
  input_free(&input);
}

static void every_real_form(void **state) {
  (void)state;
  expect_cells(BANNER "coordinate real general\r\n% note\r\n\r\n2 3 3\r\n2 1 1.5D1\r\n 1\t3 -2\r\n2 1 1",
               true, 2, (double[]){0, 0, -2, 16, 0, 0}, 6);
  expect_cells(BANNER "coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n", true, 2, (double[]){1, 1, 1, 0}, 4);
  expect_cells("%matrixmarket MATRIX Coordinate Integer Symmetric\n2 2 1\n1 2 7\n", true, 2,
               (double[]){0, 7, 7, 0}, 4);
  expect_cells(BANNER "coordinate real skew-symmetric\n2 2 1\n2 1 3\n", true, 2, (double[]){0, -3, 3, 0}, 4);
  expect_cells(BANNER "coordinate real general\n2 2 0\n", true, 2, (double[]){0, 0, 0, 0}, 4);
  expect_cells(BANNER "coordinate real general\n3 1 1\n2 1 5\n", false, 1, (double[]){0, 5, 0}, 3);
  expect_cells(BANNER "array real general\n2 3\n1\n2\n3\n4\n5\n6\n", false, 2, (double[]){1, 3, 5, 2, 4, 6},
               6);
  expect_cells(BANNER "array integer general\n2 1\n1\n2\n", false, 1, (double[]){1, 2}, 2);
  expect_cells(BANNER "array real symmetric\n2 2\n1\n2\n3\n", false, 2, (double[]){1, 2, 2, 3}, 4);
  expect_cells(BANNER "array real skew-symmetric\n3 3\n1\n2\n3\n", false, 2,
               (double[]){0, -1, -2, 1, 0, -3, 2, 3, 0}, 9);
}

static void faults_are_named_with_their_line(void **state) {
  (void)state;
  static const struct {
    const char *text, *reason;
    int line;
  } faults[] = {
      {BANNER "coordinate complex general\n1 1 0\n", "complex", 1},
      {BANNER "coordinate real generl\n1 1 0\n", "generl", 1},
      {BANNER "coordinate real general\n2 2 1\n0 1 1\n", "from 1 to 2", 3},
      {BANNER "coordinate real general\n2 2 1\n1 3 1\n", "from 1 to 2", 3},
      {BANNER "coordinate real general\n2 2 2\n1 1\n2 2 1\n", "lacks its value", 3},
      {BANNER "coordinate pattern general\n2 2 1\n1 1 4\n", "more than the banner", 3},
      {BANNER "coordinate integer general\n2 2 1\n1 1 9007199254740993\n", "round", 3},
      {BANNER "coordinate real general\n2 2 2\n1 1 1\n", "calls for 2", 0},
      {BANNER "coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", "more than 1", 0},
      {BANNER "coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "one triangle", 4},
      {BANNER "coordinate real symmetric\n2 3 0\n", "square", 2},
      {BANNER "array real general\n900000 900000\n1\n", "too short", 0},
      {BANNER "array real general\n2 1\n1\nx\n", "not a number", 4},
  };
  for (size_t k = 0; k < sizeof faults / sizeof *faults; k++) {
    Input input;
    GmError error = {0};
    assert_false(input_read(scratch_write_text("t.mtx", faults[k].text), &(InputOptions){0}, &input, &error));
    assert_int_equal(error.code, GM_BAD_FILE);
    assert_contains(error.message, faults[k].reason);
    assert_int_equal(error.line, faults[k].line);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_real_form),
                                     cmocka_unit_test(faults_are_named_with_their_line)};
  return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
