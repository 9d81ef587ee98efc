// Arrays as they travel: inline, by descriptor or by name; dense, ragged or sparse.
#ifndef GPUMAT_PROTOCOL_ARRAY_H
#define GPUMAT_PROTOCOL_ARRAY_H

#include "protocol/dtype.h"
#include "protocol/error.h"
#include "protocol/message.h"

enum { GM_MAX_RANK = 8 };

typedef struct {
  GmDtype dtype;
  int rank;
  int64_t shape[GM_MAX_RANK];
  const void *data; // inline bytes at any alignment, alive as long as the message; unused if fd >= 0
  int fd;           // borrowed from the message, or -1
  int64_t offset;
  uint64_t kept; // daemon to worker only: a serial number under which these bytes may be cached, or 0
  // The registered buffer that holds the bytes at `offset`, or 0. A client gives its connection's number for
  // it; the daemon gives a worker a serial number, and `fd` too.
  uint64_t buffer;
} GmDense;

typedef enum { GM_DENSE, GM_RAGGED, GM_SPARSE, GM_NAMED } GmArrayForm;

typedef struct {
  GmArrayForm form;
  GmDense values;
  GmDense offsets;  // ragged: offsets; sparse: indptr
  GmDense indices;  // sparse
  int64_t shape[2]; // sparse
  GmText name;      // a kept array; the daemon replaces these before a worker sees them
} GmArray;

// Neither can overflow for an array that gm_array_read accepted.
int64_t gm_dense_count(const GmDense *dense);
int64_t gm_dense_bytes(const GmDense *dense);

// A run of its elements, as an array with one axis. Only the whole is still the kept array.
GmDense gm_dense_run(const GmDense *dense, int64_t first, int64_t count);

// The size of an array of this shape; false if it overflows.
bool gm_shape_bytes(GmDtype dtype, int rank, const int64_t *shape, int64_t *bytes);

// Reads any form, checking all that can be checked without touching a descriptor or the elements. Plain lists
// are converted into the message's zone. `what` names the parameter in errors.
bool gm_array_read(GmMessage *message, const GmValue *value, const char *what, GmArray *array,
                   GmError *error);

// For a formula's input of the form {"matrix": NAME}: the name, or the text of a matrix file. Otherwise NULL.
const GmValue *gm_matrix_input(const GmValue *value);

// The dense arrays that make it up: none for a name, at most three. Returns their number.
int gm_array_parts(GmArray *array, GmDense *parts[3]);

#endif
