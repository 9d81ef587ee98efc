// Delimited text as people and spreadsheets save it.
#ifndef GPUMAT_CLIENT_FORMATS_TABLE_H
#define GPUMAT_CLIENT_FORMATS_TABLE_H

#include "client/formats/source.h"

// Gives a 2-D or a ragged array of the columns that were asked for, or else of all that hold numbers.
bool table_read(Source *source, Input *input);

#endif
