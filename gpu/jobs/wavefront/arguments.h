// The arguments of wavefront kernels. Compiled into the worker and into those kernels.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_ARGUMENTS_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_ARGUMENTS_H

// Some items, and of each the fronts or steps in [from, to).
typedef struct {
  Work work;
  long long from, to;
  // For strips only
  long long first_strip, end_strip, strips;
  unsigned long long *ticket;
  unsigned long long *borders; // for each item and row, the cell last passed from one strip to the next
  long long border_rows;
  void *paused; // for each item, strip and lane, what it needs to go on in the next launch
} Front;

// How many steps each strip runs behind the one before it, where a launch ends in mid-table.
enum { STRIP_LAG = 48 };

enum { HAS_NEGATIVE = 1, HAS_NON_FINITE = 2 };

typedef struct {
  const void *data;
  long long count;
  int *findings;
} Survey;

#endif
