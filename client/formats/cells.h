// Splits delimited text into rows and cells, and says what a cell holds.
#ifndef GPUMAT_CLIENT_FORMATS_CELLS_H
#define GPUMAT_CLIENT_FORMATS_CELLS_H

#include "client/formats/number.h"

typedef struct {
  char separator; // ' ' is any run of spaces and tabs
  char decimal;   // 0 if not known: a number may then be in either style
  bool unsure;    // nothing in the file shows that `decimal` is right
} Dialect;

typedef enum {
  CELL_EMPTY,
  CELL_MISSING, // NA and its like
  CELL_NUMBER,
  CELL_TEXT,
  CELL_AMBIGUOUS, // 1,234 where the decimal mark is not sure
  CELL_UNCLOSED   // a quote that never ends
} CellKind;

typedef struct {
  CellKind kind;
  Number number;
  const char *text; // without quotes or padding
  size_t length;
  bool quoted;
} Cell;

// Copy it to look ahead. A line end or a NUL lies at `end`.
typedef struct {
  Dialect dialect;
  const char *at, *end;
  bool in_row;
  const char *comment;  // the last one that cursor_next_row passed, after its mark; or NULL
  int64_t skipped_rows; // blank lines and comments that it passed
} Cursor;

static inline RunStyle run_style(Dialect dialect) {
  bool commas_part = dialect.separator == ',';
  return (RunStyle){dialect.separator, dialect.decimal == ',' && !commas_part ? ',' : '.',
                    commas_part ? dialect.decimal == ',' : dialect.unsure};
}

// Moves past what is left of this row, blank lines and comments. False at the end of the text.
bool cursor_next_row(Cursor *cursor);
bool cursor_next_cell(Cursor *cursor, Cell *cell); // false at the end of the row

// Takes the plain numbers that come next in the row, far faster than cell by cell. Returns how many.
static inline size_t cursor_next_numbers(Cursor *cursor, double *values, size_t most) {
  bool ends_line;
  size_t count = number_scan_run(&cursor->at, run_style(cursor->dialect), values, most, &ends_line);
  cursor->in_row = !ends_line;
  return count;
}

const char *line_after(const char *at, const char *end);

// Whether it is a number under this decimal mark, perhaps with its thousands grouped.
bool cell_reads_as(const Cell *cell, char decimal, Number *number);

// Whether a text is a number in all but form, such as $5, 12% or (3.5), and so no label.
bool cell_resembles_number(const Cell *cell);
bool cell_is_one_of(const Cell *cell, const char *const *words); // in any case; the list ends with NULL
size_t cell_copy_text(const Cell *cell, char *to); // with doubled quotes undone, and no NUL added
int cell_shown_length(const Cell *cell);           // for %.*s in a message

#endif
