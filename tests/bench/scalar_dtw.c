// Time warping of every pair of series, as one would write it by hand: plain loops, with the pairs spread
// over cores.
#include <math.h>

static float least(float a, float b) { return a < b ? a : b; }

static float warp(const float *x, const float *y, int length) {
  float row[length];
  for (int j = 0; j < length; j++)
    row[j] = INFINITY;
  for (int i = 0; i < length; i++) {
    float left = INFINITY, between = i ? INFINITY : 0;
    for (int j = 0; j < length; j++) {
      left = (x[i] - y[j]) * (x[i] - y[j]) + least(least(row[j], between), left);
      between = row[j];
      row[j] = left;
    }
  }
  return row[length - 1];
}

void all_pairs(const float *series, int count, int length, float *distances); // called from Python

void all_pairs(const float *series, int count, int length, float *distances) {
#pragma omp parallel for
  for (int pair = 0; pair < count * count; pair++)
    distances[pair] = warp(series + pair / count * length, series + pair % count * length, length);
}
