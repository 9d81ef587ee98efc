// Every cell of a table's data rows, before it is known which columns are wanted or hold numbers.
#ifndef GPUMAT_CLIENT_FORMATS_SHEET_H
#define GPUMAT_CLIENT_FORMATS_SHEET_H

#include "client/formats/cells.h"
#include "client/formats/source.h"

typedef struct {
  int64_t numbers, texts;
  const char *first_text;  // where that cell starts
  const char *first_doubt; // likewise, for a text that resembles a number
} SheetColumn;

// Rows of one length that follow each other. Most files have a single block.
typedef struct {
  const char *text;    // of the first
  int64_t start;       // in values
  int64_t rows, cells; // the second is for each row
  bool is_odd;         // its first row holds more than plain numbers
  int64_t filled;      // up to the last cell that is not empty
} SheetBlock;

// A whole number that its double only comes near.
typedef struct {
  int64_t position, value;
} ExactCell;

typedef struct {
  double *values; // NaN for all but numbers
  SheetBlock *blocks;
  SheetColumn *columns;
  ExactCell *exact; // in order of position
  char *labels;     // the texts that start rows, each followed by a line end
  size_t label_bytes, label_capacity;
  int64_t label_count;
  const char *last_odd_row; // the last row, if it holds more than plain numbers; else NULL
  int64_t row_count;
  size_t value_count, block_count, column_count, exact_count;
  size_t value_capacity, block_capacity, column_capacity, exact_capacity;
} Sheet;

bool sheet_read(const Source *source, Cursor cursor,
                Sheet *sheet); // into zeros; free it even after a failure
void sheet_free(Sheet *sheet);

#endif
