// Prints a table with its columns lined up.
#ifndef GPUMAT_CLIENT_CLI_ALIGNED_H
#define GPUMAT_CLIENT_CLI_ALIGNED_H

#include "client/formats/number.h"
#include "protocol/error.h"
#include "protocol/value.h"

typedef struct {
  int64_t rows, columns; // a row of headings and a column of labels included
  // A number is put in `room`, and a name never is.
  GmText (*cell)(const void *context, int64_t row, int64_t column, char room[NUMBER_TEXT_SIZE]);
  const void *context;
  int indent;
  bool abridge_rows,
      abridge_columns; // show only the first and last few of many rows, and the columns that fit
  bool ends_with_text; // the last column lies to the left
} Aligned;

bool aligned_print(const Aligned *table, GmError *error);

#endif
