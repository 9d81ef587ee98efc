// Writing a short fold out term by term, so that plans see plain reads at constant offsets.
#ifndef GPUMAT_GPU_FORMULA_UNROLL_H
#define GPUMAT_GPU_FORMULA_UNROLL_H

#include "gpu/formula/program.h"

// In an iteration, windows such as sum(k[a,b] * u[i+a-1,j+b-1] for a, b), which then make a stencil. In a
// wavefront, folds over a few channels such as sum(x[i,c] * y[j,c] for c), whose reads then stay in
// registers.
bool unroll_short_folds(Program *program);

// In an iteration, folds over a few channels within another fold, such as the distance between two points.
bool unroll_inner_folds(Program *program);

#endif
