// What dtw, edit, lcs and align share: two inputs of sequences, paired all with all or row by row, and scored
// by a formula. With `top` the rows of the first input run in blocks, of which only the winners are kept.
#ifndef GPUMAT_GPU_JOBS_PAIRS_PAIRS_H
#define GPUMAT_GPU_JOBS_PAIRS_PAIRS_H

#include "gpu/jobs/pairs/items.h"
#include "gpu/jobs/top/top.h"
#include "gpu/jobs/wavefront/wavefront.h"

enum { MOST_PAIR_INPUTS = 5 };

// Some pairs, and all that the formula reads of them. The two inputs of sequences come first.
typedef struct {
  FormulaRequest request;
  Input inputs[MOST_PAIR_INPUTS];
} PairBatch;

typedef struct {
  Wavefront wavefront; // first, so that the engine's functions can take the whole state
  PairBatch whole, block;
  bool is_largest;
  bool has_top;
  Top top;
  int64_t first_row, end_row; // of the block
  bool is_scored;             // the block's last slice is enqueued
  JobMark before_block;
} Pairs;

// Reads the two inputs, whose names are given, and brings them to the device. An item has at most `rank`
// axes.
bool pairs_read(Job *job, Pairs *pairs, const char *first, const char *second, int rank);

void pairs_add_input(Pairs *pairs, Input input);
void pairs_add_integer(Pairs *pairs, const char *name, int64_t value);

// The formula must last as long as the job; `dtype` is that of its tables and its value.
bool pairs_open(Job *job, Pairs *pairs, const char *formula, GmDtype dtype);

// The rest of a job family whose state starts with a Pairs.
Slice pairs_advance(Job *job, void *pairs);
bool pairs_finish(Job *job, void *pairs);

#endif
