// The arguments of wavefront kernels. Compiled into the worker and into those kernels.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_ARGUMENTS_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_ARGUMENTS_H

// The order in which register tiles take a batch: slot = outer place * padded + inner place.
typedef struct {
  const int *order[2]; // the index at each outer and inner place, or null for the place itself
  long long count[2], stride[2];
  long long padded; // the inner count, rounded up so that no block straddles two outer places
} Slots;

// Some items or slots, and of each the fronts or steps in [from, to).
typedef struct {
  Work work;
  long long from, to;
  void *scratch; // the borders between bands or strips; on the CPU, the diagonals
  long long scratch_rows, scratch_columns, scratch_words;
  Slots slots;                // on the CPU, only count[0]: the items
  unsigned long long *ticket; // zero at each launch
  // For lanes only
  int least_letter, letters;
  // For strips only
  long long first_strip, end_strip, strips;
  unsigned *strips_done; // for each item
  void *paused;          // for each item, strip and lane, what it needs to go on in the next launch
} Front;

// How many steps each strip runs behind the one before it, where a launch ends in mid-table.
enum { STRIP_LAG = 48 };

// The CPU pads each diagonal to a multiple of this many cells.
enum { DIAGONAL_PADDING = 16 };

// And it runs this many small tables at once.
enum { ITEMS_ABREAST = 32 };

// The least element, and the greatest after masking. Floats are read as signed integers.
typedef struct {
  long long least, greatest;
} Findings;

typedef struct {
  const void *data;
  long long count, mask;
  Findings *findings;
} Survey;

#endif
