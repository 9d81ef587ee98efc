#include "client/pictures/scale.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

// Narrower ranges leave too few doubles between their ends for ticks.
static const double least_relative_span = 1e-13, least_span = 1e-300;

Scale scale_over(double low, double high, double margin) {
  if (low > high)
    return (Scale){0, 1};
  double half = high / 2 - low / 2, size = fmax(fabs(low), fabs(high)), added = half * (2 * margin);
  if (half == 0)
    added = size > least_span ? size / 10 : 1;
  else if (half < size * least_relative_span || half < least_span)
    added = fmax(size * least_relative_span, least_span);
  return (Scale){fmax(low - added, -DBL_MAX), fmin(high + added, DBL_MAX)};
}

// In halves, since the difference of two doubles can overflow.
double scale_share(const Scale *scale, double value) {
  return (value / 2 - scale->low / 2) / (scale->high / 2 - scale->low / 2);
}

double scale_pixel(const Scale *scale, double value) {
  return scale->from + (scale->to - scale->from) * scale_share(scale, value);
}

// The least of 1, 2 and 5 times a power of ten that is at least this.
static double round_step(double least) {
  double power = pow(10, floor(log10(least))), lead = least / power;
  return power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
}

// All labels of an axis have one style, and just the digits that tell them apart.
static void write_label(const Scale *scale, double value, double step, char *label, size_t size) {
  double largest = fmax(fabs(scale->low), fabs(scale->high));
  int last = (int)floor(log10(step) + 1e-9);
  if (value == 0)
    snprintf(label, size, scale->logarithmic ? "1" : "0");
  else if (scale->logarithmic)
    snprintf(label, size, "1e%.0f", value);
  else if (largest < 1e7 && largest >= 1e-3)
    snprintf(label, size, "%.*f", last < 0 ? -last : 0, value);
  else
    snprintf(label, size, "%.*e", (int)fmax(0, floor(log10(fabs(value)) + 1e-9) - last), value);
}

Ticks scale_ticks(const Scale *scale, double spacing) {
  double gaps = fmin(fmax(fabs(scale->to - scale->from) / spacing, 4), MOST_TICKS - 1);
  double step = round_step((scale->high / 2 - scale->low / 2) / (gaps / 2));
  if (scale->whole || scale->logarithmic)
    step = fmax(step, 1);
  Ticks ticks = {0};
  for (double first = ceil(scale->low / step); ticks.count < MOST_TICKS; ticks.count++) {
    double value = (first + ticks.count) * step;
    if (!(scale_share(scale, value) <= 1 + 1e-9))
      break;
    ticks.values[ticks.count] = value;
    write_label(scale, value, step, ticks.labels[ticks.count], sizeof *ticks.labels);
  }
  return ticks;
}
