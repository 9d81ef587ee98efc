// What dtw, edit, lcs and align share: two inputs of sequences, paired all with all or row by row, and scored
// by a formula. With `top` the rows of the first input run in blocks, of which only the winners are kept;
// if paths are wanted too, the winners then run again as a batch of their own.
#ifndef GPUMAT_GPU_JOBS_PAIRS_PAIRS_H
#define GPUMAT_GPU_JOBS_PAIRS_PAIRS_H

#include "gpu/jobs/pairs/items.h"
#include "gpu/jobs/path/path.h"
#include "gpu/jobs/top/top.h"
#include "gpu/jobs/wavefront/wavefront.h"

enum { MOST_PAIR_INPUTS = 5 };

// Some pairs, and all that the formula reads of them. The two inputs of sequences come first.
typedef struct {
  FormulaRequest request;
  Input inputs[MOST_PAIR_INPUTS];
} PairBatch;

typedef struct Pairs Pairs;

// A kernel that scores a block in the formula's place. `open` sets `scores`.
typedef struct {
  bool (*open)(Job *job, Pairs *pairs);
  Slice (*advance)(Job *job, Pairs *pairs);
} Shortcut;

typedef enum { PAIRS_SCORING, PAIRS_RANKING, PAIRS_LOCATING, PAIRS_STARTING_TRACE, PAIRS_TRACING } PairStage;

struct Pairs {
  Wavefront wavefront; // first, so that the engine's functions can take the whole state
  Input given[2];      // as they came, before any recoding
  PairBatch whole, block;
  bool is_largest, has_top, has_paths;
  const Shortcut *shortcut; // or NULL; paths need `top` with it
  Top top;
  PairStage stage;
  int64_t first_row, end_row; // of the block
  const void *scores;         // likewise, in device memory
  JobMark before_block;
  Tracer *tracer;
};

static inline int64_t side_count(const Pairs *pairs, int side) {
  return item_count(&pairs->whole.request, &pairs->whole.inputs[side]);
}

static inline bool pairs_are_zipped(const Pairs *pairs) {
  return pairs->whole.inputs[0].batch_axis == 0 && pairs->whole.inputs[1].batch_axis == 0;
}

// Reads the two inputs, whose names are given, and brings them to the device. An item has at most `rank`
// axes.
bool pairs_read(Job *job, Pairs *pairs, const char *first, const char *second, int rank);

void pairs_add_input(Pairs *pairs, Input input);
void pairs_add_integer(Pairs *pairs, const char *name, int64_t value);

// The formula must last as long as the job; `dtype` is that of its tables and its value.
bool pairs_open(Job *job, Pairs *pairs, const char *formula, GmDtype dtype);

// The rest of a job family whose state starts with a Pairs.
Slice pairs_advance(Job *job, void *state);
bool pairs_finish(Job *job, void *state); // `value` and `index`
void pairs_free(void *state);

// The pairs that have a value in the result: its shape, and for each the item of either input.
GmDense pairs_result_shape(const Pairs *pairs);
int64_t pairs_result_count(const Pairs *pairs);
int64_t item_of_pair(const Pairs *pairs, int side, int64_t pair);

// Replaces an input by the winners' items, in the order of the result.
bool take_winners(Job *job, const Pairs *pairs, int side, Input *input);

// What that takes, and the size of its copy, if the winners are of the mean length.
bool reserve_winners(Job *job, const Pairs *pairs, const Input *input);
double winners_bytes(const Pairs *pairs, const Input *input);

const Path *pairs_paths(const Pairs *pairs);

// A result of one number for each pair, or of a list of `width` of them if that is over 1.
bool write_for_each_pair(Job *job, const Pairs *pairs, const char *key, const int64_t *numbers, int width);

#endif
