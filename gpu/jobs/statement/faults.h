// Turns a fault in a formula's kernel into an error that points at the expression and names the cell.
#ifndef GPUMAT_GPU_JOBS_STATEMENT_FAULTS_H
#define GPUMAT_GPU_JOBS_STATEMENT_FAULTS_H

#include "gpu/formula/program.h"
#include "gpu/job.h"

void describe_formula_fault(Job *job, const Program *program, const Status *status);

#endif
