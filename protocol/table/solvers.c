#include "protocol/table/rows.h"

// clang-format off
#define STOP_PARAMS(measure) \
  {"tol", GM_PARAM_NUMBER, GM_NOT_NEGATIVE, "stop once " measure " is below this", "1e-9, or 1e-5 in float32"}, \
  {"steps", GM_PARAM_INTEGER, GM_POSITIVE, "the most steps", "100000"}, \
  {"dtype", GM_PARAM_CHOICE, 0, "the type to work in", "from the inputs", GM_CHOICES("float32", "float64")}

#define STOP_RESULTS(measure) \
  {"steps", "steps run"}, \
  {"converged", "whether `tol` was met"}, \
  {"residual", measure}
// clang-format on

static const GmParam solve_params[] = {
    {"A", GM_PARAM_ARRAY, GM_REQUIRED | GM_POSITIONAL, "a square matrix, dense or sparse"},
    {"b", GM_PARAM_ARRAY, GM_REQUIRED | GM_POSITIONAL, "the right side"},
    {"method", GM_PARAM_CHOICE, 0,
     "Jacobi, for a dominant diagonal; or conjugate gradients, for a symmetric positive definite A", "jacobi",
     GM_CHOICES("jacobi", "cg")},
    STOP_PARAMS("the length of b - Ax over that of b"),
    {NULL},
};

static const GmResultKey solve_results[] = {
    {"value", "x"},
    STOP_RESULTS("the length of b - Ax over that of b"),
    {NULL},
};

static const GmParam pagerank_params[] = {
    {"graph", GM_PARAM_ARRAY, GM_REQUIRED | GM_POSITIONAL,
     "a square matrix, dense or sparse; entry i,j is an edge from i to j"},
    {"damping", GM_PARAM_NUMBER, GM_NOT_NEGATIVE, "the chance of following an edge rather than jumping",
     "0.85"},
    {"weighted", GM_PARAM_FLAG, 0, "follow edges in proportion to their entries"},
    {"personal", GM_PARAM_ARRAY, 0, "a weight for each node, by which jumps land", "all alike"},
    STOP_PARAMS("a step's summed change"),
    {NULL},
};

static const GmResultKey pagerank_results[] = {
    {"value", "each node's rank; they add up to 1"},
    STOP_RESULTS("the last step's summed change"),
    {NULL},
};

static const GmParam sinkhorn_params[] = {
    {"cost", GM_PARAM_ARRAY, GM_REQUIRED | GM_POSITIONAL,
     "of moving a unit from each row to each column; inf forbids it"},
    {"epsilon", GM_PARAM_NUMBER, GM_REQUIRED | GM_POSITIVE,
     "the weight of the entropy, in the units of cost"},
    {"a", GM_PARAM_ARRAY, 0, "the mass of each row", "all alike, adding up to 1"},
    {"b", GM_PARAM_ARRAY, 0, "the mass of each column", "all alike, adding up to 1"},
    {"plan", GM_PARAM_FLAG, 0, "also return the plan"},
    STOP_PARAMS("the marginals' summed error, as a share of all mass,"),
    {NULL},
};

static const GmResultKey sinkhorn_results[] = {
    {"value", "the cost of the plan, without the entropy"},
    {"plan", "with `plan`: the mass moved, exp((f[i] + g[j] - cost[i,j]) / epsilon)"},
    {"f", "the potential of each row"},
    {"g", "the potential of each column"},
    STOP_RESULTS("the marginals' summed error, as a share of all mass"),
    {NULL},
};

const GmMethod gm_solver_methods[] = {
    {"solve", "solve", "Solve Ax = b by iteration",
     "gpumat solve stiffness.mtx load.csv --method cg -o x.npy", solve_params, solve_results},
    {"pagerank", "pagerank", "Rank the nodes of a graph", "gpumat pagerank links.mtx -o ranks.csv",
     pagerank_params, pagerank_results},
    {"sinkhorn", "sinkhorn", "Find an entropic optimal transport",
     "gpumat sinkhorn cost.npy --epsilon 0.05 --plan -o plan=plan.npy", sinkhorn_params, sinkhorn_results},
    {NULL},
};
