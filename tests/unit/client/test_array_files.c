// .npy files laid out by hand from the format's description, and output files.
#include "client/formats/output.h"
#include "reading.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *write_npy(int version, const char *descr, const char *fortran, const char *shape,
                             const void *data, size_t size) {
  char header[256];
  uint32_t length = (uint32_t)snprintf(
      header, sizeof header, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", descr, fortran, shape);
  FILE *file = fopen("t.npy", "w");
  assert_non_null(file);
  fprintf(file, "\x93NUMPY%c%c", version, 0);
  fwrite(&length, version == 1 ? 2 : 4, 1, file);
  fputs(header, file);
  fwrite(data, 1, size, file);
  assert_int_equal(fclose(file), 0);
  return "t.npy";
}

static void expect_array(const char *path, GmDtype dtype, int rank, const double *values, int64_t count) {
  Input input = read_or_fail(path, (InputOptions){0});
  assert_int_equal(input.values.dtype, dtype);
  assert_int_equal(input.values.rank, rank);
  assert_int_equal(gm_dense_count(&input.values), count);
  for (int64_t k = 0; k < count; k++)
    assert_true(gm_load_real(dtype, input.values.data, k) == values[k]);
  input_free(&input);
}

static void every_layout_of_npy(void **state) {
  (void)state;
  expect_array(write_npy(1, "'>i2'", "True", "(2, 3)", "\0\4\0\3\0\1\0\5\0\6\1\2", 12), GM_INT16, 2,
               (double[]){4, 1, 6, 3, 5, 258}, 6);
  expect_array(write_npy(2, "'|u1'", "True", "(2, 2, 2)", "\0\1\2\3\4\5\6\7", 8), GM_UINT8, 3,
               (double[]){0, 4, 2, 6, 1, 5, 3, 7}, 8);
  expect_array(write_npy(3, "'<f2'", "False", "(2,)", "\x00\x3c\x00\xc1", 4), GM_FLOAT16, 1,
               (double[]){1, -2.5}, 2);
  expect_array(write_npy(1, "'|b1'", "False", "(1L, 2L)", "\1\0", 2), GM_BOOL, 2, (double[]){1, 0}, 2);
  expect_array(write_npy(1, "'>f4'", "False", "()", "\x3f\xc0\0\0", 4), GM_FLOAT32, 0, (double[]){1.5}, 1);
  expect_array(write_npy(1, "'<f8'", "True", "(0, 7)", "", 0), GM_FLOAT64, 2, NULL, 0);
  expect_array(write_npy(1, "'int16'", "False", "(1,)", "\1\1", 2), GM_INT16, 1, (double[]){257}, 1);
  expect_array(write_npy(1, "'>H'", "False", "(1,)", "\1\2", 2), GM_UINT16, 1, (double[]){258}, 1);
  static const long double wide[] = {0.1L, 2, -3, 4};
  expect_array(write_npy(1, "'<f16'", "True", "(2, 2)", wide, sizeof wide), GM_FLOAT64, 2,
               (double[]){0.1, -3, 2, 4}, 4);
}

static void bad_npy_files_are_explained(void **state) {
  (void)state;
  expect_refusal(write_npy(1, "'<c16'", "False", "(0,)", "", 0), "<c16");
  expect_refusal(write_npy(1, "[('a', '<i4')]", "False", "(0,)", "", 0), "records");
  expect_refusal(write_npy(1, "'<i4'", "False", "(2,)", "1234567", 7), "needs 8 bytes");
  expect_refusal(write_npy(1, "'<i4'", "False", "(-2,)", "", 0), "damaged");
  expect_refusal(write_npy(1, "'<i4'", "False", "(4294967296, 4294967296)", "", 0), "impossibly large");
  expect_refusal(write_npy(1, "'|u1'", "False", "(1,1,1,1,1,1,1,1,1)", "1", 1), "9 axes");
  expect_refusal(write_npy(4, "'|u1'", "False", "(1,)", "1", 1), "version 4");
  expect_refusal(scratch_write("t.npy", "\x93NUMPY\1\0\xff\0{'descr'", 18), "cut short");
}

static void a_large_npy_travels_unread(void **state) {
  (void)state;
  static double values[20000] = {[3] = 2.5};
  const char *path = write_npy(1, "'<f8'", "False", "(10000, 2)", values, sizeof values);
  Input input = read_or_fail(path, (InputOptions){0});
  double fourth = 0;
  assert_null(input.memory);
  assert_int_equal(pread(input.values.fd, &fourth, 8, input.values.offset + 24), 8);
  assert_true(fourth == 2.5);
  input_free(&input);

  input = read_or_fail(path, (InputOptions){.columns = "1", .convert = true, .dtype = GM_FLOAT32});
  assert_int_equal(input.values.fd, -1);
  assert_int_equal(gm_dense_bytes(&input.values), 40000);
  assert_true(((const float *)input.values.data)[1] == 2.5F);
  input_free(&input);
  expect_refusal(write_npy(1, "'<f8'", "False", "(10001, 2)", values, sizeof values), "cut short");
}

static const double cells[] = {0.1, -2, INFINITY, NAN};
static const GmDense matrix = {GM_FLOAT64, 2, {2, 2}, cells, -1};

static bool save(const char *path, const GmDense *array, GmError *error) {
  Output output;
  if (!output_prepare(&output, path, error) || !output_begin(&output, error))
    return false;
  output_array(output.file, output.format, array);
  return output_end(&output, error);
}

static const char *saved(const char *path, const GmDense *array, size_t *size) {
  assert_true(save(path, array, &(GmError){0}));
  return scratch_read(path, size);
}

static void each_output_format(void **state) {
  (void)state;
  const GmDense vector = {GM_INT64, 1, {2}, (int64_t[]){INT64_MAX, -1}, -1};
  assert_string_equal(saved("a.CSV", &matrix, NULL), "0.1,-2\ninf,nan\n");
  assert_string_equal(saved("a.tsv", &matrix, NULL), "0.1\t-2\ninf\tnan\n");
  assert_string_equal(saved("a.txt", &vector, NULL), "9223372036854775807\n-1\n");
  assert_string_equal(saved("a.json", &matrix, NULL), "[[0.1, -2.0], [\"inf\", \"nan\"]]");
  static const char start[] =
      "\x93NUMPY\1\0\x76\0{'descr': '<i8', 'fortran_order': False, 'shape': (2,), }  ";
  size_t size;
  const char *bytes = saved("a.npy", &vector, &size);
  assert_int_equal(size, 128 + 16);
  assert_memory_equal(bytes, start, sizeof start - 1);
  assert_int_equal(bytes[127], '\n');
  assert_memory_equal(bytes + 128, vector.data, 16);
}

static void a_failed_write_leaves_the_old_file(void **state) {
  (void)state;
  scratch_write_text("a.csv", "old");
  struct rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){5, before.rlim_max});
  GmError error = {0};
  bool written = save("a.csv", &matrix, &error);
  setrlimit(RLIMIT_FSIZE, &before);
  assert_false(written);
  assert_contains(error.message, "cannot write a.csv");
  assert_string_equal(scratch_read("a.csv", NULL), "old");
  assert_int_equal(scratch_count_files(), 1);
}

static void a_replaced_file_keeps_its_links_and_mode(void **state) {
  (void)state;
  assert_int_equal(chmod(scratch_write_text("real.csv", "old"), 0640), 0);
  assert_int_equal(symlink("real.csv", "link.csv"), 0);
  assert_true(save("link.csv", &matrix, &(GmError){0}));
  struct stat status;
  assert_int_equal(stat("real.csv", &status), 0);
  assert_int_equal(status.st_mode & 0777, 0640);
  assert_string_equal(scratch_read("real.csv", NULL), "0.1,-2\ninf,nan\n");
}

static void bad_paths_are_found_beforehand(void **state) {
  (void)state;
  Output output;
  assert_int_equal(mkdir("folder.csv", 0700), 0);
  assert_false(output_prepare(&output, "folder.csv", &(GmError){0}));
  assert_false(output_prepare(&output, "nowhere/a.csv", &(GmError){0}));
  assert_false(output_prepare(&output, "a.xlsx", &(GmError){0}));
  assert_true(output_prepare(&output, "a.csv", &(GmError){0}));
  assert_int_equal(scratch_count_files(), 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(every_layout_of_npy),
      TEST(bad_npy_files_are_explained),
      TEST(a_large_npy_travels_unread),
      TEST(each_output_format),
      TEST(a_failed_write_leaves_the_old_file),
      TEST(a_replaced_file_keeps_its_links_and_mode),
      TEST(bad_paths_are_found_beforehand),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
