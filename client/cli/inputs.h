// Decides how each input file of a command is to be read.
#ifndef GPUMAT_CLIENT_CLI_INPUTS_H
#define GPUMAT_CLIENT_CLI_INPUTS_H

#include "client/cli/command.h"
#include "client/formats/input.h"

// What the command's options say about every file.
bool inputs_common_options(const Command *command, InputOptions *common, GmError *error);

// Adds what the job needs of one input: whether its rows may differ in length, and whether it has two axes.
// `formula` may be NULL.
InputOptions inputs_options_for(const Command *command, InputOptions common, const char *formula,
                                const char *name);

#endif
