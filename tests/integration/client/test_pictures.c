// Pictures from the command, read back by libpng and judged by where their colours lie.
#include "process.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

enum {
  DARKEST = 0x440154,
  BRIGHTEST = 0xfde725,
  BLUE = 0x0b3d78,
  RED = 0x7a0622,
  ZERO = 0xfafafa,
  GREY = 0xb0b0b0,
  PATH = 0xe8262b,
  FIRST_LINE = 0x0072b2,
  SECOND_LINE = 0xd55e00
};

typedef struct {
  int count;
  double x, y; // the middle of all pixels of one colour
  int left, right, top, bottom;
} Patch;

static Patch patch_of(const char *path, uint32_t colour) {
  png_image image = {.version = PNG_IMAGE_VERSION};
  assert_true(png_image_begin_read_from_file(&image, path));
  image.format = PNG_FORMAT_BGRA;
  uint32_t *pixels = calloc((size_t)image.width * image.height, sizeof *pixels);
  assert_true(pixels && png_image_finish_read(&image, NULL, pixels, 0, NULL));
  assert_true(image.width <= 1000 && image.height <= 700);
  Patch patch = {.left = 1000, .top = 1000};
  for (int y = 0; y < (int)image.height; y++)
    for (int x = 0; x < (int)image.width; x++)
      if ((pixels[(size_t)y * image.width + (size_t)x] & 0xffffff) == colour)
        patch = (Patch){patch.count + 1,
                        patch.x + x,
                        patch.y + y,
                        x < patch.left ? x : patch.left,
                        x > patch.right ? x : patch.right,
                        y < patch.top ? y : patch.top,
                        y};
  free(pixels);
  patch.x /= patch.count;
  patch.y /= patch.count;
  return patch;
}

static void draw_text(const char *text) {
  RUN(0, "put", "x", scratch_write_text("x.csv", text));
  RUN(0, "get", "x", "-o", "x.png");
}

#define ON_REFERENCE "--device", "reference"

static const Process *draw_formula(const char *formula, const char *shape) {
  return RUN(0, "iterate", formula, "--shape", shape, "--steps", "1", "-o", "x.png", ON_REFERENCE);
}

static void a_matrix_lies_as_it_is_printed(void **state) {
  (void)state;
  draw_text("1,9\nnan,5\n");
  Patch least = patch_of("x.png", DARKEST), most = patch_of("x.png", BRIGHTEST),
        hole = patch_of("x.png", GREY);
  assert_in_range(least.count, 256 * 256, 257 * 257);
  assert_true(fabs(most.x - least.x - 256) < 2 && fabs(most.y - least.y) < 2);
  assert_true(fabs(hole.x - least.x) < 4 && fabs(hole.y - least.y - 256) < 2);
  assert_true(hole.right > least.left + 512);            // its key, under the colour bar
  assert_true(patch_of("x.png", 0x222222).count > 2000); // the frame and the labels
}

static void a_signed_field_diverges_about_zero(void **state) {
  (void)state;
  draw_text("-4,0\n4,0\n");
  assert_true(patch_of("x.png", BLUE).y + 250 < patch_of("x.png", RED).y);
  assert_true(patch_of("x.png", ZERO).count >= 256 * 512);
  draw_text("-1,0\n4,0\n");
  assert_true(patch_of("x.png", ZERO).count >= 256 * 512 && patch_of("x.png", BLUE).count < 100);
  draw_text("-1e-9,0\n4,0\n");
  assert_true(patch_of("x.png", DARKEST).count >= 3 * 256 * 256);
}

static void a_large_matrix_is_averaged_and_a_hot_cell_is_clipped(void **state) {
  (void)state;
  // Only as means are the two halves level; and the hot cell would leave both dark.
  draw_formula("u[i,j] = i == 0 && j == 0 ? 1e6 : j < 512 ? (j % 2) * 2 : 3; return u", "320,1024");
  assert_in_range(patch_of("x.png", DARKEST).count, 256 * 160 - 1, 257 * 161);
  assert_in_range(patch_of("x.png", BRIGHTEST).count, 256 * 160, 257 * 161);
}

static void more_axes_show_their_middle_plane(void **state) {
  (void)state;
  assert_contains(draw_formula("u[i,k,j] = k == 1 ? i : j; return u", "4,3,4")->err, "value[:, 1, :]");
  assert_true(patch_of("x.png", DARKEST).y + 370 < patch_of("x.png", BRIGHTEST).y);
}

static void extreme_values_still_give_a_picture(void **state) {
  (void)state;
  static const char *const tables[] = {"nan,inf\nnan,nan\n",
                                       "0,0\n0,0\n",
                                       "-1.79e308,0\n0,1.79e308\n",
                                       "5e-324,0\n0,0\n",
                                       "1,1\n1,1.0000000000000002\n",
                                       "nan\nnan\n",
                                       "7\n",
                                       "1.79e308\n-1.79e308\n"};
  for (size_t k = 0; k < sizeof tables / sizeof *tables; k++) {
    draw_text(tables[k]);
    assert_true(patch_of("x.png", 0x222222).count > 1500);
  }
}

static void a_long_line_keeps_its_one_spike(void **state) {
  (void)state;
  draw_formula("u[i] = i == 75000 ? 1 : i < 50000 ? nan : 0; return u", "100000");
  Patch line = patch_of("x.png", FIRST_LINE);
  assert_in_range(line.bottom - line.top, 280, 300);
  assert_in_range(line.right - line.left, 280, 295);
}

// Halving the residual at each step is a straight line on a logarithmic axis.
static void a_history_is_logarithmic(void **state) {
  (void)state;
  RUN(0, "iterate", "u[i] = u[i] / 2", "u=x.csv", "--batch", "u", "--tol", "1e-9", "-o", "history=x.png",
      ON_REFERENCE);
  Patch line = patch_of("x.png", FIRST_LINE);
  assert_true(line.bottom - line.top > 200 && fabs(line.y - (line.top + line.bottom) / 2.0) < 20);
  assert_true(patch_of("x.png", SECOND_LINE).count > 100);
}

// The pulse passes the first probe early, and has not reached the second by the end.
static void each_probe_has_a_line(void **state) {
  (void)state;
  scratch_write_text(
      "scene.json",
      "{\"shape\": [80], \"steps\": 100, \"probes\": [{\"at\": [25]}, {\"at\": [69]}], \"sources\": "
      "[{\"kind\": \"point\", \"at\": [20], \"pulse\": {\"kind\": \"gaussian\", \"delay\": 20, \"width\": "
      "8}}]}");
  RUN(0, "fdtd", "scene.json", "-o", "x.png", ON_REFERENCE);
  Patch near = patch_of("x.png", FIRST_LINE), far = patch_of("x.png", SECOND_LINE);
  assert_true(near.bottom - near.top > 200 && near.x < far.x - 30 && far.count > 100 && far.y > near.y + 50);
}

static void a_path_lies_on_its_table(void **state) {
  (void)state;
  static const char formula[] =
      "edge D = inf; D[0,0] = 0 # return; no\n"
      "return D[end,end] +\n 0; D[i,j] = (j == 0 || i == 3 ? 0 : 9) + min(D[i-1,j], D[i,j-1])";
  const Process *process =
      RUN(0, "wavefront", formula, "--shape", "4,4", "--path", "-o", "x.png", ON_REFERENCE);
  assert_string_equal(process->err, "");
  Patch path = patch_of("x.png", PATH), dearest = patch_of("x.png", BRIGHTEST);
  assert_in_range(path.right - path.left, 380, 388);
  assert_true(path.x < path.left + 120 &&
              path.y > path.bottom - 120); // down the left side, then along the bottom
  assert_true(dearest.count >= 128 * 128 && dearest.x > path.right - 20);
  RUN(0, "edit", "--text", "kitten", "sitting", "--path", "-o", "x.png", ON_REFERENCE);
  assert_true(patch_of("x.png", PATH).count > 100);
}

static void a_number_is_no_picture(void **state) {
  (void)state;
  assert_contains(RUN(2, "sum", "x.csv", "-o", "x.png", ON_REFERENCE)->err, "is a single number");
  assert_int_equal(scratch_count_files(), 1);
}

static void without_cairo_only_pictures_are_refused(void **state) {
  (void)state;
  const char *path = getenv("LD_LIBRARY_PATH");
  char *before = strdup(path ? path : "");
  scratch_write_text("libcairo.so.2", "");
  setenv("LD_LIBRARY_PATH", scratch_folder(), 1);
  RUN(0, "put", "kept", "x.csv");
  assert_contains(RUN(2, "put", "never", "x.csv", "-o", "x.png")->err, "install libcairo2");
  setenv("LD_LIBRARY_PATH", before, 1);
  free(before);
  RUN(1, "get", "never");
}

static int enter(void **state) {
  return scratch_enter(state) || !scratch_write_text("x.csv", "1,2\n30,40\n");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter, scratch_leave)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(a_matrix_lies_as_it_is_printed),
      TEST(a_signed_field_diverges_about_zero),
      TEST(a_large_matrix_is_averaged_and_a_hot_cell_is_clipped),
      TEST(more_axes_show_their_middle_plane),
      TEST(extreme_values_still_give_a_picture),
      TEST(a_long_line_keeps_its_one_spike),
      TEST(a_history_is_logarithmic),
      TEST(each_probe_has_a_line),
      TEST(a_path_lies_on_its_table),
      TEST(a_number_is_no_picture),
      TEST(without_cairo_only_pictures_are_refused),
  };
  return cmocka_run_group_tests(tests, process_start_daemon, process_stop_daemon);
}
