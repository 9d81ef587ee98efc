// The arguments of the bit-parallel kernels. Compiled into the worker and into those kernels.
#ifndef GPUMAT_GPU_JOBS_EDIT_ARGUMENTS_H
#define GPUMAT_GPU_JOBS_EDIT_ARGUMENTS_H

enum { BIT_THREADS = 128, MOST_WORDS = 8 };

// An input's letters as bit planes: for each 32 of them, a word for each bit of their codes.
typedef struct {
  const unsigned *planes;
  const long long *offsets; // NULL if every item has this length:
  long long length;
  long long first_item, items; // of the block
  long long score_stride;
} BitSide;

typedef struct {
  BitSide pattern, text;
  int is_zipped;
  const unsigned *order;       // the text's items, longest first; NULL for their own order
  long long from, to;          // the pairs of this slice
  unsigned long long *carries; // for each 32 letters of text and each thread
  long long *scores;
  const Status *status;
} BitPairs;

#endif
