#include "sequence_oracle.h"

#include <stdlib.h>

static const int64_t IMPOSSIBLE = INT64_MIN / 4;

Sequences related_sequences(const char *alphabet, int count, const int *lengths, int length_count,
                            uint64_t seed) {
  int64_t *offsets = calloc((size_t)count + 1, sizeof *offsets);
  assert_non_null(offsets);
  for (int row = 0; row < count; row++)
    offsets[row + 1] = offsets[row] + lengths[row % length_count];
  char *letters = malloc((size_t)offsets[count] + 1);
  assert_non_null(letters);
  for (int row = 0; row < count; row++) {
    uint64_t place = 8 + next_random(&seed) % 6;
    for (int64_t at = offsets[row]; at < offsets[row + 1]; at++, place++) {
      uint64_t luck = next_random(&seed) % 24, gene = (place += luck == 0 ? 3 : luck == 1 ? -2 : 0);
      letters[at] = alphabet[next_random(luck < 5 ? &seed : &gene) % strlen(alphabet)];
    }
  }
  return (Sequences){
      {GM_RAGGED, *TEST_ARRAY(GM_UINT8, letters, offsets[count]), *TEST_ARRAY(GM_INT64, offsets, count + 1)},
      count};
}

void free_sequences(Sequences *sequences) {
  free((void *)sequences->array.values.data);
  free((void *)sequences->array.offsets.data);
}

Sequence sequence_at(const Sequences *sequences, int64_t row) {
  const int64_t *offsets = sequences->array.offsets.data;
  assert_in_range(row, 0, sequences->count - 1);
  return (Sequence){(const char *)sequences->array.values.data + offsets[row],
                    offsets[row + 1] - offsets[row]};
}

// The best alignments of two prefixes that end in a pair of letters, in a letter of a, and in one of b.
typedef struct {
  int64_t paired, only_a, only_b;
} Endings;

static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static int64_t best_ending(Endings cell) { return most(cell.paired, most(cell.only_a, cell.only_b)); }

int64_t best_score(Scoring scoring, Sequence a, Sequence b) {
  bool is_local = strcmp(scoring.mode, "local") == 0, is_semi = strcmp(scoring.mode, "semiglobal") == 0;
  Endings *row = calloc((size_t)b.length + 1, sizeof *row);
  assert_non_null(row);
  int64_t best = IMPOSSIBLE, diagonal = 0;
  for (int64_t i = 0; i <= a.length; i++)
    for (int64_t j = 0; j <= b.length; j++) {
      Endings above = row[j], cell = {IMPOSSIBLE, IMPOSSIBLE, IMPOSSIBLE};
      if (i && j)
        cell.paired = diagonal + (a.letters[i - 1] == b.letters[j - 1] ? scoring.match : scoring.mismatch);
      if (i)
        cell.only_a = most(above.only_a - scoring.extend, most(above.paired, above.only_b) - scoring.open);
      if (j)
        cell.only_b = most(row[j - 1].only_b - scoring.extend,
                           most(row[j - 1].paired, row[j - 1].only_a) - scoring.open);
      if (is_local || (is_semi ? !i || !j : !i && !j))
        cell.paired = most(cell.paired, 0);
      if (is_local || (is_semi ? i == a.length || j == b.length : i == a.length && j == b.length))
        best = most(best, best_ending(cell));
      diagonal = best_ending(above);
      row[j] = cell;
    }
  free(row);
  return best;
}

int64_t cigar_score(Scoring scoring, const GmValue *cigar, Sequence a, Sequence b, const int64_t start[2],
                    const int64_t end[2]) {
  assert_true(gm_is_text(cigar));
  assert_true(start[0] >= 0 && start[1] >= 0 && end[0] <= a.length && end[1] <= b.length);
  GmText text = gm_text(cigar);
  int64_t score = 0, i = start[0], j = start[1], run = 0;
  char previous = 0;
  for (const char *at = text.bytes; at < text.bytes + text.length; at++) {
    if (*at >= '0' && *at <= '9') {
      run = 10 * run + *at - '0';
      continue;
    }
    assert_true(run > 0 && *at != previous && strchr("=XID", *at));
    score += *at == '='   ? run * scoring.match
             : *at == 'X' ? run * scoring.mismatch
                          : -scoring.open - (run - 1) * scoring.extend;
    for (previous = *at; run > 0; run--) {
      i += *at != 'D', j += *at != 'I';
      assert_true(i <= end[0] && j <= end[1]);
      if (*at == '=' || *at == 'X')
        assert_int_equal(a.letters[i - 1] == b.letters[j - 1], *at == '=');
    }
  }
  assert_true(run == 0 && i == end[0] && j == end[1]);
  return score;
}
