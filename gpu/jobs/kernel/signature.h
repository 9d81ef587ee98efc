// The types of a kernel's parameters. Compiled into the worker and into the user's source, hence the prefix.
#ifndef GPUMAT_GPU_JOBS_KERNEL_SIGNATURE_H
#define GPUMAT_GPU_JOBS_KERNEL_SIGNATURE_H

enum { GPUMAT_MOST_PARAMETERS = 256 };
enum { GPUMAT_OTHER, GPUMAT_BOOLEAN, GPUMAT_SIGNED, GPUMAT_UNSIGNED, GPUMAT_FLOATING };

typedef struct {
  int is_pointer;
  int kind, bytes; // of what it points to, if it is a pointer
} GpumatParameter;

typedef struct {
  int count;
  GpumatParameter parameters[GPUMAT_MOST_PARAMETERS];
} GpumatSignature;

#endif
