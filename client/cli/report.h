// What the command says on standard error: notes and errors.
#ifndef GPUMAT_CLIENT_CLI_REPORT_H
#define GPUMAT_CLIENT_CLI_REPORT_H

#include "client/lib/gpumat.h"
#include "protocol/value.h"

#include <stdio.h>

// Shows control characters as ?, so that no file or name can steer the terminal. Line ends pass if `lines`.
void print_safely(FILE *file, GmText text, bool lines);

void report_note(const char *text);
void report_warning(GmText text);
void report_error(const GpumatError *error);

int terminal_width(int fd); // in characters; 80 if it does not say

#endif
