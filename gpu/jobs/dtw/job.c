// Dynamic time warping, as a formula for the wavefront engine.
#include "gpu/jobs/wavefront/wavefront.h"

#include "gpu/jobs/statement/request.h"

#include <stdio.h>

enum { FORMULA_BYTES = 512 };

typedef struct {
  Wavefront wavefront; // first, so that the engine's functions can take the whole state
  Input series[2];
  char formula[FORMULA_BYTES];
} Warping;

static bool read_series(Job *job, const char *name, FormulaRequest *request, Input *series, bool is_zipped) {
  const GmValue *value = gm_get(job->params, name);
  if (!read_input(job, name, value ? value : gm_get(job->params, "x"), series))
    return false;
  if (series->rank < 1 || series->rank > 3)
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "%s has %d axes; give one series, rows of them, or rows x time x channels", name,
                   series->rank);
  return series->rank == 1 || batch_input(job, request, series, is_zipped ? 0 : request->batch_rank);
}

static bool write_formula(Job *job, Warping *warping, FormulaRequest *request) {
  const Input *x = &warping->series[0], *y = &warping->series[1];
  if (x->rank != y->rank || (x->rank == 2 && x->shape[1] != y->shape[1]))
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "x and y must have the same channels: give both as rows x time x channels");
  bool is_absolute = gm_text_is(gm_get(job->params, "cost"), "absolute"), has_channels = x->rank == 2;
  int length = snprintf(warping->formula, FORMULA_BYTES,
                        "let cost(a, b) = %s\nedge D = inf; D[-1,-1] = 0\n"
                        "D[i,j] = %s + min(D[i-1,j], D[i,j-1], D[i-1,j-1])\nreturn %s",
                        is_absolute ? "abs(a - b)" : "(a - b)^2",
                        has_channels ? "sum(cost(x[i,c], y[j,c]) for c)" : "cost(x[i], y[j])",
                        is_absolute ? "D[end,end]" : "sqrt(D[end,end])");
  request->text = (GmText){warping->formula, (size_t)length};
  return true;
}

static bool plan(Job *job, void *state) {
  Warping *warping = state;
  FormulaRequest request = {FORMULA_WAVEFRONT, .inputs = warping->series, .input_count = 2, .items = 1};
  bool is_zipped = gm_text_is(gm_get(job->params, "pairs"), "zip");
  return read_series(job, "x", &request, &warping->series[0], is_zipped) &&
         read_series(job, "y", &request, &warping->series[1], is_zipped) &&
         write_formula(job, warping, &request) && wavefront_open(job, &warping->wavefront, &request);
}

const JobFamily dtw_family = {
    "dtw",         sizeof(Warping), plan, wavefront_advance, wavefront_finish, wavefront_describe_fault,
    wavefront_free};
