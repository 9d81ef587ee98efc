// Scales each channel of each series to mean 0 and deviation 1. A constant one becomes zeros.
#ifndef GPUMAT_GPU_JOBS_DTW_ZNORM_H
#define GPUMAT_GPU_JOBS_DTW_ZNORM_H

#include "gpu/jobs/pairs/items.h"

// Replaces the input by a copy of this type, which is float32 or float64.
bool znormalise(Job *job, Input *input, int64_t series, GmDtype dtype);

#endif
