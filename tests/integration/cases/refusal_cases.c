// Requests that must be refused, each with its code and the words that name the cause.
#include "expect.h"
#include "protocol/memfd.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// In `params`, each ~ stands for `times` copies of the next piece. In a copy, # stands for its number.
typedef struct {
  const char *method, *params;
  GmCode code;
  const char *words, *pieces; // divided by |
  int times;
} Refusal;

static char *written_out(const Refusal *refusal) {
  char *text;
  size_t size;
  FILE *file = open_memstream(&text, &size);
  assert_non_null(file);
  for (const char *at = refusal->params, *piece = refusal->pieces; *at; at++) {
    if (*at != '~') {
      fputc(*at, file);
      continue;
    }
    for (int copy = 0; copy < refusal->times; copy++)
      for (const char *in = piece; *in && *in != '|'; in++)
        *in == '#' ? fprintf(file, "%d", copy) : fputc(*in, file);
    piece += strcspn(piece, "|") + 1;
  }
  assert_int_equal(fclose(file), 0);
  return text;
}

static void assert_next_job_is_right(const TestExecutor *on) {
  assert_int_equal(test_integer(case_call(on, "sum", "{x: [1, 2, 3]}"), "value"), 6);
}

// Goes on after a surprise, so that one run shows them all.
static void check_refusals(const TestExecutor *on, const Refusal *refusals, size_t count) {
  int wrong = 0;
  for (const Refusal *refusal = refusals; refusal < refusals + count; refusal++) {
    char *params = written_out(refusal);
    const GmMessage *reply = test_wait(on->client, case_send(on, refusal->method, params));
    free(params);
    GmError error = {0};
    if (reply->failure)
      gm_error_read(reply->failure, &error);
    if (error.code != refusal->code || !strstr(error.message, refusal->words)) {
      printf("%s %s\n  wanted %s: %s\n  got %s: %.300s\n", refusal->method, refusal->params,
             gm_code_name(refusal->code), refusal->words, gm_code_name(error.code), error.message);
      wrong++;
    }
    assert_next_job_is_right(on);
  }
  assert_int_equal(wrong, 0);
}

#define EMPTY(shape) "{dtype: 'int8', shape: " shape ", data: <>}"
#define SPARSE "{shape: [2, 2], indptr: [0, 1, 2], indices: [0, 1], values: [1, 2]}"
#define RAGGED "{values: [1, 2, 3], offsets: [0, 1, 3]}"
#define STEP(formula, rest) "iterate", "{formula: '" formula "', steps: 1, " rest "}"

static void malformed_parameters(void **state) {
  static const Refusal refusals[] = {
      {"sum", "{x: {dtype: 'int8', data: <01>}}", GM_BAD_REQUEST, "`x` needs `shape`"},
      {"sum", "{x: {dtype: 'int8', shape: [1]}}", GM_BAD_REQUEST, "`x` needs its bytes in `data`"},
      {"sum", "{x: " EMPTY("[~0]") "}", GM_TOO_LARGE, "`x` has more than 8 axes", "1, ", 8},
      {"sum", "{x: [1], nan: true}", GM_BAD_REQUEST, "must be skip or propagate, not a boolean"},
      {"sum", "{x: [1], timeout: 'soon'}", GM_BAD_REQUEST, "`timeout` must be a number"},
      {"sum", "{x: [1], where: {a: 1}}", GM_BAD_REQUEST, "`where` must be text, not a map"},
      {"sum", "{x: [1], skip: [~0]}", GM_TOO_LARGE, "`skip` has more than 4096 items", "#, ", 4096},
      {"sum", "{x: " EMPTY("[0, 1073741824, 1073741824]") ", axis: 0}", GM_TOO_LARGE, "is too large"},
      {"edit", "{a: {values: 5, offsets: [0, 1]}}", GM_BAD_REQUEST, "`a` needs `values` with an axis"},
      {"edit", "{a: {values: " EMPTY("[0, ~1]") ", offsets: [0, 0]}}", GM_BAD_REQUEST, "ragged input 'a'",
       "1, ", 6},
      {STEP("s = 1", "inputs: {: 1}"), GM_BAD_REQUEST, "each key of `inputs` must be a name"},
      {STEP("s = 1", "inputs: {a b: 1}"), GM_BAD_REQUEST, "'a b' cannot name an input"},
      {STEP("s = 1", "inputs: {~z: 1}"), GM_TOO_LARGE, "`inputs` has more than 256", "a#: 1, ", 256},
      {"occupancy", "{arch: 'sm_90', block: 32, sms: 2000000}", GM_BAD_REQUEST, "`sms` must be at most"},
      {"occupancy", "{arch: 'sm_90', block: 32, entry: 'f'}", GM_BAD_REQUEST, "and there is none"},
  };
  check_refusals(*state, refusals, COUNT_OF(refusals));
}

#define LOOPS "sum(x[i] * x[j] * x[k] for i, j, k)"

static void formulas_beyond_a_limit(void **state) {
  static const Refusal refusals[] = {
      {STEP("s = 1", "inputs: {~z: 1}"), GM_TOO_LARGE, "128 inputs at most", "a#: 1, ", 128},
      {STEP("s = 1", "inputs: {~z: 1}"), GM_TOO_LARGE, "64 number inputs at most", "a#: 1, ", 64},
      {STEP("~return s0", "shape: []"), GM_TOO_LARGE, "more than 128 arrays and scalars", "s# = 1; ", 129},
      {STEP("~s = 1", "shape: []"), GM_TOO_LARGE, "512 names at most", "let d# = 1; ", 513},
      {STEP("~return s", "inputs: {x: [1]}"), GM_TOO_LARGE, "more than 2048 axes and loops",
       "s = " LOOPS " + " LOOPS " + " LOOPS " + " LOOPS " + " LOOPS " + " LOOPS "; ", 120},
      {STEP("s = ~0; return s", "inputs: {~}"), GM_TOO_LARGE, "more than 48 unrelated axes",
       "a#[0,0] + |a#: " EMPTY("[1#, 0]") ", ", 48},
      {"wavefront", "{formula: 'D[i,j] = ~0', shape: [9, 9], window: 1, inputs: {~}}", GM_TOO_LARGE,
       "with a window, a formula takes 63 number inputs", "a# + |a#: 1, ", 64},
      {STEP("s = A[0,0]", "inputs: {A: {shape: [1, 2147483648], indptr: [0, 1], indices: [0], values: [1]}}"),
       GM_TOO_LARGE, "sparse 'A' must have under 2^31 rows"},
      {"kernel", "{source: 'f', arguments: [~0]}", GM_TOO_LARGE, "`arguments` has more than 256", "#, ", 256},
      {"occupancy", "{source: '~', arch: 'sm_90', block: 32}", GM_TOO_LARGE, "`source` has more than",
       "// A line that is long enough, as the limit is sixteen mebibytes\n", 1 << 18},
      {STEP("u[i] = 1", "shape: [1, 1, 1, 1, 1]"), GM_BAD_REQUEST, "shape has 4 entries at most"},
      {STEP("u[i] = 1", "shape: [281474976710657]"), GM_TOO_LARGE, "entry 0 of shape is over 2^48"},
      {STEP("s = 1; return s", "start: 2000000000000000000"), GM_TOO_LARGE, "2^60 at most"},
      {STEP("s = 1", "inputs: {~z: [1]}, batch: ['a0', 'a1', 'a2', 'a3', 'z']"), GM_TOO_LARGE,
       "a batch has 4 axes at most", "a#: [1], ", 4},
      {STEP("s = 1", "inputs: {~z: [1]}, batch: ['a0', 'a1']"), GM_TOO_LARGE, "more than 2^48 items",
       "a#: " EMPTY("[1000000000, 0]") ", ", 2},
  };
  check_refusals(*state, refusals, COUNT_OF(refusals));
}

static void parameters_that_do_not_suit_the_formula(void **state) {
  static const Refusal refusals[] = {
      {STEP("u[i] = u[i]", "inputs: {u: [1]}, shape: [1, 1]"), GM_BAD_REQUEST, "and none has 2"},
      {STEP("u[i] = u[i]", "inputs: {u: [1]}, relative: true"), GM_BAD_REQUEST, "give tol too"},
      {STEP("u[i] = 1; return u", "shape: [2], tol: 1"), GM_BAD_REQUEST, "no array carries values"},
      {STEP("r[t] = t; return r", "tol: 1, watch: ['r']"), GM_BAD_REQUEST, "'r', but it is a record"},
      {STEP("s = A[0,0]", "inputs: {A: " SPARSE "}, batch: ['A']"), GM_BAD_REQUEST, "'A' is sparse"},
      {STEP("s = 1", "batch: ['x']"), GM_BAD_REQUEST, "batch names 'x', which is no input"},
      {STEP("u[i] = x[i] + y[i]; return u", "inputs: {x: " RAGGED ", y: [1, 2]}, batch: ['x']"),
       GM_BAD_FORMULA, "the unequal lengths of 'x'"},
      {STEP("r[t] = t; return sum(r[k] * x[k] for k)", "inputs: {x: [1, 2]}"), GM_BAD_FORMULA,
       "a record's steps"},
  };
  check_refusals(*state, refusals, COUNT_OF(refusals));
}

static void faults_while_a_formula_runs(void **state) {
  SKIP_SECOND_DOUBLE((const TestExecutor *)*state);
  static const Refusal refusals[] = {
      {STEP("s = x[0] ^ x[1]; return s", "inputs: {x: [2, -1]}"), GM_BAD_FORMULA, "a negative power"},
      {STEP("r[t] = t; return r[5]", "every: 1"), GM_OUT_OF_BOUNDS, "r[5] is outside 'r' (steps)"},
  };
  check_refusals(*state, refusals, COUNT_OF(refusals));
}

#define MATRIX(text) "align", "{a: 'A', b: 'A', matrix: '" text "'}"

static void wrong_matrices(void **state) {
  static const Refusal refusals[] = {
      {MATRIX("A A\nA 1 1\nA 1 1"), GM_BAD_REQUEST, "line 1 of `matrix` needs a heading of single letters"},
      {MATRIX("A C\nAC 1 1"), GM_BAD_REQUEST, "line 2 of `matrix` needs a letter of the heading"},
      {MATRIX("A\nA 1 2"), GM_BAD_REQUEST, "to end after a score for each letter, but has `2`"},
      {MATRIX("A\nA 1\nC 2"), GM_BAD_REQUEST, "line 3 of `matrix` needs to be empty"},
      {"wavefront", "{formula: 'D[i,j] = S[a[i],a[j]]', inputs: {a: 'A', S: {matrix: 'A\nA 1'}}}",
       GM_BAD_REQUEST, "the matrix 'S' needs an X"},
      {"solve", "{A: [1, 2], b: [1]}", GM_BAD_REQUEST, "A must be a matrix"},
      {"solve", "{A: [[1]], b: [1e300], dtype: 'float32'}", GM_BAD_REQUEST, "out of the range of float32"},
      {"solve", "{A: [[1]], b: [1], steps: 2000000000000000000}", GM_TOO_LARGE, "2^60 at most"},
      {"sinkhorn", "{cost: " SPARSE ", epsilon: 1}", GM_BAD_REQUEST, "cost is sparse"},
      {"sinkhorn", "{cost: [[1]], epsilon: 1e-60, dtype: 'float32'}", GM_BAD_REQUEST, "epsilon 1e-60 is out"},
  };
  check_refusals(*state, refusals, COUNT_OF(refusals));
}

#define SCENE(entries) "fdtd", "{shape: [30, 30], steps: 5, " entries "}"
#define PULSE "pulse: {kind: 'sine', period: 9}"
#define PLANE "{kind: 'plane', box: [[12, 12], [18, 18]], " PULSE "}"

static void wrong_scenes(void **state) {
  static const Refusal refusals[] = {
      {"fdtd", "{shape: [30, nil], steps: 5}", GM_BAD_REQUEST, "axis 1 of the grid needs a length"},
      {"fdtd", "{shape: [30], steps: 2000000000000}", GM_TOO_LARGE, "steps is 2^40 at most"},
      {SCENE("sources: [{kind: 'point', at: [15, 15], pulse: 9}]"), GM_BAD_REQUEST, "pulse must be a map"},
      {SCENE("eps: " RAGGED), GM_BAD_REQUEST, "the rows of eps must have one length"},
      {SCENE("snapshots: [{every: 1}]"), GM_BAD_REQUEST, "snapshots must be a map"},
      {SCENE("probes: [{at: [15, 15], at: [15, 16]}]"), GM_BAD_REQUEST, "probes[0] has `at` twice"},
      {SCENE("snapshots: {every: 1, field: []}"), GM_BAD_REQUEST, "a list of one to six"},
      {SCENE("fourier: {frequencies: [~0.1]}"), GM_TOO_LARGE, "4096 frequencies at most", "0.1, ", 4096},
      {SCENE("sources: [~" PLANE "]"), GM_TOO_LARGE, "8 plane sources at most", PLANE ", ", 8},
      {SCENE("sources: [{kind: 'plane', " PULSE "}]"), GM_BAD_REQUEST, "sources[0] needs a `box`"},
      {SCENE("sigma: inf, sources: [" PLANE "]"), GM_BAD_REQUEST, "starts in a perfect conductor"},
      {SCENE("outputs: ['ez'], sources: [{kind: 'point', field: 'hz', at: [15, 15], " PULSE "}]"),
       GM_BAD_REQUEST, "name a field such as hz"},
  };
  check_refusals(*state, refusals, COUNT_OF(refusals));
}

static void descriptors_that_cannot_be_read(void **state) {
  const TestExecutor *on = *state;
  GmDense x = *TEST_ARRAY(GM_INT8, NULL, 1);
  int readable = x.fd = gm_memfd_create(1, &(GmError){0});
  x.offset = INT64_MAX;
  assert_contains(case_refused(on, GM_BAD_REQUEST, "sum", "{x: %A}", &x)->message, "no place in a file");
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", readable);
  x.fd = open(path, O_WRONLY | O_CLOEXEC);
  x.offset = 0;
  assert_contains(case_refused(on, GM_BAD_REQUEST, "sum", "{x: %A}", &x)->message, "open for reading");
  close(x.fd);
  close(readable);
  assert_next_job_is_right(on);
}

static void what_cannot_be_kept_is_not(void **state) {
  const TestExecutor *on = *state;
  const GmError *error =
      test_refused(on->client, GM_BAD_REQUEST, "put", "{name: 'k', x: [1], labels: [2.5]}");
  assert_contains(error->message, "`labels` must be text");
  const TestExecutor *oracle = on->oracle;
  error =
      case_refused(oracle, GM_BAD_REQUEST, "iterate",
                   "{formula: 'x[i] = x[i]', steps: 1, inputs: {x: " RAGGED "}, batch: ['x'], keep: 'k'}");
  assert_contains(error->message, "`keep` needs one array");
  test_refused(on->client, GM_NOT_FOUND, "get", "{name: 'k'}");
  assert_next_job_is_right(on);
}

// Each part of a kept array goes to the worker as a descriptor.
static void a_job_may_not_name_too_many_kept_arrays(void **state) {
  const TestExecutor *on = *state;
  test_call(on->client, "put", "{name: 'k', x: " SPARSE "}");
  static const Refusal refusal = {STEP("s = 1", "inputs: {~}"), GM_TOO_LARGE,
                                  "at most 128 arrays that are kept", "a#: {name: 'k'}, ", 129};
  check_refusals(on, &refusal, 1);
  test_call(on->client, "drop", "{name: 'k'}");
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(malformed_parameters),
      cmocka_unit_test(formulas_beyond_a_limit),
      cmocka_unit_test(parameters_that_do_not_suit_the_formula),
      cmocka_unit_test(faults_while_a_formula_runs),
      cmocka_unit_test(wrong_matrices),
      cmocka_unit_test(wrong_scenes),
      cmocka_unit_test(descriptors_that_cannot_be_read),
      cmocka_unit_test(what_cannot_be_kept_is_not),
      cmocka_unit_test(a_job_may_not_name_too_many_kept_arrays),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
