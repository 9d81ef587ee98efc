// Registered buffers: memfds that a client shares once, for many jobs to read and write. The daemon only
// holds the descriptor; each worker maps and pins a buffer when one of its jobs first needs it.
#ifndef GPUMAT_DAEMON_BUFFER_H
#define GPUMAT_DAEMON_BUFFER_H

#include "daemon/request.h"

typedef struct Buffer {
  List node;
  User *user;
  Connection *connection;  // NULL once that has closed
  uint64_t number, serial; // for the connection, and for the workers
  int fd;
  int64_t bytes;
  bool registered;
  int holders; // the registration, and each use by a request
} Buffer;

void buffer_serve_register(Request *request);
bool buffer_write_unregister(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error);
void buffers_orphan(Connection *connection); // when it closes

// Turns an array in the client's terms into one in a worker's. Gives a hold, to be ended with buffer_release.
Buffer *buffer_resolve(const Connection *connection, GmDense *dense, GmError *error);
void buffer_release(Buffer *buffer); // accepts NULL

// Sets the request's reply_buffer and reply_room from its parameters, once its inputs are resolved.
bool buffer_find_reply_room(Request *request, GmError *error);

#endif
