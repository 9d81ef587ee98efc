// Grey PNG images, as matrices of uint8 or uint16 with row 0 at the top.
#ifndef GPUMAT_CLIENT_FORMATS_IMAGE_H
#define GPUMAT_CLIENT_FORMATS_IMAGE_H

#include "client/formats/source.h"

bool image_matches(const Source *source);
bool image_read(Source *source, Input *input);

#endif
