// A matrix as it is printed, with row 0 at the top, beside a colour bar and under a path.
#include "client/pictures/palette.h"
#include "client/pictures/picture.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LONG_SIDE = 512, SHORT_SIDE = 160, BAR_GAP = 16, BAR_WIDTH = 16, ARROW = 10, KEY_HEIGHT = 26 };
enum { PATH_COLOUR = 0xe8262b };

// The matrix at no more than one value for each pixel.
typedef struct {
  int pixels[2], shape[2];
  double *values;
  Palette palette;
} Image;

// Cells are square, unless that would leave a mere strip; and all of one size, if each has a few pixels.
static void choose_size(const int64_t shape[2], Image *image) {
  double zoom = (double)LONG_SIDE / (double)(shape[0] > shape[1] ? shape[0] : shape[1]);
  zoom = zoom >= 2 ? floor(zoom) : zoom;
  for (int axis = 0; axis < 2; axis++) {
    image->pixels[axis] = (int)fmax(round((double)shape[axis] * zoom), SHORT_SIDE);
    image->shape[axis] = shape[axis] < image->pixels[axis] ? (int)shape[axis] : image->pixels[axis];
  }
}

// Of the finite cells. A block with none takes the value of its first.
static double block_mean(const View *cells, const int64_t from[2], const int64_t to[2]) {
  long double sum = 0;
  int64_t count = 0;
  for (int64_t row = from[0]; row < to[0]; row++)
    for (int64_t column = from[1]; column < to[1]; column++) {
      double value = view_at(cells, row, column);
      sum += isfinite(value) ? value : 0;
      count += isfinite(value) != 0;
    }
  return count ? (double)(sum / count) : view_at(cells, from[0], from[1]);
}

static bool shrink(const View *cells, Image *image, GmError *error) {
  int64_t rows = image->shape[0], columns = image->shape[1];
  if (!(image->values = calloc((size_t)(rows * columns) + 1, sizeof *image->values)))
    return gm_fail_memory(error);
  for (int64_t y = 0; y < rows; y++)
    for (int64_t x = 0; x < columns; x++) {
      int64_t from[2] = {y * cells->shape[0] / rows, x * cells->shape[1] / columns};
      int64_t to[2] = {(y + 1) * cells->shape[0] / rows, (x + 1) * cells->shape[1] / columns};
      image->values[y * columns + x] = block_mean(cells, from, to);
    }
  return palette_choose(image->values, (size_t)(rows * columns), &image->palette, error);
}

static Colour cell_colour(const void *context, int x, int y) {
  const Image *image = context;
  int row = (2 * y + 1) * image->shape[0] / (2 * image->pixels[0]);
  int column = (2 * x + 1) * image->shape[1] / (2 * image->pixels[1]);
  return palette_colour(&image->palette, image->values[row * image->shape[1] + column]);
}

// ---- The colour bar

static const char *key_text(const Palette *palette) {
  return !palette->has_infinity ? (palette->has_nan ? "nan" : "") : palette->has_nan ? "nan, inf" : "inf";
}

static Ticks place_bar(Palette *palette, int top, int height) {
  palette->scale.to = top + (palette->clips_high ? ARROW : 0);
  palette->scale.from =
      top + height - (palette->clips_low ? ARROW : 0) - (*key_text(palette) ? KEY_HEIGHT : 0);
  return palette->has_finite ? scale_ticks(&palette->scale, 45) : (Ticks){0};
}

static Colour bar_colour(const void *context, int x, int y) {
  const Palette *palette = context;
  (void)x;
  return palette_colour_at(palette, 1 - (y + 0.5) / (palette->scale.from - palette->scale.to));
}

static void draw_arrow(Canvas *canvas, double left, double base, double rise, Colour colour) {
  canvas_use(canvas, colour, 1);
  canvas->cairo.move_to(canvas->pen, left, base);
  canvas->cairo.line_to(canvas->pen, left + BAR_WIDTH / 2.0, base + rise);
  canvas->cairo.line_to(canvas->pen, left + BAR_WIDTH, base);
  canvas->cairo.fill(canvas->pen);
}

static void draw_bar(Canvas *canvas, const Frame *frame, Palette *palette) {
  Ticks ticks = place_bar(palette, frame->top, frame->height);
  const Scale *scale = &palette->scale;
  int left = frame->left + frame->width + BAR_GAP, right = left + BAR_WIDTH;
  double key_top = frame->top + frame->height - BAR_WIDTH, labels = right + TICK_LENGTH + GAP / 2.0;
  if (palette->has_finite)
    canvas_paint(canvas, left, (int)scale->to, BAR_WIDTH, (int)(scale->from - scale->to), bar_colour,
                 palette);
  if (palette->clips_high)
    draw_arrow(canvas, left, scale->to, -ARROW, palette_colour_at(palette, 1));
  if (palette->clips_low)
    draw_arrow(canvas, left, scale->from, ARROW, palette_colour_at(palette, 0));
  canvas_use(canvas, NOT_FINITE, 1);
  if (*key_text(palette))
    canvas_box(canvas, left, key_top, BAR_WIDTH, BAR_WIDTH);
  canvas_use(canvas, INK, 1);
  canvas_text(canvas, key_text(palette), labels, key_top + BAR_WIDTH / 2.0, 0);
  for (int k = 0; k < ticks.count; k++) {
    double y = fmin(floor(scale_pixel(scale, ticks.values[k])), scale->from - 1) + 0.5;
    canvas_line(canvas, right + 0.5, y, right + TICK_LENGTH, y);
    canvas_text(canvas, ticks.labels[k], labels, y - 0.5, 0);
  }
}

static double bar_room(Canvas *canvas, Image *image) {
  Ticks ticks = place_bar(&image->palette, 0, image->pixels[0]);
  return BAR_GAP + BAR_WIDTH + TICK_LENGTH + GAP +
         fmax(canvas_widest_label(canvas, &ticks), canvas_text_width(canvas, key_text(&image->palette)));
}

// ---- The whole

static void stroke_path(Canvas *canvas, const Frame *frame, const View *path) {
  double last_x = NAN, last_y = NAN;
  for (int64_t k = 0; k < path->shape[0]; k++) {
    double x = scale_pixel(&frame->x, view_at(path, k, 1)), y = scale_pixel(&frame->y, view_at(path, k, 0));
    if (k == 0)
      canvas->cairo.move_to(canvas->pen, x, y);
    if (k + 1 < path->shape[0] && fabs(x - last_x) + fabs(y - last_y) < 0.5)
      continue;
    canvas->cairo.line_to(canvas->pen, last_x = x, last_y = y);
  }
  canvas->cairo.stroke(canvas->pen);
}

static Scale index_scale(int64_t length) { return (Scale){-0.5, (double)length - 0.5, .whole = true}; }

static void draw(Canvas *canvas, const HeatMap *map, Image *image) {
  const int64_t *shape = map->cells.shape;
  char remark[96];
  bool is_shrunk = image->values && (image->shape[0] < shape[0] || image->shape[1] < shape[1]);
  snprintf(remark, sizeof remark, "%" PRId64 " \xc3\x97 %" PRId64 "%s", shape[0], shape[1],
           is_shrunk ? ", a pixel is the mean of its cells" : "");
  Frame frame = {map->title,
                 image->values ? remark : "",
                 "column",
                 "row",
                 index_scale(shape[1]),
                 index_scale(shape[0]),
                 image->pixels[1],
                 image->pixels[0],
                 .y_descends = true,
                 .has_grid = !image->values};
  frame_open(canvas, &frame, image->values ? bar_room(canvas, image) : 0);
  if (image->values) {
    canvas_paint(canvas, frame.left, frame.top, frame.width, frame.height, cell_colour, image);
    draw_bar(canvas, &frame, &image->palette);
  }
  // A pale rim lets the path show on any colour.
  canvas_use(canvas, PAPER, 4);
  stroke_path(canvas, &frame, &map->path);
  canvas_use(canvas, image->palette.diverges ? INK : PATH_COLOUR, 2);
  stroke_path(canvas, &frame, &map->path);
}

bool picture_heat_map(const HeatMap *map, FILE *file, GmError *error) {
  Canvas canvas;
  Image image = {0};
  if (!canvas_open(&canvas, error))
    return false;
  choose_size(map->cells.shape, &image);
  if (!map->cells.data || shrink(&map->cells, &image, error))
    draw(&canvas, map, &image);
  free(image.values);
  return canvas_finish(&canvas, file, error);
}
