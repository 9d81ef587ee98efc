// PageRank, by the power method.
#include "gpu/jobs/solvers/solver.h"

#include "gpu/jobs/statement/entries.h"

static const Method POWER = {
    "r", NORM_L1, .divergence = "scale the weights nearer to 1",
    .refusals = {{"bad_row", "node", "has an edge whose weight is negative or not finite"}}};

static bool plan(Job *job, void *state) {
  Solver *solver = state;
  double damping = gm_real(gm_get(job->params, "damping"), 0.85);
  if (damping > 1)
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "damping is the chance of following an edge, so 1 at most, not %g", damping);
  Input *graph = add_matrix(job, solver, "graph", true);
  if (!graph)
    return false;
  bool is_weighted = gm_bool(gm_get(job->params, "weighted"), false), is_sparse = graph->entries.starts;
  if (is_sparse && !is_weighted)
    forget_values(graph);
  // In a dense table a blank is NaN: no edge.
  text_add(&solver->formula, "let weight(a) = %s\n", is_weighted || is_sparse ? "a" : "abs(a) > 0");
  bool is_personal = gm_get(job->params, "personal");
  double total =
      is_personal ? add_weights(job, solver, "personal", graph->shape[0], "node") : (double)graph->shape[0];
  add_number(solver, "unit", 1 / total);
  add_number(solver, "damping", damping);
  text_add(&solver->formula, "let home(j) = %s\n", is_personal ? "personal[j] * unit" : "unit");
  text_skeleton(&solver->formula, "solvers/formulas/pagerank.gm");
  return job_ok(job) && solver_open(job, solver, &POWER);
}

const JobFamily pagerank_family = {"pagerank",       sizeof(Solver),        plan,       iteration_advance,
                                   iteration_finish, solver_describe_fault, solver_free};
