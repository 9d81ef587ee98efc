// What the library's files share. The command borrows the conversions.
#ifndef GPUMAT_CLIENT_LIB_INTERNAL_H
#define GPUMAT_CLIENT_LIB_INTERNAL_H

#include "client/lib/gpumat.h"
#include "protocol/writer.h"

#include <stdatomic.h>

enum { GM_REQUEST_DEPTH = 16 };

typedef struct {
  bool is_list;
  GmOpenMap map;
  size_t items_left;
} GmNest;

struct GpumatBuffer {
  GpumatBuffer *next;   // on its client's list
  GpumatClient *client; // NULL once that is closed
  uint64_t number;      // 0 if the daemon cannot share it
  char *memory;
  size_t bytes;
  atomic_int holders; // the caller, and requests and replies
};

struct GpumatRequest {
  GpumatClient *client;
  uint32_t id;
  GmWriter writer;
  GmNest nests[GM_REQUEST_DEPTH]; // the first is the map of parameters
  int depth;                      // of the open one
  GpumatBuffer *reply_buffer;
  GmError error;
};

uint32_t gm_client_next_id(GpumatClient *client);
void gm_client_peer(const GpumatClient *client, char *path, size_t size); // of the daemon's socket
bool gm_request_finish(GpumatRequest *request);                           // false with request->error set
bool gm_request_start_entry(GpumatRequest *request, const char *key);     // false if no value should follow

// Takes the message, even if it fails, and a new hold on the buffer, which may be NULL.
GpumatReply *gm_reply_new(GmMessage *message, GpumatBuffer *buffer);

bool gm_client_passes_fds(GpumatClient *client); // the first call may wait for the daemon
GpumatBuffer **gm_client_buffers(GpumatClient *client);
bool gm_send_unheeded(GpumatRequest *request, GpumatError *error); // as gpumat_send, but drops the reply

// Both accept NULL.
GpumatBuffer *gm_buffer_hold(GpumatBuffer *buffer);
void gm_buffer_release(GpumatBuffer *buffer);

void gm_error_export(const GmError *from, GpumatError *to); // `to` may be NULL
GpumatArray gm_array_export(const GmDense *dense);
bool gm_array_import(const GpumatArray *array, GmDense *dense, GmError *error);

#endif
