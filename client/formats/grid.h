// ESRI ASCII grids. Cells that hold the no-data value become NaN.
#ifndef GPUMAT_CLIENT_FORMATS_GRID_H
#define GPUMAT_CLIENT_FORMATS_GRID_H

#include "client/formats/source.h"

bool grid_matches(const Source *source);
bool grid_read(Source *source, Input *input);

#endif
