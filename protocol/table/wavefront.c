#include "protocol/table/rows.h"

static const GmParam params[] = {
    GM_FORMULA_PARAMS,
    {"window", GM_PARAM_INTEGER, GM_NOT_NEGATIVE, "compute only the cells with |i-j| up to this"},
    {"top", GM_PARAM_INTEGER, GM_POSITIVE, "return only this many least values along the last batch axis"},
    {"largest", GM_PARAM_FLAG, 0, "`top` picks the greatest values"},
    {"path", GM_PARAM_FLAG, 0, "also return the cells that lead to the returned one"},
    {NULL},
};

static const GmResultKey results[] = {
    {"value", "what `return` gives, or the table's last cell"},
    {"index", "with `top`: which items of the batch these are"},
    {"coords", "the winning cell, where `return` is a min or max over cells"},
    {"path", "with `path`: the cells, first to last"},
    {NULL},
};

const GmMethod gm_wavefront_methods[] = {
    {"wavefront", "wavefront", "Fill a table in which each cell needs earlier cells",
     "gpumat wavefront 'edge D = inf; D[-1,-1] = 0; D[i,j] = abs(x[i]-y[j]) + min(D[i-1,j], D[i,j-1], "
     "D[i-1,j-1])' x=a.npy y=b.npy",
     params, results},
    {NULL},
};
