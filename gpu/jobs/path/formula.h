// `path` for a user's formula: of every item, or with `top` of the winners only.
#ifndef GPUMAT_GPU_JOBS_PATH_FORMULA_H
#define GPUMAT_GPU_JOBS_PATH_FORMULA_H

#include "gpu/jobs/path/path.h"
#include "gpu/jobs/top/top.h"

typedef struct {
  Tracer *tracer; // NULL if no path is wanted
  bool has_started;
  Top top;
} FormulaPath;

// A slice of the work that follows the engine's last.
Slice advance_formula_path(Job *job, FormulaPath *path, const Program *program, const Frame *frame);

bool write_formula_path(Job *job, const FormulaPath *path, const Program *program);

#endif
