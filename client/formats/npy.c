#include "client/formats/npy.h"

#include "protocol/memfd.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = 6, SHORT_PREFIX = 10, LONG_PREFIX = 12, USUAL_HEADER = 4096, ALIGNMENT = 64 };

typedef struct {
  GmDense array; // offset is where the elements start
  bool big_endian, fortran;
  bool is_long_double; // the array is then the float64 one that it becomes
  char descr[32];
} Header;

static char kind_of(GmDtype dtype) {
  return (char)(dtype == GM_BOOL              ? 'b'
                : gm_dtype_is_float(dtype)    ? 'f'
                : gm_dtype_is_unsigned(dtype) ? 'u'
                                              : 'i');
}

static const char *skip_space(const char *at) { return at + strspn(at, " \t\r\n"); }

// The header is a Python dictionary. Returns the start of a key's value, or NULL.
static const char *find_value(const char *text, const char *key) {
  const char *at = strstr(text, key);
  if (!at || (at[strlen(key)] != '\'' && at[strlen(key)] != '"'))
    return NULL;
  at = skip_space(at + strlen(key) + 1);
  return *at == ':' ? skip_space(at + 1) : NULL;
}

static bool parse_shape(const char *at, GmDense *array) {
  if (*at != '(')
    return false;
  for (at = skip_space(at + 1); *at != ')'; array->rank++) {
    if (!isdigit((unsigned char)*at))
      return false;
    char *end;
    errno = 0;
    int64_t length = strtoll(at, &end, 10);
    if (array->rank < GM_MAX_RANK)
      array->shape[array->rank] = length;
    at = skip_space(end + (*end == 'L')); // as Python 2 wrote it
    if (errno || (*at != ',' && *at != ')'))
      return false;
    at = skip_space(at + (*at == ','));
  }
  return true;
}

static bool parse_type(const char *at, Header *header) {
  bool quoted = *at == '\'' || *at == '"';
  snprintf(header->descr, sizeof header->descr, "%.*s", quoted ? (int)strcspn(at + 1, "'\"") : 7,
           quoted ? at + 1 : "records");
  header->big_endian = header->descr[0] == '>';
  const char *code = header->descr + strspn(header->descr, "<>|=");
  header->is_long_double = strcmp(code, "g") == 0 || (strcmp(code, "f16") == 0 && sizeof(long double) == 16);
  // NumPy writes codes such as f8, but reads its letters and names too.
  static const char letters[GM_DTYPE_COUNT + 1] = "?bhiqBHIQefd";
  for (GmDtype dtype = 0; dtype < GM_DTYPE_COUNT; dtype++) {
    char known[] = {kind_of(dtype), (char)('0' + gm_dtype_size(dtype)), '\0'};
    if (strcmp(code, known) == 0 || strcmp(code, gm_dtype_name(dtype)) == 0 ||
        (*code == letters[dtype] && !code[1]) || (header->is_long_double && dtype == GM_FLOAT64)) {
      header->array.dtype = dtype;
      return true;
    }
  }
  return false;
}

static size_t stored_size(const Header *header) {
  return header->is_long_double ? sizeof(long double) : gm_dtype_size(header->array.dtype);
}

static bool parse_dictionary(const Source *source, const char *text, Header *header) {
  const char *descr = find_value(text, "descr"), *order = find_value(text, "fortran_order");
  const char *shape = find_value(text, "shape");
  header->fortran = order && strncmp(order, "True", 4) == 0;
  if (descr && !parse_type(descr, header))
    return source_fail(source, 0, 0,
                       "its element type, %s, is not bool, an integer or a real float; "
                       "convert it with astype",
                       header->descr);
  if (!descr || !order || !shape || (!header->fortran && strncmp(order, "False", 5) != 0) ||
      !parse_shape(shape, &header->array))
    return source_fail(source, 0, 0, "the .npy header is damaged");
  if (header->array.rank > GM_MAX_RANK)
    return source_fail(source, 0, 0, "it has %d axes, and %d is the most", header->array.rank, GM_MAX_RANK);
  return true;
}

static bool check_size(const Source *source, const Header *header, int64_t file_size) {
  const GmDense *array = &header->array;
  int64_t wanted, held = file_size - array->offset;
  if (!gm_shape_bytes(array->dtype, array->rank, array->shape, &wanted) ||
      __builtin_mul_overflow(wanted, stored_size(header) / gm_dtype_size(array->dtype), &wanted))
    return source_fail(source, 0, 0, "the shape in its .npy header is impossibly large");
  if (held < wanted)
    return source_fail(source, 0, 0,
                       "it is cut short: its shape needs %" PRId64 " bytes, and it holds %" PRId64, wanted,
                       held);
  if (held > wanted)
    source_note(source, "%" PRId64 " bytes after the first array are left out", held - wanted);
  return true;
}

static bool parse_header(const Source *source, const char *bytes, size_t size, Header *header) {
  *header = (Header){.array.fd = -1};
  if (size < LONG_PREFIX)
    return source_fail(source, 0, 0, "the .npy header is cut short");
  int version = (unsigned char)bytes[MAGIC_SIZE];
  if (version < 1 || version > 3)
    return source_fail(source, 0, 0, "version %d of .npy is unknown; 1 to 3 can be read", version);
  size_t prefix = version == 1 ? SHORT_PREFIX : LONG_PREFIX;
  size_t length = (size_t)gm_load_integer(version == 1 ? GM_UINT16 : GM_UINT32, bytes + MAGIC_SIZE + 2, 0);
  if (length > size - prefix)
    return source_fail(source, 0, 0, "the .npy header is cut short");
  char *text = strndup(bytes + prefix, length);
  bool parsed = text ? parse_dictionary(source, text, header) : gm_fail_memory(source->error);
  free(text);
  header->array.offset = (int64_t)(prefix + length);
  return parsed;
}

bool npy_take_descriptor(Source *source, Input *input) {
  char start[USUAL_HEADER];
  if (source->file_size <= GM_INLINE_BYTES || pread(source->fd, start, sizeof start, 0) != sizeof start ||
      memcmp(start, magic, MAGIC_SIZE) != 0)
    return false;
  // Whatever is wrong with the file is reported when it is read in the ordinary way.
  Source quiet = {.name = "", .options = &(InputOptions){0}, .error = &(GmError){0}};
  Header header;
  if (!parse_header(&quiet, start, sizeof start, &header) || header.big_endian || header.fortran ||
      header.is_long_double || !check_size(&quiet, &header, source->file_size) ||
      header.array.offset + gm_dense_bytes(&header.array) != source->file_size)
    return false;
  input->values = header.array;
  input->values.fd = source->fd;
  source->fd = -1;
  return true;
}

bool npy_matches(const Source *source) { return strncmp(source->bytes, magic, MAGIC_SIZE) == 0; }

static void swap_bytes(char *elements, int64_t count, size_t size) {
  for (char *element = elements; count--; element += size)
    for (size_t low = 0, high = size - 1; low < high; low++, high--) {
      char byte = element[low];
      element[low] = element[high];
      element[high] = byte;
    }
}

static void copy_to_row_major(const GmDense *array, const char *from, char *to) {
  int64_t size = (int64_t)gm_dtype_size(array->dtype), index[GM_MAX_RANK] = {0}, stride[GM_MAX_RANK], at = 0;
  for (int axis = 0; axis < array->rank; axis++)
    stride[axis] = axis ? stride[axis - 1] * array->shape[axis - 1] : size;
  for (int64_t left = gm_dense_count(array); left > 0; left--, to += size) {
    memcpy(to, from + at, (size_t)size);
    for (int axis = array->rank - 1; axis >= 0; axis--) {
      at += stride[axis];
      if (++index[axis] < array->shape[axis])
        break;
      at -= stride[axis] * index[axis];
      index[axis] = 0;
    }
  }
}

// The file does not say which kind of long double it holds; like NumPy, this takes it for the machine's own.
static bool narrow_long_doubles(const Source *source, char *elements, int64_t count) {
  for (int64_t k = 0; k < count; k++) {
    long double wide;
    memcpy(&wide, elements + (size_t)k * sizeof wide, sizeof wide);
    if (isfinite(wide) && isinf((double)wide))
      return source_fail(source, 0, 0, "it holds %Lg, which float64 cannot", wide);
    gm_store_real(GM_FLOAT64, elements, k, (double)wide);
  }
  source_note(source, "its long doubles are rounded to float64");
  return true;
}

bool npy_read(Source *source, Input *input) {
  Header header;
  if (!parse_header(source, source->bytes, source->size, &header) ||
      !check_size(source, &header, (int64_t)source->size))
    return false;
  char *elements = source->bytes + header.array.offset;
  int64_t count = gm_dense_count(&header.array);
  if (header.big_endian)
    swap_bytes(elements, count, stored_size(&header));
  if (header.is_long_double && !narrow_long_doubles(source, elements, count))
    return false;
  if (header.fortran && count > 0) {
    if (!(input->memory = malloc((size_t)gm_dense_bytes(&header.array))))
      return gm_fail_memory(source->error);
    copy_to_row_major(&header.array, elements, input->memory);
    elements = input->memory;
  } else {
    input->memory = source->bytes;
    source->bytes = NULL;
  }
  input->values = header.array;
  input->values.data = elements;
  input->values.offset = 0;
  return true;
}

void npy_write(FILE *file, const GmDense *array) {
  char text[512];
  size_t size = gm_dtype_size(array->dtype);
  int length = snprintf(text, sizeof text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                        size == 1 ? '|' : '<', kind_of(array->dtype), size);
  for (int axis = 0; axis < array->rank; axis++)
    length += snprintf(text + length, sizeof text - (size_t)length, "%s%" PRId64, axis ? ", " : "",
                       array->shape[axis]);
  length += snprintf(text + length, sizeof text - (size_t)length, "%s), }", array->rank == 1 ? "," : "");
  int padded = (SHORT_PREFIX + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT - SHORT_PREFIX;
  fprintf(file, "%s%c%c%c%c%-*s\n", magic, 1, 0, padded & 0xff, padded >> 8, padded - 1, text);
  if (gm_dense_bytes(array) > 0)
    fwrite(array->data, 1, (size_t)gm_dense_bytes(array), file);
}
