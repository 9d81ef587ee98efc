// Matrix Market files: coordinate (read as sparse) or array; real, integer or pattern; general, symmetric or
// skew-symmetric.
#ifndef GPUMAT_CLIENT_FORMATS_MARKET_H
#define GPUMAT_CLIENT_FORMATS_MARKET_H

#include "client/formats/source.h"

bool market_matches(const Source *source);
bool market_read(Source *source, Input *input);

#endif
