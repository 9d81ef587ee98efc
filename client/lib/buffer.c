// Memory that is shared with the daemon once, for the inputs and results of many jobs.
#include "client/lib/internal.h"

#include "protocol/memfd.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

GpumatBuffer *gm_buffer_hold(GpumatBuffer *buffer) {
  if (buffer)
    atomic_fetch_add(&buffer->holders, 1);
  return buffer;
}

void gm_buffer_release(GpumatBuffer *buffer) {
  if (!buffer || atomic_fetch_sub(&buffer->holders, 1) > 1)
    return;
  munmap(buffer->memory, buffer->bytes);
  free(buffer);
}

static GpumatBuffer *map_buffer(int fd, size_t bytes, GmError *error) {
  GpumatBuffer *buffer = malloc(sizeof *buffer);
  char *memory = buffer && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0
                     ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED) {
    free(buffer);
    gm_fail_memory(error);
    return NULL;
  }
  *buffer = (GpumatBuffer){.memory = memory, .bytes = bytes, .holders = 1};
  return buffer;
}

static bool register_buffer(GpumatClient *client, GpumatBuffer *buffer, int fd, GpumatError *error) {
  GpumatRequest *request = gpumat_request(client, "register");
  if (request)
    gm_writer_attach(&request->writer, fd);
  GpumatReply *reply = gpumat_call(request, error);
  buffer->number = gpumat_unsigned(gpumat_get(gpumat_result(reply), "buffer"), 0);
  gpumat_reply_free(reply);
  return buffer->number != 0;
}

static int make_file(const GpumatClient *client, size_t bytes, GmError *error) {
  if (!client)
    gm_fail(error, GM_NO_DAEMON, "there is no connection: gpumat_connect failed");
  else if (bytes == 0 || bytes > INT64_MAX)
    gm_fail(error, GM_BAD_REQUEST, "a buffer cannot have %zu bytes", bytes);
  return error->code == GM_OK ? gm_memfd_create((int64_t)bytes, error) : -1;
}

GpumatBuffer *gpumat_buffer_new(GpumatClient *client, size_t bytes, GpumatError *error) {
  GmError failure = {0};
  int fd = make_file(client, bytes, &failure);
  GpumatBuffer *buffer = fd < 0 ? NULL : map_buffer(fd, bytes, &failure);
  bool ready = buffer && (!gm_client_passes_fds(client) || register_buffer(client, buffer, fd, error));
  if (fd >= 0)
    close(fd);
  if (!buffer)
    gm_error_export(&failure, error);
  if (!ready) {
    gm_buffer_release(buffer);
    return NULL;
  }
  buffer->client = client;
  buffer->next = *gm_client_buffers(client);
  return *gm_client_buffers(client) = buffer;
}

void *gpumat_buffer_data(const GpumatBuffer *buffer) { return buffer ? buffer->memory : NULL; }

static void leave_client(GpumatBuffer *buffer) {
  GpumatBuffer **link = gm_client_buffers(buffer->client);
  while (*link != buffer)
    link = &(*link)->next;
  *link = buffer->next;
  if (!buffer->number)
    return;
  GpumatRequest *request = gpumat_request(buffer->client, "unregister");
  gpumat_add_unsigned(request, "buffer", buffer->number);
  gm_send_unheeded(request, NULL); // at worst it goes with the connection
}

void gpumat_buffer_free(GpumatBuffer *buffer) {
  if (buffer && buffer->client)
    leave_client(buffer);
  gm_buffer_release(buffer);
}

static bool may_use(GpumatRequest *request, const GpumatBuffer *buffer, size_t offset, size_t bytes) {
  if (!request || request->error.code != GM_OK)
    return false;
  if (!buffer || buffer->client != request->client)
    return gm_fail(&request->error, GM_BAD_REQUEST, "a buffer serves only the client that made it");
  return (offset <= buffer->bytes && bytes <= buffer->bytes - offset) ||
         gm_fail(&request->error, GM_BAD_REQUEST, "%zu bytes do not lie inside their buffer, which has %zu",
                 bytes, buffer->bytes);
}

void gpumat_add_shared(GpumatRequest *request, const char *key, const GpumatArray *array,
                       GpumatBuffer *buffer) {
  GmDense dense;
  if (!request || !gm_array_import(array, &dense, &request->error))
    return;
  size_t offset = (uintptr_t)dense.data - (uintptr_t)gpumat_buffer_data(buffer);
  if (!may_use(request, buffer, offset, (size_t)gm_dense_bytes(&dense)))
    return;
  dense.buffer = buffer->number;
  dense.offset = (int64_t)offset;
  if (!buffer->number)
    gpumat_add_array(request, key, array);
  else if (gm_request_start_entry(request, key))
    gm_write_dense_in_buffer(&request->writer, &dense);
}

void gpumat_reply_into(GpumatRequest *request, GpumatBuffer *buffer, size_t offset, size_t bytes) {
  if (!may_use(request, buffer, offset, bytes) || !buffer->number)
    return;
  if (request->depth > 0 || request->reply_buffer) {
    gm_fail(&request->error, GM_BAD_REQUEST, "gpumat_reply_into comes once, outside any list or map");
    return;
  }
  request->reply_buffer = gm_buffer_hold(buffer);
  gpumat_add_unsigned(request, "reply_buffer", buffer->number);
  gpumat_add_unsigned(request, "reply_offset", offset);
  gpumat_add_unsigned(request, "reply_bytes", bytes);
}
