// PNG images in each layout, written by libpng.
#include "reading.h"

#include <png.h>
#include <string.h>

typedef struct {
  int colours, depth, interlace;
  const char *rows[2]; // of two pixels each
  int values[4];
  const char *refusal;
} Case;

static const char *write_image(const Case *image) {
  FILE *file = fopen("t.png", "w");
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
  png_infop info = png_create_info_struct(png);
  assert_true(file && info);
  png_init_io(png, file);
  png_set_IHDR(png, info, 2, 2, image->depth, image->colours, image->interlace, 0, 0);
  png_set_gAMA(png, info, 1); // which must change no sample
  if (image->colours == PNG_COLOR_TYPE_PALETTE)
    png_set_PLTE(png, info, (png_color[]){{9, 9, 9}, {200, 200, 200}, {1, 2, 3}}, 3);
  png_write_info(png, info);
  png_write_image(png, (png_bytep[]){(png_bytep)image->rows[0], (png_bytep)image->rows[1]});
  png_write_end(png, info);
  png_destroy_write_struct(&png, &info);
  assert_int_equal(fclose(file), 0);
  return "t.png";
}

static void expect_image(const Case *image) {
  Input input;
  assert_true(input_read(write_image(image), &(InputOptions){0}, &input, &(GmError){0}));
  assert_int_equal(input.values.dtype, image->depth == 16 ? GM_UINT16 : GM_UINT8);
  assert_true(input.values.rank == 2 && input.values.shape[0] == 2 && input.values.shape[1] == 2);
  for (int k = 0; k < 4; k++)
    assert_int_equal(gm_load_integer(input.values.dtype, input.values.data, k), image->values[k]);
  input_free(&input);
}

static const Case cases[] = {
    {PNG_COLOR_TYPE_GRAY, 8, 0, {"\1\2", "\200\377"}, {1, 2, 128, 255}},
    {PNG_COLOR_TYPE_GRAY, 16, PNG_INTERLACE_ADAM7, {"\1\2\0\3", "\377\377\0\0"}, {258, 3, 65535, 0}},
    {PNG_COLOR_TYPE_GRAY, 1, 0, {"\200", "\100"}, {255, 0, 0, 255}},
    {PNG_COLOR_TYPE_PALETTE, 4, 0, {"\1", "\20"}, {9, 200, 200, 9}},
    {PNG_COLOR_TYPE_RGBA, 8, 0, {"aaa\377bbb\377", "ccc\377ddd\377"}, {97, 98, 99, 100}},
    {PNG_COLOR_TYPE_GRAY_ALPHA,
     16,
     0,
     {"\0a\377\377\0b\377\377", "\1c\377\377\0d\377\377"},
     {97, 98, 355, 100}},
    {PNG_COLOR_TYPE_RGB, 8, 0, {"aaabbb", "ccxddd"}, .refusal = "row 1, column 0 is coloured"},
    {PNG_COLOR_TYPE_PALETTE, 8, 0, {"\0\2", "\0\0"}, .refusal = "row 0, column 1 is coloured"},
    {PNG_COLOR_TYPE_GRAY_ALPHA,
     8,
     0,
     {"a\377b\377", "c\377d\0"},
     .refusal = "row 1, column 1 is transparent"},
};

static void grey_is_read_in_any_layout_and_colour_is_refused(void **state) {
  (void)state;
  for (const Case *image = cases; image < cases + sizeof cases / sizeof *cases; image++)
    if (image->refusal)
      expect_refusal(write_image(image), image->refusal);
    else
      expect_image(image);
}

static void damage_is_noticed(void **state) {
  (void)state;
  size_t size;
  char *bytes = (char *)scratch_read(write_image(cases), &size);
  expect_refusal(scratch_write("t.png", bytes, size - 20), "cut short");
  ((char *)memmem(bytes, size, "IDAT", 4))[8] ^= 1;
  expect_refusal(scratch_write("t.png", bytes, size), "damaged");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(grey_is_read_in_any_layout_and_colour_is_refused),
                                     cmocka_unit_test(damage_is_noticed)};
  return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
