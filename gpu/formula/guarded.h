// Reads in a wavefront's cell that lie outside their array only in cells that never make them, such as a[i-1]
// where D[0,j] is given, or behind `i > 0 ?`. A read that can fault must stay in the cell with its check.
#ifndef GPUMAT_GPU_FORMULA_GUARDED_H
#define GPUMAT_GPU_FORMULA_GUARDED_H

#include "gpu/formula/program.h"

// Clamps their indices, which changes no value that is used, and lets plans make them ahead of the cell.
bool clamp_guarded_reads(Program *program);

#endif
