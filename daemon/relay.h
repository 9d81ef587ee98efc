// Small jobs that need nothing rewritten, and their answers, pass through as the bytes that they came in,
// under another id. Each function gives false, having done nothing, if the message needs more than that.
#ifndef GPUMAT_DAEMON_RELAY_H
#define GPUMAT_DAEMON_RELAY_H

#include "daemon/request.h"

bool relay_job(const Request *request, Link *worker);
bool relay_answer(Request *request); // adds `queue_us`, and ends the request

#endif
