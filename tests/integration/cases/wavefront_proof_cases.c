// Tiles that rest on a proof about the inputs: 32-bit and paired 16-bit cells, and profiles of look-ups.
#include "sequence_oracle.h"

#include <stdio.h>
#include <stdlib.h>

static const char PAIRED[] = "lanes,lanes=4,columns=3,prove=1,lookup=1,paired=1,sorted=1";

static const char *check_scores(const TestExecutor *on, Scoring scoring, const Sequences *a,
                                const Sequences *b, const char *force) {
  double *expected = whole_numbers(a->count * b->count, 1, 0);
  for (int pair = 0; pair < a->count * b->count; pair++)
    expected[pair] =
        (double)best_score(scoring, sequence_at(a, pair / b->count), sequence_at(b, pair % b->count));
  const GmValue *result = case_call(
      on, "align",
      "{a: %R, b: %R, mode: %s, match: %d, mismatch: %d, gap_open: %d, gap_extend: %d, force: %s}", &a->array,
      &b->array, scoring.mode, scoring.match, scoring.mismatch, scoring.open, scoring.extend, force);
  check_cells(on, result, "value", 0, expected, (size_t)a->count * (size_t)b->count);
  free(expected);
  return test_string(result, "run.plan");
}

// An odd count of items leaves one without a partner, and unequal lengths make partners end apart.
static void pairs_of_unequal_length(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_cuda)
    skip();
  Sequences a = related_sequences("ACDEFG", 3, (int[]){11, 12, 37}, 3, 1);
  Sequences b = related_sequences("ACDEFG", 67, (int[]){1, 2, 30, 31, 5, 44, 30}, 7, 1);
  assert_contains(check_scores(on, (Scoring){"local", 5, -4, 6, 1}, &a, &b, PAIRED), "16 bits");
  assert_contains(check_scores(on, (Scoring){"global", 5, -4, 6, 1}, &a, &b, PAIRED), "16 bits");
  if (on->is_gpu)
    assert_contains(check_scores(on, (Scoring){"semiglobal", 5, -4, 6, 1}, &a, &b, PAIRED), "profile");
  free_sequences(&a), free_sequences(&b);
}

static void check_repeats(const TestExecutor *on, int length, int match, const char *width) {
  Sequences same = related_sequences("W", 2, &length, 1, 1);
  const char *plan =
      check_scores(on, (Scoring){"local", match, -4, 6, 1}, &same, &same, on->is_cuda ? PAIRED : "prove=1");
  if (width)
    assert_contains(plan, width);
  else
    assert_null(strstr(plan, "bits"));
  free_sequences(&same);
}

static void scores_at_the_limit_of_each_width(void **state) {
  const TestExecutor *on = *state;
  if (is_reference(on))
    skip();
  if (on->is_cuda)
    check_repeats(on, 240, 127, "16 bits");
  check_repeats(on, 259, 127, "32 bits");
  check_repeats(on, 22, 100000000, NULL);
}

// Only the survey shows that the letters stay inside S; with one that does not, the read must still be
// checked.
static void a_stray_letter_is_still_caught(void **state) {
  const TestExecutor *on = *state;
  const char *formula =
      "edge H = 0; H[i,j] = max(H[i-1,j], H[i,j-1], H[i-1,j-1] + S[a[i],b[j]]); return max(H[i,j] for i, j)";
  const char *params = "{formula: %s, inputs: {a: [0, 1, 1], b: [[1, 0, 1, 0], [0, 0, 0, %d]], S: [[2, -1], "
                       "[-1, 3]]}, batch: ['b'], force: %s}";
  const char *force = on->is_cuda ? "lanes,lanes=2,columns=1,prove=1,lookup=1" : "prove=1";
  const GmValue *result = case_call(on, "wavefront", params, formula, 0, force);
  assert_cells(on, result, "value", 6, 2);
  assert_cells(on, result, "coords", 2, 2, 0, 0);
  case_refused(on, GM_OUT_OF_BOUNDS, "wavefront", params, formula, 2, force);
}

static void a_table_that_doubles_is_not_narrowed(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "edge P = 0; P[-1,0] = 1; P[i,j] = P[i-1,j] + P[i,j-1]";
  assert_cells(on, case_call(on, "wavefront", "{formula: %s, shape: [21, 21], force: 'prove=1'}", formula),
               "value", 137846528820.0);
}

// The left neighbour is moved to the end of the min, which leaves the two wide operands to meet first.
static void a_reordered_min_keeps_its_wide_operands(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "edge D = 5; D[i,j] = min(x[i], D[i,j-1] + 1, x[j]); return D[end,j]";
  const char *params = "{formula: %s, inputs: {x: [4294967296, 4294967297, 4294967298]}, force: 'prove=1'}";
  assert_cells(on, case_call(on, "wavefront", params, formula), "value", 6, 7, 8);
}

// The first sum is worked out once for each row. The inner one has the same terms, but runs over l.
static void a_nested_fold_is_not_taken_for_a_hoisted_one(void **state) {
  const TestExecutor *on = *state;
  const char *formula = "edge D = 1; D[i,j] = sum(x[i] * k for k in range(0, 3)) + "
                        "sum(D[i-1,j] * k * sum(x[i] * k for l in range(0, 3)) for k in range(0, 3))";
  const char *params = "{formula: %s, inputs: {x: [1, 2]}, shape: [2, 2]}";
  assert_cells(on, case_call(on, "wavefront", params, formula), "value", 546);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(pairs_of_unequal_length),
      cmocka_unit_test(scores_at_the_limit_of_each_width),
      cmocka_unit_test(a_stray_letter_is_still_caught),
      cmocka_unit_test(a_table_that_doubles_is_not_narrowed),
      cmocka_unit_test(a_reordered_min_keeps_its_wide_operands),
      cmocka_unit_test(a_nested_fold_is_not_taken_for_a_hoisted_one),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
