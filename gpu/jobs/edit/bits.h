// The bit-parallel kernel for edit distance and LCS, which gives each pair of byte sequences to one GPU
// thread.
#ifndef GPUMAT_GPU_JOBS_EDIT_BITS_H
#define GPUMAT_GPU_JOBS_EDIT_BITS_H

#include "gpu/jobs/pairs/pairs.h"

#include "gpu/jobs/edit/arguments.h"

typedef struct {
  Pairs pairs; // first, so that either pointer leads to the other
  bool is_lcs;
  int text_side; // the other input is the pattern, whose letters lie along the words
  int words;
  Kernel *kernel;
  BitPairs args;
  int64_t blocks, block_pairs, slice;
} Editing;

// Makes it the pairs' shortcut where it beats the formula; `force: "bits=1"` or "bits=0" decides instead.
bool consider_bits(Job *job, Editing *editing);

#endif
