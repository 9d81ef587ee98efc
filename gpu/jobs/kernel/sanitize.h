// Runs a `kernel` job again under compute-sanitizer.
#ifndef GPUMAT_GPU_JOBS_KERNEL_SANITIZE_H
#define GPUMAT_GPU_JOBS_KERNEL_SANITIZE_H

#include "gpu/job.h"
#include "gpu/jobs/kernel/findings.h"

typedef struct {
  GmError problem; // why not every tool ran to its end
  Findings findings;
} Sanitized;

bool find_sanitizer(char *path, size_t size);

// Makes no CUDA call, and so works after a sticky error.
void sanitize(const Job *job, Sanitized *sanitized);

#endif
