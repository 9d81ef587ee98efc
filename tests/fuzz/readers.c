// Any file is either refused with a message or gives a sound array, which text then carries without loss.
// An input's first byte says how the rest is packed, and its second picks the options.
#include "client/formats/input.h"
#include "client/formats/output.h"
#include "target.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

enum { IMAGE_HEADER = 13, PALETTE_BYTES = 12, LONGEST = 4096 };

static void put_word(FILE *file, uLong word) {
  for (int shift = 24; shift >= 0; shift -= 8)
    fputc((int)(word >> shift & 255), file);
}

static void put_chunk(FILE *file, const char *type, const uint8_t *data, size_t size) {
  put_word(file, size);
  fputs(type, file);
  fwrite(data, 1, size, file);
  put_word(file, crc32(crc32(0, (const Bytef *)type, 4), data, (uInt)size));
}

// Checksums would stop nearly every changed image at the door, so they are made here.
static void put_image(FILE *file, const uint8_t *data, size_t size) {
  uint8_t packed[2 * LONGEST];
  uLongf length = sizeof packed;
  REQUIRE(compress2(packed, &length, data + IMAGE_HEADER, size - IMAGE_HEADER, Z_NO_COMPRESSION) == Z_OK);
  fputs("\x89PNG\r\n\x1a\n", file);
  put_chunk(file, "IHDR", data, IMAGE_HEADER);
  put_chunk(file, "PLTE", (const uint8_t *)"\0\0\0\7\7\7\377\377\377\1\2\3", PALETTE_BYTES);
  put_chunk(file, "IDAT", packed, length);
  put_chunk(file, "IEND", data, 0);
}

static void put_file(FILE *file, uint8_t packing, const uint8_t *data, size_t size) {
  if (packing == 'p' && size >= IMAGE_HEADER) {
    put_image(file, data, size);
  } else if (packing == 'u') {
    for (size_t k = 0; k < size; k++)
      fprintf(file, "%c%c", data[k], 0);
  } else {
    fwrite(data, 1, size, file);
  }
}

static InputOptions options_from(uint8_t choice) {
  static const InputOptions choices[] = {
      {0},
      {.rows = ROWS_SEQUENCES},
      {.rows = ROWS_ANY, .two_axes = true},
      {.columns = "1:,0"},
      {.columns = "b,-1", .header = HEADER_PRESENT, .rows = ROWS_SEQUENCES},
      {.header = HEADER_ABSENT, .separator = ' ', .decimal = ','},
      {.first_line = 2, .last_line = 4},
      {.convert = true, .dtype = GM_INT8},
  };
  return choices[choice % (sizeof choices / sizeof *choices)];
}

static FILE *new_file(void) {
  FILE *file = fdopen(memfd_create("fuzz", MFD_CLOEXEC), "w");
  REQUIRE(file);
  return file;
}

static bool read_and_close(FILE *file, InputOptions options, Input *input) {
  char path[64];
  GmError error = {0};
  REQUIRE(fflush(file) == 0);
  snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
  bool done = input_read(path, &options, input, &error);
  fclose(file);
  REQUIRE(done ? error.code == GM_OK
               : (error.code == GM_BAD_FILE || error.code == GM_OUT_OF_MEMORY) && *error.message);
  return done;
}

static void check_parts(const Input *input) {
  int64_t count = gm_dense_count(&input->values);
  if (input->offsets) {
    REQUIRE(input->offsets[0] == 0 && input->offsets[input->row_count] == count);
    for (int64_t row = 0; row < input->row_count && row < LONGEST; row++)
      REQUIRE(input->offsets[row] <= input->offsets[row + 1]);
  }
  for (int64_t k = 0; input->indices && k < count; k++)
    REQUIRE(input->indices[k] >= 0 && input->indices[k] < input->column_count);
  for (int64_t k = 0; k < input->name_count; k++)
    REQUIRE(input->names[k]);
  REQUIRE(!input->labels || input->labels[input->label_bytes - 1] == '\n');
}

static void check_round_trip(const GmDense *values) {
  int64_t count = gm_dense_count(values);
  if (count == 0 || count > LONGEST)
    return;
  FILE *file = new_file();
  output_array(file, OUTPUT_CSV, values);
  Input again;
  REQUIRE(read_and_close(file, (InputOptions){.separator = ',', .header = HEADER_ABSENT}, &again));
  REQUIRE(gm_dense_count(&again.values) == count);
  for (int64_t k = 0; k < count; k++) {
    double before = gm_load_real(values->dtype, values->data, k);
    double after = gm_load_real(again.values.dtype, again.values.data, k);
    REQUIRE(before == after || (isnan(before) && isnan(after)));
  }
  input_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2 || size > LONGEST)
    return 0;
  FILE *file = new_file();
  put_file(file, data[0], data + 2, size - 2);
  Input input;
  if (read_and_close(file, options_from(data[1]), &input)) {
    check_parts(&input);
    check_round_trip(&input.values);
    input_free(&input);
  }
  return 0;
}
