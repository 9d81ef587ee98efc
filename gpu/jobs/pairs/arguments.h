// The arguments of the kernels that prepare sequences. Compiled into the worker and into those kernels.
#ifndef GPUMAT_GPU_JOBS_PAIRS_ARGUMENTS_H
#define GPUMAT_GPU_JOBS_PAIRS_ARGUMENTS_H

enum { LETTERS = 256, PASS_THREADS = 256 };

typedef struct {
  const unsigned char *letters; // aligned to 16 bytes
  long long count;
  unsigned char *out;
  unsigned char code[LETTERS];
} LetterPass;

// Item k takes the elements from starts[k] on, or `filler` bytes if that is negative.
typedef struct {
  const unsigned char *from;
  unsigned char *to;
  const long long *starts, *offsets;
  long long items, element_bytes;
  int filler;
} Gather;

#endif
