// --help and the reference page, from the method table.
#ifndef GPUMAT_CLIENT_CLI_HELP_H
#define GPUMAT_CLIENT_CLI_HELP_H

#include "protocol/methods.h"

#include <stdio.h>

void help_overview(FILE *file);
void help_method(FILE *file, const GmMethod *method);
void help_markdown(FILE *file);

#endif
