// Turns a command line into a request: first every value is checked and every file read, and only then is a
// daemon needed.
#ifndef GPUMAT_CLIENT_CLI_JOB_H
#define GPUMAT_CLIENT_CLI_JOB_H

#include "client/cli/scene.h"

typedef struct {
  const GmParam *param;
  char *name;       // of one of a formula's inputs, or NULL
  const char *text; // as typed
  char *source;     // a formula or matrix read from a file, or NULL
  bool is_file, is_matrix;
  Input file;
} Argument;

typedef struct {
  const Command *command;
  Argument *arguments;
  size_t count;
  Scene *scene;     // or NULL
  char socket[128]; // once connected
} Job;

bool job_load(Job *job, const Command *command, GmError *error); // free it either way
void job_free(Job *job);

// Adds the parameters, but for those named in `except`, which ends with NULL.
void job_write(const Job *job, GpumatRequest *request, const char *const *except);

void job_write_file(const Input *file, GpumatRequest *request, const char *key);

// The file that a reduction reads, whose names can label its result; or NULL.
const Input *job_table(const Job *job);

#endif
