#include "client/pictures/palette.h"

#include <math.h>
#include <stdlib.h>

enum { STOPS = 9, ONE_STRAY_IN = 500 };

// After viridis and ColorBrewer's red and blue, both of which survive colour blindness.
static const Colour rising[STOPS] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                     0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
static const Colour diverging[STOPS] = {0x0b3d78, 0x2a71b2, 0x6bacd1, 0xc2ddec, 0xfafafa,
                                        0xfbccb4, 0xe48066, 0xba2832, 0x7a0622};

// A field is signed if its lesser side reaches this share of its greater.
static const double signed_share = 0.02;

static int compare_reals(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

// A source's few cells can be so bright that all else gets one colour. An end is cut off if its last few
// values stand out by half the range of all the rest.
static void choose_range(const double *sorted, size_t count, Palette *palette) {
  double least = sorted[0], most = sorted[count - 1];
  double low = sorted[count / ONE_STRAY_IN], high = sorted[count - 1 - count / ONE_STRAY_IN];
  double bulk = high - low;
  if (!(bulk > 0 && low - least > bulk / 2))
    low = least;
  if (!(bulk > 0 && most - high > bulk / 2))
    high = most;
  palette->diverges = low < 0 && high > 0 && fmin(-low, high) >= signed_share * fmax(-low, high);
  if (palette->diverges)
    low = -(high = fmax(-low, high));
  palette->scale = scale_over(low, high, 0);
  palette->clips_low = least < low;
  palette->clips_high = most > high;
}

bool palette_choose(const double *values, size_t count, Palette *palette, GmError *error) {
  *palette = (Palette){.scale = {0, 1}};
  double *sorted = calloc(count + 1, sizeof *sorted);
  if (!sorted)
    return gm_fail_memory(error);
  size_t finite = 0;
  bool whole = true;
  for (size_t k = 0; k < count; k++) {
    palette->has_nan |= isnan(values[k]) != 0;
    palette->has_infinity |= isinf(values[k]) != 0;
    if (isfinite(values[k])) {
      sorted[finite++] = values[k];
      whole &= values[k] == floor(values[k]);
    }
  }
  qsort(sorted, finite, sizeof *sorted, compare_reals);
  if ((palette->has_finite = finite > 0))
    choose_range(sorted, finite, palette);
  palette->scale.whole = whole;
  free(sorted);
  return true;
}

Colour palette_colour_at(const Palette *palette, double share) {
  const Colour *stops = palette->diverges ? diverging : rising;
  double place = fmin(fmax(share, 0), 1) * (STOPS - 1);
  int stop = place < STOPS - 1 ? (int)place : STOPS - 2;
  Colour colour = 0;
  for (int shift = 0; shift < 24; shift += 8) {
    double from = stops[stop] >> shift & 255, to = stops[stop + 1] >> shift & 255;
    colour |= (Colour)lround(from + (to - from) * (place - stop)) << shift;
  }
  return colour;
}

Colour palette_colour(const Palette *palette, double value) {
  return isfinite(value) ? palette_colour_at(palette, scale_share(&palette->scale, value)) : NOT_FINITE;
}
