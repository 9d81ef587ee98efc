// A request's `source` and `entry`, compiled; and its sizes. `kernel` and `occupancy` share these.
#ifndef GPUMAT_GPU_JOBS_KERNEL_SOURCE_H
#define GPUMAT_GPU_JOBS_KERNEL_SOURCE_H

#include "gpu/foreign.h"
#include "gpu/occupancy.h"

typedef struct {
  char entry[256];
  ForeignCode code;
} Source;

// For the job's own GPU if `architecture` is 0. The code also has the kernel of signature.cuh.
bool source_compile(Job *job, int architecture, Source *source);

// What the assembler says that the kernel needs; `threads` is left 0.
BlockNeeds source_needs(const Source *source);

void source_write_warnings(Job *job, const Source *source);

// Reads a size of up to three axes. One that is absent is 1.
bool read_axes(Job *job, const char *key, unsigned axes[3]);
int64_t axes_product(const unsigned axes[3]); // saturates

// Writes text as a string, with ? for any byte that is not UTF-8.
void write_as_utf8(GmWriter *writer, char *text, size_t length);

#endif
