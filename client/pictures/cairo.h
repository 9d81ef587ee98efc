// The part of cairo's stable ABI that pictures use. It is loaded on first use: with the X and font libraries
// behind it, it takes longer to load than a small job takes to run, and many compute nodes lack it.
#ifndef GPUMAT_CLIENT_PICTURES_CAIRO_H
#define GPUMAT_CLIENT_PICTURES_CAIRO_H

#include "protocol/error.h"

typedef struct CairoSurface CairoSurface;
typedef struct CairoPen CairoPen; // cairo_t

typedef struct {
  double x_bearing, y_bearing, width, height, x_advance, y_advance;
} CairoExtents;

enum { CAIRO_RGB24 = 1, CAIRO_ROUND = 1, CAIRO_WRITE_ERROR = 11 };

typedef int CairoWriter(void *context, const unsigned char *bytes, unsigned count);

#define CAIRO_FUNCTIONS(F)                                                                                   \
  F(CairoSurface *, image_surface_create, (int format, int width, int height))                               \
  F(unsigned char *, image_surface_get_data, (CairoSurface *))                                               \
  F(int, image_surface_get_stride, (CairoSurface *))                                                         \
  F(void, surface_flush, (CairoSurface *))                                                                   \
  F(void, surface_mark_dirty, (CairoSurface *))                                                              \
  F(int, surface_write_to_png_stream, (CairoSurface *, CairoWriter *, void *))                               \
  F(void, surface_destroy, (CairoSurface *))                                                                 \
  F(CairoPen *, create, (CairoSurface *))                                                                    \
  F(void, destroy, (CairoPen *))                                                                             \
  F(int, status, (CairoPen *))                                                                               \
  F(const char *, status_to_string, (int))                                                                   \
  F(void, save, (CairoPen *))                                                                                \
  F(void, restore, (CairoPen *))                                                                             \
  F(void, rotate, (CairoPen *, double))                                                                      \
  F(void, set_source_rgb, (CairoPen *, double, double, double))                                              \
  F(void, set_line_width, (CairoPen *, double))                                                              \
  F(void, set_line_cap, (CairoPen *, int))                                                                   \
  F(void, set_line_join, (CairoPen *, int))                                                                  \
  F(void, move_to, (CairoPen *, double, double))                                                             \
  F(void, rel_move_to, (CairoPen *, double, double))                                                         \
  F(void, line_to, (CairoPen *, double, double))                                                             \
  F(void, rectangle, (CairoPen *, double, double, double, double))                                           \
  F(void, stroke, (CairoPen *))                                                                              \
  F(void, fill, (CairoPen *))                                                                                \
  F(void, select_font_face, (CairoPen *, const char *, int slant, int weight))                               \
  F(void, set_font_size, (CairoPen *, double))                                                               \
  F(void, text_extents, (CairoPen *, const char *, CairoExtents *))                                          \
  F(void, text_path, (CairoPen *, const char *))

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration
#define CAIRO_MEMBER(result, name, parameters) result(*name) parameters;
  CAIRO_FUNCTIONS(CAIRO_MEMBER)
} Cairo;

bool cairo_load(Cairo *cairo, GmError *error);

#endif
