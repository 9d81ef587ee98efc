// Samples are taken as stored, with no gamma applied: they are often measurements, such as heights.
#include "client/formats/image.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNATURE_SIZE = 8, BEST_DEFLATE_RATIO = 1032 };

typedef struct {
  const Source *source;
  size_t at;
  int channels; // 1 to 4: grey or three colours, then perhaps opacity
} Reader;

bool image_matches(const Source *source) {
  return source->size >= SIGNATURE_SIZE &&
         png_sig_cmp((png_const_bytep)source->bytes, 0, SIGNATURE_SIZE) == 0;
}

static void on_error(png_structp png, png_const_charp message) {
  const Reader *reader = png_get_error_ptr(png);
  source_fail(reader->source, 0, 0, "the PNG image is damaged (%s)", message);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) { (void)png, (void)message; }

static void take_bytes(png_structp png, png_bytep to, size_t count) {
  Reader *reader = png_get_io_ptr(png);
  if (count > reader->source->size - reader->at)
    png_error(png, "cut short");
  memcpy(to, reader->source->bytes + reader->at, count);
  reader->at += count;
}

static void read_samples(png_structp png, png_infop info, Reader *reader, Input *input) {
  png_set_read_fn(png, reader, take_bytes);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); // all but those that make up pixels
  png_read_info(png, info);
  size_t rows = png_get_image_height(png, info);
  if ((double)rows * (double)png_get_rowbytes(png, info) > (double)reader->source->size * BEST_DEFLATE_RATIO)
    png_error(png, "too short for its size");
  int depth = png_get_bit_depth(png, info);
  if (depth < 8 && png_get_color_type(png, info) == PNG_COLOR_TYPE_GRAY)
    source_note(reader->source, "its %d-bit greys are read as 0 (black) to 255 (white)", depth);
  png_set_expand(png);
  png_set_swap(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  size_t row_bytes = png_get_rowbytes(png, info);
  reader->channels = png_get_channels(png, info);
  input->values = (GmDense){
      depth == 16 ? GM_UINT16 : GM_UINT8, 2, {(int64_t)rows, png_get_image_width(png, info)}, .fd = -1};
  if (!(input->values.data = input->memory = calloc(rows, row_bytes))) {
    gm_fail_memory(reader->source->error);
    return;
  }
  for (size_t k = 0; k < rows * (size_t)passes; k++)
    png_read_row(png, (png_bytep)input->memory + k % rows * row_bytes, NULL);
  png_read_end(png, NULL);
}

// Editors save grey pictures with three equal colours, and with an opacity that hides nothing.
static bool keep_grey(const Reader *reader, Input *input) {
  GmDtype dtype = input->values.dtype;
  int64_t channels = reader->channels, width = input->values.shape[1], count = gm_dense_count(&input->values);
  for (int64_t k = 0; channels > 1 && k < count; k++) {
    int64_t samples[4] = {0};
    for (int channel = 0; channel < channels; channel++)
      samples[channel] = gm_load_integer(dtype, input->memory, k * channels + channel);
    bool is_coloured = channels > 2 && (samples[1] != samples[0] || samples[2] != samples[0]);
    if (is_coloured || (channels % 2 == 0 && samples[channels - 1] != (dtype == GM_UINT8 ? 0xff : 0xffff)))
      return source_fail(
          reader->source, 0, 0, "the pixel in row %lld, column %lld is %s; save the image as plain grey",
          (long long)(k / width), (long long)(k % width), is_coloured ? "coloured" : "transparent");
    gm_store_integer(dtype, input->memory, k, samples[0]);
  }
  return true;
}

static void read_or_jump(png_structp png, png_infop info, Reader *reader, Input *input) {
  if (setjmp(png_jmpbuf(png)) == 0)
    read_samples(png, info, reader, input);
}

bool image_read(Source *source, Input *input) {
  Reader reader = {source};
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  if (info)
    read_or_jump(png, info, &reader, input);
  else
    gm_fail_memory(source->error);
  png_destroy_read_struct(&png, &info, NULL);
  return source->error->code == GM_OK && keep_grey(&reader, input);
}
