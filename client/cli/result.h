// A result's values, in the types that the writers take.
#ifndef GPUMAT_CLIENT_CLI_RESULT_H
#define GPUMAT_CLIENT_CLI_RESULT_H

#include "client/lib/gpumat.h"
#include "protocol/array.h"

bool result_is_numeric(const GpumatValue *value); // an array, a number, or a list of numbers
bool result_dense(GpumatReply *reply, const GpumatValue *value, GmDense *dense, GmError *error);
GmText result_text(const GpumatValue *value);

// Whether an entry of the result is only the count of its descriptors, which users never see.
bool result_is_hidden(const GpumatReply *reply, const GpumatValue *map, size_t index);

#endif
