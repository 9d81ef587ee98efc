// The likely cause of a failed launch of a user's kernel.
#ifndef GPUMAT_GPU_JOBS_KERNEL_LAUNCH_H
#define GPUMAT_GPU_JOBS_KERNEL_LAUNCH_H

#include "gpu/jobs/kernel/arguments.h"

// Adds it to job->error.
void explain_failed_launch(Job *job, const Function *function, Geometry geometry, const Arguments *arguments);

void error_append(GmError *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
