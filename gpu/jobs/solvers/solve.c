// Ax = b, by Jacobi's method or conjugate gradients.
#include "gpu/jobs/solvers/solver.h"

#include <float.h>
#include <math.h>

static const Method JACOBI = {
    "r", NORM_L2, true,
    .divergence = "Jacobi needs a finite A with a dominant diagonal; for a symmetric one, try the method cg",
    .refusals = {
        {"zero_row", "row", "of A has 0 on the diagonal, which Jacobi divides by; reorder the rows"}}};
static const Method CONJUGATE_GRADIENTS = {
    "r", NORM_L2, true, .divergence = "conjugate gradients need a finite, symmetric, positive definite A"};

static double length_of(const double *vector, int64_t count) {
  double largest = 0, squares = 0;
  for (int64_t i = 0; i < count; i++)
    largest = fmax(largest, fabs(vector[i]));
  for (int64_t i = 0; i < count && largest > 0; i++)
    squares += (vector[i] / largest) * (vector[i] / largest);
  return largest * sqrt(squares);
}

static bool plan(Job *job, void *state) {
  Solver *solver = state;
  const Input *matrix = add_matrix(job, solver, "A", true);
  const double *b = matrix ? add_vector(job, solver, "b", matrix->shape[0], "row of A") : NULL;
  if (!b)
    return false;
  bool is_narrow = solver_dtype(job, solver) == GM_FLOAT32;
  double norm = length_of(b, matrix->shape[0]), tolerance = solver_tolerance(job, solver);
  if (norm > (is_narrow ? FLT_MAX : DBL_MAX) || (norm > 0 && norm < (is_narrow ? FLT_MIN : DBL_MIN)))
    return gm_fail(&job->error, GM_BAD_REQUEST, "the length of b, %g, is out of the range of %s; scale it",
                   norm, gm_dtype_name(solver_dtype(job, solver)));
  add_number(solver, "norm", norm > 0 ? norm : 1);
  if (!gm_text_is(gm_get(job->params, "method"), "cg")) {
    text_skeleton(&solver->formula, "solvers/formulas/jacobi.gm");
    return solver_open(job, solver, &JACOBI);
  }
  // The margin covers the rounding of one sum of squares against another.
  add_number(solver, "small", fmax(1.01 * tolerance * tolerance, is_narrow ? 1e-20 : 1e-40));
  solver->inputs[solver->input_count++] =
      (Input){"last", .is_number = true, .number.integer = solver_steps(job) - 1, .dtype = GM_INT64,
              .batch_axis = NONE};
  text_skeleton(&solver->formula, "solvers/formulas/cg.gm");
  return solver_open(job, solver, &CONJUGATE_GRADIENTS);
}

// The steps stop once one cell of the residual is too large; its length can be so a little sooner.
static bool finish(Job *job, void *state) {
  const Solver *solver = state;
  double residual = 0;
  job_download(job, &residual, solver->iteration.args.progress.residual, sizeof residual);
  return residual > LARGEST_RESIDUAL ? solver_fail_diverged(job, solver, solver_steps(job))
                                     : iteration_finish(job, state);
}

const JobFamily solve_family = {"solve", sizeof(Solver),        plan,       iteration_advance,
                                finish,  solver_describe_fault, solver_free};
