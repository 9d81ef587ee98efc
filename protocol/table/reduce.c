#include "protocol/table/rows.h"

static const GmParam params[] = {
    {"x", GM_PARAM_ARRAY, GM_REQUIRED | GM_POSITIONAL, "the array to reduce"},
    {"skip", GM_PARAM_NUMBERS, 0, "values to leave out"},
    {"where", GM_PARAM_TEXT, 0, "use only the cells that meet this condition on x"},
    {"mask", GM_PARAM_ARRAY, 0, "use only the cells where this array is not 0"},
    {"axis", GM_PARAM_INTEGER, 0, "reduce along this axis only"},
    {"nan", GM_PARAM_CHOICE, 0, "what a NaN does", "skip", GM_CHOICES("skip", "propagate")},
    {NULL},
};

static const GmResultKey position_results[] = {
    {"index", "where the winner is: flat, or along the axis; the lowest in a tie"},
    {"value", "the winner"},
    {"coords", "its index on each axis; only without `axis`"},
    {"count", "cells used"},
    {"skipped", "cells left out, in all"},
    {NULL},
};

static const GmResultKey value_results[] = {
    {"value", "the result"},
    {"count", "cells used"},
    {"skipped", "cells left out, in all"},
    {NULL},
};

static const GmResultKey stats_results[] = {
    {"count", "cells used"},
    {"skipped", "cells left out, in all"},
    {"min", "the least value"},
    {"argmin", "its index"},
    {"max", "the greatest value"},
    {"argmax", "its index"},
    {"sum", "the total"},
    {"mean", "the mean"},
    {"std", "the population standard deviation"},
    {NULL},
};

const GmMethod gm_reduce_methods[] = {
    {"argmin", "reduce", "Find the least value and where it is", "gpumat argmin costs.csv --skip -1", params,
     position_results},
    {"argmax", "reduce", "Find the greatest value and where it is",
     "gpumat argmax signal.npy --where 'x < 20'", params, position_results},
    {"min", "reduce", "Find the least value", "gpumat min heights.npy --skip -9999", params, value_results},
    {"max", "reduce", "Find the greatest value", "gpumat max heights.npy --axis 1", params, value_results},
    {"sum", "reduce", "Add the values: integers exactly, floats in float64", "gpumat sum sales.csv --axis 0",
     params, value_results},
    {"mean", "reduce", "Take the mean", "gpumat mean heights.npy --mask land.npy", params, value_results},
    {"count", "reduce", "Count the cells that are not left out", "gpumat count signal.npy --where 'x > 20'",
     params, value_results},
    {"stats", "reduce", "Find count, extremes, sum, mean and deviation in one pass",
     "gpumat stats readings.csv --axis 0", params, stats_results},
    {NULL},
};
