#include "client/formats/input.h"

#include "client/formats/columns.h"
#include "client/formats/grid.h"
#include "client/formats/image.h"
#include "client/formats/market.h"
#include "client/formats/npy.h"
#include "client/formats/sequences.h"
#include "client/formats/table.h"
#include "protocol/memfd.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Formats that would otherwise be taken for a table, or be refused with no hint of why.
static const struct {
  const char *start, *what;
} foreign_formats[] = {
    {"PK\3\4", "a zip archive, such as .xlsx or .npz"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook"},
    {"\xff\xd8\xff", "a JPEG image"},
    {"\x89HDF", "an HDF5 file"},
    {"MATLAB ", "a MATLAB file"},
    {"PAR1", "a Parquet file"},
    {"\xfd"
     "7zXZ",
     "compressed with xz"},
    {"BZh", "compressed with bzip2"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd"},
    {"[[", "a nested list"},
    {"{", "a JSON object"},
};

void input_free(Input *input) {
  if (input->values.fd >= 0)
    close(input->values.fd);
  free(input->memory);
  free(input->offsets);
  free(input->indices);
  free(input->labels);
  names_free(input->names, input->name_count);
  *input = (Input){.values.fd = -1};
}

static void replace_values(Input *input, void *memory) {
  if (input->values.fd >= 0)
    close(input->values.fd);
  free(input->memory);
  input->values.data = input->memory = memory;
  input->values.fd = -1;
  input->values.offset = 0;
}

static bool bring_into_memory(const Source *source, Input *input) {
  if (input->values.fd < 0)
    return true;
  int64_t bytes = gm_dense_bytes(&input->values);
  void *memory = malloc((size_t)bytes + 1);
  bool done =
      memory ? gm_dense_copy(&input->values, 0, bytes, memory, source->error) : gm_fail_memory(source->error);
  replace_values(input, memory);
  return done;
}

static bool gather_columns(const Source *source, const Picks *picks, Input *input) {
  GmDense *values = &input->values;
  size_t size = gm_dtype_size(values->dtype);
  char *memory = calloc((size_t)values->shape[0] + 1, picks->count * size), *to = memory;
  if (!memory)
    return gm_fail_memory(source->error);
  for (int64_t row = 0; row < values->shape[0]; row++)
    for (size_t k = 0; k < picks->count; k++, to += size)
      memcpy(to, (const char *)values->data + (size_t)(row * values->shape[1] + picks->columns[k]) * size,
             size);
  replace_values(input, memory);
  values->shape[1] = (int64_t)picks->count;
  return true;
}

static bool pick_array_columns(const Source *source, Input *input) {
  if (!source->options->columns)
    return true;
  if (input->values.rank != 2)
    return source_fail(source, 0, 0, "--columns needs an array of 2 axes, and this has %d",
                       input->values.rank);
  Picks picks = {0};
  bool done = picks_parse(source, &(Heading){0}, input->values.shape[1], &picks) &&
              bring_into_memory(source, input) && gather_columns(source, &picks, input);
  free(picks.columns);
  return done;
}

// A float may round, but not overflow; an integer must be exact.
static bool store_if_it_fits(GmDtype dtype, void *to, int64_t index, double value) {
  if (gm_dtype_is_float(dtype)) {
    gm_store_real(dtype, to, index, value);
    return !isfinite(value) || isfinite(gm_load_real(dtype, to, index));
  }
  if (!(value >= -0x1p63 && value < 0x1p64))
    return false;
  gm_store_integer(dtype, to, index, value < 0 ? (int64_t)value : (int64_t)(uint64_t)value);
  return gm_load_real(dtype, to, index) == value;
}

static bool convert(const Source *source, Input *input) {
  GmDtype from = input->values.dtype, to = source->options->dtype;
  if (source->options->takes_numbers && input_is_number(input) &&
      (!source->options->convert || gm_dtype_is_float(to)))
    return bring_into_memory(source, input);
  if (!source->options->convert || !gm_dtype_is_float(from) || from == to)
    return true;
  if (!bring_into_memory(source, input))
    return false;
  int64_t count = gm_dense_count(&input->values);
  void *memory = calloc((size_t)count + 1, gm_dtype_size(to));
  if (!memory)
    return gm_fail_memory(source->error);
  for (int64_t k = 0; k < count; k++) {
    double value = gm_load_real(from, input->values.data, k);
    if (!store_if_it_fits(to, memory, k, value)) {
      char text[NUMBER_TEXT_SIZE];
      free(memory);
      return source_fail(source, 0, 0, "it holds %s, which %s cannot; choose another --dtype",
                         number_format(value, from, text), gm_dtype_name(to));
    }
  }
  replace_values(input, memory);
  input->values.dtype = to;
  return true;
}

static bool check_not_foreign(const Source *source) {
  for (size_t k = 0; k < sizeof foreign_formats / sizeof *foreign_formats; k++)
    if (strncmp(source->bytes, foreign_formats[k].start, strlen(foreign_formats[k].start)) == 0)
      return source_fail(source, 0, 0, "it is %s, which cannot be read; save the array as .npy or .csv",
                         foreign_formats[k].what);
  return true;
}

static bool read_table(Source *source, Input *input) {
  GmDense *values = &input->values;
  if (!table_read(source, input))
    return false;
  if (values->rank == 2 && !source->options->two_axes && (values->shape[0] == 1 || values->shape[1] == 1)) {
    input->is_column = values->shape[0] > 1;
    values->shape[0] *= values->shape[1];
    values->rank = 1;
  }
  return true;
}

static bool read_any(Source *source, Input *input) {
  if (npy_take_descriptor(source, input))
    return pick_array_columns(source, input);
  if (!source_load(source))
    return false;
  if (npy_matches(source))
    return npy_read(source, input) && pick_array_columns(source, input);
  if (image_matches(source))
    return image_read(source, input) && pick_array_columns(source, input);
  // Both before and after, since decoding would change the mark of a binary format.
  if (!check_not_foreign(source) || !source_decode(source) || !check_not_foreign(source))
    return false;
  if (market_matches(source))
    return market_read(source, input);
  if (sequences_match(source))
    return sequences_read(source, input);
  if (grid_matches(source))
    return grid_read(source, input) && pick_array_columns(source, input);
  return read_table(source, input);
}

bool input_read(const char *path, const InputOptions *options, Input *input, GmError *error) {
  *input = (Input){.values.fd = -1};
  Source source;
  bool done =
      source_open(&source, path, options, error) && read_any(&source, input) && convert(&source, input);
  source_close(&source);
  if (!done)
    input_free(input);
  return done;
}

char *input_read_text(const char *path, GmError *error) {
  Source source;
  const InputOptions options = {0};
  char *text = NULL;
  if (source_open(&source, path, &options, error) && source_load(&source) && source_decode(&source) &&
      (strlen(source.bytes) == source.size || source_fail(&source, 0, 0, "it is not a text file"))) {
    text = source.bytes;
    source.bytes = NULL;
  }
  source_close(&source);
  return text;
}
