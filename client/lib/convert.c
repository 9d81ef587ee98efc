// Between the public types, whose layout is fixed, and the protocol's own.
#include "client/lib/internal.h"

#include <stdio.h>
#include <string.h>

_Static_assert((int)GPUMAT_MAX_RANK == (int)GM_MAX_RANK, "shapes are copied whole");

void gm_error_export(const GmError *from, GpumatError *to) {
  if (!to)
    return;
  *to = (GpumatError){.retry = from->retry,
                      .line = from->line,
                      .column = from->column,
                      .step = from->step,
                      .cuda = {.number = from->cuda.number, .sticky = from->cuda.sticky}};
  snprintf(to->code, sizeof to->code, "%s", gm_code_name(from->code));
  snprintf(to->message, sizeof to->message, "%s", from->message);
  snprintf(to->cuda.launch, sizeof to->cuda.launch, "%s", from->cuda.launch);
  snprintf(to->cuda.sync, sizeof to->cuda.sync, "%s", from->cuda.sync);
  snprintf(to->cuda.kernel, sizeof to->cuda.kernel, "%s", from->cuda.kernel);
}

GpumatArray gm_array_export(const GmDense *dense) {
  GpumatArray array = {.dtype = gm_dtype_name(dense->dtype), .rank = dense->rank, .data = dense->data};
  memcpy(array.shape, dense->shape, sizeof array.shape);
  return array;
}

bool gm_array_import(const GpumatArray *array, GmDense *dense, GmError *error) {
  *dense = (GmDense){.rank = array->rank, .data = array->data, .fd = -1};
  memcpy(dense->shape, array->shape, sizeof dense->shape);
  if (!array->dtype || !gm_dtype_named(array->dtype, strlen(array->dtype), &dense->dtype))
    return gm_fail(error, GM_BAD_REQUEST, "`%s` is no element type; use a name such as float64 or int32",
                   array->dtype ? array->dtype : "");
  if (array->rank < 0 || array->rank > GM_MAX_RANK)
    return gm_fail(error, GM_BAD_REQUEST, "an array has 0 to %d axes, not %d", GM_MAX_RANK, array->rank);
  for (int axis = 0; axis < array->rank; axis++)
    if (array->shape[axis] < 0)
      return gm_fail(error, GM_BAD_REQUEST, "axis %d of an array has a negative length", axis);
  int64_t bytes;
  return gm_shape_bytes(dense->dtype, dense->rank, dense->shape, &bytes) ||
         gm_fail(error, GM_TOO_LARGE, "an array's size in bytes does not fit 64 bits");
}
