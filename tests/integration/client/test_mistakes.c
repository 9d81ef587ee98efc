// The command's answer to wrong options, bad files and results that cannot be written as asked.
#include "process.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
  const char *words[12];
  const char *said;
} Mistake;

static int enter(void **state) {
  return scratch_enter(state) || !scratch_write_text("x.csv", "1,2,3\n4,5,6\n") ||
         !scratch_write_text("rows.txt", "1 2 3\n4\n");
}

// None may leave a file behind.
static void check_mistakes(const Mistake *mistakes, size_t count) {
  int files = scratch_count_files();
  for (const Mistake *mistake = mistakes; mistake < mistakes + count; mistake++) {
    assert_contains(run_words(2, mistake->words)->err, mistake->said);
    assert_int_equal(scratch_count_files(), files);
  }
  assert_contains(RUN(0, "sum", "x.csv")->out, " 21\n");
}

static void wrong_options(void **state) {
  (void)state;
  static const Mistake mistakes[] = {
      {{"--epsilon", "1", "sinkhorn"}, "name the method first, before --epsilon"},
      {{"sum", "x.csv", "--header=yes"}, "takes no value"},
      {{"sum", "x.csv", "-f", "x.csv"}, "-f reads a formula"},
      {{"sum", "x.csv", "--separator", "."}, "--separator takes tab, space or one mark"},
      {{"sum", "x.csv", "--lines", "3:2"}, "--lines takes FIRST:LAST"},
      {{"sum", "x.csv", "--header", "--no-header"}, "not both"},
      {{"sum", "x.csv", "--dtype", "double"}, "not 'double'"},
      {{"sum", "x.csv", "--decimal", ";"}, "--decimal takes . or ,"},
      {{"sum", "x.csv", "--skip", "none"}, "a number"},
      {{"sum", "x.csv", "--timeout", "0"}, "a number above 0"},
      {{"iterate", "u[i] = 0", "u=x.csv", "--tol", "-1"}, "a number from 0 up"},
      {{"iterate", "u[i] = 0", "u=x.csv", "u=1"}, "the input u is given twice"},
      {{"iterate", "u[i] = 0", "u="}, "u= needs a file"},
  };
  check_mistakes(mistakes, sizeof mistakes / sizeof *mistakes);
}

#define ON_REFERENCE "--device", "reference"
#define EACH_ROW "iterate", "x[i] = 2 * x[i]", "x=rows.txt", "--batch=x", "--steps=1", ON_REFERENCE

static void results_that_cannot_be_written(void **state) {
  (void)state;
  assert_int_equal(mkdir("folder.csv", 0700) | symlink("loop.csv", "loop.csv"), 0);
  static const Mistake mistakes[] = {
      {{"sum", "x.csv", "-o", "folder.csv"}, "is not a plain file"},
      {{"sum", "x.csv", "-o", "loop.csv"}, "cannot write loop.csv"},
      {{"sum", "x.csv", "-o", "a.csv", "-o", "count=a.csv"}, "two results would be written to a.csv"},
      {{"sum", "x.csv", "--keep", "k", "-o", "a.csv"}, "--keep leaves `value` in the daemon"},
      {{"sum", "x.csv", "-o", "run=a.csv"}, "`run` is not a single array; write it as .json"},
      {{"edit", "--text", "a", "b", "-o", "index=a.csv", ON_REFERENCE}, "the result has no `index`"},
      {{EACH_ROW, "-o", "a.npy"}, "`value` is not a single array"},
      {{"dtw", "x.csv", "x.csv", "--pairs=zip", "-o", "path=a.png", ON_REFERENCE}, "holds several paths"},
      {{"sum", "x.csv", "-o", "run=a.png"}, "neither one array nor a short list of vectors"},
      {{"iterate", "u[i] = 1; return u", "--shape=0", "--steps=1", "-o", "a.png", ON_REFERENCE}, "is empty"},
  };
  check_mistakes(mistakes, sizeof mistakes / sizeof *mistakes);
  assert_int_equal(rmdir("folder.csv"), 0);
  RUN(0, EACH_ROW, "-o", "a.csv");
  assert_string_equal(scratch_read("a.csv", NULL), "2,4,6\n8\n");
}

static void a_full_standard_output_is_a_failure(void **state) {
  (void)state;
  static Process process;
  process_start(&process, "/bin/sh", "/dev/null",
                WORDS("-c", "exec \"$0\" sum x.csv >/dev/full", test_program_path("gpumat")));
  process_finish(&process);
  assert_int_equal(process.status, 2);
  assert_contains(process.err, "cannot write to standard output");
}

#define BYTES(text) text, sizeof(text) - 1
#define MARKET "%%MatrixMarket matrix "
#define NPY_OF_ONE(type) "\x93NUMPY\1\0\x38\0{'descr': '" type "', 'fortran_order': False, 'shape': ()}   \n"

static void bad_files(void **state) {
  (void)state;
  static const struct {
    const char *name, *bytes;
    size_t size;
    const char *said, *option;
  } files[] = {
      {"a.xlsx", BYTES("PK\3\4"), "it is a zip archive"},
      {"a.csv", BYTES("1\n2\n"), "no header to find 'price' in", "--columns=price"},
      {"a.csv", BYTES("1,2,3\n1.5,2\n3.5,4\n4.5,4\n"), "the header names 3 columns, but the rows have 2",
       "--header"},
      {"a.txt", BYTES("x\n1,5\n2\n"), "give --decimal , if 1,5 is one number"},
      {"a.asc", BYTES("ncols 2\nnrows two\n1 2\n"), "'two' is not a number"},
      {"a.asc", BYTES("ncols 2\nnrows 0.5\n1 2\n"), "as whole numbers above 0"},
      {"a.mtx", BYTES(MARKET "dense real general\n"), "'matrix coordinate' or 'matrix array'"},
      {"a.mtx", BYTES(MARKET "array pattern general\n"), "the banner has 'pattern'"},
      {"a.mtx", BYTES(MARKET "array real general\n"), "the line with the size is missing"},
      {"a.mtx", BYTES(MARKET "array real general\n1 2\n1.00000\n"), "calls for 2"},
      {"a.mtx", BYTES(MARKET "array real general\n1 1\n1\n2\n"), "calls for 1"},
      {"a.mtx", BYTES(MARKET "coordinate real skew-symmetric\n2 2 1\n1 1 5\n"), "only 0 on its diagonal"},
      {"a.mtx", BYTES(MARKET "array real general\n1 1\n1\n"), "is read whole", "--lines=1:2"},
      {"a.npy", BYTES("\x93NUMPY\1\0"), "header is cut short"},
      {"a.npy", BYTES(NPY_OF_ONE("|u1") "\7"), "--columns needs an array of 2 axes", "--columns=0"},
      {"a.csv.gz", BYTES("\x1f\x8b\x08\0\0\0\0\0\0\3\xff\xff\xff\xff"), "damaged (invalid block type)"},
  };
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
    const char *name = scratch_write(files[i].name, files[i].bytes, files[i].size);
    const Process *process = RUN(2, "sum", "--json", name, files[i].option);
    assert_contains(process->out, "\"bad_file\"");
    assert_contains(process->out, files[i].said);
  }
  scratch_write("a.gm", BYTES("s = 1\0\0\0 + 2 + 3 + 4 + 5"));
  scratch_write_text("a.json", "{\"outputs\": [1]}");
  static const Mistake mistakes[] = {{{"iterate", "-f", "a.gm"}, "a.gm: it is not a text file"},
                                     {{"fdtd", "a.json"}, "`outputs` must be a list of names"}};
  check_mistakes(mistakes, sizeof mistakes / sizeof *mistakes);
}

static void the_options_that_refusals_advise_work(void **state) {
  (void)state;
  static const struct {
    const char *text, *options[2];
    double sum;
  } cases[] = {
      {"1,5\n2,5\n", {"--separator=,"}, 13},
      {"1,5\n2,5\n", {"--decimal=,"}, 4},
      {"1,5\t2\n", {"--separator=tab", "--decimal=,"}, 3.5},
      {"1 2\n", {"--separator=space"}, 3},
      {"1\n2\n", {"--header"}, 2},
      {"1\n2\n4\n8\n", {"--lines=2:3", "--no-header"}, 6},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    RUN(0, "sum", scratch_write_text("a.txt", cases[i].text), "-o", "sum.csv", cases[i].options[0],
        cases[i].options[1]);
    assert_true(strtod(scratch_read("sum.csv", NULL), NULL) == cases[i].sum);
  }
}

static void doctor_prints_each_check(void **state) {
  (void)state;
  static Process process;
  process_start(&process, test_program_path("gpumat"), "/dev/null", WORDS("doctor"));
  process_finish(&process);
  assert_contains(process.out, "a daemon answers at /");
  assert_contains(process.out, "\ncache ");
  assert_int_equal(process.status, strstr(process.out, " failed ") != NULL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter, scratch_leave)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(wrong_options),
      TEST(results_that_cannot_be_written),
      TEST(a_full_standard_output_is_a_failure),
      TEST(bad_files),
      TEST(the_options_that_refusals_advise_work),
      TEST(doctor_prints_each_check),
  };
  return cmocka_run_group_tests(tests, process_start_daemon, process_stop_daemon);
}
