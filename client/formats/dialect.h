// Finds how a table is written: its separator and its decimal mark.
#ifndef GPUMAT_CLIENT_FORMATS_DIALECT_H
#define GPUMAT_CLIENT_FORMATS_DIALECT_H

#include "client/formats/cells.h"
#include "client/formats/input.h"

// What one row holds.
typedef struct {
  int64_t cells;
  int64_t filled; // up to the last cell that is not empty
  int64_t numbers, texts, missing;
} RowSummary;

RowSummary row_summarize(Cursor *cursor); // reads the row that the cursor has started

// Starts the next of the first rows, on which guesses rest. `taken` counts them, from 0.
bool sample_next_row(Cursor *cursor, const char *start, int *taken);

// Sets the cursor's separator, and passes a first line such as "sep=;".
void dialect_guess_separator(Cursor *cursor, const InputOptions *options);

// Sets its decimal mark, by the first number from here on that can be read in only one way.
void dialect_guess_decimal(Cursor *cursor, const InputOptions *options);

#endif
