// Turns a plain number, or nested lists of them, into a dense array.
#ifndef GPUMAT_PROTOCOL_PLAIN_LIST_H
#define GPUMAT_PROTOCOL_PLAIN_LIST_H

#include "protocol/array.h"

// All booleans give bool, all integers int64 (uint64 if one needs it), anything else float64.
bool gm_plain_list_read(msgpack_zone *zone, const GmValue *value, const char *what, GmDense *dense,
                        GmError *error);

#endif
