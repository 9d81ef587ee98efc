// What one pass over the inputs proves about a wavefront's cells, so that cheaper instructions give the same
// bits.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_PROOFS_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_PROOFS_H

#include "gpu/jobs/wavefront/wavefront.h"

// Ends are whole numbers under 2^52, or infinite.
typedef struct {
  double low, high;
} Interval;

typedef struct {
  bool is_surveyed[MAX_ARRAYS];
  Findings findings[MAX_ARRAYS];
  Interval tables[MAX_ARRAYS];
  int table_bits; // 16 or 32 if every table's integers fit, else 0
  bool is_plain;  // no table's real is negative or NaN
} Proofs;

// ---- survey.c

// Looks at the integer inputs, and at those of the working type if `with_reals`; but only where the tables
// are large enough to repay it. The frame must be open.
bool survey_inputs(Job *job, Wavefront *wavefront, bool with_reals, Proofs *proofs);

// ---- signs.c

// Whether the tables would be plain if the inputs were as good as can be.
bool may_be_plain(const Program *program);

// Marks each min and max whose operands can be neither negative nor NaN.
void prove_signs(const Program *program, Proofs *proofs);

// ---- intervals.c

// Marks the integers that fit in 16 or 32 bits, and the indices that stay inside their arrays.
void prove_intervals(const Program *program, const Expr *tally, Proofs *proofs);

// Of an integer expression of the cell, after prove_intervals.
Interval interval_of(const Program *program, const Proofs *proofs, const Expr *expr);

// Where whole tables may not fit 32 bits, a tile with small borders can. Marks the general statements for a
// tile of this size that reads no edge, and gives the magnitude that its borders must stay below; or 0.
int64_t prove_inner_tile(const Program *program, int64_t rows, int64_t columns);

// ---- narrow.c

// Prints an operation on integers proven to fit in 32 bits; false if it is none.
bool print_in_32_bits(Printer *printer, const Expr *expr, Operand *value);

#endif
