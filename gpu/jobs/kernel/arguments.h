// A kernel's arguments, checked against its parameters.
#ifndef GPUMAT_GPU_JOBS_KERNEL_ARGUMENTS_H
#define GPUMAT_GPU_JOBS_KERNEL_ARGUMENTS_H

#include "gpu/jobs/kernel/source.h"

typedef struct {
  GmDense array;  // as given
  char *original; // of an array: on the host, as given
  char *outcome;  // the same after the first run
  union {
    void *memory; // of an array, on the device
    uint64_t bits;
  } value;
} Argument;

typedef struct {
  int count;
  Argument *items;
  void **pointers; // to each value, as a launch takes them
} Arguments;

static inline bool argument_is_array(const Argument *argument) { return argument->original != NULL; }

bool arguments_read(Job *job, Source *source, Arguments *arguments);
bool arguments_upload(Job *job, const Arguments *arguments);

#endif
