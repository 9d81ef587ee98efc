// A picture being drawn: its pixels, its text, and a frame with two axes.
#ifndef GPUMAT_CLIENT_PICTURES_CANVAS_H
#define GPUMAT_CLIENT_PICTURES_CANVAS_H

#include "client/pictures/cairo.h"
#include "client/pictures/scale.h"

#include <stdint.h>
#include <stdio.h>

typedef uint32_t Colour; // 0xRRGGBB

enum { INK = 0x222222, PAPER = 0xffffff, FONT_SIZE = 13, TICK_LENGTH = 4, GAP = 6, EDGE = 12 };

typedef struct {
  Cairo cairo;
  CairoSurface *surface;
  CairoPen *pen;
} Canvas;

// It starts as a single pixel, on which text can be measured. Unless opening fails, end with canvas_finish.
bool canvas_open(Canvas *canvas, GmError *error);
bool canvas_finish(Canvas *canvas, FILE *file, GmError *error); // writes it, unless there has been an error

// Sets each pixel of a box that lies inside the canvas; x and y count from the box's corner.
typedef Colour PixelColour(const void *context, int x, int y);
void canvas_paint(Canvas *canvas, int left, int top, int width, int height, PixelColour *colour,
                  const void *context);

void canvas_use(Canvas *canvas, Colour colour, double line_width);
void canvas_line(Canvas *canvas, double x0, double y0, double x1, double y1); // a dot, if its ends meet
void canvas_box(Canvas *canvas, double left, double top, double width, double height); // filled

// `anchor` is the share of the text that lies left of x; y is at its middle.
void canvas_text(Canvas *canvas, const char *text, double x, double y, double anchor);
double canvas_text_width(Canvas *canvas, const char *text);
double canvas_widest_label(Canvas *canvas, const Ticks *ticks);

typedef struct {
  const char *title, *remark, *x_name, *y_name; // the remark and y_name may be empty
  Scale x, y;
  int width, height; // inside the frame
  int left, top;     // set by frame_open, as are the scales' pixels
  bool y_descends, has_grid;
} Frame;

// Sizes the canvas for the frame, its labels and `right` more pixels beside it, and draws all but the inside.
void frame_open(Canvas *canvas, Frame *frame, double right);

#endif
