// A JSON file that holds a method's parameters. Where an array belongs, a text is the name of a file beside
// it, or @ and a kept name.
#ifndef GPUMAT_CLIENT_CLI_SCENE_H
#define GPUMAT_CLIENT_CLI_SCENE_H

#include "client/cli/inputs.h"
#include "client/lib/gpumat.h"

typedef struct Scene Scene;

// Reads it and the files that it names. What the command line sets is left out.
Scene *scene_read(const char *path, const Command *command, InputOptions common, GmError *error);
void scene_free(Scene *scene);

// Adds all its parameters but `outputs`.
void scene_write(const Scene *scene, GpumatRequest *request);

const char *scene_outputs(const Scene *scene); // separated by commas; NULL if it has none

#endif
