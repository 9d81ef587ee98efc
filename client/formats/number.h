// Numbers as text, both ways, with no loss.
#ifndef GPUMAT_CLIENT_FORMATS_NUMBER_H
#define GPUMAT_CLIENT_FORMATS_NUMBER_H

#include "protocol/dtype.h"

typedef struct {
  double real;     // correctly rounded
  bool is_integer; // written in digits alone, and within 64 bits
  bool negative;
  uint64_t magnitude; // if is_integer
} Number;

// Reads a number at the start of `text`, which must end in a NUL somewhere. `point` is the decimal mark; the
// exponent may be Fortran's D; inf, infinity and nan count. Returns where it ends, or NULL if there is none.
const char *number_scan(const char *text, char point, Number *number);

// How a row of plain numbers is written. ' ' as the separator is any run of spaces and tabs.
typedef struct {
  char separator, point;
  bool only_whole; // in this file a decimal mark needs a second look
} RunStyle;

// Reads up to `most` numbers in a row, each followed by a separator or a line end, and moves *at past them.
// It stops before any other cell, and before a whole number that a double may not hold. Returns how many it
// read.
size_t number_scan_run(const char **at, RunStyle style, double *values, size_t most, bool *ends_line);

// Reads up to `most` whole lines that start before `end` and are each such a run of `width` numbers.
size_t number_scan_rows(const char **at, const char *end, RunStyle style, size_t width, double *values,
                        size_t most);

bool number_parse(const char *text, Number *number); // the whole text, with a decimal point
bool number_to_int64(const Number *number, int64_t *value);

// Multiplies by 10^exponent, with three roundings to 64 bits or more. False if that is out of reach.
bool number_scale_widely(long double *value, int64_t exponent);

enum { NUMBER_TEXT_SIZE = 32 };

// The fewest digits that read back as the same value of type `precision`. Both return `text`.
char *number_format(double value, GmDtype precision, char text[NUMBER_TEXT_SIZE]);
char *number_format_element(GmDtype dtype, const void *data, int64_t index, char text[NUMBER_TEXT_SIZE]);

#endif
