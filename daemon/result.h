// From what a worker says about a job to what its client hears.
#ifndef GPUMAT_DAEMON_RESULT_H
#define GPUMAT_DAEMON_RESULT_H

#include "daemon/request.h"

void result_deliver(Request *request, GmMessage *answer); // takes the message
void result_forward_progress(Request *request, const GmValue *progress);
void result_send_array(Request *request, const GmArray *array); // as `value`

#endif
