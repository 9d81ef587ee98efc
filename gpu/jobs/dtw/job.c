// Dynamic time warping, as a formula for the wavefront engine.
#include "gpu/jobs/dtw/znorm.h"
#include "gpu/jobs/pairs/pairs.h"

#include <stdio.h>

enum { FORMULA_BYTES = 512 };

typedef struct {
  Pairs pairs;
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
           "let cost(a, b) = %s\nedge D = inf; D[-1,-1] = 0\n"
           "D[i,j] = %s + min(D[i-1,j-1], D[i-1,j], D[i,j-1])\nreturn %s",
           is_absolute ? "abs(a - b)" : "(a - b)^2",
           has_channels ? "sum(cost(x[i,c], y[j,c]) for c)" : "cost(x[i], y[j])",
           is_absolute ? "D[end,end]" : "sqrt(D[end,end])");
}

static bool plan(Job *job, void *state) {
  Warping *warping = state;
  PairBatch *whole = &warping->pairs.whole;
  Input *x = &whole->inputs[0], *y = &whole->inputs[1];
  if (!pairs_read(job, &warping->pairs, "x", "y", 2))
    return false;
  if (x->rank != y->rank || (x->rank == 2 && x->shape[1] != y->shape[1]))
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "x and y must have the same channels: give both as rows x time x channels");
  GmDtype dtype = working_dtype(x, y);
  for (Input *input = x; input <= y && gm_bool(gm_get(job->params, "znorm"), false); input++)
    znormalise(job, input, item_count(&whole->request, input), dtype);
  write_formula(job, warping);
  return job_ok(job) && pairs_open(job, &warping->pairs, warping->formula, dtype);
}

const JobFamily dtw_family = {"dtw",        sizeof(Warping),          plan,          pairs_advance,
                              pairs_finish, wavefront_describe_fault, wavefront_free};
