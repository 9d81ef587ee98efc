// align, edit and lcs, against plain loops. Every CIGAR is rescored.
#include "sequence_oracle.h"

#include <stdlib.h>

#define LENGTHS(...) (int[]){__VA_ARGS__}, (int)COUNT_OF(((int[]){__VA_ARGS__}))

static const Scoring EDIT = {"global", 0, -1, 1, 1}, LCS = {"global", 1, -1, 0, 0};

// Each kernel costs a compile, so the compiling executors other than a GPU share such a list between them.
static bool takes_variant(const TestExecutor *on, int variant) {
  static const char *const sharers[] = {"cpu", "double", "double-reverse"};
  return on->is_gpu || is_reference(on) || strcmp(on->name, sharers[variant % 3]) == 0;
}

static const GmValue *nested_item(const GmValue *lists, const GmDense *shape, int64_t pair) {
  if (shape->rank < 2)
    return shape->rank ? gm_item(lists, (size_t)pair) : lists;
  return gm_item(gm_item(lists, (size_t)(pair / shape->shape[1])), (size_t)(pair % shape->shape[1]));
}

static void check_alignment(const TestExecutor *on, const GmValue *result, Scoring scoring, int64_t pair,
                            Sequence a, Sequence b, int64_t score) {
  GmDense value = test_array(on->client, result, "value");
  const GmValue *cigar = nested_item(gm_get(result, "cigar"), &value, pair);
  const int64_t *start = (int64_t[]){0, 0}, *end = (int64_t[]){a.length, b.length};
  if (gm_get(result, "start") && strcmp(scoring.mode, "global") != 0) {
    start = (const int64_t *)test_array(on->client, result, "start").data + 2 * pair;
    end = (const int64_t *)test_array(on->client, result, "end").data + 2 * pair;
  }
  if (strcmp(scoring.mode, "semiglobal") == 0 && gm_text(cigar).length > 0)
    assert_true((start[0] == 0 || start[1] == 0) && (end[0] == a.length || end[1] == b.length));
  assert_int_equal(cigar_score(scoring, cigar, a, b, start, end), score);
}

// All pairs, zipped ones, or those in `index`; with their CIGARs if there are any.
static void check_pairs(const TestExecutor *on, const GmValue *result, Scoring scoring, const Sequences *a,
                        const Sequences *b) {
  GmDense value = test_array(on->client, result, "value");
  const int64_t *index = gm_get(result, "index") ? test_array(on->client, result, "index").data : NULL;
  int64_t width = value.rank == 2 ? value.shape[1] : 1, sign = scoring.match == 0 ? -1 : 1;
  assert_true(value.dtype == GM_INT64 && value.shape[0] == a->count && width > 0);
  assert_true(index || value.rank == 1 || width == b->count);
  for (int64_t pair = 0; pair < gm_dense_count(&value); pair++) {
    Sequence first = sequence_at(a, pair / width);
    Sequence second = sequence_at(b, index ? index[pair] : value.rank == 2 ? pair % width : pair);
    int64_t score = best_score(scoring, first, second);
    assert_int_equal(sign * ((const int64_t *)value.data)[pair], score);
    if (gm_get(result, "cigar"))
      check_alignment(on, result, scoring, pair, first, second, score);
  }
}

// Each winner must be the best of those left, and the first of equals.
static void check_winners(const TestExecutor *on, const GmValue *result, Scoring scoring, const Sequences *a,
                          const Sequences *b, int count) {
  assert_shape(on, result, "index", GM_INT64, a->count, count);
  const int64_t *index = test_array(on->client, result, "index").data;
  int64_t *scores = calloc((size_t)b->count, sizeof *scores);
  assert_non_null(scores);
  for (int row = 0; row < a->count; row++) {
    for (int column = 0; column < b->count; column++)
      scores[column] = a == b && row == column
                           ? INT64_MIN
                           : best_score(scoring, sequence_at(a, row), sequence_at(b, column));
    for (int place = 0; place < count; place++) {
      int best = 0;
      for (int column = 1; column < b->count; column++)
        best = scores[column] > scores[best] ? column : best;
      assert_int_equal(*index++, best);
      scores[best] = INT64_MIN;
    }
  }
  free(scores);
  check_pairs(on, result, scoring, a, b);
}

#define ALIGN(on, scoring, more, ...)                                                                        \
  case_call(on, "align", "{mode: %s, match: %d, mismatch: %d, gap_open: %d, gap_extend: %d, " more "}",      \
            (scoring).mode, (scoring).match, (scoring).mismatch, (scoring).open, (scoring).extend,           \
            __VA_ARGS__)

static void every_mode_with_its_cigars(void **state) {
  const TestExecutor *on = *state;
  static const char *const modes[] = {"local", "global", "semiglobal"};
  static const int costs[][4] = {
      {5, -4, 6, 1}, {1, -3, 1, 1}, {2, -1, 0, 0}, {2, -9, 3, 0}, {100000000, -100000000, 70000000, 9}};
  Sequences a = related_sequences("ACGT", 5, LENGTHS(31, 1, 18, 0, 40), 1);
  Sequences b = related_sequences("ACGT", 6, LENGTHS(37, 0, 2, 25, 9, 33), 2);
  for (int mode = 0; mode < 3; mode++)
    for (size_t k = 0; takes_variant(on, mode) && k < COUNT_OF(costs) - !(on->is_gpu || is_reference(on));
         k++) {
      Scoring scoring = {modes[mode], costs[k][0], costs[k][1], costs[k][2], costs[k][3]};
      check_pairs(on, ALIGN(on, scoring, "a: %R, b: %R, path: true", &a.array, &b.array), scoring, &a, &b);
    }
  free_sequences(&a), free_sequences(&b);
}

static void a_database_search_traces_only_its_winners(void **state) {
  const TestExecutor *on = *state;
  if (!takes_variant(on, 2))
    skip();
  Scoring scoring = {"local", 3, -2, 4, 1};
  Sequences a = related_sequences("MKVLAGW", 4, LENGTHS(20), 3);
  Sequences b = on->is_gpu ? related_sequences("MKVLAGW", 9000, LENGTHS(700, 30, 1, 140, 65), 4)
                           : related_sequences("MKVLAGW", 9, LENGTHS(24), 4);
  test_call(on->client, "put", "{name: 'db', x: %R}", &b.array);
  check_winners(on,
                ALIGN(on, scoring, "a: %R, b: {name: 'db'}, top: 2, path: true, force: 'pairs=18'", &a.array),
                scoring, &a, &b, 2);
  test_call(on->client, "drop", "{name: 'db'}");
  free_sequences(&a), free_sequences(&b);
}

static void edits_and_subsequences_with_their_cigars(void **state) {
  const TestExecutor *on = *state;
  Sequences a = related_sequences("ACGT", 6, LENGTHS(30, 0, 1, 17, 33, 8), 5);
  if (takes_variant(on, 0))
    check_pairs(on, case_call(on, "edit", "{a: %R, path: true}", &a.array), EDIT, &a, &a);
  if (takes_variant(on, 1))
    check_pairs(on, case_call(on, "lcs", "{a: %R, path: true}", &a.array), LCS, &a, &a);
  if (on->is_gpu || is_reference(on)) {
    check_winners(on, case_call(on, "edit", "{a: %R, top: 9, path: true, force: 'pairs=13'}", &a.array), EDIT,
                  &a, &a, 5);
    check_winners(on, case_call(on, "lcs", "{a: %R, top: 2, path: true, force: 'bits=1'}", &a.array), LCS, &a,
                  &a, 2);
  }
  free_sequences(&a);
}

static const GmValue *by_bits(const GmValue *result) {
  assert_contains(test_string(result, "run.plan"), "bit-parallel");
  return result;
}

static void check_bits(const TestExecutor *on, bool is_lcs, const char *alphabet, const int *lengths,
                       int length_count) {
  const char *method = is_lcs ? "lcs" : "edit";
  Scoring scoring = is_lcs ? LCS : EDIT;
  Sequences a = related_sequences(alphabet, length_count, lengths, length_count, 6);
  Sequences b = related_sequences(alphabet, 3 * length_count, LENGTHS(70, 0, 301, 32, 1, 64, 95), 7);
  Sequences zipped = related_sequences(alphabet, b.count, lengths, length_count, 8);
#define CALL(params, ...)                                                                                    \
  by_bits(case_call(on, method, "{force: 'bits=1,slice=50,pairs=70', " params "}", __VA_ARGS__))
  check_pairs(on, CALL("a: %R, b: %R", &a.array, &b.array), scoring, &a, &b);
  check_pairs(on, CALL("a: %R, b: %R, pairs: 'zip'", &zipped.array, &b.array), scoring, &zipped, &b);
  check_winners(on, CALL("a: %R, b: %R, top: 2", &b.array, &a.array), scoring, &b, &a, 2);
  check_winners(on, CALL("a: %R, top: 3", &zipped.array), scoring, &zipped, &zipped, 3);
#undef CALL
  free_sequences(&a), free_sequences(&b), free_sequences(&zipped);
}

static void the_bit_parallel_kernel(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_cuda)
    skip();
  char bytes[256] = "";
  for (int letter = 1; letter < 256; letter++)
    bytes[letter - 1] = (char)letter;
  for (int is_lcs = 0; is_lcs < 2; is_lcs++) {
    if (takes_variant(on, 1 + is_lcs))
      check_bits(on, is_lcs, "ACGTN", LENGTHS(0, 1, 31, 32, 33, 224, 225, 448, 600));
    if (!on->is_gpu)
      continue;
    check_bits(on, is_lcs, "ACGT", LENGTHS(256, 256, 256));
    check_bits(on, is_lcs, "A", LENGTHS(5, 32, 20));
    check_bits(on, is_lcs, "AB", LENGTHS(255, 257, 2048));
    check_bits(on, is_lcs, bytes, LENGTHS(100, 1000, 7));
  }
}

static void known_answers(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_gpu && !is_reference(on))
    skip();
  const GmValue *result = ALIGN(on, ((Scoring){"local", 5, -4, 6, 1}), "a: %s, b: 'gacgtggatgcg', path: true",
                                "TTACGTGGCCATGCAA");
  assert_cells(on, result, "value", 43);
  assert_string_equal(test_string(result, "cigar"), "6=2I4=");
  assert_cells(on, result, "start", 2, 1);
  assert_cells(on, result, "end", 14, 11);
  assert_cells(on, case_call(on, "align", "{a: 'MKW*', b: 'MKW*', mode: 'global'}"), "value", 22);
  assert_cells(on, case_call(on, "align", "{a: 'mkw', b: 'MKW', mode: 'global'}"), "value", 21);
  assert_cells(on, case_call(on, "align", "{a: 'MKUW', b: 'MKUW', mode: 'global'}"), "value", 20);
  assert_string_equal(test_string(case_call(on, "align", "{a: 'MKUW', b: 'MKOW', path: true}"), "cigar"),
                      "2=1X1=");
  assert_cells(on, case_call(on, "edit", "{a: '', b: 'GATTC'}"), "value", 5);
  assert_cells(on, case_call(on, "edit", "{a: [1000, 5, 256], b: [1256, 5, 0]}"), "value", 2);
  result = case_call(on, "lcs", "{a: 'xaybz', b: 'Aabq', path: true}");
  assert_string_equal(test_string(result, "cigar"), "1I1D1=1I1=1I1D");
  assert_cells(on, result, "path", 1, 1, 3, 2);
  assert_shape(on, case_call(on, "edit", "{a: 'alone', top: 3, path: true}"), "index", GM_INT64, 0);
}

static void scores_pass_sixteen_bits(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_fast)
    skip();
  char tryptophans[3001] = "";
  memset(tryptophans, 'W', 3000);
  assert_cells(on, case_call(on, "align", "{a: %s}", tryptophans), "value", 33000);
}

static void matrices_by_name_and_by_text(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_gpu && !is_reference(on))
    skip();
  // The published scores of W with W, and of C with C.
  static const struct {
    const char *name;
    int score;
  } matrices[] = {{"blosum45", 15 + 12}, {"blosum50", 15 + 13}, {"BLOSUM62", 11 + 9}, {"blosum80", 16 + 13},
                  {"blosum90", 11 + 9},  {"pam30", 13 + 10},    {"pam70", 13 + 9},    {"pam250", 17 + 12}};
  for (size_t k = 0; k < COUNT_OF(matrices); k++)
    assert_cells(on, case_call(on, "align", "{a: 'WC', matrix: %s}", matrices[k].name), "value",
                 matrices[k].score);
  const char *lopsided = "# rows are a\r\n  a  b\r\n\r\nB  3 400\r\nA  1  20\r\n";
  assert_cells(on, case_call(on, "align", "{a: 'AAB', b: 'bbb', mode: 'global', matrix: %s}", lopsided),
               "value", 440);
  assert_cells(on,
               case_call(on, "wavefront",
                         "{formula: 'edge D = 0; D[i,j] = D[i-1,j-1] + S[a[i],b[j]]', "
                         "inputs: {a: 'mkUW', b: 'MKUW', S: {matrix: 'blosum62'}}}"),
               "value", 20);
}

static void bad_requests_name_the_cause(void **state) {
  const TestExecutor *on = *state;
  static const char *const refusals[][3] = {
      {"align", "{a: 'ACGT', match: 2, mismatch: -3, gap_open: 1, gap_extend: 4}", "recurrence is wrong"},
      {"align", "{a: 'ACGT', b: 'acgun'}", "`match` and `mismatch`"},
      {"align", "{a: 'ACGT', match: 2}", "both"},
      {"align", "{a: 'ACGT', match: 2, mismatch: -1, matrix: 'pam30'}", "either"},
      {"align", "{a: 'ACGT', match: 2, mismatch: 3}", "signed"},
      {"align", "{a: 'ACGT', match: 4294967298, mismatch: 0}", "10^8"},
      {"align", "{a: 'MKW', matrix: 'blosum63'}", "blosum62"},
      {"align", "{a: 'MKW', matrix: ''}", "no matrix"},
      {"align", "{a: 'AC', matrix: 'A\nA 1\n'}", "letter 'C'"},
      {"align", "{a: 'AC', matrix: 'A C\nA 1 0\nC 0'}", "line 3"},
      {"align", "{a: 'AC', matrix: 'A C\nA 1 0.5\nC 0 1'}", "0.5"},
      {"align", "{a: 'AC', matrix: 'A C\nA 1 0\nA 0 1'}", "no row yet"},
      {"align", "{a: [1, 2]}", "letters"},
      {"edit", "{a: [1.5, 2]}", "integer codes"},
      {"edit", "{a: [[[1]]]}", "3 axes"},
      {"lcs", "{a: [[1], [2]], top: 1, pairs: 'zip'}", "zip"},
  };
  for (size_t k = 0; k < COUNT_OF(refusals); k++)
    assert_contains(case_refused(on, GM_BAD_REQUEST, refusals[k][0], refusals[k][1])->message,
                    refusals[k][2]);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(every_mode_with_its_cigars),
      cmocka_unit_test(a_database_search_traces_only_its_winners),
      cmocka_unit_test(edits_and_subsequences_with_their_cigars),
      cmocka_unit_test(the_bit_parallel_kernel),
      cmocka_unit_test(known_answers),
      cmocka_unit_test(scores_pass_sixteen_bits),
      cmocka_unit_test(matrices_by_name_and_by_text),
      cmocka_unit_test(bad_requests_name_the_cause),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
