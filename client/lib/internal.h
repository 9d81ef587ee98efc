// What the library's files share. The command borrows the conversions.
#ifndef GPUMAT_CLIENT_LIB_INTERNAL_H
#define GPUMAT_CLIENT_LIB_INTERNAL_H

#include "client/lib/gpumat.h"
#include "protocol/writer.h"

enum { GM_REQUEST_DEPTH = 16 };

typedef struct {
  bool is_list;
  GmOpenMap map;
  size_t items_left;
} GmNest;

struct GpumatRequest {
  GpumatClient *client;
  uint32_t id;
  GmWriter writer;
  GmNest nests[GM_REQUEST_DEPTH]; // the first is the map of parameters
  int depth;                      // of the open one
  GmError error;
};

uint32_t gm_client_next_id(GpumatClient *client);
void gm_client_peer(const GpumatClient *client, char *path, size_t size); // of the daemon's socket
bool gm_request_finish(GpumatRequest *request);                           // false with request->error set
GpumatReply *gm_reply_new(GmMessage *message); // takes the message, even if it fails

void gm_error_export(const GmError *from, GpumatError *to); // `to` may be NULL
GpumatArray gm_array_export(const GmDense *dense);
bool gm_array_import(const GpumatArray *array, GmDense *dense, GmError *error);

#endif
