// Entropic optimal transport, by Sinkhorn's method in the log domain.
#include "gpu/jobs/solvers/solver.h"

#include <math.h>

static const double ROUNDING_ALLOWANCE = 10; // times tol

static const Method SINKHORN = {"error",
                                NORM_L1,
                                true,
                                "f",
                                "the infinite costs may leave no plan with these marginals",
                                .refusals = {{"bad_row", "row", "of cost has NaN, -inf or nothing but inf"},
                                             {"bad_column", "column", "of cost has nothing but inf"}}};

static bool wants_plan(const Job *job) { return gm_bool(gm_get(job->params, "plan"), false); }

// Defines a marginal in the formula as a share of its sum, which it gives.
static double add_marginal(Job *job, Solver *solver, const char *name, const char *unit, const char *line,
                           int64_t length) {
  bool is_given = gm_get(job->params, name);
  double total = is_given ? add_weights(job, solver, name, length, line) : 1;
  add_number(solver, unit, is_given ? 1 / total : 1 / (double)length);
  text_add(&solver->formula, "let %s(k) = %s%s%s\n", line, is_given ? name : "", is_given ? "[k] * " : "",
           unit);
  return total;
}

static bool plan(Job *job, void *state) {
  Solver *solver = state;
  const Input *cost = add_matrix(job, solver, "cost", false);
  if (!cost)
    return false;
  if (cost->entries.starts)
    return gm_fail(
        &job->error, GM_BAD_REQUEST,
        "cost is sparse, and a missing entry could mean free or forbidden; send it dense, with 0 or inf");
  double rows = add_marginal(job, solver, "a", "row_unit", "row", cost->shape[0]);
  double columns = add_marginal(job, solver, "b", "column_unit", "column", cost->shape[1]);
  double epsilon = gm_real(gm_get(job->params, "epsilon"), 1);
  double rounded = solver_dtype(job, solver) == GM_FLOAT32 ? (double)(float)epsilon : epsilon;
  if (!job_ok(job))
    return false;
  if (!isnormal(rounded))
    return gm_fail(&job->error, GM_BAD_REQUEST, "epsilon %g is out of the range of %s", epsilon,
                   gm_dtype_name(solver_dtype(job, solver)));
  if (fabs(rows - columns) > 1e-6 * rows)
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "a adds up to %.9g and b to %.9g (1 where left out); scale them to the same sum", rows,
                   columns);
  add_number(solver, "epsilon", epsilon);
  add_number(solver, "total", rows);
  text_skeleton(&solver->formula, "solvers/formulas/sinkhorn.gm");
  if (wants_plan(job))
    text_append(&solver->formula, "plan[i,j] = mass(i, j) * total\n");
  return solver_open(job, solver, &SINKHORN) && reserve_solver_array(job, solver, "f") &&
         reserve_solver_array(job, solver, "g") &&
         (!wants_plan(job) || reserve_solver_array(job, solver, "plan"));
}

// Potentials far larger than epsilon have too few digits left for the plan, and then the steps settle all the
// same. The plan's own marginals show it.
static void check_marginals(Job *job, const Solver *solver) {
  const Progress *progress = &solver->iteration.args.progress;
  double missed = solver_scalar(job, solver, "missed");
  unsigned char converged = 0;
  job_download(job, &converged, progress->converged, sizeof converged);
  if (!converged || missed <= ROUNDING_ALLOWANCE * solver_tolerance(job, solver))
    return;
  job_fill(job, progress->converged, 0, sizeof converged);
  job_upload(job, progress->residual, &missed, sizeof missed);
}

static bool finish(Job *job, void *state) {
  check_marginals(job, state);
  iteration_finish(job, state);
  if (wants_plan(job))
    write_solver_array(job, state, "plan");
  write_solver_array(job, state, "f");
  write_solver_array(job, state, "g");
  return job_ok(job);
}

const JobFamily sinkhorn_family = {"sinkhorn", sizeof(Solver),        plan,       iteration_advance,
                                   finish,     solver_describe_fault, solver_free};
