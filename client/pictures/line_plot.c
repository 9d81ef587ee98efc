// Vectors as lines over their index or step. A value that has no place on the axis leaves a gap.
#include "client/pictures/canvas.h"
#include "client/pictures/picture.h"

#include <inttypes.h>
#include <math.h>

enum {
  WIDTH = 600,
  HEIGHT = 320,
  COLOURS = 8,
  MOST_DOTTED = 60,
  KEY_GAP = 14,
  KEY_WIDTH = 18,
  KEY_PITCH = 20
};

// Okabe and Ito's set, which survives colour blindness, with its yellow darkened.
static const Colour colours[COLOURS] = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7,
                                        0xe69f00, 0x56b4e9, 0x000000, 0x999933};

typedef struct {
  double low, high;
  int64_t longest, left_out;
} Extent;

// The points that fall in one column of pixels. Drawing only these four looks the same as drawing all.
typedef struct {
  double first_x, last_x, first, least, most, last;
  int64_t count;
} Bunch;

typedef struct {
  Canvas *canvas;
  Bunch bunch;
} Stroke;

static double height_of(const View *line, int64_t index, bool logarithmic) {
  double value = view_at(line, index, 0);
  return logarithmic ? log10(value) : value;
}

static Extent measure(const LinePlot *plot, bool logarithmic) {
  Extent extent = {INFINITY, -INFINITY};
  for (const View *line = plot->lines; line < plot->lines + plot->count; line++) {
    extent.longest = line->shape[0] > extent.longest ? line->shape[0] : extent.longest;
    for (int64_t k = 0; k < line->shape[0]; k++) {
      double height = height_of(line, k, logarithmic);
      extent.left_out += !isfinite(height);
      extent.low = isfinite(height) && height < extent.low ? height : extent.low;
      extent.high = isfinite(height) && height > extent.high ? height : extent.high;
    }
  }
  return extent;
}

static void flush_bunch(Stroke *stroke) {
  const Bunch *bunch = &stroke->bunch;
  const Canvas *canvas = stroke->canvas;
  if (bunch->count > 0)
    canvas->cairo.line_to(canvas->pen, bunch->first_x, bunch->first);
  if (bunch->count > 2) {
    double middle = floor(bunch->first_x) + 0.5; // where an upright stroke is not blurred
    canvas->cairo.line_to(canvas->pen, middle, bunch->least);
    canvas->cairo.line_to(canvas->pen, middle, bunch->most);
  }
  if (bunch->count > 1)
    canvas->cairo.line_to(canvas->pen, bunch->last_x, bunch->last);
  stroke->bunch.count = 0;
}

static void add_point(Stroke *stroke, double x, double y, bool after_gap) {
  Bunch *bunch = &stroke->bunch;
  if (bunch->count && floor(x) != floor(bunch->first_x))
    flush_bunch(stroke);
  if (bunch->count == 0) {
    *bunch = (Bunch){.first_x = x, .first = y, .least = y, .most = y};
    if (after_gap)
      stroke->canvas->cairo.move_to(stroke->canvas->pen, x, y);
  }
  *bunch = (Bunch){bunch->first_x,       x, bunch->first,    fmin(bunch->least, y),
                   fmax(bunch->most, y), y, bunch->count + 1};
}

static void draw_line(Canvas *canvas, const LinePlot *plot, const Frame *frame, size_t number, bool dotted) {
  const View *line = &plot->lines[number];
  Stroke stroke = {canvas};
  bool after_gap = true;
  canvas_use(canvas, colours[number % COLOURS], dotted ? 6 : 1.5);
  for (int64_t k = 0; k < line->shape[0]; k++) {
    double height = height_of(line, k, frame->y.logarithmic);
    double x = scale_pixel(&frame->x, plot->x_first + plot->x_step * (double)k),
           y = scale_pixel(&frame->y, height);
    if (isfinite(height) && dotted)
      canvas_line(canvas, x, y, x, y);
    else if (isfinite(height))
      add_point(&stroke, x, y, after_gap);
    after_gap = !isfinite(height);
  }
  flush_bunch(&stroke);
  canvas->cairo.stroke(canvas->pen);
}

static const char *key_text(const LinePlot *plot, size_t number, char text[64]) {
  snprintf(text, 64, "%s %zu", plot->line_name, number);
  return text;
}

static void draw_key(Canvas *canvas, const LinePlot *plot, const Frame *frame) {
  char text[64];
  double left = frame->left + frame->width + KEY_GAP;
  for (size_t k = 0; k < plot->count; k++) {
    double y = frame->top + KEY_PITCH * ((double)k + 0.5);
    canvas_use(canvas, colours[k], 2);
    canvas_line(canvas, left, y, left + KEY_WIDTH, y);
    canvas_use(canvas, INK, 1);
    canvas_text(canvas, key_text(plot, k, text), left + KEY_WIDTH + GAP, y, 0);
  }
}

static void write_remark(const LinePlot *plot, const Extent *extent, bool logarithmic, char *text,
                         size_t size) {
  int length = plot->count > COLOURS
                   ? snprintf(text, size, "%zu lines%s", plot->count, extent->left_out ? "; " : "")
                   : 0;
  if (extent->left_out)
    snprintf(text + length, size - (size_t)length, "left out as %snan or inf: %" PRId64,
             logarithmic ? "0, " : "", extent->left_out);
}

bool picture_line_plot(const LinePlot *plot, FILE *file, GmError *error) {
  Canvas canvas;
  if (!canvas_open(&canvas, error))
    return false;
  Extent extent = measure(plot, plot->logarithmic);
  // Within one decade, a logarithmic axis would have no ticks.
  bool logarithmic = plot->logarithmic && extent.high - extent.low >= 2;
  if (logarithmic != plot->logarithmic)
    extent = measure(plot, false);
  char remark[96] = "", key[64];
  write_remark(plot, &extent, logarithmic, remark, sizeof remark);
  double x_last = plot->x_first + plot->x_step * (double)(extent.longest - 1);
  Frame frame = {plot->title,
                 remark,
                 plot->x_name,
                 "",
                 scale_over(plot->x_first, x_last, 0.02),
                 scale_over(extent.low, extent.high, 0.05),
                 WIDTH,
                 HEIGHT,
                 .has_grid = true};
  frame.x.whole = true;
  frame.y.logarithmic = logarithmic;
  bool has_key = plot->count > 1 && plot->count <= COLOURS;
  frame_open(&canvas, &frame,
             has_key ? KEY_GAP + KEY_WIDTH + GAP + canvas_text_width(&canvas, key_text(plot, 0, key)) : 0);
  for (size_t k = 0; k < plot->count; k++) {
    draw_line(&canvas, plot, &frame, k, false);
    if (extent.longest <= MOST_DOTTED)
      draw_line(&canvas, plot, &frame, k, true);
  }
  if (has_key)
    draw_key(&canvas, plot, &frame);
  return canvas_finish(&canvas, file, error);
}
