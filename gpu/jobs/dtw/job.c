// Dynamic time warping, as a formula for the wavefront engine.
#include "gpu/jobs/dtw/znorm.h"
#include "gpu/jobs/pairs/pairs.h"

#include <stdio.h>

enum { FORMULA_BYTES = 512 };

typedef struct {
  Pairs pairs;
  bool is_search;
  char formula[FORMULA_BYTES];
} Warping;

// As for any formula: the widest float input, or float64 if there is none.
static GmDtype working_dtype(const Input *x, const Input *y) {
  bool has_float = gm_dtype_is_float(x->dtype) || gm_dtype_is_float(y->dtype);
  return has_float && x->dtype != GM_FLOAT64 && y->dtype != GM_FLOAT64 ? GM_FLOAT32 : GM_FLOAT64;
}

static void write_formula(const Job *job, Warping *warping) {
  bool is_absolute = gm_text_is(gm_get(job->params, "cost"), "absolute");
  bool has_channels = warping->pairs.whole.inputs[0].rank == 2;
  snprintf(warping->formula, FORMULA_BYTES,
           "let cost(a, b) = %s\nlet distance(total) = %s\nedge D = inf; D[-1,-1] = 0%s\n"
           "D[i,j] = %s + min(D[i-1,j-1], D[i-1,j], D[i,j-1])\nreturn %s",
           is_absolute ? "abs(a - b)" : "(a - b)^2", is_absolute ? "total" : "sqrt(total)",
           warping->is_search ? "; D[-1,j] = 0" : "",
           has_channels ? "sum(cost(x[i,c], y[j,c]) for c)" : "cost(x[i], y[j])",
           warping->is_search ? "min(distance(D[end,j]) for j)" : "distance(D[end,end])");
}

static bool reserve_paths(Job *job, const Warping *warping) {
  double count = (double)pairs_result_count(&warping->pairs);
  for (int end = 0; end < 2 && warping->is_search; end++)
    if (job_reserve(job, 0, count * 8))
      job_reserve_result(job, count * 8);
  return job_reserve(job, 0, count * sizeof(Path)) &&
         (!gm_bool(gm_get(job->params, "path"), false) || reserve_written_paths(job, warping->pairs.tracer));
}

static bool plan(Job *job, void *state) {
  Warping *warping = state;
  PairBatch *whole = &warping->pairs.whole;
  Input *x = &whole->inputs[0], *y = &whole->inputs[1];
  warping->is_search = warping->pairs.has_paths = gm_bool(gm_get(job->params, "subsequence"), false);
  if (warping->is_search && gm_get(job->params, "window"))
    return gm_fail(
        &job->error, GM_BAD_REQUEST,
        "`window` keeps to the diagonal, but with `subsequence` a match may start anywhere; leave one out");
  if (!pairs_read(job, &warping->pairs, "x", "y", 2))
    return false;
  if (x->rank != y->rank || (x->rank == 2 && x->shape[1] != y->shape[1]))
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "x and y must have the same channels: give both as rows x time x channels");
  GmDtype dtype = working_dtype(x, y);
  for (Input *input = x; input <= y && gm_bool(gm_get(job->params, "znorm"), false); input++)
    znormalise(job, input, item_count(&whole->request, input), dtype);
  write_formula(job, warping);
  return job_ok(job) && pairs_open(job, &warping->pairs, warping->formula, dtype) &&
         (!warping->pairs.has_paths || reserve_paths(job, warping));
}

// Where the distance is infinite, the winners of ties may lead out of the table at a place that is no start.
static bool is_whole(const Warping *warping, const Path *path) {
  return path->count > 0 && path->origin.table != NONE && path->origin.i < 0 &&
         (warping->is_search || path->origin.j < 0);
}

static bool write_stretches(Job *job, const Pairs *pairs, const Path *paths, int64_t count) {
  int64_t *starts = job_alloc_host(job, count * 8), *ends = job_alloc_host(job, count * 8);
  for (int64_t pair = 0; pair < count && starts && ends; pair++) {
    const Path *path = &paths[pair];
    starts[pair] = path->count ? path->steps[0].j : -1;
    ends[pair] = path->count ? path->steps[path->count - 1].j + 1 : -1;
  }
  return job_ok(job) && write_for_each_pair(job, pairs, "start", starts, 1) &&
         write_for_each_pair(job, pairs, "end", ends, 1);
}

static bool finish(Job *job, void *state) {
  const Warping *warping = state;
  const Pairs *pairs = &warping->pairs;
  if (!pairs_finish(job, state) || !pairs->has_paths)
    return job_ok(job);
  GmDense shape = pairs_result_shape(pairs);
  int64_t count = gm_dense_count(&shape);
  Path *paths = job_alloc_host(job, count * (int64_t)sizeof *paths);
  for (int64_t pair = 0; paths && pair < count; pair++)
    if (is_whole(warping, &pairs_paths(pairs)[pair]))
      paths[pair] = pairs_paths(pairs)[pair];
  if (!paths || (warping->is_search && !write_stretches(job, pairs, paths, count)))
    return false;
  return !gm_bool(gm_get(job->params, "path"), false) ||
         (job_result(job, "path") && write_paths(job, paths, shape.rank, shape.shape));
}

const JobFamily dtw_family = {"dtw",  sizeof(Warping),          plan,      pairs_advance,
                              finish, wavefront_describe_fault, pairs_free};
