#include "protocol/writer.h"

#include "protocol/entries.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SPARE_BYTES = 512, MAP32 = 0xdf };

void gm_writer_free(GmWriter *writer) {
  for (int i = 0; i < writer->fd_count; i++)
    close(writer->fds[i]);
  free(writer->fds);
  free(writer->bytes);
  *writer = (GmWriter){0};
}

bool gm_writer_reserve(GmWriter *writer, size_t size) {
  if (writer->bytes && size <= writer->capacity - writer->size)
    return true;
  size_t needed = writer->size + size + SPARE_BYTES;
  size_t capacity = needed > 2 * writer->capacity ? needed : 2 * writer->capacity;
  char *bytes = realloc(writer->bytes, capacity);
  if (!bytes)
    return false;
  writer->bytes = bytes;
  writer->capacity = capacity;
  return true;
}

static inline char *extend(GmWriter *writer, size_t size) {
  bool has_room = writer->bytes && size <= writer->capacity - writer->size;
  if (writer->failed || (!has_room && !gm_writer_reserve(writer, size))) {
    writer->failed = true;
    return NULL;
  }
  writer->size += size;
  return writer->bytes + writer->size - size;
}

static inline int append(void *writer, const char *bytes, size_t size) {
  char *space = extend(writer, size);
  if (space && size)
    memcpy(space, bytes, size);
  return 0;
}

void gm_write_encoded(GmWriter *writer, const void *bytes, size_t size) { append(writer, bytes, size); }

#define PACKER(writer) (&(msgpack_packer){writer, append})

// msgpack-c would write the low 32 bits of a longer length.
static bool fits_length(GmWriter *writer, size_t length) {
  writer->failed |= length > UINT32_MAX;
  return !writer->failed;
}

void gm_write_nil(GmWriter *writer) { msgpack_pack_nil(PACKER(writer)); }
void gm_write_integer(GmWriter *writer, int64_t value) { msgpack_pack_int64(PACKER(writer), value); }
void gm_write_unsigned(GmWriter *writer, uint64_t value) { msgpack_pack_uint64(PACKER(writer), value); }
void gm_write_real(GmWriter *writer, double value) { msgpack_pack_double(PACKER(writer), value); }
void gm_write_string(GmWriter *writer, const char *text) { gm_write_text(writer, gm_text_of(text)); }

void gm_write_bool(GmWriter *writer, bool value) {
  if (value)
    msgpack_pack_true(PACKER(writer));
  else
    msgpack_pack_false(PACKER(writer));
}

void gm_write_text(GmWriter *writer, GmText text) {
  if (!fits_length(writer, text.length))
    return;
  msgpack_pack_str(PACKER(writer), text.length);
  append(writer, text.bytes, text.length);
}

void gm_write_list(GmWriter *writer, size_t count) {
  if (fits_length(writer, count))
    msgpack_pack_array(PACKER(writer), count);
}

void gm_write_map(GmWriter *writer, size_t count) {
  if (fits_length(writer, count))
    msgpack_pack_map(PACKER(writer), count);
}

void gm_write_value(GmWriter *writer, const GmValue *value) {
  if (value)
    msgpack_pack_object(PACKER(writer), *value);
  else
    gm_write_nil(writer);
}

void gm_write_element(GmWriter *writer, GmDtype dtype, const void *data, int64_t index) {
  if (gm_dtype_is_float(dtype))
    gm_write_real(writer, gm_load_real(dtype, data, index));
  else if (dtype == GM_UINT64)
    gm_write_unsigned(writer, (uint64_t)gm_load_integer(dtype, data, index));
  else
    gm_write_integer(writer, gm_load_integer(dtype, data, index));
}

// ---- Maps that count their entries

GmOpenMap gm_open_map(GmWriter *writer) {
  static const uint8_t head[5] = {MAP32};
  GmOpenMap map = {writer->size, 0};
  gm_write_encoded(writer, head, sizeof head);
  return map;
}

void gm_write_text_key(GmWriter *writer, GmOpenMap *map, GmText key) {
  if (writer->failed)
    return;
  uint32_t big_endian = __builtin_bswap32(++map->count);
  memcpy(writer->bytes + map->at + 1, &big_endian, sizeof big_endian);
  gm_write_text(writer, key);
}

void gm_write_key(GmWriter *writer, GmOpenMap *map, const char *key) {
  gm_write_text_key(writer, map, gm_text_of(key));
}

static void write_unless_zero(GmWriter *writer, GmOpenMap *map, const char *key, int64_t value) {
  if (value == 0)
    return;
  gm_write_key(writer, map, key);
  gm_write_integer(writer, value);
}

void gm_write_fd_count(GmWriter *writer, GmOpenMap *map) {
  write_unless_zero(writer, map, "fds", writer->fd_count);
}

// ---- Messages

void gm_write_request_head(GmWriter *writer, uint64_t id, const char *method) {
  gm_write_list(writer, 4);
  gm_write_integer(writer, GM_REQUEST);
  gm_write_unsigned(writer, id);
  gm_write_string(writer, method);
  gm_write_list(writer, 1);
}

void gm_write_notification_head(GmWriter *writer, const char *method) {
  gm_write_list(writer, 3);
  gm_write_integer(writer, GM_NOTIFICATION);
  gm_write_string(writer, method);
  gm_write_list(writer, 1);
}

static void write_reply_start(GmWriter *writer, uint64_t id) {
  gm_write_list(writer, 4);
  gm_write_integer(writer, GM_REPLY);
  gm_write_unsigned(writer, id);
}

void gm_write_result_head(GmWriter *writer, uint64_t id) {
  write_reply_start(writer, id);
  gm_write_nil(writer);
}

void gm_write_error_reply(GmWriter *writer, uint64_t id, const GmError *error) {
  write_reply_start(writer, id);
  gm_write_error(writer, error);
  gm_write_nil(writer);
}

static void write_cuda_detail(GmWriter *writer, const GmCudaDetail *cuda) {
  GmOpenMap map = gm_open_map(writer);
  entry_string(writer, &map, "launch", cuda->launch);
  entry_string(writer, &map, "sync", cuda->sync);
  gm_write_key(writer, &map, "number");
  gm_write_integer(writer, cuda->number);
  entry_string(writer, &map, "kernel", cuda->kernel);
  gm_write_key(writer, &map, "sticky");
  gm_write_bool(writer, cuda->sticky);
}

void gm_write_error(GmWriter *writer, const GmError *error) {
  GmOpenMap map = gm_open_map(writer);
  entry_string(writer, &map, "code", gm_code_name(error->code));
  entry_string(writer, &map, "message", error->message);
  gm_write_key(writer, &map, "retry");
  gm_write_bool(writer, error->retry);
  write_unless_zero(writer, &map, "line", error->line);
  write_unless_zero(writer, &map, "column", error->column);
  write_unless_zero(writer, &map, "step", error->step);
  if (*error->cuda.launch || *error->cuda.sync) {
    gm_write_key(writer, &map, "cuda");
    write_cuda_detail(writer, &error->cuda);
  }
}

// ---- Arrays

static void write_shape(GmWriter *writer, int rank, const int64_t *shape) {
  gm_write_string(writer, "shape");
  gm_write_list(writer, (size_t)rank);
  for (int axis = 0; axis < rank; axis++)
    gm_write_integer(writer, shape[axis]);
}

static void start_dense(GmWriter *writer, const GmDense *dense, size_t further_entries) {
  gm_write_map(writer, 2 + further_entries + (dense->kept != 0));
  gm_write_string(writer, "dtype");
  gm_write_string(writer, gm_dtype_name(dense->dtype));
  write_shape(writer, dense->rank, dense->shape);
  if (dense->kept) {
    gm_write_string(writer, "kept");
    gm_write_unsigned(writer, dense->kept);
  }
}

void gm_write_dense_head(GmWriter *writer, const GmDense *dense) {
  size_t bytes = (size_t)gm_dense_bytes(dense);
  if (!fits_length(writer, bytes))
    return;
  start_dense(writer, dense, 1);
  gm_write_string(writer, "data");
  msgpack_pack_bin(PACKER(writer), bytes);
}

void *gm_write_dense_space(GmWriter *writer, const GmDense *dense) {
  gm_write_dense_head(writer, dense);
  return extend(writer, (size_t)gm_dense_bytes(dense));
}

void gm_writer_attach(GmWriter *writer, int fd) {
  if (!writer->fds)
    writer->fds = malloc(GM_MAX_FDS * sizeof *writer->fds);
  bool has_room = !writer->failed && writer->fds && writer->fd_count < GM_MAX_FDS;
  int copy = has_room ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
  if (copy < 0)
    writer->failed = true;
  else
    writer->fds[writer->fd_count++] = copy;
}

static void write_place(GmWriter *writer, const GmDense *dense) {
  if (dense->buffer) {
    gm_write_string(writer, "buffer");
    gm_write_unsigned(writer, dense->buffer);
  }
  gm_write_string(writer, "offset");
  gm_write_integer(writer, dense->offset);
}

void gm_write_dense_in_buffer(GmWriter *writer, const GmDense *dense) {
  start_dense(writer, dense, 2);
  write_place(writer, dense);
}

void gm_write_dense(GmWriter *writer, const GmDense *dense) {
  if (dense->fd < 0) {
    gm_write_dense_head(writer, dense);
    gm_write_encoded(writer, dense->data, (size_t)gm_dense_bytes(dense));
    return;
  }
  start_dense(writer, dense, 2 + (dense->buffer != 0));
  gm_write_string(writer, "fd");
  gm_write_integer(writer, writer->fd_count);
  write_place(writer, dense);
  gm_writer_attach(writer, dense->fd);
}

static void write_part(GmWriter *writer, const char *key, const GmDense *dense) {
  gm_write_string(writer, key);
  gm_write_dense(writer, dense);
}

void gm_write_array(GmWriter *writer, const GmArray *array) {
  switch (array->form) {
  case GM_DENSE:
    gm_write_dense(writer, &array->values);
    break;
  case GM_RAGGED:
    gm_write_map(writer, 2);
    write_part(writer, "values", &array->values);
    write_part(writer, "offsets", &array->offsets);
    break;
  case GM_SPARSE:
    gm_write_map(writer, 4);
    write_shape(writer, 2, array->shape);
    write_part(writer, "indptr", &array->offsets);
    write_part(writer, "indices", &array->indices);
    write_part(writer, "values", &array->values);
    break;
  case GM_NAMED:
    gm_write_map(writer, 1);
    gm_write_string(writer, "name");
    gm_write_text(writer, array->name);
    break;
  }
}
