// Sums of products that are worth kernels of their own: two dense matrices, or a sparse one and a vector.
#ifndef GPUMAT_GPU_JOBS_ITERATE_PRODUCT_H
#define GPUMAT_GPU_JOBS_ITERATE_PRODUCT_H

#include "gpu/formula/program.h"
#include "gpu/job.h"

typedef struct Match Match;

// One way to work out a product.
typedef struct {
  const char *name; // for run.plan
  bool (*suits)(Job *job, const Match *match);
  bool (*prepare)(Job *job, Match *match); // once the product has its memory
  bool (*multiply)(Job *job, const Match *match);
} Multiplier;

extern const Multiplier band_multiplier, tensor_multiplier; // on a GPU: for a sparse left, and a dense one

struct Match {
  Product product;        // without memory until it is placed
  int left, right;        // their arrays
  const Entries *entries; // of a sparse left
  const Multiplier *multiplier;
  Module *module; // these two are the multiplier's
  void *own;
};

// False unless the fold is a product that some multiplier suits. The result has an axis for each index that
// the fold uses, in order. Only one that `repeats` is worth sorting or converting a sparse matrix for.
bool match_product(Job *job, const Program *program, const Expr *fold, bool repeats, Match *match);

// Gives it the arrays' memory, and readies its multiplier.
bool place_product(Job *job, const Program *program, const Frame *frame, int target, Match *match);

#endif
