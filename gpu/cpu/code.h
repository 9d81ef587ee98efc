// Compiles kernels with the system's `cc`, and loads them.
#ifndef GPUMAT_GPU_CPU_CODE_H
#define GPUMAT_GPU_CPU_CODE_H

#include "gpu/backend.h"

void cpu_find_compiler(Compiler *compiler);
void cpu_describe_processor(const char *field, char *value, size_t size); // from /proc/cpuinfo; "" if unknown

// As in Backend.
int cpu_compile(const char *path, const char *target);
void *cpu_load(Device *device, const void *image, size_t bytes, GmError *error);
void cpu_unload(Device *device, void *loaded);
bool cpu_find(Device *device, void *code, Function *function, GmError *error);

#endif
