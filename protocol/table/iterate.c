#include "protocol/table/rows.h"

static const GmParam params[] = {
    GM_FORMULA_PARAMS,
    {"tol", GM_PARAM_NUMBER, GM_NOT_NEGATIVE,
     "stop after the first step whose change is below this; 0 only measures it"},
    {"norm", GM_PARAM_CHOICE, 0, "how a step's change is measured", "max", GM_CHOICES("max", "l1", "l2")},
    {"relative", GM_PARAM_FLAG, 0, "divide the change by the norm of the new values"},
    {"watch", GM_PARAM_NAMES, 0, "the arrays whose change counts", "all that carry over"},
    {"until", GM_PARAM_TEXT, 0, "stop after the first step that leaves this condition on scalars true"},
    {"steps", GM_PARAM_INTEGER, GM_NOT_NEGATIVE, "the most steps; required without a stop rule", "100000"},
    {"start", GM_PARAM_INTEGER, 0, "t in the first step", "0"},
    {"every", GM_PARAM_INTEGER, GM_POSITIVE, "records keep the first step and every nth after it", "1"},
    {"history", GM_PARAM_FLAG, 0, "return the residual of each step that records keep; needs tol"},
    {"outputs", GM_PARAM_NAMES, 0, "assigned arrays to return as well"},
    {NULL},
};

static const GmResultKey results[] = {
    {"value", "what `return` gives, or the one input that is assigned"},
    {"arrays", "those named in `outputs`"},
    {"steps", "steps run"},
    {"converged", "whether the stop rule was met"},
    {"residual", "the last step's change; only with `tol`"},
    {"history", "the residual of each step that records keep; only if asked for"},
    {NULL},
};

const GmMethod gm_iterate_methods[] = {
    {"iterate", "iterate", "Apply a formula to every cell, step after step",
     "gpumat iterate 'u[i,j] = (u[i-1,j]+u[i+1,j]+u[i,j-1]+u[i,j+1])/4' u=plate.csv --tol 1e-6 -o u.npy",
     params, results},
    {NULL},
};
