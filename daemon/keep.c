#include "daemon/keep.h"

#include "daemon/result.h"
#include "protocol/entries.h"
#include "protocol/memfd.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { COPY_PIECE = 8 << 20, UNCHARGED_SLACK = 4096 };

// Only if holding the file costs no more than the array is charged, now or later.
static bool can_share(const GmDense *source) {
  struct stat facts;
  return gm_dense_is_sealed(source) && (fcntl(source->fd, F_GET_SEALS) & F_SEAL_GROW) &&
         fstat(source->fd, &facts) == 0 && facts.st_size - gm_dense_bytes(source) <= UNCHARGED_SLACK;
}

static bool copy_file(const Request *request, const GmDense *source, int fd, GmError *error) {
  int64_t bytes = gm_dense_bytes(source);
  for (int64_t at = 0; at < bytes && !request->unwanted; at += COPY_PIECE) {
    int64_t piece = bytes - at < COPY_PIECE ? bytes - at : COPY_PIECE;
    void *to = mmap(NULL, (size_t)piece, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, at);
    if (to == MAP_FAILED)
      return gm_fail_memory(error);
    bool copied = gm_dense_copy(source, at, piece, to, error);
    munmap(to, (size_t)piece);
    if (!copied)
      return false;
  }
  return gm_memfd_seal(fd, error);
}

static bool fill_part(const Request *request, const GmDense *source, GmDense *part, GmError *error) {
  *part = (GmDense){.dtype = source->dtype, .rank = source->rank, .fd = -1};
  memcpy(part->shape, source->shape, sizeof part->shape);
  if (source->fd < 0) {
    part->fd = gm_memfd_of(source->data, gm_dense_bytes(source), error);
    return part->fd >= 0;
  }
  if (!gm_dense_check_file(source, error))
    return false;
  if (can_share(source) && (part->fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0)) >= 0) {
    part->offset = source->offset;
    return true;
  }
  part->fd = gm_memfd_create(gm_dense_bytes(source), error);
  return part->fd >= 0 && copy_file(request, source, part->fd, error);
}

// They are the second input of `put`.
static const GmDense *given_labels(const Request *request) {
  return gm_get(request->message->params, "labels") ? &request->inputs[1].array.values : NULL;
}

static bool fill_output(Request *request, GmError *error) {
  GmArray *array = &request->output->array;
  array->form = request->source.form;
  memcpy(array->shape, request->source.shape, sizeof array->shape);
  GmDense *sources[3], *parts[3];
  gm_array_parts(&request->source, sources);
  for (int i = gm_array_parts(array, parts); i-- > 0;)
    if (!fill_part(request, sources[i], parts[i], error))
      return false;
  return !given_labels(request) || fill_part(request, given_labels(request), &request->output->labels, error);
}

void keep_source(Request *request, void (*after)(Request *)) {
  GmError error = {0};
  if (store_reserve(request->output, &request->source, given_labels(request), &error))
    request_do_off_loop(request, fill_output, after);
  else
    request_fail(request, &error);
}

static void write_name_and_size(GmWriter *writer, GmText name, int64_t bytes) {
  GmOpenMap map = gm_open_map(writer);
  gm_write_key(writer, &map, "name");
  gm_write_text(writer, name);
  entry_integer(writer, &map, "bytes", bytes);
}

static void finish_put(Request *request) {
  store_settle(request->output, KEPT_READY);
  Parcel parcel = {0};
  gm_write_result_head(&parcel.writer, request->message->id);
  write_name_and_size(&parcel.writer, gm_text(gm_get(request->message->params, "name")),
                      request->output->load.bytes);
  request_reply(request, &parcel);
}

void keep_serve_put(Request *request) {
  const GmDense *labels = given_labels(request);
  if (labels &&
      (request->inputs[1].array.form != GM_DENSE || labels->dtype != GM_UINT8 || labels->rank != 1)) {
    GmError error = {0};
    gm_fail(&error, GM_BAD_REQUEST, "`labels` must be text, or a vector of uint8");
    request_fail(request, &error);
    return;
  }
  request->source = request->inputs[0].array;
  keep_source(request, finish_put);
}

void keep_serve_get(Request *request) {
  const Input *input = &request->inputs[0];
  GmError error = {0};
  if (!gm_bool(gm_get(request->message->params, "labels"), false)) {
    result_send_array(request, &input->array);
  } else if (input->kept->labels.fd >= 0) {
    result_send_array(request, &(GmArray){GM_DENSE, input->kept->labels});
  } else {
    gm_fail(&error, GM_NOT_FOUND, "`%s` was kept without labels", input->kept->name);
    request_fail(request, &error);
  }
}

bool keep_write_drop(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error) {
  GmText name = gm_text(gm_get(params, "name"));
  int64_t bytes;
  if (!store_drop(connection, name, &bytes, error))
    return false;
  write_name_and_size(writer, name, bytes);
  return true;
}

// A ragged array's shape is its number of rows, nil for their length, and any further axes.
static void write_shape(GmWriter *writer, const GmArray *array) {
  bool sparse = array->form == GM_SPARSE, ragged = array->form == GM_RAGGED;
  int rank = sparse ? 2 : array->values.rank;
  gm_write_list(writer, (size_t)rank + ragged);
  if (ragged) {
    gm_write_integer(writer, array->offsets.shape[0] - 1);
    gm_write_nil(writer);
  }
  for (int axis = ragged; axis < rank; axis++)
    gm_write_integer(writer, sparse ? array->shape[axis] : array->values.shape[axis]);
}

static void write_listing(GmWriter *writer, const Kept *kept) {
  static const char *const forms[] = {[GM_DENSE] = "dense", [GM_RAGGED] = "ragged", [GM_SPARSE] = "sparse"};
  GmOpenMap map = gm_open_map(writer);
  entry_string(writer, &map, "name", kept->name);
  entry_string(writer, &map, "form", forms[kept->array.form]);
  entry_string(writer, &map, "dtype", gm_dtype_name(kept->array.values.dtype));
  gm_write_key(writer, &map, "shape");
  write_shape(writer, &kept->array);
  entry_integer(writer, &map, "bytes", kept->load.bytes);
}

bool keep_write_list(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error) {
  (void)params, (void)error;
  const User *user = connection->user;
  size_t count = 0;
  LIST_EACH (node, &user->kept) {
    count += OWNER(node, Kept, node)->state == KEPT_READY;
  }
  GmOpenMap map = gm_open_map(writer);
  entry_list(writer, &map, "arrays", count);
  LIST_EACH (node, &user->kept) {
    if (OWNER(node, Kept, node)->state == KEPT_READY)
      write_listing(writer, OWNER(node, Kept, node));
  }
  entry_integer(writer, &map, "bytes", user->used[QUOTA_KEPT_BYTES]);
  entry_integer(writer, &map, "limit", user->daemon->config.quota[QUOTA_KEPT_BYTES]);
  return true;
}
