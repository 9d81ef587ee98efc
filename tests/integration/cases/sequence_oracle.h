// Random sequences, their scores by plain loops, and the rescoring of a CIGAR.
#ifndef GPUMAT_TESTS_INTEGRATION_CASES_SEQUENCE_ORACLE_H
#define GPUMAT_TESTS_INTEGRATION_CASES_SEQUENCE_ORACLE_H

#include "expect.h"

typedef struct {
  GmArray array; // ragged, for %R
  int count;
} Sequences;

typedef struct {
  const char *letters;
  int64_t length;
} Sequence;

// Row k is a mutated stretch of one ancestor, so that good alignments have gaps. Lengths repeat in turn.
Sequences related_sequences(const char *alphabet, int count, const int *lengths, int length_count,
                            uint64_t seed);
void free_sequences(Sequences *sequences);
Sequence sequence_at(const Sequences *sequences, int64_t row);

// Edit distance is minus the global score of {0, -1, 1, 1}, and LCS the global score of {1, -1, 0, 0}.
typedef struct {
  const char *mode;
  int match, mismatch, open, extend;
} Scoring;

int64_t best_score(Scoring scoring, Sequence a, Sequence b);

// Fails unless the CIGAR fits the letters from `start` to exactly `end`.
int64_t cigar_score(Scoring scoring, const GmValue *cigar, Sequence a, Sequence b, const int64_t start[2],
                    const int64_t end[2]);

#endif
