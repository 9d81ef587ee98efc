// Sums of products that a library can work out: two dense matrices, or a sparse one and a vector.
#ifndef GPUMAT_GPU_JOBS_ITERATE_PRODUCT_H
#define GPUMAT_GPU_JOBS_ITERATE_PRODUCT_H

#include "gpu/formula/program.h"
#include "gpu/job.h"

typedef struct {
  Product product; // so far without memory
  int left, right; // their arrays
} Match;

// The result has an axis for each index that the fold uses, in order.
bool match_product(const Program *program, const Expr *fold, Match *match);

bool product_is_large(const Job *job, const Program *program, const Match *match);

// Gives it the arrays' memory, and room to work in.
bool place_product(Job *job, const Program *program, const Frame *frame, int target, Match *match);

#endif
