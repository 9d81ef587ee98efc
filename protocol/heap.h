// For the daemon and its workers. By default, glibc gives memory back to the kernel as soon as a few messages
// are freed, and a stream of small jobs then spends much of its time in page faults.
#ifndef GPUMAT_PROTOCOL_HEAP_H
#define GPUMAT_PROTOCOL_HEAP_H

#include <malloc.h>

// These are the most that glibc would choose by itself.
static inline void gm_heap_keep_freed(void) {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

// For when the process has gone quiet.
static inline void gm_heap_return_freed(void) { malloc_trim(0); }

#endif
