#include "protocol/table/rows.h"

static const GmParam params[] = {
    {"x", GM_PARAM_ARRAY, GM_REQUIRED | GM_POSITIONAL, "a series, or one in each row"},
    {"y", GM_PARAM_ARRAY, GM_POSITIONAL, "the series to compare with", "x"},
    {"window", GM_PARAM_INTEGER, GM_NOT_NEGATIVE, "how many cells a path may stray from the diagonal"},
    {"cost", GM_PARAM_CHOICE, 0, "the root of the summed squares, or the sum of absolute differences",
     "squared", GM_CHOICES("squared", "absolute")},
    {"znorm", GM_PARAM_FLAG, 0, "first scale each whole series to mean 0 and deviation 1"},
    {"subsequence", GM_PARAM_FLAG, 0, "match x with the best stretch of y"},
    {"path", GM_PARAM_FLAG, 0, "also return the warping path"},
    {"top", GM_PARAM_INTEGER, GM_POSITIVE, "return only this many nearest partners of each series"},
    {"pairs", GM_PARAM_CHOICE, 0, "every row with every row, or row by row", "all", GM_CHOICES("all", "zip")},
    {NULL},
};

static const GmResultKey results[] = {
    {"value", "the distance; inf where no path fits the window"},
    {"index", "with `top`: the partners' rows, nearest first"},
    {"start", "with `subsequence`: where the best stretch of y starts; -1 if there is none"},
    {"end", "with `subsequence`: the position just after it"},
    {"path", "with `path`: the matched positions, first to last"},
    {NULL},
};

const GmMethod gm_dtw_methods[] = {
    {"dtw", "dtw", "Compare series by dynamic time warping", "gpumat dtw test.npy train.npy --window 10",
     params, results},
    {NULL},
};
