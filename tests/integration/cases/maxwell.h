// Maxwell's equations in a periodic vacuum, by plain loops that share nothing with the product.
#ifndef GPUMAT_TESTS_INTEGRATION_CASES_MAXWELL_H
#define GPUMAT_TESTS_INTEGRATION_CASES_MAXWELL_H

#include "expect.h"

double gaussian(double step, double delay, double width);
double ricker(double step, double delay, double width);

// Adds pulses[step] to ez in cell 0, at a Courant number of 0.5, and writes what ez is at `probe` after each
// step. Axes that a scene lacks have one cell.
void hear_in_vacuum(const int shape[3], const int probe[3], const double *pulses, int steps, double *heard);

// One float array of a result.
typedef struct {
  GmDense dense;
  int64_t count;
} Cells;

Cells cells_at(const TestExecutor *on, const GmValue *result, const char *path);

// Fails the test at a cell that is outside or not finite.
double cell(Cells cells, int64_t index);

// The largest size among every `stride`-th cell from `first` on.
double peak(Cells cells, int64_t first, int64_t stride);

#define assert_below(value, limit)                                                                           \
  if (!((value) < (limit)))                                                                                  \
  fail_msg("%s is %g, not below %g", #value, (double)(value), (double)(limit))

#endif
