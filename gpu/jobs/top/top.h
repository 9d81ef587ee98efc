// The best few values of each row: best first, ties to the lowest column, NaN last.
#ifndef GPUMAT_GPU_JOBS_TOP_TOP_H
#define GPUMAT_GPU_JOBS_TOP_TOP_H

#include "gpu/job.h"

typedef struct {
  GmDtype dtype;
  bool is_largest;
  bool skips_self; // row r leaves out column r
  int64_t rows, columns;
  int64_t count;  // winners in each row
  int64_t *index; // rows x count, on the host
  char *values;   // likewise
} Top;

// Sets the last three members, from those before and the job's parameter `top`. Reserves what top_write
// needs, and top_select for so many rows.
bool top_open(Job *job, Top *top, int64_t most_rows);

// Finds the winners of some rows, whose values lie in device memory.
bool top_select(Job *job, const Top *top, int64_t first_row, int64_t rows, const void *values);

// Writes `value` and `index`. The shape is that of the rows, followed by `count`.
bool top_write(Job *job, const Top *top, int rank, const int64_t *shape);

#endif
