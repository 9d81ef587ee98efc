// Products of dense matrices by a CBLAS, which is loaded on first use.
#ifndef GPUMAT_GPU_CPU_BLAS_H
#define GPUMAT_GPU_CPU_BLAS_H

#include "gpu/backend.h"

int64_t cpu_room_to_multiply(Stream *stream, const Product *product);
void blas_multiply(const Product *product);

#endif
