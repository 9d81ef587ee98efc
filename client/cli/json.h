// Results and errors as JSON.
#ifndef GPUMAT_CLIENT_CLI_JSON_H
#define GPUMAT_CLIENT_CLI_JSON_H

#include "client/lib/gpumat.h"
#include "protocol/error.h"

#include <stdio.h>

bool json_write_value(FILE *file, GpumatReply *reply, const GpumatValue *value, GmError *error);
void json_write_error(FILE *file, const GpumatError *error);

#endif
