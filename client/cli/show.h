// Prints a result for people to read. Only on a terminal are arrays abridged and rounded.
#ifndef GPUMAT_CLIENT_CLI_SHOW_H
#define GPUMAT_CLIENT_CLI_SHOW_H

#include "client/cli/job.h"
#include "client/cli/saves.h"

bool show_result(GpumatReply *reply, const Job *job, const Saves *saves, GmError *error);

#endif
