// Shows the result of `jobs`, a job to a line.
#ifndef GPUMAT_CLIENT_CLI_JOB_LIST_H
#define GPUMAT_CLIENT_CLI_JOB_LIST_H

#include "client/lib/gpumat.h"
#include "protocol/error.h"

bool job_list_print(const GpumatValue *result, GmError *error);

#endif
