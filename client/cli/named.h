// --names: a result written as the table that would be printed, for a spreadsheet to open.
#ifndef GPUMAT_CLIENT_CLI_NAMED_H
#define GPUMAT_CLIENT_CLI_NAMED_H

#include "client/cli/job.h"
#include "client/formats/output.h"

// `value` is an array of at least one axis.
bool named_write(const Output *output, const Job *job, GpumatReply *reply, const char *key,
                 const GpumatValue *value, GmError *error);

#endif
