#include "client/formats/input.h"
#include "client/formats/number.h"
#include "scratch.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { TEXT_SIZE = 2048 };

typedef struct {
  const char *file;
  const char *cells; // rows end in |; NULL if the file must be refused
  const char *said;  // part of a note or of the error; NULL if nothing may be said
  InputOptions options;
} Case;

#define CLEAN "1.5 -2.25 3|4 nan 6.5|"

static void append(char *text, const char *more) {
  snprintf(text + strlen(text), TEXT_SIZE - strlen(text), "%s", more);
}
static void keep_note(void *said, const char *text) { append(said, text); }

static void describe(const Input *input, char *text) {
  const GmDense *values = &input->values;
  char number[NUMBER_TEXT_SIZE];
  int64_t row = 0;
  for (int64_t k = 0; k < gm_dense_count(values); k++) {
    bool ends = input->offsets ? k + 1 == input->offsets[row + 1]
                               : values->rank == 2 && (k + 1) % values->shape[1] == 0;
    append(text, number_format_element(values->dtype, values->data, k, number));
    append(text, ends ? "|" : " ");
    row += ends;
  }
}

static void expect_file(const char *path, Case expected) {
  char said[TEXT_SIZE] = "", cells[TEXT_SIZE] = "";
  GmError error = {0};
  Input input;
  expected.options.note = keep_note;
  expected.options.context = said;
  bool read = input_read(path, &expected.options, &input, &error);
  if (read)
    describe(&input, cells);
  input_free(&input);
  const char *heard = read ? said : error.message;
  if (read != (expected.cells != NULL) ||
      (read ? strcmp(cells, expected.cells) != 0 : error.code != GM_BAD_FILE) ||
      (expected.said ? !strstr(heard, expected.said) : *heard != '\0'))
    fail_msg("%s\ngave \"%s\" and said \"%s\"", expected.file, cells, heard);
}

static void expect_all(const Case *cases, size_t count) {
  for (size_t k = 0; k < count; k++)
    expect_file(scratch_write_text("t.csv", cases[k].file), cases[k]);
}

static void one_table_saved_in_many_ways(void **state) {
  (void)state;
  static const Case cases[] = {
      {"1.5,-2.25,3\n4,,6.5\n", CLEAN},
      {"\357\273\277a,b,c\r\n1.5,-2.25,3\r\n4,NA,6.5\r\n\r\n", CLEAN},
      {"a,b,c\r1.5,-2.25,3\r4,n/a,6.5", CLEAN},
      {"a;b;c\n1,5;-2,25;3\n4;;6,5\n;;\n", CLEAN},
      {"sep=;\n1.5;-2.25;3\n4;#N/A;6.5\n", CLEAN},
      {"a\tb b\tc\n1,5\t-2,25\t3\n4\t\t6,5\n", CLEAN},
      {"1.5|-2.25|3\n4|null|6.5\n", CLEAN},
      {"1,5 -2,25 3\n4 NaN 6,5\n", CLEAN},
      {"1.5,\t-2.25, 3 ,\n4,\t , 6.5,\n", CLEAN},
      {"# a b c\n  1.5D0 -2.25D+00 3.\n\t4. NaN 6.5 # last\n", CLEAN},
      {"\"a\",\"b\",\"c\"\n\"1.5\",\"\342\210\2222.25\",\"3\"\n\"4\",\"\",\"6.5\"\n\"\",\"\",\"\"\n", CLEAN},
      {"a,b,c\n\"1,5\",\"-2,25\",3\n4,,\"6,5\"\n", CLEAN},
      {",0,1,2\n0,1.5,-2.25,3\n1,4,,6.5\n", CLEAN, "left out: 0"},
      {"\"a\" \"b\" \"c\"\n\"1\" 1.5 -2.25 3\n\"2\" 4 NA 6.5\n", CLEAN, "left out: 0"},
      {"Readings, 2024\n\na,b,c\n1.5,-2.25,3\n4,,6.5\n", CLEAN, "from line 1"},
      {"Readings,,\nRows:,2,\na,b,c\nm,kg,s\n1.5,-2.25,3\n4,,6.5\n", CLEAN, "3 lines"},
      {"a,b,c\n-,-,-\n1.5,-2.25,3\n4,,6.5\n", CLEAN, "from line 2"},
      {"Readings, 2024\nOslo;1,5;-2,25;3\nLima;4;;6,5\n", CLEAN, "from line 1"},
      {"1.5,-2.25,3\n,,\n# checked\n4,,6.5\n", CLEAN, "do not count as rows: 2"},
      {"site,a,b,c,day\n\"Oslo, \"\"N\"\"\n1\",1.5,-2.25,3,2024-01-02\nLima,4,,6.5,2024-01-03\n", CLEAN,
       "0 (site), 4 (day)"},
      {"a,b\n\"1,234.5\",2\n\"12,000\",3\n", "1234.5 2|12000 3|"},
      {"a;b\n1.234,5;2\n12\302\240000;3\n", "1234.5 2|12000 3|"},
      {"\265m;b\n1\240234,5;2\n12\240000;3\n", "1234.5 12000 ", NULL, {.columns = "\u00b5m"}},
      {"| a | b | c |\n|---|---|---|\n| 1.5 | -2.25 | 3 |\n| 4 | | 6.5 |\n", CLEAN, "left out: 0"},
      {"a,b,c\n1.5,-2.25,3\n4,-nan(ind),6.5\n,,\nSource: survey,,\nProvisional\n", CLEAN,
       "below the data, from line 5"},
      {" 0.125-100 -1.000+101\n 2 3\n", "1.25e-101 -1e+101|2 3|"},
      {"site,a,b\nOslo,,\nLima,1,2\n", "nan nan|1 2|", "0 (site)"},
      {"NA,NA\n1,2\n", "nan nan|1 2|"},
  };
  expect_all(cases, COUNT_OF(cases));
}

static void one_row_or_column_is_a_vector(void **state) {
  (void)state;
  static const Case cases[] = {
      {"7", "7 "},
      {"1,2,4\n", "1 2 4 "},
      {"cost\n1\n\"\"\n3\n", "1 nan 3 "},
      {"Body mass\n1\n2\n", "1 2 ", NULL, {.columns = "Body mass"}},
      {"1\n2\n", "1|2|", NULL, {.two_axes = true}},
  };
  expect_all(cases, COUNT_OF(cases));
}

// Rows of plain numbers are read by a faster loop, which must hand back at whatever else it meets.
static void oddities_after_plain_rows(void **state) {
  (void)state;
  static const Case cases[] = {
      {"1,2.5\n3,4\n5,\n7,8\n9,1e-40", "1 2.5|3 4|5 nan|7 8|9 1e-40|"},
      {"1 2 \r\n3\t4 # c\r\n5 6\r\n7 8 ", "1 2|3 4|5 6|7 8|"},
      {"1\n2\n9007199254740993\n4\n", "1 2 9007199254740993 4 "},
      {"1;2\n3;4\n5;6.125\n", NULL, "line 3, column 2"},
      {"1 2\n3 4\n5 6 7\n", NULL, "line 3: this row has 3"},
      {"1 2\n3 4\n5-6\n", NULL, "line 3"},
      {"1 2\n3 4\n5 6\n7\n8\n", "1 2|3 4|5 6|7|8|", "5 sequences", {.rows = ROWS_ANY}},
      {"1 2\r\n3 4\r\n5 6\r\n7 8\r\n", "1 2|3 4|5 6|", NULL, {.last_line = 3}},
  };
  expect_all(cases, COUNT_OF(cases));
}

static void doubt_is_never_silent(void **state) {
  (void)state;
  static const Case cases[] = {
      {"a,b\n1,2\n3,8.1z5\n4,5\n", NULL, "line 3, column 2: '8.1z5'"},
      {"1z,2.5\n3,4\n5,6\n", NULL, "--header"},
      {"1z5\n2\n3\n", NULL, "'1z5'"},
      {"a,b\n1,2\n#DIV/0!,4\n", NULL, "line 3, column 1"},
      {"a,b\n$5,2\n$6,3\n", NULL, "'$5'"},
      {"a,b\n5 kg,2 kg\n6 kg,3 kg\n", NULL, "'5 kg'"},
      {"Oslo 1,5 2,5\nLima 3,5 4,5\n", NULL, "'5 2'"},
      {"a,b\n\"1,234\",2\n\"5,678\",3\n", NULL, "--decimal"},
      {"a,b\n\"1,234\",2\n\"5,678\",3\n", "1234 2|5678 3|", NULL, {.decimal = '.'}},
      {"1.234;2\n5.678;3\n", NULL, "--decimal"},
      {"1.234;2\n5.678;3\n", "1234 2|5678 3|", NULL, {.decimal = ','}},
      {"1,5;2\n2.5;3\n3,5;4\n", NULL, "another decimal mark"},
      {"cost\n1,5\n2,25\n", NULL, "--decimal ,"},
      {"1,5\n2,05\n", NULL, "--decimal ,"},
      {"1,5\n2\n3\n4\n", NULL, "--decimal"},
      {"1,5\n2,25\n", "1 5|2 25|", "--decimal ,"},
      {"cost\n1,5\n2,25\n", "1.5 2.25 ", NULL, {.decimal = ','}},
      {"site,2019,2020\nOslo,1.5,2\n", "2019 2020|1.5 2|", "--header"},
      {"site,a\nOslo,1\nLima,2\nTotal,3\n", NULL, "--lines :3"},
      {"site,a\nOslo,1\nLima,2\nTotal,3\n", "1 2 ", "0 (site)", {.last_line = 3}},
      {"1,2,3\n4,5\n6,7,8\n", NULL, "line 2: this row has 2 cells"},
      {"1,2,3\n4,5,6,7\n6,7,8\n", NULL, "line 2: this row has 4 cells"},
      {"a,1\n\"b,2\nc,3\n", NULL, "line 2, column 1: this cell's quote"},
      {"3 500\n12 000\n", NULL, "line 2: give --separator tab"},
      {"3 500\n12 000\n", "3500 12000 ", NULL, {.separator = '\t'}},
      {"3 500\n12 00\n", "3 500|12 0|"},
      {"1,2.5\n3,1.5-100\n4,5\n", NULL, "'1.5-100'"},
      {"1,2.5\n3,4\n\n$5,\n", NULL, "'$5'"},
      {"", NULL, "empty"},
      {"a,Delta 15 N\n", NULL, "no rows"},
  };
  expect_all(cases, COUNT_OF(cases));
}

static void options_pick_the_cells(void **state) {
  (void)state;
  static const char table[] = "id,1,\"x, y\",Mass\nA,1,2,3\nB,4,5,6\nC,7,8,9\n";
  static const Case cases[] = {
      {table, "3 2|6 5|9 8|", NULL, {.columns = "mass,x, y", .header = HEADER_PRESENT}},
      {table, "2 3|5 6|8 9|", NULL, {.columns = "-2:", .header = HEADER_PRESENT}},
      {table, NULL, "nearest name is 'Mass'", {.columns = "Mast", .header = HEADER_PRESENT}},
      {table, NULL, "'A' is not a number", {.columns = ":2", .header = HEADER_PRESENT}},
      {table, NULL, "none of its 4 columns", {.columns = "4", .header = HEADER_PRESENT}},
      {table, "4 7 ", NULL, {.columns = "1", .first_line = 3}},
      {"1,0\n5,6\n7,8\n", "5 7 ", NULL, {.columns = "1", .header = HEADER_PRESENT}},
      {"a,b\n1,2\n", NULL, "'a' is not a number", {.header = HEADER_ABSENT}},
      {"a,a\n1,2\n", NULL, "2 columns are called", {.columns = "a"}},
      {"1:2\n3:4\n", "1 2|3 4|", NULL, {.separator = ':'}},
      {"9 1 2 3\n9 4\n9 5 6\n", "1 2 3|4|5 6|", "3 sequences", {.columns = "1:", .rows = ROWS_SEQUENCES}},
      {"1,2,3\n4,,\n", "1 2 3|4|", "2 sequences", {.rows = ROWS_SEQUENCES}},
      {"1,2,3\n4,,\n", "1 2 3|4 nan nan|", NULL, {.rows = ROWS_ANY}},
  };
  expect_all(cases, COUNT_OF(cases));
}

static void types_lose_nothing_unasked(void **state) {
  (void)state;
  static const Case cases[] = {
      {"9007199254740993\n-9223372036854775807\n2\n", "9007199254740993 -9223372036854775807 2 "},
      {"9007199254740993\n0.5\n", "9007199254740992 0.5 ", "rounded"},
      {"0.1\n", "0.10000000149011612 ", NULL, {.convert = true, .dtype = GM_FLOAT32}},
      {"1e39\n", NULL, "float32 cannot", {.convert = true, .dtype = GM_FLOAT32}},
      {"-128\n127\n", "-128 127 ", NULL, {.convert = true, .dtype = GM_INT8}},
      {"128\n", NULL, "int8 cannot", {.convert = true, .dtype = GM_INT8}},
      {"1.5\n", NULL, "int64 cannot", {.convert = true, .dtype = GM_INT64}},
  };
  expect_all(cases, COUNT_OF(cases));
}

static void esri_grids(void **state) {
  (void)state;
  static const Case cases[] = {
      {"NCOLS 3\r\nNROWS 2\r\nxllcorner 0\r\ncellsize 0,5\r\nNODATA_value -1\r\n1.5 -2.25\r\n3 4 -1 6.5\r\n",
       CLEAN},
      {"ncols 2\nnrows 1\n-9999 2\n", "nan 2|"},
      {"ncols 2\nnrows 2\n1 2\n3\n", NULL, "4 cells, but there are 3"},
      {"ncols 2\nnrows 1\n1 x\n", NULL, "line 3: 'x'"},
      {"ncols 1e9\nnrows 1e9\n1\n", NULL, "too short"},
  };
  expect_all(cases, COUNT_OF(cases));
}

static void utf16_in_either_order(void **state) {
  (void)state;
  static const uint16_t text[] = u"\ufeff\u00b5\U0001F600\tb\r\n1.5\t2\r\n3\t4\r\n";
  char swapped[sizeof text];
  for (size_t k = 0; k < sizeof text; k++)
    swapped[k] = ((const char *)text)[k ^ 1];
  Case expected = {"UTF-16", "1.5 3 ", NULL, {.columns = "\u00b5\U0001F600"}};
  expect_file(scratch_write("t.txt", text, sizeof text - 2), expected);
  expect_file(scratch_write("t.txt", swapped, sizeof text - 2), expected);
  expect_file(scratch_write("t.txt", text, sizeof text - 3), (Case){"odd", NULL, "half a character"});
}

static void gzip_of_several_members(void **state) {
  (void)state;
  static const char *const parts[] = {"1.5,-2.25,3\n", "4,,6.5\n"};
  for (size_t k = 0; k < COUNT_OF(parts); k++) {
    gzFile file = gzopen("t.gz", "ab");
    gzputs(file, parts[k]);
    assert_int_equal(gzclose(file), Z_OK);
  }
  expect_file("t.gz", (Case){"gzip", CLEAN});
  size_t size;
  const char *bytes = scratch_read("t.gz", &size);
  expect_file(scratch_write("cut.gz", bytes, size - 3), (Case){"cut gzip", NULL, "damaged"});
  expect_file("nowhere.csv", (Case){"absent", NULL, "nowhere.csv: No such file"});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_table_saved_in_many_ways),
      cmocka_unit_test(one_row_or_column_is_a_vector),
      cmocka_unit_test(oddities_after_plain_rows),
      cmocka_unit_test(doubt_is_never_silent),
      cmocka_unit_test(options_pick_the_cells),
      cmocka_unit_test(types_lose_nothing_unasked),
      cmocka_unit_test(esri_grids),
      cmocka_unit_test(utf16_in_either_order),
      cmocka_unit_test(gzip_of_several_members),
  };
  return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
