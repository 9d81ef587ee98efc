// NumPy's .npy format, versions 1 to 3, for every real element type.
#ifndef GPUMAT_CLIENT_FORMATS_NPY_H
#define GPUMAT_CLIENT_FORMATS_NPY_H

#include "client/formats/source.h"

#include <stdio.h>

// Takes the descriptor of a large file whose bytes the daemon can use as they are, having read only the
// header. False, with no error, for any other file.
bool npy_take_descriptor(Source *source, Input *input);

bool npy_matches(const Source *source);
bool npy_read(Source *source, Input *input);
void npy_write(FILE *file, const GmDense *array);

#endif
