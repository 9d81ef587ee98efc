// What solve, pagerank and sinkhorn share: each is a formula for the iterate engine.
#ifndef GPUMAT_GPU_JOBS_SOLVERS_SOLVER_H
#define GPUMAT_GPU_JOBS_SOLVERS_SOLVER_H

#include "gpu/jobs/iterate/iterate.h"

enum { MOST_SOLVER_INPUTS = 8 };

// A matrix is checked where it lies. The formula's init finds the first bad row, or -1, and then faults.
typedef struct {
  const char *scalar;
  const char *before, *after; // the message, round that row's number
} Refusal;

typedef struct {
  const char *watched;
  int norm;
  bool is_residual;        // the watched array is the error itself
  const char *first_after; // the statements from this target on run once, after the steps; or NULL
  const char *divergence;  // ends that error's message
  Refusal refusals[2];
} Method;

typedef struct {
  Iteration iteration; // first, so that the engine's functions can take the whole state
  const Method *method;
  Input inputs[MOST_SOLVER_INPUTS];
  int input_count;
  Text formula;
} Solver;

// Each adds an input under the parameter's name, and gives NULL with the error set.
Input *add_matrix(Job *job, Solver *solver, const char *name, bool is_square);

// Also gives a host copy of its numbers, all finite. `counted` says what it needs one of each for.
const double *add_vector(Job *job, Solver *solver, const char *name, int64_t length, const char *counted);

// A vector with no negative number; gives its sum, which is above 0, or NaN.
double add_weights(Job *job, Solver *solver, const char *name, int64_t length, const char *counted);

void add_number(Solver *solver, const char *name, double value);

// Once the arrays are added.
GmDtype solver_dtype(const Job *job, const Solver *solver);
double solver_tolerance(const Job *job, const Solver *solver);
int64_t solver_steps(const Job *job);

bool solver_open(Job *job, Solver *solver, const Method *method);

// One of the formula's arrays, as an entry of the result.
bool reserve_solver_array(Job *job, const Solver *solver, const char *name);
void write_solver_array(Job *job, const Solver *solver, const char *name);

double solver_scalar(Job *job, const Solver *solver, const char *name); // NaN if the job has failed

void solver_describe_fault(Job *job, void *state, const Status *status);
bool solver_fail_diverged(Job *job, const Solver *solver, int64_t step);
void solver_free(void *state);

#endif
