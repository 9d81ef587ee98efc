// Lets fronts answer `return` from captures and a tally, so that only the last few fronts need be stored.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_FRONT_RETURNS_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_FRONT_RETURNS_H

#include "gpu/jobs/wavefront/returns.h"

enum { GATHERED_WORDS = 2 }; // of 64 bits, for each column

// Prints skeletons/returned.h and all that it needs. `gathered` is the array for the tally, if there is one.
void print_front_returns(const Program *program, const Returns *returns, int gathered, Text *out);

// Prints the call of keep_returned, within a cell.
void print_keep_returned(const Program *program, Text *out);

#endif
