#include "client/cli/result.h"

#include "client/lib/internal.h"

static bool is_number(const GpumatValue *value) {
  return gpumat_kind(value) >= GPUMAT_BOOL && gpumat_kind(value) <= GPUMAT_REAL;
}

bool result_is_numeric(const GpumatValue *value) {
  if (gpumat_kind(value) != GPUMAT_LIST)
    return gpumat_kind(value) == GPUMAT_ARRAY || is_number(value);
  for (size_t k = 0; k < gpumat_count(value); k++)
    if (!is_number(gpumat_item(value, k)))
      return false;
  return true;
}

bool result_dense(GpumatReply *reply, const GpumatValue *value, GmDense *dense, GmError *error) {
  GpumatArray array;
  GpumatError failure;
  if (gpumat_array(reply, value, &array, &failure))
    return gm_array_import(&array, dense, error);
  gm_fail(error, gm_code_named(failure.code), "%s", failure.message);
  return false;
}

GmText result_text(const GpumatValue *value) {
  GmText text;
  text.bytes = gpumat_text(value, &text.length);
  return text;
}

bool result_is_hidden(const GpumatReply *reply, const GpumatValue *map, size_t index) {
  return map == gpumat_result(reply) && gm_text_equals(result_text(gpumat_key(map, index)), "fds");
}
