#include "protocol/array.h"

#include "protocol/plain_list.h"
#include "protocol/suggest.h"

#include <inttypes.h>
#include <stdio.h>

int64_t gm_dense_count(const GmDense *dense) {
  int64_t count = 1;
  for (int axis = 0; axis < dense->rank; axis++)
    count *= dense->shape[axis];
  return count;
}

int64_t gm_dense_bytes(const GmDense *dense) {
  return gm_dense_count(dense) * (int64_t)gm_dtype_size(dense->dtype);
}

GmDense gm_dense_run(const GmDense *dense, int64_t first, int64_t count) {
  int64_t skipped = first * (int64_t)gm_dtype_size(dense->dtype);
  GmDense run = {dense->dtype, 1, {count}, dense->data, dense->fd, dense->offset, .buffer = dense->buffer};
  if (count == gm_dense_count(dense))
    run.kept = dense->kept;
  if (dense->fd >= 0)
    run.offset += skipped;
  else if (skipped > 0)
    run.data = (const char *)dense->data + skipped;
  return run;
}

// An empty axis does not excuse the others: callers multiply any subset of them.
bool gm_shape_bytes(GmDtype dtype, int rank, const int64_t *shape, int64_t *bytes) {
  int64_t product = (int64_t)gm_dtype_size(dtype);
  bool empty = false;
  for (int axis = 0; axis < rank; axis++) {
    empty |= shape[axis] == 0;
    if (shape[axis] < 0 || (shape[axis] > 0 && __builtin_mul_overflow(product, shape[axis], &product)))
      return false;
  }
  *bytes = empty ? 0 : product;
  return true;
}

const GmValue *gm_matrix_input(const GmValue *value) {
  const GmValue *matrix = gm_get(value, "matrix");
  return gm_is_text(matrix) && value->via.map.size == 1 ? matrix : NULL;
}

int gm_array_parts(GmArray *array, GmDense *parts[3]) {
  parts[0] = &array->values;
  parts[1] = &array->offsets;
  parts[2] = &array->indices;
  return array->form == GM_NAMED ? 0 : array->form == GM_DENSE ? 1 : array->form == GM_RAGGED ? 2 : 3;
}

typedef struct {
  GmMessage *message;
  const char *what;
  GmError *error;
} Reading;

static bool refuse_key(const Reading *reading, const GmValue *key, const char *const *known) {
  GmSuggestion suggestion = {.typed = gm_text(key)};
  for (; *known; known++)
    gm_suggestion_offer(&suggestion, *known);
  return gm_fail(reading->error, GM_BAD_REQUEST, "`%s` has the unknown key `%.*s`; the nearest is `%s`",
                 reading->what, GM_SHOW(suggestion.typed), suggestion.nearest);
}

static bool check_keys(const Reading *reading, const GmValue *map, const char *const *known) {
  unsigned seen = 0;
  for (uint32_t i = 0; i < map->via.map.size; i++) {
    const GmValue *key = &map->via.map.ptr[i].key;
    int which = 0;
    while (known[which] && !gm_text_is(key, known[which]))
      which++;
    if (!known[which])
      return refuse_key(reading, key, known);
    if (seen & 1u << which)
      return gm_fail(reading->error, GM_BAD_REQUEST, "`%s` has the key `%s` twice", reading->what,
                     known[which]);
    seen |= 1u << which;
  }
  return true;
}

static bool read_shape(const Reading *reading, const GmValue *list, int *rank, int64_t shape[GM_MAX_RANK]) {
  if (!list || list->type != MSGPACK_OBJECT_ARRAY)
    return gm_fail(reading->error, GM_BAD_REQUEST, "`%s` needs `shape`, a list of lengths", reading->what);
  if (gm_count(list) > GM_MAX_RANK)
    return gm_fail(reading->error, GM_TOO_LARGE, "`%s` has more than %d axes", reading->what, GM_MAX_RANK);
  *rank = (int)gm_count(list);
  for (int axis = 0; axis < *rank; axis++) {
    shape[axis] = gm_integer(gm_item(list, (size_t)axis), -1);
    if (shape[axis] < 0)
      return gm_fail(reading->error, GM_BAD_REQUEST, "the shape of `%s` must be whole numbers from 0 up",
                     reading->what);
  }
  return true;
}

static bool read_dtype(const Reading *reading, const GmValue *value, GmDtype *dtype) {
  GmText name = gm_text(value);
  return gm_dtype_named(name.bytes, name.length, dtype) ||
         gm_fail(reading->error, GM_BAD_REQUEST,
                 "the `dtype` of `%s` is `%.*s`; it must be bool, int8 to int64, uint8 to uint64, or float16 "
                 "to float64",
                 reading->what, GM_SHOW(name));
}

static bool read_inline(const Reading *reading, const GmValue *data, int64_t bytes, GmDense *dense) {
  if (!gm_is_text(data))
    return gm_fail(reading->error, GM_BAD_REQUEST,
                   "`%s` needs its bytes in `data` (bin), or a descriptor in `fd`", reading->what);
  GmText given = gm_text(data);
  dense->data = given.bytes;
  return given.length == (size_t)bytes ||
         gm_fail(reading->error, GM_BAD_REQUEST,
                 "`%s` has %zu bytes of data, but its shape and dtype need %" PRId64, reading->what,
                 given.length, bytes);
}

static bool read_offset(const Reading *reading, const GmValue *map, int64_t bytes, GmDense *dense) {
  const GmValue *offset = gm_get(map, "offset");
  dense->offset = offset ? gm_integer(offset, -1) : 0;
  return (dense->offset >= 0 && dense->offset <= INT64_MAX - bytes) ||
         gm_fail(reading->error, GM_BAD_REQUEST, "the `offset` of `%s` is no place in a file", reading->what);
}

static bool read_buffer(const Reading *reading, const GmValue *map, GmDense *dense) {
  int64_t number = gm_integer(gm_get(map, "buffer"), 0);
  dense->buffer = (uint64_t)number;
  bool is_alone = !gm_get(map, "data") && (gm_get(map, "fd") != NULL) == reading->message->from_daemon;
  return (number > 0 && is_alone) ||
         gm_fail(reading->error, GM_BAD_REQUEST,
                 "the `buffer` of `%s` must be a number from `register`, in place of `data` or `fd`",
                 reading->what);
}

static bool read_descriptor(const Reading *reading, const GmValue *map, int64_t bytes, GmDense *dense) {
  int64_t index = gm_integer(gm_get(map, "fd"), -1);
  if (index < 0 || index >= reading->message->fd_count)
    return gm_fail(
        reading->error, GM_BAD_REQUEST,
        "the `fd` of `%s` must count from 0 among the descriptors sent, and `fds` says there are %d",
        reading->what, reading->message->fd_count);
  dense->fd = reading->message->fds[index];
  return read_offset(reading, map, bytes, dense);
}

static bool read_layout(const Reading *reading, const GmValue *dtype, const GmValue *shape, GmDense *dense,
                        int64_t *bytes) {
  return read_dtype(reading, dtype, &dense->dtype) &&
         read_shape(reading, shape, &dense->rank, dense->shape) &&
         (gm_shape_bytes(dense->dtype, dense->rank, dense->shape, bytes) ||
          gm_fail(reading->error, GM_TOO_LARGE, "the shape of `%s` needs more than 2^63 bytes",
                  reading->what));
}

static bool read_dense_map(const Reading *reading, const GmValue *map, GmDense *dense) {
  static const char *const keys[] = {"kept", "dtype", "shape", "data", "fd", "offset", "buffer", NULL};
  const char *const *allowed = reading->message->from_daemon ? keys : keys + 1;
  int64_t bytes;
  if (!check_keys(reading, map, allowed) ||
      !read_layout(reading, gm_get(map, "dtype"), gm_get(map, "shape"), dense, &bytes))
    return false;
  dense->kept = (uint64_t)gm_integer(gm_get(map, "kept"), 0);
  const GmValue *data = gm_get(map, "data"), *fd = gm_get(map, "fd");
  if (gm_get(map, "buffer") && !read_buffer(reading, map, dense))
    return false;
  if (dense->buffer && !fd)
    return read_offset(reading, map, bytes, dense);
  if (data && (fd || gm_get(map, "offset")))
    return gm_fail(reading->error, GM_BAD_REQUEST, "`%s` must have either `data`, or `fd` and `offset`",
                   reading->what);
  return fd ? read_descriptor(reading, map, bytes, dense) : read_inline(reading, data, bytes, dense);
}

static bool read_dense(const Reading *reading, const GmValue *value, GmDense *dense) {
  if (!value)
    return gm_fail(reading->error, GM_BAD_REQUEST, "`%s` is missing", reading->what);
  if (value->type == MSGPACK_OBJECT_MAP)
    return read_dense_map(reading, value, dense);
  if (!gm_is_text(value))
    return gm_plain_list_read(reading->message->zone, value, reading->what, dense, reading->error);
  GmText text = gm_text(value);
  *dense =
      (GmDense){.dtype = GM_UINT8, .rank = 1, .shape = {(int64_t)text.length}, .data = text.bytes, .fd = -1};
  return true;
}

static bool read_part(const Reading *whole, const GmValue *map, const char *key, GmDense *dense) {
  char what[128];
  snprintf(what, sizeof what, "%s.%s", whole->what, key);
  return read_dense(&(Reading){whole->message, what, whole->error}, gm_get(map, key), dense);
}

static bool read_index_part(const Reading *reading, const GmValue *map, const char *key, GmDense *dense) {
  return read_part(reading, map, key, dense) &&
         ((dense->rank == 1 && dense->dtype != GM_BOOL && !gm_dtype_is_float(dense->dtype)) ||
          gm_fail(reading->error, GM_BAD_REQUEST, "`%s.%s` must be integers, with one axis", reading->what,
                  key));
}

static bool read_ragged(const Reading *reading, const GmValue *map, GmArray *array) {
  static const char *const keys[] = {"values", "offsets", NULL};
  array->form = GM_RAGGED;
  if (!check_keys(reading, map, keys) || !read_part(reading, map, "values", &array->values) ||
      !read_index_part(reading, map, "offsets", &array->offsets))
    return false;
  return (array->values.rank > 0 && array->offsets.shape[0] > 0) ||
         gm_fail(reading->error, GM_BAD_REQUEST,
                 "`%s` needs `values` with an axis, and one more offset than it has rows", reading->what);
}

static bool read_sparse(const Reading *reading, const GmValue *map, GmArray *array) {
  static const char *const keys[] = {"shape", "indptr", "indices", "values", NULL};
  array->form = GM_SPARSE;
  int rank = 0;
  int64_t shape[GM_MAX_RANK] = {0};
  if (!check_keys(reading, map, keys) || !read_shape(reading, gm_get(map, "shape"), &rank, shape) ||
      !read_index_part(reading, map, "indptr", &array->offsets) ||
      !read_index_part(reading, map, "indices", &array->indices) ||
      !read_part(reading, map, "values", &array->values))
    return false;
  array->shape[0] = shape[0];
  array->shape[1] = shape[1];
  if (rank != 2 || array->offsets.shape[0] - 1 != shape[0])
    return gm_fail(reading->error, GM_BAD_REQUEST,
                   "sparse `%s` needs a shape [m, n], and m + 1 entries in `indptr`", reading->what);
  return (array->values.rank == 1 && array->values.shape[0] == array->indices.shape[0]) ||
         gm_fail(reading->error, GM_BAD_REQUEST, "sparse `%s` needs one of `values` for each of `indices`",
                 reading->what);
}

static bool read_named(const Reading *reading, const GmValue *map, GmArray *array) {
  static const char *const keys[] = {"name", NULL};
  array->form = GM_NAMED;
  array->name = gm_text(gm_get(map, "name"));
  return check_keys(reading, map, keys) &&
         (array->name.length > 0 ||
          gm_fail(reading->error, GM_BAD_REQUEST, "the `name` in `%s` must be that of a kept array",
                  reading->what));
}

bool gm_array_read(GmMessage *message, const GmValue *value, const char *what, GmArray *array,
                   GmError *error) {
  *array = (GmArray){.form = GM_DENSE, .values.fd = -1, .offsets.fd = -1, .indices.fd = -1};
  Reading reading = {message, what, error};
  // The usual form, whose three keys rule out every other.
  const GmValue *data = gm_get(value, "data"), *dtype = gm_get(value, "dtype"),
                *shape = gm_get(value, "shape");
  int64_t bytes;
  if (data && dtype && shape && value->via.map.size == 3)
    return read_layout(&reading, dtype, shape, &array->values, &bytes) &&
           read_inline(&reading, data, bytes, &array->values);
  if (gm_get(value, "name"))
    return read_named(&reading, value, array);
  if (gm_get(value, "indptr") || gm_get(value, "indices"))
    return read_sparse(&reading, value, array);
  if (gm_get(value, "values") || gm_get(value, "offsets"))
    return read_ragged(&reading, value, array);
  return read_dense(&reading, value, &array->values);
}
