// The table of a wavefront that returns one number, for a picture to show. A job that returns a number
// stores no table, and one that returns a table has no path; so the table takes a second request.
#ifndef GPUMAT_CLIENT_CLI_BACKDROP_H
#define GPUMAT_CLIENT_CLI_BACKDROP_H

#include "client/cli/job.h"

typedef struct {
  char name[64];
  GpumatReply *reply; // NULL if there is no table to show
  GmDense table;
} Backdrop;

// NULL if the job has no such table, or one too large to be worth fetching. `first` is the job's own reply.
GpumatRequest *backdrop_request(Backdrop *backdrop, const Job *job, GpumatReply *first, GpumatClient *client);

// Takes over the reply to that request, which is NULL if it failed with this error.
void backdrop_accept(Backdrop *backdrop, GpumatReply *reply, const GpumatError *error);

#endif
