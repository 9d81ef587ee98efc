#include "client/lib/internal.h"

#include "protocol/memfd.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

GpumatRequest *gpumat_request(GpumatClient *client, const char *method) {
  GpumatRequest *request = calloc(1, sizeof *request);
  if (!request)
    return NULL;
  if (!client) {
    gm_fail(&request->error, GM_NO_DAEMON, "there is no connection: gpumat_connect failed");
    return request;
  }
  request->client = client;
  request->id = gm_client_next_id(client);
  gm_write_request_head(&request->writer, request->id, method);
  request->nests[0].map = gm_open_map(&request->writer);
  return request;
}

void gpumat_request_free(GpumatRequest *request) {
  if (!request)
    return;
  gm_writer_free(&request->writer);
  gm_buffer_release(request->reply_buffer);
  free(request);
}

// Writes the key, or counts the item.
bool gm_request_start_entry(GpumatRequest *request, const char *key) {
  if (!request || request->error.code != GM_OK)
    return false;
  GmNest *nest = &request->nests[request->depth];
  if (nest->is_list == (key != NULL))
    return gm_fail(&request->error, GM_BAD_REQUEST,
                   "an entry of a map needs a key, and an item of a list has none");
  if (nest->is_list)
    return nest->items_left-- ||
           gm_fail(&request->error, GM_BAD_REQUEST, "a list has more items than gpumat_begin_list was told");
  gm_write_key(&request->writer, &nest->map, key);
  return true;
}

void gpumat_add_nil(GpumatRequest *request, const char *key) {
  if (gm_request_start_entry(request, key))
    gm_write_nil(&request->writer);
}

void gpumat_add_bool(GpumatRequest *request, const char *key, bool value) {
  if (gm_request_start_entry(request, key))
    gm_write_bool(&request->writer, value);
}

void gpumat_add_integer(GpumatRequest *request, const char *key, int64_t value) {
  if (gm_request_start_entry(request, key))
    gm_write_integer(&request->writer, value);
}

void gpumat_add_unsigned(GpumatRequest *request, const char *key, uint64_t value) {
  if (gm_request_start_entry(request, key))
    gm_write_unsigned(&request->writer, value);
}

void gpumat_add_real(GpumatRequest *request, const char *key, double value) {
  if (gm_request_start_entry(request, key))
    gm_write_real(&request->writer, value);
}

void gpumat_add_text(GpumatRequest *request, const char *key, const char *text) {
  if (!text)
    gpumat_add_nil(request, key);
  else if (gm_request_start_entry(request, key))
    gm_write_string(&request->writer, text);
}

void gpumat_add_kept(GpumatRequest *request, const char *key, const char *name) {
  if (gm_request_start_entry(request, key))
    gm_write_array(&request->writer, &(GmArray){.form = GM_NAMED, .name = {name, strlen(name)}});
}

static bool fits_a_frame(GpumatRequest *request, const GmDense *dense) {
  return gm_dense_bytes(dense) <= UINT32_MAX ||
         gm_fail(
             &request->error, GM_TOO_LARGE,
             "an array of 4 GiB or more can travel only by descriptor, and a forwarded socket carries none");
}

static void write_file_as_bytes(GpumatRequest *request, const GmDense *dense) {
  if (!gm_dense_check_file(dense, &request->error) || !fits_a_frame(request, dense))
    return;
  void *space = gm_write_dense_space(&request->writer, dense);
  if (space)
    gm_dense_copy(dense, 0, gm_dense_bytes(dense), space, &request->error);
}

void gpumat_add_array(GpumatRequest *request, const char *key, const GpumatArray *array) {
  GmDense dense;
  if (!gm_request_start_entry(request, key) || !gm_array_import(array, &dense, &request->error))
    return;
  int64_t bytes = gm_dense_bytes(&dense);
  if (bytes > 0 && !dense.data) {
    gm_fail(&request->error, GM_BAD_REQUEST, "an array has elements, but its data is NULL");
    return;
  }
  if (bytes > GM_INLINE_BYTES && request->writer.fd_count < GM_MAX_FDS &&
      gm_client_passes_fds(request->client) &&
      (dense.fd = gm_memfd_of(dense.data, bytes, &request->error)) < 0)
    return;
  if (dense.fd >= 0 || fits_a_frame(request, &dense))
    gm_write_dense(&request->writer, &dense);
  if (dense.fd >= 0)
    close(dense.fd);
}

void gpumat_add_file(GpumatRequest *request, const char *key, const GpumatArray *array, int fd,
                     int64_t offset) {
  GmDense dense;
  if (!gm_request_start_entry(request, key) || !gm_array_import(array, &dense, &request->error))
    return;
  dense.fd = fd;
  dense.offset = offset;
  if (fcntl(fd, F_GETFD) < 0)
    gm_fail(&request->error, GM_BAD_REQUEST, "descriptor %d is not open", fd);
  else if (!gm_client_passes_fds(request->client))
    write_file_as_bytes(request, &dense);
  else if (request->writer.fd_count == GM_MAX_FDS)
    gm_fail(&request->error, GM_TOO_LARGE, "a request may carry at most %d descriptors", GM_MAX_FDS);
  else
    gm_write_dense(&request->writer, &dense);
}

static bool can_nest(GpumatRequest *request, const char *key) {
  return gm_request_start_entry(request, key) &&
         (request->depth + 1 < GM_REQUEST_DEPTH ||
          gm_fail(&request->error, GM_TOO_LARGE, "lists and maps nest at most %d deep",
                  GM_REQUEST_DEPTH - 1));
}

void gpumat_begin_map(GpumatRequest *request, const char *key) {
  if (can_nest(request, key))
    request->nests[++request->depth] = (GmNest){.map = gm_open_map(&request->writer)};
}

void gpumat_begin_list(GpumatRequest *request, const char *key, size_t count) {
  if (!can_nest(request, key))
    return;
  gm_write_list(&request->writer, count);
  request->nests[++request->depth] = (GmNest){.is_list = true, .items_left = count};
}

void gpumat_end(GpumatRequest *request) {
  if (!request)
    return;
  if (request->depth == 0)
    gm_fail(&request->error, GM_BAD_REQUEST, "gpumat_end has no list or map to end");
  else if (request->nests[request->depth--].items_left)
    gm_fail(&request->error, GM_BAD_REQUEST, "a list has fewer items than gpumat_begin_list was told");
}

bool gm_request_finish(GpumatRequest *request) {
  if (request->depth > 0)
    return gm_fail(&request->error, GM_BAD_REQUEST, "a list or map lacks its gpumat_end");
  gpumat_add_bool(request, "reply_fds", true);
  gm_write_fd_count(&request->writer, &request->nests[0].map);
  if (request->writer.failed)
    gm_fail(&request->error, GM_OUT_OF_MEMORY, "memory or descriptors ran out while the request was built");
  return request->error.code == GM_OK;
}
