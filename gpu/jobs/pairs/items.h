// The sequences of one input, which lie in device memory: their places, their letters, and copies of some.
#ifndef GPUMAT_GPU_JOBS_PAIRS_ITEMS_H
#define GPUMAT_GPU_JOBS_PAIRS_ITEMS_H

#include "gpu/formula/program.h"
#include "gpu/job.h"
#include "gpu/jobs/pairs/arguments.h"

static inline int64_t shortest_item(const Input *input) {
  return input->offsets ? input->shortest : input->shape[0];
}

// An input with no batch axis is one item.
static inline int64_t item_count(const FormulaRequest *request, const Input *input) {
  return input->batch_axis == NONE ? 1 : request->batch[input->batch_axis];
}

// Replaces the input by a copy of `count` of its items, the first being `first`.
bool take_item_range(Job *job, Input *input, int64_t first, int64_t count);

// Replaces the input by a copy of the listed items, or of the first `count` if there is no list. An empty one
// becomes a single element of `filler` bytes, unless that is NONE.
bool take_items(Job *job, Input *input, const int64_t *list, int64_t count, int filler);

// For inputs of bytes: which ones occur in either of two, and a copy with each replaced by its code.
bool find_letters(Job *job, const Input inputs[2], uint8_t present[LETTERS]);
bool recode_letters(Job *job, Input inputs[2], const uint8_t code[LETTERS]);

// A grid for a pass in which each thread takes a few of these units.
Launch pass_launch(const Job *job, int64_t units);

#endif
