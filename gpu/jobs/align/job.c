// Alignment with affine gaps (Gotoh's recurrence), as a formula for the wavefront engine. H is the best score
// of a pair of prefixes; E and F are the best that end in a gap in a and in b.
#include "gpu/jobs/matrix/matrix.h"
#include "gpu/jobs/pairs/cigar.h"

#include <string.h>

enum { DEFAULT_GAP_OPEN = 11, DEFAULT_GAP_EXTEND = 1 };

static const char LOCAL[] = "edge E, F, H = 0\n"
                            "E[i,j] = max(H[i,j-1] - open, E[i,j-1] - extend)\n"
                            "F[i,j] = max(H[i-1,j] - open, F[i-1,j] - extend)\n"
                            "H[i,j] = max(0, H[i-1,j-1] + S[a[i],b[j]], F[i,j], E[i,j])\n"
                            "return max(H[i,j] for i, j)";

// A margin of E or F lies a whole gap's cost below that of H, so that it never wins.
static const char GLOBAL[] = "edge H = 0\n"
                             "H[i,-1] = -open - i*extend; E[i,-1] = -2*open - i*extend\n"
                             "H[-1,j] = -open - j*extend; F[-1,j] = -2*open - j*extend\n"
                             "E[i,j] = max(H[i,j-1] - open, E[i,j-1] - extend)\n"
                             "F[i,j] = max(H[i-1,j] - open, F[i-1,j] - extend)\n"
                             "H[i,j] = max(H[i-1,j-1] + S[a[i],b[j]], F[i,j], E[i,j])\n"
                             "return H[end,end]";

// Gaps along the last row and column are free.
static const char SEMIGLOBAL[] =
    "edge H = 0; edge E, F = -open\n"
    "let in_a(cost) = i < size(a) - 1 ? cost : 0; let in_b(cost) = j < size(b) - 1 ? cost : 0\n"
    "E[i,j] = max(H[i,j-1] - in_a(open), E[i,j-1] - extend)\n"
    "F[i,j] = max(H[i-1,j] - in_b(open), F[i-1,j] - extend)\n"
    "H[i,j] = max(H[i-1,j-1] + S[a[i],b[j]], F[i,j], E[i,j])\n"
    "return H[end,end]";

typedef struct {
  Pairs pairs;
  const char *formula;
  Matrix matrix;
} Alignment;

static bool read_score(Job *job, const char *name, int64_t fallback, int32_t *score) {
  int64_t value = gm_integer(gm_get(job->params, name), fallback);
  *score = (int32_t)value;
  return (value >= -LARGEST_SCORE && value <= LARGEST_SCORE) ||
         gm_fail(&job->error, GM_BAD_REQUEST, "`%s` must lie within 10^8 of 0", name);
}

static bool read_gap_costs(Job *job, Pairs *pairs) {
  int32_t open, extend;
  if (!read_score(job, "gap_open", DEFAULT_GAP_OPEN, &open) ||
      !read_score(job, "gap_extend", DEFAULT_GAP_EXTEND, &extend))
    return false;
  pairs_add_integer(pairs, "open", open);
  pairs_add_integer(pairs, "extend", extend);
  return open >= extend ||
         gm_fail(
             &job->error, GM_BAD_REQUEST,
             "gap_open (%d) is less than gap_extend (%d), where the usual recurrence is wrong: it would cost "
             "one gap as many short ones. A gap of k costs gap_open + (k-1) x gap_extend",
             open, extend);
}

static bool read_match_scores(Job *job, Alignment *alignment) {
  int32_t match, mismatch;
  uint8_t present[LETTERS];
  if (gm_get(job->params, "matrix") || !gm_get(job->params, "match") || !gm_get(job->params, "mismatch"))
    return gm_fail(&job->error, GM_BAD_REQUEST, "give either `matrix`, or both `match` and `mismatch`");
  if (!read_score(job, "match", 0, &match) || !read_score(job, "mismatch", 0, &mismatch))
    return false;
  if (mismatch > match)
    return gm_fail(
        &job->error, GM_BAD_REQUEST,
        "mismatch (%d) scores more than match (%d); both are signed, so write a penalty as negative",
        mismatch, match);
  return find_letters(job, alignment->pairs.whole.inputs, present) &&
         uniform_matrix(job, present, match, mismatch, &alignment->matrix);
}

static bool is_all_nucleotides(const uint8_t present[LETTERS]) {
  bool any = false;
  for (int letter = 0; letter < LETTERS; letter++) {
    if (present[letter] && (letter == 0 || !strchr("ACGTUN", upper_case(letter))))
      return false;
    any |= present[letter];
  }
  return any;
}

// Looks at the smaller input only, which usually spares a pass over a database.
static bool shows_amino_acids(Job *job, const Input inputs[2]) {
  Input smaller = inputs[gm_dense_count(&inputs[1].values) < gm_dense_count(&inputs[0].values)];
  int64_t count = gm_dense_count(&smaller.values);
  const uint8_t *on_host = smaller.values.fd < 0 ? smaller.values.data : NULL;
  uint8_t present[LETTERS] = {0};
  for (int64_t at = 0; on_host && at < count; at++)
    present[on_host[at]] = 1;
  return count > 0 && (on_host || find_letters(job, (Input[]){smaller, smaller}, present)) &&
         !is_all_nucleotides(present);
}

static bool read_matrix_scores(Job *job, Alignment *alignment) {
  const GmValue *given = gm_get(job->params, "matrix");
  const Matrix *matrix = &alignment->matrix;
  if (!read_matrix(job, given ? gm_text(given) : (GmText){"blosum62", strlen("blosum62")},
                   &alignment->matrix))
    return false;
  if (matrix->code['X'] != NONE && (given || shows_amino_acids(job, alignment->pairs.whole.inputs)))
    return true;
  uint8_t present[LETTERS];
  if (!find_letters(job, alignment->pairs.whole.inputs, present))
    return false;
  for (int letter = 0; letter < LETTERS; letter++)
    if (present[letter] && matrix->code[letter] == NONE)
      return gm_fail(&job->error, GM_BAD_REQUEST,
                     "the matrix has neither the letter '%c' (byte %d) nor an X to stand for it",
                     letter >= ' ' && letter <= '~' ? letter : '?', letter);
  return given || !is_all_nucleotides(present) ||
         gm_fail(&job->error, GM_BAD_REQUEST,
                 "these look like nucleotides, which the default blosum62 would score as amino acids; give "
                 "`match` and `mismatch` (such as 2 and -3), or `matrix: blosum62` if they are proteins");
}

// A fold over no cells has no value, so an empty sequence becomes one letter that scores 0 with all others.
static bool add_letters(Job *job, Alignment *alignment) {
  PairBatch *whole = &alignment->pairs.whole;
  const Matrix *matrix = &alignment->matrix;
  uint8_t code[LETTERS];
  for (int letter = 0; letter < LETTERS; letter++)
    code[letter] = matrix->code[letter] == NONE ? 0 : (uint8_t)matrix->code[letter];
  recode_letters(job, whole->inputs, code);
  int size = matrix->size;
  for (Input *input = whole->inputs; input < whole->inputs + 2; input++)
    if (alignment->formula == LOCAL && shortest_item(input) == 0) {
      take_items(job, input, NULL, item_count(&whole->request, input), matrix->size);
      size = matrix->size + 1;
    }
  whole->inputs[0].codes = whole->inputs[1].codes = size;
  Input scores = {"S"};
  if (!matrix_input(job, matrix, NULL, size, &scores))
    return false;
  pairs_add_input(&alignment->pairs, scores);
  return true;
}

static CigarRules cigar_rules(const Alignment *alignment) {
  return (CigarRules){.ignores_case = true,
                      .has_free_start = alignment->formula != GLOBAL,
                      .has_free_end = alignment->formula == SEMIGLOBAL,
                      .gives_places = true};
}

static bool plan(Job *job, void *state) {
  Alignment *alignment = state;
  Pairs *pairs = &alignment->pairs;
  const GmValue *mode = gm_get(job->params, "mode");
  alignment->formula = gm_text_is(mode, "global")       ? GLOBAL
                       : gm_text_is(mode, "semiglobal") ? SEMIGLOBAL
                                                        : LOCAL;
  pairs->is_largest = true;
  if (!pairs_read(job, pairs, "a", "b", 1) || !read_gap_costs(job, pairs))
    return false;
  for (const Input *input = pairs->whole.inputs; input < pairs->whole.inputs + 2; input++)
    if (input->dtype != GM_UINT8)
      return gm_fail(&job->error, GM_BAD_REQUEST, "%s is %s, but align takes letters: text, FASTA or uint8",
                     input->name, gm_dtype_name(input->dtype));
  bool is_uniform = gm_get(job->params, "match") || gm_get(job->params, "mismatch");
  return (is_uniform ? read_match_scores : read_matrix_scores)(job, alignment) &&
         add_letters(job, alignment) && pairs_open(job, pairs, alignment->formula, GM_INT64) &&
         (!pairs->has_paths || reserve_cigars(job, pairs, cigar_rules(alignment)));
}

static bool finish(Job *job, void *state) {
  const Alignment *alignment = state;
  return pairs_finish(job, state) &&
         (!alignment->pairs.has_paths || write_cigars(job, state, cigar_rules(alignment)));
}

const JobFamily align_family = {"align", sizeof(Alignment),        plan,      pairs_advance,
                                finish,  wavefront_describe_fault, pairs_free};
