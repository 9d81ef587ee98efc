// The arrays that a request brings or names, and their way to a worker.
#ifndef GPUMAT_DAEMON_INPUTS_H
#define GPUMAT_DAEMON_INPUTS_H

#include "daemon/request.h"

bool inputs_find(Request *request, GmError *error); // takes a hold on each kept one
void inputs_free(Request *request);

typedef struct {
  int64_t bytes;
  int fds;            // that the worker will be sent
  bool needs_staging; // some inline part is too large to go inline again
  bool may_stall;
} InputSurvey;

InputSurvey inputs_survey(Request *request);
bool inputs_stage(Request *request, GmError *error); // for a helper: copies large inline parts into memfds

void inputs_write_job(const Request *request, GmWriter *writer); // the whole message for a worker

#endif
