// Decides which picture shows a result.
#ifndef GPUMAT_CLIENT_CLI_DRAWING_H
#define GPUMAT_CLIENT_CLI_DRAWING_H

#include "client/cli/backdrop.h"

#include <stdio.h>

typedef struct {
  const Command *command;
  GpumatReply *reply;
  const Backdrop *backdrop;
  const char *key;
  bool is_named_array; // so its name says nothing of what it holds
  const char *path;    // of the file
} Drawing;

// Whether the picture shows the way to a single number: the result's path, or the table behind it.
bool drawing_shows_way(const Drawing *drawing, const GpumatValue *value);

bool drawing_write(const Drawing *drawing, const GpumatValue *value, FILE *file, GmError *error);

#endif
