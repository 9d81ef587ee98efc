#include "client/formats/grid.h"

#include "client/formats/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char space[] = " \t\r\n";

typedef enum { KEY_COLUMNS, KEY_ROWS, KEY_NO_DATA, KEY_COUNT = 10 } Key;
static const char *const keys[KEY_COUNT] = {"ncols",     "nrows",     "nodata_value", "xllcorner",
                                            "yllcorner", "xllcenter", "yllcenter",    "cellsize",
                                            "dx",        "dy"};

static const char *skip_space(const char *at) {
  while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
    at++;
  return at;
}

static Key key_at(const char *at) {
  size_t length = strcspn(at, space);
  Key key = 0;
  while (key < KEY_COUNT && (strlen(keys[key]) != length || strncasecmp(at, keys[key], length) != 0))
    key++;
  return key;
}

// Some programs write their locale's decimal comma, and no grid groups its thousands.
static const char *scan_value(const char *at, Number *number) {
  const char *end = number_scan(at, '.', number);
  if (end && *end == ',')
    end = number_scan(at, ',', number);
  return end && (!*end || skip_space(end) > end) ? skip_space(end) : NULL;
}

static bool refuse_word(const Source *source, const char *at) {
  size_t length = strcspn(at, space);
  return source_fail(source, source_line(source, at), 0, "'%.*s' is not a number",
                     length < 60 ? (int)length : 60, at);
}

bool grid_matches(const Source *source) {
  const char *at = skip_space(source->bytes);
  Number number;
  return key_at(at) <= KEY_ROWS && scan_value(skip_space(at + strcspn(at, space)), &number);
}

static bool read_cells(const Source *source, const char *at, double no_data, Input *input) {
  double *cells = input->memory;
  int64_t wanted = gm_dense_count(&input->values), count = 0;
  for (; at < source->bytes + source->size; count++) {
    Number number;
    const char *next = scan_value(at, &number);
    if (!next)
      return refuse_word(source, at);
    if (count < wanted)
      cells[count] = number.real == no_data ? NAN : number.real;
    at = next;
  }
  return count == wanted ||
         source_fail(source, 0, 0, "nrows and ncols call for %" PRId64 " cells, but there are %" PRId64,
                     wanted, count);
}

static bool is_extent(double value) { return value >= 1 && value == floor(value); }

bool grid_read(Source *source, Input *input) {
  double header[KEY_COUNT] = {[KEY_NO_DATA] = -9999}; // the format's default
  const char *at = skip_space(source->bytes);
  for (Key key; (key = key_at(at)) < KEY_COUNT;) {
    Number number;
    const char *value = skip_space(at + strlen(keys[key]));
    if (!(at = scan_value(value, &number)))
      return refuse_word(source, value);
    header[key] = number.real;
  }
  double rows = header[KEY_ROWS], columns = header[KEY_COLUMNS];
  if (!is_extent(rows) || !is_extent(columns))
    return source_fail(source, 0, 0, "a grid needs nrows and ncols, as whole numbers above 0");
  if (rows * columns > (double)source->size)
    return source_fail(source, 0, 0, "it is too short for %g rows of %g cells", rows, columns);
  if (!(input->memory = calloc((size_t)(rows * columns), sizeof(double))))
    return gm_fail_memory(source->error);
  input->values =
      (GmDense){GM_FLOAT64, 2, {(int64_t)rows, (int64_t)columns}, .data = input->memory, .fd = -1};
  return read_cells(source, at, header[KEY_NO_DATA], input);
}
