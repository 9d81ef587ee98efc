// --help and the reference page, from the method table.
#ifndef GPUMAT_CLIENT_CLI_HELP_H
#define GPUMAT_CLIENT_CLI_HELP_H

#include "client/cli/command.h"

#include <stdio.h>

void help_overview(FILE *file);
void help_method(FILE *file, const GmMethod *method);
void help_markdown(FILE *file);

// Parts of those, for the other pages. A text is `text`, or a constant.
enum { HELP_LINE_SIZE = 1024 };
const char *help_param_as_typed(const GmParam *param, char text[HELP_LINE_SIZE]);
const char *help_param_meaning(const GmParam *param, char text[HELP_LINE_SIZE]);
const char *help_option_as_typed(const Option *option, char text[HELP_LINE_SIZE]);
const GmMethod *help_command_at(size_t index); // as gm_method_at, without those that only the wire has
size_t help_own_param_count(const GmMethod *method);

#endif
