// Arrays as tables, with the names of their rows and columns where the inputs gave any.
#ifndef GPUMAT_CLIENT_CLI_BLOCK_H
#define GPUMAT_CLIENT_CLI_BLOCK_H

#include "client/cli/aligned.h"
#include "client/cli/labels.h"

enum { MOST_VECTORS = 16 };

typedef enum {
  DIGITS_FEW,      // for a terminal
  DIGITS_SHORTEST, // that read back as the same value of the array's own type
  DIGITS_EXACT     // that read back as the same float64
} Digits;

// Vectors of one length, side by side; or a single array of more axes.
typedef struct {
  GmDense arrays[MOST_VECTORS];
  GmText keys[MOST_VECTORS];
  int count;
  Digits digits;
  char *const *names[2]; // of the rows and of a matrix's columns, or NULL to number them
} Block;

// Finds the names that suit its shape. `is_main` tells whether it holds the result's `value`.
void block_name(Block *block, const Job *job, const Names *names, bool is_main);
Aligned block_table(const Block *block); // of an array of at least one axis; the block must outlive it

GmText block_element(Digits digits, const GmDense *array, int64_t index, char room[NUMBER_TEXT_SIZE]);

#endif
