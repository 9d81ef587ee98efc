// Maps values to pixels along one axis, and finds round numbers to label it with.
#ifndef GPUMAT_CLIENT_PICTURES_SCALE_H
#define GPUMAT_CLIENT_PICTURES_SCALE_H

#include <stdbool.h>

typedef struct {
  double low, high; // finite and apart; exponents of ten if logarithmic
  double from, to;  // the pixels at which they lie
  bool whole;       // ticks only at whole numbers
  bool logarithmic;
} Scale;

enum { MOST_TICKS = 16 };

typedef struct {
  int count;
  double values[MOST_TICKS];
  char labels[MOST_TICKS][32];
} Ticks;

// A scale over a range that may be a single value, or empty (low > high), with this share added at each end.
Scale scale_over(double low, double high, double margin);

double scale_share(const Scale *scale, double value); // 0 at `low` and 1 at `high`
double scale_pixel(const Scale *scale, double value);
Ticks scale_ticks(const Scale *scale, double spacing); // about that many pixels apart, or more

#endif
