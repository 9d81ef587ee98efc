// Checks a formula against inputs that are described in a few letters.
#ifndef GPUMAT_TESTS_UNIT_FORMULA_FIXTURE_H
#define GPUMAT_TESTS_UNIT_FORMULA_FIXTURE_H

#include "gpu/formula/program.h"
#include "support/testing.h"

typedef struct {
  char words[256];
  Input inputs[8];
  GmError error;
  Program *program; // NULL if it was refused
} Checked;

// `given` is words such as: x[5] (float64), A[2,3]:int8, n=4, h=0.5, dtype:float32, shape[4,-1], wavefront.
Checked *check_formula(const char *text, const char *given);
Checked *accept_formula(const char *text, const char *given); // or fails the test
void checked_free(Checked *checked);

#endif
