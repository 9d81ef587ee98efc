// Substitution matrices: the built-in ones, and the text of an NCBI file.
#ifndef GPUMAT_GPU_JOBS_MATRIX_MATRIX_H
#define GPUMAT_GPU_JOBS_MATRIX_MATRIX_H

#include "gpu/formula/program.h"
#include "gpu/job.h"

enum { BYTE_VALUES = 256 };

// Times the longest alignment, this stays far inside int64.
enum { LARGEST_SCORE = 100000000 };

typedef struct {
  int size;
  int code[BYTE_VALUES]; // of each byte, whatever its case; that of X for a letter outside the matrix, or
                         // NONE
  int32_t *scores;       // size x size: the row is the letter of a
} Matrix;

static inline int upper_case(int letter) {
  return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

bool read_matrix(Job *job, GmText name_or_text, Matrix *matrix);

// For the letters that are present.
bool uniform_matrix(Job *job, const uint8_t present[BYTE_VALUES], int32_t match, int32_t mismatch,
                    Matrix *matrix);

// An input of `size` x `size` scores, in the narrowest type. Row k is that of code codes[k], or of code k if
// there is no list; one that the matrix lacks scores 0.
bool matrix_input(Job *job, const Matrix *matrix, const int *codes, int size, Input *input);

// For a formula: 256 x 256 scores, which the letters themselves index.
bool read_matrix_input(Job *job, GmText name_or_text, Input *input);

#endif
