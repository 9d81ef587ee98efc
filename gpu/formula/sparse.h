// Sparse inputs in a formula. A sum whose term is 0 wherever a sparse matrix is runs over one row's entries:
// that read drives it. Any other read searches its row.
#ifndef GPUMAT_GPU_FORMULA_SPARSE_H
#define GPUMAT_GPU_FORMULA_SPARSE_H

#include "gpu/formula/program.h"

static inline bool array_is_sparse(const Array *array) {
  return array->storage == ARRAY_INPUT && array->input->entries.starts;
}

// The read that has the fold's last variable on this axis and could drive it, or NULL.
Expr *driver_on_axis(const Program *program, const Expr *fold, int axis);

// The read that does: a sum down a column is given the transposed matrix before it runs.
static inline const Expr *fold_driver(const Program *program, const Expr *fold) {
  return driver_on_axis(program, fold, 1);
}

static inline const Entries *entries_of(const Program *program, const Expr *read) {
  return &program->arrays[read->array].input->entries;
}

// Refuses a sparse read in a fold that is no sum.
bool check_sparse_reads(const Program *program);

// The cell's place among the entries, or NONE.
int64_t find_entry(const Entries *entries, int64_t row, int64_t column);

#endif
