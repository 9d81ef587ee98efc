#include "client/pictures/canvas.h"

#include "client/pictures/picture.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum { GRID = 0xe6e6e6, FAINT_INK = 0x666666, TITLE_HEIGHT = 36, FOOT_HEIGHT = 50, Y_SPACING = 45 };

bool picture_can_draw(GmError *error) {
  Canvas canvas;
  return canvas_open(&canvas, error) && canvas_finish(&canvas, NULL, error);
}

static void release(Canvas *canvas) {
  canvas->cairo.destroy(canvas->pen);
  canvas->cairo.surface_destroy(canvas->surface);
}

// Where memory runs out, cairo gives objects that ignore every call and report it in canvas_finish.
static void canvas_resize(Canvas *canvas, double width, double height) {
  const Cairo *cairo = &canvas->cairo;
  release(canvas);
  canvas->surface = cairo->image_surface_create(CAIRO_RGB24, (int)ceil(width), (int)ceil(height));
  canvas->pen = cairo->create(canvas->surface);
  cairo->select_font_face(canvas->pen, "sans-serif", 0, 0);
  cairo->set_font_size(canvas->pen, FONT_SIZE);
  cairo->set_line_cap(canvas->pen, CAIRO_ROUND);
  cairo->set_line_join(canvas->pen, CAIRO_ROUND);
  canvas_use(canvas, PAPER, 1);
  canvas_box(canvas, 0, 0, ceil(width), ceil(height));
}

bool canvas_open(Canvas *canvas, GmError *error) {
  *canvas = (Canvas){0};
  if (!cairo_load(&canvas->cairo, error))
    return false;
  canvas_resize(canvas, 1, 1);
  return true;
}

static int write_bytes(void *file, const unsigned char *bytes, unsigned count) {
  return fwrite(bytes, 1, count, file) == count ? 0 : CAIRO_WRITE_ERROR;
}

bool canvas_finish(Canvas *canvas, FILE *file, GmError *error) {
  const Cairo *cairo = &canvas->cairo;
  int status = cairo->status(canvas->pen);
  if (!status && file && error->code == GM_OK)
    status = cairo->surface_write_to_png_stream(canvas->surface, write_bytes, file);
  if (status)
    gm_fail(error, GM_BAD_FILE, "cannot write the picture: %s",
            status == CAIRO_WRITE_ERROR ? strerror(errno) : cairo->status_to_string(status));
  release(canvas);
  return error->code == GM_OK;
}

void canvas_paint(Canvas *canvas, int left, int top, int width, int height, PixelColour *colour,
                  const void *context) {
  const Cairo *cairo = &canvas->cairo;
  cairo->surface_flush(canvas->surface);
  Colour *pixels = (Colour *)cairo->image_surface_get_data(canvas->surface);
  size_t stride = (size_t)cairo->image_surface_get_stride(canvas->surface) / sizeof *pixels;
  for (int y = 0; pixels && y < height; y++)
    for (int x = 0; x < width; x++)
      pixels[(size_t)(top + y) * stride + (size_t)(left + x)] = colour(context, x, y);
  cairo->surface_mark_dirty(canvas->surface);
}

void canvas_use(Canvas *canvas, Colour colour, double line_width) {
  canvas->cairo.set_source_rgb(canvas->pen, (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0,
                               (colour & 255) / 255.0);
  canvas->cairo.set_line_width(canvas->pen, line_width);
}

void canvas_line(Canvas *canvas, double x0, double y0, double x1, double y1) {
  canvas->cairo.move_to(canvas->pen, x0, y0);
  canvas->cairo.line_to(canvas->pen, x1, y1);
  canvas->cairo.stroke(canvas->pen);
}

void canvas_box(Canvas *canvas, double left, double top, double width, double height) {
  canvas->cairo.rectangle(canvas->pen, left, top, width, height);
  canvas->cairo.fill(canvas->pen);
}

double canvas_text_width(Canvas *canvas, const char *text) {
  CairoExtents extents = {0};
  canvas->cairo.text_extents(canvas->pen, text, &extents);
  return extents.x_advance;
}

// As outlines, since a desktop's settings could give drawn text coloured fringes.
static void write_turned(Canvas *canvas, const char *text, double x, double y, double anchor, double angle) {
  const Cairo *cairo = &canvas->cairo;
  double width = canvas_text_width(canvas, text);
  cairo->save(canvas->pen);
  cairo->move_to(canvas->pen, round(x), round(y));
  cairo->rotate(canvas->pen, angle);
  cairo->rel_move_to(canvas->pen, round(-anchor * width), round(FONT_SIZE * 0.36));
  cairo->text_path(canvas->pen, text);
  cairo->fill(canvas->pen);
  cairo->restore(canvas->pen);
}

void canvas_text(Canvas *canvas, const char *text, double x, double y, double anchor) {
  write_turned(canvas, text, x, y, anchor, 0);
}

double canvas_widest_label(Canvas *canvas, const Ticks *ticks) {
  double widest = 0;
  for (int k = 0; k < ticks->count; k++)
    widest = fmax(widest, canvas_text_width(canvas, ticks->labels[k]));
  return widest;
}

// Lines of one pixel are sharp only through the middle of pixels.
static double sharp(double pixel) { return floor(pixel) + 0.5; }

static void draw_x_axis(Canvas *canvas, const Frame *frame, const Ticks *ticks) {
  double bottom = frame->top + frame->height;
  for (int k = 0; k < ticks->count; k++) {
    double x = sharp(scale_pixel(&frame->x, ticks->values[k]));
    canvas_use(canvas, GRID, 1);
    if (frame->has_grid)
      canvas_line(canvas, x, frame->top, x, bottom);
    canvas_use(canvas, INK, 1);
    canvas_line(canvas, x, bottom + 0.5, x, bottom + TICK_LENGTH);
    canvas_text(canvas, ticks->labels[k], x, bottom + TICK_LENGTH + 10, 0.5);
  }
  canvas_text(canvas, frame->x_name, frame->left + frame->width / 2.0, bottom + FOOT_HEIGHT - 16, 0.5);
}

static void draw_y_axis(Canvas *canvas, const Frame *frame, const Ticks *ticks) {
  for (int k = 0; k < ticks->count; k++) {
    double y = sharp(scale_pixel(&frame->y, ticks->values[k]));
    canvas_use(canvas, GRID, 1);
    if (frame->has_grid)
      canvas_line(canvas, frame->left, y, frame->left + frame->width, y);
    canvas_use(canvas, INK, 1);
    canvas_line(canvas, frame->left - TICK_LENGTH, y, frame->left - 0.5, y);
    canvas_text(canvas, ticks->labels[k], frame->left - TICK_LENGTH - GAP / 2.0, y - 0.5, 1);
  }
  write_turned(canvas, frame->y_name, EDGE + FONT_SIZE / 2.0, frame->top + frame->height / 2.0, 0.5,
               -M_PI / 2);
}

static void place_scales(Frame *frame) {
  frame->x.from = frame->left;
  frame->x.to = frame->left + frame->width;
  frame->y.from = frame->top + (frame->y_descends ? 0 : frame->height);
  frame->y.to = frame->top + (frame->y_descends ? frame->height : 0);
}

void frame_open(Canvas *canvas, Frame *frame, double right) {
  frame->top = TITLE_HEIGHT;
  place_scales(frame);
  Ticks down = scale_ticks(&frame->y, Y_SPACING), across = scale_ticks(&frame->x, 60);
  across = scale_ticks(&frame->x, fmax(60, canvas_widest_label(canvas, &across) + 4 * GAP));
  frame->left = (int)canvas_widest_label(canvas, &down) + EDGE + TICK_LENGTH + GAP +
                (*frame->y_name ? FONT_SIZE + GAP : 0);
  place_scales(frame);
  double remark_at = canvas_text_width(canvas, frame->title) + 2 * GAP;
  double inside = frame->width + fmax(right, canvas_widest_label(canvas, &across) / 2);
  canvas_resize(canvas,
                frame->left + fmax(inside, remark_at + canvas_text_width(canvas, frame->remark)) + EDGE,
                frame->top + frame->height + FOOT_HEIGHT);
  canvas_use(canvas, FAINT_INK, 1);
  canvas_text(canvas, frame->remark, frame->left + remark_at, TITLE_HEIGHT / 2.0, 0);
  canvas_use(canvas, INK, 1);
  canvas_text(canvas, frame->title, frame->left, TITLE_HEIGHT / 2.0, 0);
  draw_x_axis(canvas, frame, &across);
  draw_y_axis(canvas, frame, &down);
  canvas->cairo.rectangle(canvas->pen, frame->left - 0.5, frame->top - 0.5, frame->width + 1,
                          frame->height + 1);
  canvas->cairo.stroke(canvas->pen);
}
