// Reads an array from a file, whose format is told by its content. Where a file could be read in two ways,
// the error or a note names the line and the option that settles it.
#ifndef GPUMAT_CLIENT_FORMATS_INPUT_H
#define GPUMAT_CLIENT_FORMATS_INPUT_H

#include "protocol/array.h"

typedef enum { HEADER_GUESS, HEADER_PRESENT, HEADER_ABSENT } HeaderChoice;

typedef enum {
  ROWS_EQUAL,    // rows of unequal length are an error
  ROWS_ANY,      // they make a ragged array
  ROWS_SEQUENCES // and empty cells at the end of a row are padding, as a spreadsheet saves it
} RowRule;

// All zeros asks for every guess.
typedef struct {
  const char *columns; // names, numbers and a:b slices, separated by commas
  HeaderChoice header;
  char separator;                // ' ' is any run of spaces and tabs
  char decimal;                  // '.' or ','
  int64_t first_line, last_line; // from 1, ends included
  RowRule rows;
  bool two_axes; // a single row or column of text stays 2-D
  bool convert;  // a float array becomes `dtype`
  GmDtype dtype;
  bool takes_numbers;                            // see input_is_number
  void (*note)(void *context, const char *text); // hears what was left out or assumed
  void *context;
} InputOptions;

// It owns its memory and descriptor.
typedef struct {
  GmDense values;
  int64_t *offsets; // for a ragged array, row_count + 1 of them; else NULL
  int64_t row_count;
  int32_t *indices; // for a sparse matrix, each value's column, and `offsets` is its indptr; else NULL
  int64_t column_count;
  char **names; // of the columns, or NULL
  int64_t name_count;
  char *labels; // the names of the rows, each followed by a line end; or NULL
  size_t label_bytes;
  bool is_column; // a vector whose elements were rows, so that `labels` name them and not the whole
  void *memory;   // holds values.data
} Input;

// "-" is standard input. On failure there is nothing to free.
bool input_read(const char *path, const InputOptions *options, Input *input, GmError *error);
void input_free(Input *input);

// A float64 with no axes, as a formula's scalar is saved. With `takes_numbers` it is read into memory, and no
// narrower float type rounds it.
static inline bool input_is_number(const Input *input) {
  return input->values.rank == 0 && input->values.dtype == GM_FLOAT64;
}

// A whole text file as UTF-8, for the caller to free.
char *input_read_text(const char *path, GmError *error);

#endif
