// Element types, under NumPy's names.
#ifndef GPUMAT_PROTOCOL_DTYPE_H
#define GPUMAT_PROTOCOL_DTYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  GM_BOOL,
  GM_INT8,
  GM_INT16,
  GM_INT32,
  GM_INT64,
  GM_UINT8,
  GM_UINT16,
  GM_UINT32,
  GM_UINT64,
  GM_FLOAT16,
  GM_FLOAT32,
  GM_FLOAT64,
  GM_DTYPE_COUNT
} GmDtype;

const char *gm_dtype_name(GmDtype dtype);
bool gm_dtype_named(const char *name, size_t length, GmDtype *dtype);
size_t gm_dtype_size(GmDtype dtype);
bool gm_dtype_is_float(GmDtype dtype);
bool gm_dtype_is_unsigned(GmDtype dtype); // bool too

// Element access at any alignment. The integer forms are for integer and bool types, and wrap; the real forms
// load from any type and store to float types. Any nonzero byte of a bool loads as 1.
int64_t gm_load_integer(GmDtype dtype, const void *data, int64_t index);
double gm_load_real(GmDtype dtype, const void *data, int64_t index);
void gm_store_integer(GmDtype dtype, void *data, int64_t index, int64_t value);
void gm_store_real(GmDtype dtype, void *data, int64_t index, double value);

#endif
