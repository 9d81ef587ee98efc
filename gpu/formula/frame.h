// A checked formula's run-time values. Compiled into the worker and into every formula's kernel, so that
// sizes and number inputs can change without a new compile.
#ifndef GPUMAT_GPU_FORMULA_FRAME_H
#define GPUMAT_GPU_FORMULA_FRAME_H

enum { MAX_AXES = 4, MAX_ARRAYS = 128, MAX_DIMENSIONS = 48, MAX_NUMBERS = 64 };

// A solver's residual starts at 1, and has diverged beyond this.
enum { LARGEST_RESIDUAL = 1000000 };

// Status.kind. Status.site is that of an expression.
enum { FAULT_AT_SITE, FAULT_NOT_READY, FAULT_DIVERGED };

typedef union {
  long long integer;
  double real;
} Number;

typedef struct {
  void *data[MAX_ARRAYS];
  long long size[MAX_DIMENSIONS]; // the largest over the batch, which strides use
  Number number[MAX_NUMBERS];
  long long batch[MAX_AXES]; // the length of each batch axis
  long long items;
  unsigned long long seed;
  long long first[MAX_AXES],
      whole[MAX_AXES];      // where this piece starts in the whole batch, and that one's lengths
  const long long *records; // how many entries each item's records have, once it has stopped
  Status *status;
} Frame;

#endif
