// The gpumat command against a real daemon. Its JSON is read back by jansson.
#include "process.h"
#include "protocol/methods.h"

#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char costs[] = "depot,north,south\nharbour,14.5,-1\nairport,11,7.25\nquarry,-1,9\n";

static int enter(void **state) { return scratch_enter(state) || !scratch_write_text("costs.csv", costs); }

// The output must be valid JSON, and hold the keys of `expected` with equal values.
static void expect_json(const Process *process, const char *expected) {
  json_t *whole = json_loads(process->out, JSON_REJECT_DUPLICATES, NULL),
         *wanted = json_loads(expected, 0, NULL), *value;
  const json_t *got = process->status == 0 || process->status == 4 ? whole : json_object_get(whole, "error");
  const char *key;
  assert_non_null(wanted);
  json_object_foreach(wanted, key, value) {
    if (!json_equal(json_object_get(got, key), value))
      fail_msg("wanted %s in %s", expected, process->out);
  }
  json_decref(whole);
  json_decref(wanted);
}

static void results_as_json(void **state) {
  (void)state;
  expect_json(RUN(0, "argmin", "costs.csv", "--skip", "-1", "--json"),
              "{\"index\": 3, \"value\": 7.25, \"coords\": [1, 1], \"count\": 4}");
  expect_json(RUN(0, "--json", "sum", "--skip=-1,9", "--axis", "0", "costs.csv"),
              "{\"value\": [25.5, 7.25]}");
  expect_json(RUN(0, "max", "costs.csv", "--columns", "south", "--skip", "-1", "--axis", "-1", "--json"),
              "{\"value\": 9.0}");
  expect_json(RUN(0, "max", "costs.csv", "--columns", "south", "--skip", "-1", "--axis", "1", "--json"),
              "{\"value\": [\"nan\", 7.25, 9.0]}");
  expect_json(RUN(0, "sum", "-2.5", "--json"), "{\"value\": -2.5}");
  expect_json(RUN(0, "sum", "--text", "12", "--json"), "{\"value\": 99}");
}

static void large_integers_stay_exact(void **state) {
  (void)state;
  scratch_write_text("big.txt", "9007199254740993\n9007199254740992\n9007199254740995\n");
  expect_json(RUN(0, "min", "big.txt", "--skip", "9007199254740992", "--json"),
              "{\"value\": 9007199254740993}");
  assert_contains(RUN(0, "max", "18446744073709551615")->out, " 18446744073709551615\n");
}

static void results_for_people(void **state) {
  (void)state;
  const Process *process = RUN(0, "argmin", "costs.csv", "--skip", "-1");
  assert_contains(process->out, "value    7.25\n");
  assert_contains(process->out, "coords   1, 1\nrow      airport\ncolumn   south\n");
  assert_contains(process->err, "left out: 0 (depot)");
  assert_contains(RUN(0, "sum", "costs.csv", "--axis", "0")->out,
                  "       value  count\nnorth   24.5      3\nsouth  15.25      3\n");
  assert_contains(RUN(0, "status")->out, GPUMAT_VERSION);
}

static void standard_input(void **state) {
  (void)state;
  static Process process;
  process_start(&process, test_program_path("gpumat"), "costs.csv", WORDS("count", "-", "--json"));
  process_finish(&process);
  expect_json(&process, "{\"value\": 6}");
}

static void kept_arrays_and_files_round_trip(void **state) {
  (void)state;
  FILE *file = fopen("long.csv", "w");
  assert_non_null(file);
  for (int k = 0; k < 20000; k++)
    fprintf(file, "%d,0.5\n", k);
  fclose(file);
  RUN(0, "put", "long", "long.csv", "--dtype", "float32");
  assert_contains(RUN(0, "get", "long", "-o", "long.npy", "-o", "value=again.csv")->out,
                  "20000 x 2 float32, written to long.npy");
  assert_contains(scratch_read("again.csv", NULL), "\n19998,0.5\n19999,0.5\n");
  expect_json(RUN(0, "sum", "long.npy", "--json"), "{\"value\": 200000000.0}");
  RUN(0, "argmax", "@long", "--axis", "0", "-o", "index.txt", "-o", "value=value.json");
  assert_string_equal(scratch_read("index.txt", NULL), "19999\n0\n");
  assert_string_equal(scratch_read("value.json", NULL), "[19999.0, 0.5]\n");
  RUN(0, "put", "rows", scratch_write_text("rows.txt", "1 2 3\n4\n"));
  RUN(0, "get", "rows", "-o", "rows.csv");
  assert_string_equal(scratch_read("rows.csv", NULL), "1,2,3\n4\n");
}

static void wrong_usage_is_status_2(void **state) {
  (void)state;
  assert_contains(RUN(2, "argmni", "costs.csv")->err, "did you mean `argmin`");
  assert_contains(RUN(2, "sum", "costs.csv", "--axes", "0")->err, "did you mean --axis");
  assert_contains(RUN(2, "sum")->err, "gpumat sum sales.csv");
  assert_contains(RUN(2, "sum", "costs.csv", "more.csv")->err, "'more.csv' is one argument too many");
  assert_contains(RUN(2, "sum", "costs.csv", "--axis")->err, "needs a value");
  assert_contains(RUN(2, "sum", "costs.csv", "--axis", "0.5")->err, "a whole number");
  assert_contains(RUN(2, "sum", "costs.csv", "--skip", "1", "--skip", "2")->err, "twice");
  assert_contains(RUN(2, "sum", "costs.csv", "--nan", "keep")->err, "skip or propagate");
  assert_contains(RUN(2, "sum", "@kept", "--columns", "1")->err, "give it to `put`");
  assert_contains(RUN(2, "sum", "-", "--mask", "-")->err, "only one input");
  assert_contains(RUN(2, "sum", "costs.csv", "-o", "valeu=v.csv")->err, "nearest is `value`");
  assert_contains(RUN(2, "iterate", "u[i] = 0", "costs.csv")->err, "u=plate.csv");
  expect_json(RUN(2, "sum", "--bogus", "--json"), "{\"code\": \"bad_request\", \"retry\": false}");
  expect_json(RUN(2, "sum", scratch_write_text("typo.csv", "a,b\n1,2.5\n3,\"4\\\"\n5,6\n"), "--json"),
              "{\"code\": \"bad_file\", \"line\": 3, \"column\": 2}");
}

static void an_unwritable_path_stops_the_job_from_running(void **state) {
  (void)state;
  assert_contains(RUN(2, "put", "never", "costs.csv", "-o", "bytes=nowhere/a.csv")->err, "nowhere/a.csv");
  expect_json(RUN(1, "get", "never", "-o", "a.npy", "--json"), "{\"code\": \"not_found\"}");
  assert_int_equal(scratch_count_files(), 1);
}

static void no_daemon_is_status_3(void **state) {
  (void)state;
  expect_json(RUN(3, "status", "--socket", "nowhere.sock", "--json"),
              "{\"code\": \"no_daemon\", \"retry\": true}");
}

static void every_method_has_help_with_an_example(void **state) {
  (void)state;
  const GmMethod *method;
  for (size_t k = 0; (method = gm_method_at(k)); k++) {
    assert_contains(RUN(0, method->name, "--help")->out, method->example);
    assert_int_equal(strstr(RUN(0, "help")->out, method->help) == NULL, method->wire_only);
  }
  assert_string_equal(RUN(0, "--version")->out, "gpumat " GPUMAT_VERSION "\n");
}

static void formulas_take_files_numbers_and_outputs(void **state) {
  (void)state;
  scratch_write_text("grow.gm",
                     "# u[i] in a comment says nothing\nv[i,j] = u[i,j]\nu[i,j] = u[i,j] * rate\n");
  scratch_write_text("row.csv", "1,2,3\n");
  RUN(0, "iterate", "-f", "grow.gm", "u=row.csv", "rate=-2", "--steps", "3e0", "-o", "u.csv", "-o",
      "v=v.tsv");
  assert_string_equal(scratch_read("u.csv", NULL), "-8,-16,-24\n");
  assert_string_equal(scratch_read("v.tsv", NULL), "4\t8\t12\n");
  expect_json(RUN(0, "iterate", "u[i,j] = i + j; return u", "--shape", "2,2", "--steps", "1", "--json"),
              "{\"value\": [[0, 1], [1, 2]]}");
  expect_json(RUN(1, "iterate", "u[i] = $", "u=row.csv", "--steps", "1", "--json"),
              "{\"code\": \"bad_formula\", \"line\": 1, \"column\": 8}");
}

// The scalar needs more digits than float32 has, and must not widen the array either.
static void a_saved_scalar_resumes_a_run_as_a_number(void **state) {
  (void)state;
  const char *formula = "u[i] = u[i] + 1; s = s + 1; return u";
  scratch_write_text("row.csv", "16777215,0\n");
  RUN(0, "iterate", formula, "u=row.csv", "s=16777216", "--steps", "1", "--dtype", "float32", "-o", "u.npy",
      "-o", "s=s.npy");
  RUN(0, "iterate", formula, "u=u.npy", "s=s.npy", "--steps", "2", "--dtype", "float32", "-o", "s=s.csv");
  assert_string_equal(scratch_read("s.csv", NULL), "16777219\n");
  RUN(0, "iterate", formula, "u=u.npy", "s=s.npy", "--steps", "2", "-o", "u.csv");
  assert_string_equal(scratch_read("u.csv", NULL), "16777216\n3\n");
}

static void not_converged_is_status_4_with_the_result(void **state) {
  (void)state;
  scratch_write_text("row.csv", "1,2,3\n");
  expect_json(RUN(4, "iterate", "u[i] = -u[i]", "u=row.csv", "--tol", "1e-3", "--steps", "9", "-o", "u.csv",
                  "--json"),
              "{\"converged\": false, \"steps\": 9}");
  assert_string_equal(scratch_read("u.csv", NULL), "-1\n-2\n-3\n");
}

static void ctrl_c_cancels_the_job(void **state) {
  (void)state;
  static Process process;
  process_start(&process, test_program_path("gpumat"), "/dev/null",
                WORDS("iterate", "u[i] = sin(u[i] + t); return u", "--shape", "4096", "--steps", "2e9",
                      "--progress", "-o", "u.npy", "--json"));
  char first; // of a progress line, which shows that the job is running
  assert_int_equal(read(process.pipes[1], &first, 1), 1);
  kill(process.pid, SIGINT);
  process_finish(&process);
  assert_int_equal(process.status, 130);
  assert_contains(process.err, " of 2000000000 ");
  expect_json(&process, "{\"code\": \"cancelled\"}");
  for (int tries = 0; strstr(RUN(0, "jobs")->out, "iterate");)
    test_pause(&tries);
  assert_int_equal(scratch_count_files(), 1);
}

#define ON_REFERENCE "--device", "reference"

static void sequences_are_shown_by_their_names(void **state) {
  (void)state;
  scratch_write_text("query.fa", ">query one\nCCWWKW\n");
  scratch_write_text("db.fa", ">short\nAW\n>none\nPPP\n>long\nHWWRW\n");
  RUN(0, "put", "db", "db.fa");
  assert_contains(RUN(0, "align", "query.fa", "@db", "--top", "2", "--path", ON_REFERENCE)->out,
                  "       index   name  value  a start  a end  b start  b end  cigar\n"
                  "query      2   long     35        2      6        1      5  2=1X1=\n"
                  "query      0  short     11        2      3        1      2  1=\n");
  assert_contains(RUN(0, "edit", "db.fa", ON_REFERENCE)->out,
                  "short  none  long\n  short      0     3     4\n");
  assert_contains(RUN(0, "lcs", "query.fa", "@db", ON_REFERENCE)->out, "long       3\n");
  RUN(0, "put", "db", "--text", "HWWRW");
  assert_null(strstr(RUN(0, "align", "query.fa", "@db", "--top", "1", ON_REFERENCE)->out, "short"));
  RUN(0, "drop", "db");
}

static void matrices_are_names_or_files(void **state) {
  (void)state;
  scratch_write_text("own", "A C\nA 7 0\nC 0 30\n");
  expect_json(RUN(0, "align", "--text", "AAC", "--matrix", "own", "--json", ON_REFERENCE), "{\"value\": 44}");
  expect_json(RUN(0, "align", "--text", "WC", "--matrix", "PAM250", "--json", ON_REFERENCE),
              "{\"value\": 29}");
  expect_json(
      RUN(0, "wavefront", "D[i,j] = S[a[i],a[j]]", "a=W", "S=pam250", "--text", "--json", ON_REFERENCE),
      "{\"value\": 17}");
  assert_contains(RUN(2, "align", "--text", "WC", "--matrix", "absent")->err, "absent");
}

static void jobs_shows_how_far_each_is(void **state) {
  (void)state;
  static Process runner;
  process_start(
      &runner, test_program_path("gpumat"), "/dev/null",
      WORDS("iterate", "s = sin(s) + 1; return s", "--steps", "1000000000000000", "--device", "reference"));
  const char *table;
  for (int tries = 0; !strchr(table = RUN(0, "jobs")->out, '%');)
    test_pause(&tries);
  char job[16], rest[3][16];
  assert_int_equal(sscanf(table, "job method state device seconds done %15s %15s %15s %15s", job, rest[0],
                          rest[1], rest[2]),
                   4);
  assert_string_equal(rest[0], "iterate");
  assert_string_equal(rest[1], "running");
  assert_string_equal(rest[2], "cpu");
  assert_contains(table, " 0%");
  expect_json(RUN(0, "cancel", job, "--json"), "{\"cancelled\": true}");
  process_finish(&runner);
  assert_int_equal(runner.status, 1);
}

// A source of 1 in cell 1 reaches cell 2 in the next step, times courant^2 / eps.
static void a_scene_names_files_beside_it(void **state) {
  (void)state;
  assert_int_equal(mkdir("scene", 0700), 0);
  scratch_write_text("scene/eps.csv", "1\n1\n4\n1\n");
  scratch_write_text("scene/pulse.csv", "1\n0\n");
  scratch_write_text(
      "scene/a.json",
      "{\"eps\": \"eps.csv\", \"mu\": \"@ones\", \"pml\": 0, \"steps\": 1e3, \"outputs\": [\"hy\"],"
      "\"device\": \"reference\", \"probes\": [{\"at\": [2.0]}], \"sources\": [{\"kind\": \"point\","
      "\"at\": [1], \"pulse\": {\"kind\": \"samples\", \"values\": \"pulse.csv\"}}]}");
  RUN(0, "put", "ones", scratch_write_text("ones.csv", "1,1,1,1\n"));
  const Process *process = RUN(0, "fdtd", "scene/a.json", "--steps", "2", "-o", "ez=ez.csv", "--json");
  expect_json(process, "{\"steps\": 2, \"probes\": [[0.0], [0.0625]]}");
  assert_contains(process->out, "\"hy\": [0.5, -0.5, 0.0, 0.0]");
  assert_string_equal(scratch_read("ez.csv", NULL), "0\n0.5\n0.0625\n0\n");
  expect_json(RUN(0, "fdtd", "scene/a.json", "--steps", "2", "--eps", "ones.csv", "--json"),
              "{\"probes\": [[0.0], [0.25]]}");
  assert_int_equal(unlink("scene/eps.csv"), 0);
  assert_contains(RUN(2, "fdtd", "scene/a.json")->err, "scene/eps.csv");
  assert_int_equal(unlink("scene/pulse.csv") | unlink("scene/a.json") | rmdir("scene"), 0);
  assert_contains(RUN(2, "fdtd", scratch_write_text("b.json", "{\"steps\": 1,\n\"steps\": 2}"))->err,
                  "line 2");
  assert_contains(RUN(2, "fdtd", scratch_write_text("b.json", "[1]"))->err, "one map");
  assert_contains(RUN(1, "fdtd", scratch_write_text("b.json", "{\"stepz\": 1}"))->err, "nearest is `steps`");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter, scratch_leave)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(results_as_json),
      TEST(jobs_shows_how_far_each_is),
      TEST(large_integers_stay_exact),
      TEST(results_for_people),
      TEST(standard_input),
      TEST(kept_arrays_and_files_round_trip),
      TEST(wrong_usage_is_status_2),
      TEST(an_unwritable_path_stops_the_job_from_running),
      TEST(no_daemon_is_status_3),
      TEST(every_method_has_help_with_an_example),
      TEST(formulas_take_files_numbers_and_outputs),
      TEST(a_saved_scalar_resumes_a_run_as_a_number),
      TEST(not_converged_is_status_4_with_the_result),
      TEST(sequences_are_shown_by_their_names),
      TEST(a_scene_names_files_beside_it),
      TEST(matrices_are_names_or_files),
      TEST(ctrl_c_cancels_the_job),
  };
  return cmocka_run_group_tests(tests, process_start_daemon, process_stop_daemon);
}
