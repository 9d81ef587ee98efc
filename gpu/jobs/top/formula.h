// `top` and `largest` for a user's formula.
#ifndef GPUMAT_GPU_JOBS_TOP_FORMULA_H
#define GPUMAT_GPU_JOBS_TOP_FORMULA_H

#include "gpu/formula/program.h"
#include "gpu/jobs/top/top.h"

// Refuses them where there is nothing to rank. True if neither is given.
bool check_formula_top(Job *job, const Program *program);

bool open_formula_top(Job *job, const Program *program, Top *top);

// Writes the winners' `value`, `index` and, if the program has them, `coords`.
bool write_formula_top(Job *job, const Program *program, const Frame *frame, const Top *top);

#endif
