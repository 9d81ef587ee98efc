#include "client/lib/internal.h"

#include "protocol/memfd.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

// An array whose elements have been mapped or copied for the caller.
typedef struct View {
  struct View *next;
  const GpumatValue *value;
  GpumatArray array;
  void *memory;
  size_t mapped; // 0 if the memory is from malloc
} View;

struct GpumatReply {
  GmMessage *message;
  GpumatBuffer *buffer; // that its arrays may lie in
  View *views;
};

static const GmValue *inner(const GpumatValue *value) { return (const GmValue *)value; }
static const GpumatValue *outer(const GmValue *value) { return (const GpumatValue *)value; }

GpumatReply *gm_reply_new(GmMessage *message, GpumatBuffer *buffer) {
  GpumatReply *reply = calloc(1, sizeof *reply);
  if (reply)
    *reply = (GpumatReply){.message = message, .buffer = gm_buffer_hold(buffer)};
  else
    gm_message_free(message);
  return reply;
}

void gpumat_reply_free(GpumatReply *reply) {
  if (!reply)
    return;
  for (View *view; (view = reply->views); free(view)) {
    reply->views = view->next;
    if (view->mapped)
      munmap(view->memory, view->mapped);
    else
      free(view->memory);
  }
  gm_buffer_release(reply->buffer);
  gm_message_free(reply->message);
  free(reply);
}

const GpumatValue *gpumat_result(const GpumatReply *reply) {
  return reply ? outer(reply->message->result) : NULL;
}

GpumatKind gpumat_kind(const GpumatValue *value) {
  const GmValue *object = inner(value);
  if (gm_is_integer(object))
    return object->type == MSGPACK_OBJECT_POSITIVE_INTEGER && object->via.u64 > INT64_MAX ? GPUMAT_UNSIGNED
                                                                                          : GPUMAT_INTEGER;
  if (gm_is_number(object))
    return GPUMAT_REAL;
  if (gm_is_text(object))
    return GPUMAT_TEXT;
  switch (object ? object->type : MSGPACK_OBJECT_NIL) {
  case MSGPACK_OBJECT_BOOLEAN:
    return GPUMAT_BOOL;
  case MSGPACK_OBJECT_ARRAY:
    return GPUMAT_LIST;
  case MSGPACK_OBJECT_MAP:
    return gm_is_text(gm_get(object, "dtype")) &&
                   (gm_get(object, "data") || gm_get(object, "fd") || gm_get(object, "buffer"))
               ? GPUMAT_ARRAY
               : GPUMAT_MAP;
  default:
    return GPUMAT_NIL;
  }
}

const GpumatValue *gpumat_get(const GpumatValue *map, const char *key) {
  return outer(gm_get(inner(map), key));
}

size_t gpumat_count(const GpumatValue *list_or_map) {
  const GmValue *object = inner(list_or_map);
  if (object && object->type == MSGPACK_OBJECT_MAP)
    return object->via.map.size;
  return object && object->type == MSGPACK_OBJECT_ARRAY ? object->via.array.size : 0;
}

const GpumatValue *gpumat_item(const GpumatValue *list_or_map, size_t index) {
  const GmValue *object = inner(list_or_map);
  if (index >= gpumat_count(list_or_map))
    return NULL;
  return outer(object->type == MSGPACK_OBJECT_MAP ? &object->via.map.ptr[index].val
                                                  : &object->via.array.ptr[index]);
}

const GpumatValue *gpumat_key(const GpumatValue *map, size_t index) {
  bool has_it = index < gpumat_count(map) && inner(map)->type == MSGPACK_OBJECT_MAP;
  return has_it ? outer(&inner(map)->via.map.ptr[index].key) : NULL;
}

bool gpumat_bool(const GpumatValue *value) { return gm_bool(inner(value), false); }
double gpumat_real(const GpumatValue *value) { return gm_real(inner(value), NAN); }

int64_t gpumat_integer(const GpumatValue *value, int64_t fallback) {
  return gpumat_kind(value) == GPUMAT_INTEGER ? gm_integer(inner(value), fallback) : fallback;
}

uint64_t gpumat_unsigned(const GpumatValue *value, uint64_t fallback) {
  return value && inner(value)->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? inner(value)->via.u64 : fallback;
}

const char *gpumat_text(const GpumatValue *value, size_t *length) {
  GmText text = gm_text(inner(value));
  *length = text.length;
  return text.length ? text.bytes : "";
}

static bool find_in_buffer(const GpumatBuffer *buffer, GmDense *dense, GmError *error) {
  if (!buffer || dense->buffer != buffer->number ||
      dense->offset + gm_dense_bytes(dense) > (int64_t)buffer->bytes)
    return gm_fail(error, GM_BAD_REQUEST, "the value lies outside the buffer given to gpumat_reply_into");
  dense->data = buffer->memory + dense->offset;
  return true;
}

static bool bring_near(GmDense *dense, View *view, GmError *error) {
  int64_t bytes = gm_dense_bytes(dense), size = (int64_t)gm_dtype_size(dense->dtype);
  if (dense->fd < 0 && (uintptr_t)dense->data % (uintptr_t)size == 0)
    return true;
  if (!gm_dense_check_file(dense, error))
    return false;
  if (dense->fd >= 0 && bytes > 0 && dense->offset % size == 0 && gm_dense_is_sealed(dense)) {
    void *memory = mmap(NULL, (size_t)(dense->offset + bytes), PROT_READ, MAP_PRIVATE, dense->fd, 0);
    if (memory == MAP_FAILED)
      return gm_fail_memory(error);
    view->memory = memory;
    view->mapped = (size_t)(dense->offset + bytes);
    dense->data = (char *)memory + dense->offset;
    return true;
  }
  if (!(view->memory = malloc((size_t)bytes + 1)))
    return gm_fail_memory(error);
  bool copied = gm_dense_copy(dense, 0, bytes, view->memory, error);
  dense->data = view->memory;
  return copied;
}

static View *add_view(GpumatReply *reply, const GpumatValue *value, GmError *error) {
  GmArray array;
  View *view = calloc(1, sizeof *view);
  if (!view) {
    gm_fail_memory(error);
    return NULL;
  }
  if (!gm_array_read(reply->message, inner(value), "the value", &array, error) ||
      (array.form != GM_DENSE &&
       !gm_fail(error, GM_BAD_REQUEST, "the value is no dense array; read its parts by key")) ||
      (array.values.buffer && !find_in_buffer(reply->buffer, &array.values, error)) ||
      !bring_near(&array.values, view, error)) {
    free(view->memory);
    free(view);
    return NULL;
  }
  view->value = value;
  view->array = gm_array_export(&array.values);
  view->next = reply->views;
  return reply->views = view;
}

bool gpumat_array(GpumatReply *reply, const GpumatValue *value, GpumatArray *array, GpumatError *error) {
  GmError failure = {0};
  View *view = NULL;
  if (!reply || !value)
    gm_fail(&failure, GM_NOT_FOUND, "the result has no such value");
  else
    view = reply->views && reply->views->value == value ? reply->views : add_view(reply, value, &failure);
  if (view)
    *array = view->array;
  else
    gm_error_export(&failure, error);
  return view != NULL;
}
