#include "client/cli/json.h"

#include "client/cli/result.h"
#include "client/formats/output.h"

#include <inttypes.h>
#include <string.h>

static bool write_items(FILE *file, GpumatReply *reply, const GpumatValue *value, GmError *error) {
  bool is_map = gpumat_kind(value) == GPUMAT_MAP;
  const char *separator = "";
  fputc(is_map ? '{' : '[', file);
  for (size_t k = 0; k < gpumat_count(value); k++) {
    if (result_is_hidden(reply, value, k))
      continue;
    fputs(separator, file);
    separator = ", ";
    if (is_map) {
      json_write_text(file, result_text(gpumat_key(value, k)));
      fputs(": ", file);
    }
    if (!json_write_value(file, reply, gpumat_item(value, k), error))
      return false;
  }
  fputc(is_map ? '}' : ']', file);
  return true;
}

bool json_write_value(FILE *file, GpumatReply *reply, const GpumatValue *value, GmError *error) {
  GmDense array;
  switch (gpumat_kind(value)) {
  case GPUMAT_NIL:
    fputs("null", file);
    return true;
  case GPUMAT_TEXT:
    json_write_text(file, result_text(value));
    return true;
  case GPUMAT_LIST:
  case GPUMAT_MAP:
    return write_items(file, reply, value, error);
  default:
    if (!result_dense(reply, value, &array, error))
      return false;
    output_array(file, OUTPUT_JSON, &array);
    return true;
  }
}

static void write_text_entry(FILE *file, const char *before, const char *key, const char *text) {
  fprintf(file, "%s\"%s\": ", before, key);
  json_write_text(file, gm_text_of(text));
}

static void write_unless_zero(FILE *file, const char *key, int64_t value) {
  if (value)
    fprintf(file, ", \"%s\": %" PRId64, key, value);
}

void json_write_error(FILE *file, const GpumatError *error) {
  write_text_entry(file, "{\"error\": {", "code", error->code);
  write_text_entry(file, ", ", "message", error->message);
  fprintf(file, ", \"retry\": %s", error->retry ? "true" : "false");
  write_unless_zero(file, "line", error->line);
  write_unless_zero(file, "column", error->column);
  write_unless_zero(file, "step", error->step);
  if (*error->cuda.launch || *error->cuda.sync) {
    write_text_entry(file, ", \"cuda\": {", "launch", error->cuda.launch);
    write_text_entry(file, ", ", "sync", error->cuda.sync);
    write_text_entry(file, ", ", "kernel", error->cuda.kernel);
    fprintf(file, ", \"number\": %d, \"sticky\": %s}", error->cuda.number,
            error->cuda.sticky ? "true" : "false");
  }
  fputs("}}\n", file);
}
