// What compute-sanitizer's log says about a kernel.
#ifndef GPUMAT_GPU_JOBS_KERNEL_FINDINGS_H
#define GPUMAT_GPU_JOBS_KERNEL_FINDINGS_H

#include "protocol/writer.h"

enum { MOST_FINDINGS = 32 };

typedef struct {
  const char *kind; // "access", "race" or "barrier"
  char message[512];
  int line, other_line; // 0 if unknown; the second is the other side of a race
  bool has_thread, has_block, has_address;
  int64_t thread[3], block[3];
  uint64_t address;
} Finding;

typedef struct {
  int count;
  Finding items[MOST_FINDINGS];
} Findings;

// Adds the first of each kind at each line, or pair of lines.
void findings_read(Findings *findings, const char *kind, const char *log);
void findings_write(const Findings *findings, GmWriter *writer);

#endif
