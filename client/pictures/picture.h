// Draws arrays as PNG pictures.
#ifndef GPUMAT_CLIENT_PICTURES_PICTURE_H
#define GPUMAT_CLIENT_PICTURES_PICTURE_H

#include "protocol/array.h"

#include <stdio.h>

// A vector or a matrix that lies anywhere in an array's elements. Start and strides count elements.
typedef struct {
  GmDtype dtype;
  const void *data;
  int64_t start;
  int64_t shape[2], strides[2]; // a vector has only the first of each
} View;

static inline double view_at(const View *view, int64_t row, int64_t column) {
  return gm_load_real(view->dtype, view->data,
                      view->start + row * view->strides[0] + column * view->strides[1]);
}

// All texts are UTF-8.
typedef struct {
  const char *title;
  View cells; // with no data, only the path is drawn, in a frame of this shape
  View path;  // n x 2: rows and columns; may be empty
} HeatMap;

typedef struct {
  const char *title, *x_name;
  const char *line_name; // "probe" gives the legend "probe 0", "probe 1", ...
  const View *lines;
  size_t count;
  double x_first, x_step;
  bool logarithmic;
} LinePlot;

bool picture_can_draw(GmError *error); // whether the drawing library is installed
bool picture_heat_map(const HeatMap *map, FILE *file, GmError *error);
bool picture_line_plot(const LinePlot *plot, FILE *file, GmError *error);

#endif
