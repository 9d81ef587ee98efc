#ifndef GPUMAT_TESTS_CUDA_DOUBLE_REAL_COMPILER_H
#define GPUMAT_TESTS_CUDA_DOUBLE_REAL_COMPILER_H

#include "gpu/cuda/nvrtc.h"

// Whether the source suits both sm_75 and sm_90. Complaints go to standard error.
bool real_nvrtc_accepts(const Nvrtc *real, const char *source);

#endif
