// What a reduction's kernels are told. Compiled into the worker and into those kernels.
//
// The array is seen as outer x length x inner, and folded along `length`, so there are outer x inner outputs.
// Each output's cells are split into `pieces`. With one piece, the first kernel writes the results; with
// more, it writes a summary of each, and the kernel `merge` folds those in a fixed order.
// For a whole array on the GPU, the last block to finish does that instead, which saves a launch.
#ifndef GPUMAT_GPU_JOBS_REDUCE_ARGS_H
#define GPUMAT_GPU_JOBS_REDUCE_ARGS_H

enum {
  FEW_SKIPS = 4,      // more than these are found by binary search
  SUMMARY_BYTES = 96, // the most that a Summary takes
  STRIP_CELLS = 512   // columns that a CPU thread folds at once
};

// `real` for a float array; otherwise `integer`, which holds the bits of a uint64.
typedef union {
  double real;
  long long integer;
} SkipValue;

// An element for each output; NULL where the method does not return it.
typedef struct {
  long long *count;
  void *least, *greatest; // of x's type
  long long *least_at, *greatest_at;
  void *sum; // float64, int64 or uint64
  double *mean, *deviation;
  long long *reader; // counted through the grid; -1 where there is no winner
} ReduceOutputs;

// What one block, or one CPU thread, found among the outputs that it wrote.
typedef struct {
  long long used, overflows;
} Tally;

typedef struct {
  const void *x, *mask;
  const Status *status;
  long long outer, length, inner;
  SkipValue few_skips[FEW_SKIPS];
  const SkipValue *skips; // ascending
  long long skip_count;
  long long pieces;
  long long first_unit, end_unit; // a unit is one piece of the outputs that are folded together
  long long tiles;    // columns: how many such sets of outputs there are (on the CPU, for each outer)
  int group_shift;    // rows and merge: 2^this threads share an output
  int across, down;   // columns: threads side by side and above each other (on the CPU, cells)
  int piece_rows;     // on the CPU
  void *partials;     // pieces x outputs summaries
  unsigned *finished; // blocks, if the last of them is to do the merging; otherwise NULL
  // For an array that arrives in windows, see windows.c.
  long long from, to; // along `length`, not counting a row's head
  void *carried;      // each thread's unsettled summaries, between one window and the next
  int skew;           // rows: how far past a pack's start the first row lies in the whole array
  Tally *tallies;
  unsigned *signal; // see job_signal; only for a grid of one block
  ReduceOutputs out;
} ReduceArgs;

#endif
