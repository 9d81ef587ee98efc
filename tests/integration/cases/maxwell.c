#include "maxwell.h"

#include <math.h>
#include <stdlib.h>

double gaussian(double step, double delay, double width) { return exp(-pow((step - delay) / width, 2)); }

double ricker(double step, double delay, double width) {
  return (1 - 2 * pow((step - delay) / width, 2)) * gaussian(step, delay, width);
}

typedef double Vector[3];

static int moved(const int *shape, int x, int y, int z) {
  return ((x + shape[0]) % shape[0] * shape[1] + (y + shape[1]) % shape[1]) * shape[2] +
         (z + shape[2]) % shape[2];
}

// Looking ahead, `by` is 1 and this subtracts half the curl; looking back, it is -1 and this adds it.
static void add_curl(const int *shape, Vector *to, Vector *of, int by) {
  for (int x = 0, at = 0; x < shape[0]; x++)
    for (int y = 0; y < shape[1]; y++)
      for (int z = 0; z < shape[2]; z++, at++) {
        const double *here = of[at], *dx = of[moved(shape, x + by, y, z)],
                     *dy = of[moved(shape, x, y + by, z)], *dz = of[moved(shape, x, y, z + by)];
        to[at][0] -= (dy[2] - here[2] - dz[1] + here[1]) / 2;
        to[at][1] -= (dz[0] - here[0] - dx[2] + here[2]) / 2;
        to[at][2] -= (dx[1] - here[1] - dy[0] + here[0]) / 2;
      }
}

void hear_in_vacuum(const int shape[3], const int probe[3], const double *pulses, int steps, double *heard) {
  size_t cells = (size_t)shape[0] * (size_t)shape[1] * (size_t)shape[2];
  Vector *e = calloc(cells, sizeof *e), *h = calloc(cells, sizeof *h);
  assert_true(e && h);
  for (int step = 0; step < steps; step++) {
    add_curl(shape, h, e, 1);
    add_curl(shape, e, h, -1);
    e[0][2] += pulses[step];
    heard[step] = e[moved(shape, probe[0], probe[1], probe[2])][2];
  }
  free(e);
  free(h);
}

Cells cells_at(const TestExecutor *on, const GmValue *result, const char *path) {
  GmDense dense = test_array(on->client, result, path);
  return (Cells){dense, gm_dense_count(&dense)};
}

double cell(Cells cells, int64_t index) {
  assert_in_range(index, 0, cells.count - 1);
  double value = gm_load_real(cells.dense.dtype, cells.dense.data, index);
  assert_true(isfinite(value));
  return value;
}

double peak(Cells cells, int64_t first, int64_t stride) {
  double largest = fabs(cell(cells, first));
  for (int64_t index = first; index < cells.count; index += stride)
    largest = fmax(largest, fabs(cell(cells, index)));
  return largest;
}
