// What the command says on standard error: notes, errors and progress.
#ifndef GPUMAT_CLIENT_CLI_REPORT_H
#define GPUMAT_CLIENT_CLI_REPORT_H

#include "client/lib/gpumat.h"
#include "protocol/value.h"

#include <stdio.h>

// Shows control characters as ?, so that no file or name can steer the terminal. Line ends pass if `lines`.
void print_safely(FILE *file, GmText text, bool lines);

void report_note(const char *text);
void report_error(const GpumatError *error);

typedef struct {
  bool on_terminal; // one line is then redrawn, and only for a job that takes a while
  bool drawn;
  double started;
} ProgressLine;

ProgressLine progress_start(void);
void progress_show(void *line, uint32_t id, int64_t done, int64_t total, double residual);
void progress_end(const ProgressLine *line);

#endif
