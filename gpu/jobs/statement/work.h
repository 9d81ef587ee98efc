// What every team kernel's argument starts with. Compiled into the worker and into kernels.
#ifndef GPUMAT_GPU_JOBS_STATEMENT_WORK_H
#define GPUMAT_GPU_JOBS_STATEMENT_WORK_H

// Room for one thread's or block's part of a fold.
typedef struct {
  unsigned long long words[4];
} Share;

// Where the blocks of a grid, or the CPU's threads, meet.
typedef struct {
  unsigned *arrivals; // zero at each launch
  Share *shares;      // two for each block or thread, used in turn
} Meeting;

typedef struct {
  Frame frame;
  Meeting meeting;
  long long first_item, end_item;
  long long teams; // threads beyond these teams find nothing to do
} Work;

#endif
