// Writes arrays to files that appear whole or not at all.
#ifndef GPUMAT_CLIENT_FORMATS_OUTPUT_H
#define GPUMAT_CLIENT_FORMATS_OUTPUT_H

#include "protocol/array.h"

#include <limits.h>
#include <stdio.h>

typedef enum { OUTPUT_NPY, OUTPUT_CSV, OUTPUT_TSV, OUTPUT_TXT, OUTPUT_JSON, OUTPUT_PNG } OutputFormat;

typedef struct {
  const char *path;
  OutputFormat format;
  FILE *file;               // between output_begin and output_end
  char target[PATH_MAX];    // the path, with links followed
  char temporary[PATH_MAX]; // not empty while such a file exists, so that a signal handler can remove it
} Output;

// Finds the format by the path's ending, and tries whether the file could be written. It leaves nothing
// behind.
bool output_prepare(Output *output, const char *path, GmError *error);
bool output_begin(Output *output, GmError *error);
bool output_end(Output *output, GmError *error); // keeps the file unless there is, or it meets, an error

char output_separator(OutputFormat format); // of a text format

// Text has a line for each run along the last axis, and for each element of a vector.
void output_array(FILE *file, OutputFormat format, const GmDense *array);
void output_row(FILE *file, OutputFormat format, const GmDense *array, int64_t from, int64_t count);

void json_write_text(FILE *file, GmText text);

#endif
