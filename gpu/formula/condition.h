// A reduction's `where`: one expression of the formula language over the element `x`.
#ifndef GPUMAT_GPU_FORMULA_CONDITION_H
#define GPUMAT_GPU_FORMULA_CONDITION_H

#include "gpu/formula/program.h"
#include "gpu/text.h"
#include "protocol/dtype.h"
#include "protocol/error.h"
#include "protocol/value.h"

typedef struct Condition Condition;

Condition *condition_parse(GmText text, GmDtype dtype, FormulaLimits limits, GmError *error);
void condition_free(Condition *condition);

bool condition_holds(const Condition *condition, const void *data, int64_t index);

double condition_cost(const Condition *condition); // roughly, in instructions

// Prints `bool where_holds(T x)` and all it needs. T is the element's type; f32 for float16.
void condition_print(const Condition *condition, Text *out);

#endif
