// The groups of rows that make up the method table. Each ends with a NULL name.
#ifndef GPUMAT_PROTOCOL_TABLE_ROWS_H
#define GPUMAT_PROTOCOL_TABLE_ROWS_H

#include "protocol/methods.h"

// In the order of `methods` and the help. Each is an array gm_NAME_methods, in a file of this folder.
#define GM_METHOD_GROUPS(X)                                                                                  \
  X(reduce) X(iterate) X(solver) X(wavefront) X(dtw) X(sequence) X(fdtd) X(diagnosis) X(service)

#define GM_DECLARE_GROUP(name) extern const GmMethod gm_##name##_methods[];
GM_METHOD_GROUPS(GM_DECLARE_GROUP)

extern const GmParam gm_job_params[], gm_request_params[];
extern const char *const gm_dtype_choices[];

#define GM_CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

// What every method with a formula starts with.
// clang-format off
#define GM_FORMULA_PARAMS \
  {"formula", GM_PARAM_SOURCE, GM_REQUIRED | GM_POSITIONAL, "the statements to run"}, \
  {"inputs", GM_PARAM_INPUTS, GM_POSITIONAL, "the arrays and numbers that the formula names"}, \
  {"dtype", GM_PARAM_CHOICE, 0, "the type of all assigned arrays", "from the inputs", gm_dtype_choices}, \
  {"shape", GM_PARAM_SHAPE, GM_NOT_NEGATIVE, "the length of each left-side axis that no input gives"}, \
  {"batch", GM_PARAM_NAMES, 0, "inputs with one more leading axis; every pair runs, and a+b pairs item by item"}, \
  {"seed", GM_PARAM_INTEGER, 0, "fixes rand() and randn()", "0"}
// clang-format on

#endif
