// Chooses the colours of a heat map from its values.
#ifndef GPUMAT_CLIENT_PICTURES_PALETTE_H
#define GPUMAT_CLIENT_PICTURES_PALETTE_H

#include "client/pictures/canvas.h"

enum { NOT_FINITE = 0xb0b0b0 };

typedef struct {
  Scale scale;
  bool diverges;              // blue below zero and red above; otherwise from dark to bright
  bool clips_low, clips_high; // a few values lie beyond that end
  bool has_finite, has_nan, has_infinity;
} Palette;

bool palette_choose(const double *values, size_t count, Palette *palette, GmError *error);
Colour palette_colour(const Palette *palette, double value);
Colour palette_colour_at(const Palette *palette, double share); // from 0 to 1

#endif
