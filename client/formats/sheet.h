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

typedef struct {
  const char *text;
  int64_t start; // in values
  int64_t cells;
  int64_t filled; // up to the last cell that is not empty
} SheetRow;

// A whole number that its double only comes near.
typedef struct {
  int64_t position, value;
} ExactCell;

typedef struct {
  double *values; // NaN for all but numbers
  SheetRow *rows;
  SheetColumn *columns;
  ExactCell *exact; // in order of position
  size_t value_count, row_count, column_count, exact_count;
  size_t value_capacity, row_capacity, column_capacity, exact_capacity;
} Sheet;

bool sheet_read(const Source *source, Cursor cursor,
                Sheet *sheet); // into zeros; free it even after a failure
void sheet_free(Sheet *sheet);

#endif
