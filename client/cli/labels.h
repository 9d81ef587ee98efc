// The names of an input's rows: those of a file's records, which `put` keeps beside the array.
#ifndef GPUMAT_CLIENT_CLI_LABELS_H
#define GPUMAT_CLIENT_CLI_LABELS_H

#include "client/cli/job.h"

typedef struct {
  char **names; // NULL if the rows have none
  int64_t count;
  bool is_single; // known to be one sequence, which gives the result no axis
  bool is_kept;
} Labels;

// Asks for those of the kept arrays whose rows the job pairs. An array may have none, so failure is no error.
void labels_fetch(Job *job, GpumatClient *client);

typedef struct {
  // Of the first and second input of a method that pairs rows, or of the last two axes of a formula's batch.
  Labels sides[2];
  Labels rows; // of the table that a reduction reads
} Names;

bool names_of_inputs(const Job *job, Names *names, GmError *error); // release them either way
void names_release(Names *names);

#endif
