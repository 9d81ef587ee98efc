// What a formula may say, but hardly on purpose.
#ifndef GPUMAT_GPU_FORMULA_DOUBTS_H
#define GPUMAT_GPU_FORMULA_DOUBTS_H

#include "gpu/formula/program.h"

// The first such place in a program as it was checked, in words that lie in `note`; or NULL.
const char *find_doubt(const Program *program, GmError *note);

#endif
