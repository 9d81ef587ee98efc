// Shows the result of `doctor`, a check to a line.
#ifndef GPUMAT_CLIENT_CLI_DOCTOR_H
#define GPUMAT_CLIENT_CLI_DOCTOR_H

#include "client/lib/gpumat.h"

void doctor_print(const char *socket, const GpumatValue *result);

#endif
