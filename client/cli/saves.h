// The files that -o asks for.
#ifndef GPUMAT_CLIENT_CLI_SAVES_H
#define GPUMAT_CLIENT_CLI_SAVES_H

#include "client/cli/backdrop.h"
#include "client/formats/output.h"
#include "client/lib/gpumat.h"

typedef struct {
  char *key;
  bool is_named_array; // one of a formula's arrays, and no key of the result
  Output output;
  const GpumatValue *written; // NULL until it has been
} Save;

typedef struct {
  Save *items;
  size_t count;
  const Command *command;
  Backdrop backdrop;
} Saves;

bool saves_prepare(Saves *saves, const Command *command, GmError *error); // free it either way
void saves_free(Saves *saves);

// Adds `outputs`, and flags such as `path`, so that the result holds all that is to be saved. `usual`
// lists the outputs if the command line does not, or is NULL.
void saves_ask(const Saves *saves, const Command *command, const char *usual, GpumatRequest *request);

// Whether a picture is to show how a single number came about, and so could use a backdrop.
bool saves_show_way(const Saves *saves, GpumatReply *reply);

// Writes as many as it can, and reports the first failure.
bool saves_write(Saves *saves, const Job *job, GpumatReply *reply, GmError *error);

const char *saves_path_of(const Saves *saves, const GpumatValue *value); // NULL if it was not written
void saves_abandon(const Saves *saves);                                  // safe in a signal handler

#endif
