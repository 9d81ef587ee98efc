// Putting arrays into the store and taking them out: `put`, `get`, `drop`, `list` and a job's `keep`.
#ifndef GPUMAT_DAEMON_KEEP_H
#define GPUMAT_DAEMON_KEEP_H

#include "daemon/request.h"

// Fills request->output from request->source, off the loop. `after` must settle it as ready.
void keep_source(Request *request, void (*after)(Request *));

void keep_serve_put(Request *request);
void keep_serve_get(Request *request);
bool keep_write_drop(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error);
bool keep_write_list(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error);

#endif
