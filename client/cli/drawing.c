#include "client/cli/drawing.h"

#include "client/cli/report.h"
#include "client/cli/result.h"
#include "client/formats/number.h"
#include "client/pictures/picture.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TITLE_SIZE = 256, LONGEST_NAME = 48, MOST_LINES = 64 };

static bool is_key(const Drawing *drawing, const char *key) {
  return !drawing->is_named_array && strcmp(drawing->key, key) == 0;
}

static bool refuse(const Drawing *drawing, const char *reason, GmError *error) {
  return gm_fail(error, GM_BAD_FILE, "cannot draw %s: `%s` %s", drawing->path, drawing->key, reason);
}

static View matrix_view(const GmDense *array) {
  return (View){array->dtype, array->data, 0, {array->shape[0], array->shape[1]}, {array->shape[1], 1}};
}

static View vector_view(const GmDense *array, int64_t start, int64_t length, int64_t stride) {
  return (View){array->dtype, array->data, start, {length}, {stride}};
}

// ---- Lines

static double number_setting(const Drawing *drawing, const char *name, double fallback) {
  const char *text = command_setting(drawing->command, name);
  Number number;
  return text && number_parse(text, &number) ? number.real : fallback;
}

static bool draw_lines(const Drawing *drawing, const View *lines, size_t count, FILE *file, GmError *error) {
  char title[LONGEST_NAME];
  snprintf(title, sizeof title, "%s", drawing->key);
  LinePlot plot = {title, "index", "item", lines, count, 0, 1};
  if (is_key(drawing, "probes"))
    plot = (LinePlot){title, "step", "probe", lines, count, 0, number_setting(drawing, "every", 1)};
  if (is_key(drawing, "history"))
    plot = (LinePlot){"residual", "steps run", "item", lines, count, 1, number_setting(drawing, "every", 1),
                      true};
  return picture_line_plot(&plot, file, error);
}

// A line for each index along one axis of a matrix.
static bool draw_matrix_lines(const Drawing *drawing, const GmDense *array, int axis, FILE *file,
                              GmError *error) {
  View matrix = matrix_view(array), lines[MOST_LINES];
  for (int64_t k = 0; k < array->shape[axis]; k++)
    lines[k] = vector_view(array, k * matrix.strides[axis], array->shape[!axis], matrix.strides[!axis]);
  return draw_lines(drawing, lines, (size_t)array->shape[axis], file, error);
}

// A batch whose vectors differ in length.
static bool draw_list(const Drawing *drawing, const GpumatValue *list, FILE *file, GmError *error) {
  View lines[MOST_LINES];
  size_t count = gpumat_kind(list) == GPUMAT_LIST ? gpumat_count(list) : 0;
  bool suits = count > 0 && count <= MOST_LINES;
  for (size_t k = 0; suits && k < count; k++) {
    GmDense item;
    if ((suits = gpumat_kind(gpumat_item(list, k)) == GPUMAT_ARRAY &&
                 result_dense(drawing->reply, gpumat_item(list, k), &item, error) && item.rank == 1))
      lines[k] = vector_view(&item, 0, item.shape[0], 1);
  }
  return suits
             ? draw_lines(drawing, lines, count, file, error)
             : refuse(drawing, "is neither one array nor a short list of vectors; write it as .json", error);
}

// ---- Matrices

// Marks all but the two longest axes; of equals, the first two stay.
static void choose_cuts(const GmDense *array, bool is_cut[GM_MAX_RANK]) {
  for (int axis = 0; axis < array->rank; axis++) {
    int longer = 0;
    for (int other = 0; other < array->rank; other++)
      longer += array->shape[other] > array->shape[axis] ||
                (array->shape[other] == array->shape[axis] && other < axis);
    is_cut[axis] = longer >= 2;
  }
}

// The plane through the middle of an array of more axes, with a title such as u[:, :, 16].
static View middle_plane(const GmDense *array, char title[TITLE_SIZE]) {
  View view = {array->dtype, array->data};
  bool is_cut[GM_MAX_RANK];
  choose_cuts(array, is_cut);
  int64_t stride = gm_dense_count(array);
  for (int axis = 0, kept = 0; axis < array->rank; axis++) {
    stride /= array->shape[axis];
    char place[NUMBER_TEXT_SIZE] = ":";
    if (is_cut[axis]) {
      view.start += array->shape[axis] / 2 * stride;
      snprintf(place, sizeof place, "%" PRId64, array->shape[axis] / 2);
    } else {
      view.shape[kept] = array->shape[axis];
      view.strides[kept++] = stride;
    }
    size_t length = strlen(title);
    snprintf(title + length, TITLE_SIZE - length, "%s%s%s", axis ? ", " : "[", place,
             axis + 1 < array->rank ? "" : "]");
  }
  return view;
}

static bool draw_matrix(const Drawing *drawing, const GmDense *array, FILE *file, GmError *error) {
  char title[TITLE_SIZE], note[2 * TITLE_SIZE];
  snprintf(title, LONGEST_NAME, "%s", drawing->key);
  HeatMap map = {title, array->rank == 2 ? matrix_view(array) : middle_plane(array, title)};
  if (map.cells.shape[0] * map.cells.shape[1] < gm_dense_count(array)) {
    snprintf(note, sizeof note, "%.200s shows only the plane %s", drawing->path, title);
    report_note(note);
  }
  return picture_heat_map(&map, file, error);
}

bool drawing_shows_way(const Drawing *drawing, const GpumatValue *value) {
  return is_key(drawing, "path") || (is_key(drawing, "value") && gpumat_kind(value) < GPUMAT_TEXT);
}

static bool draw_way(const Drawing *drawing, FILE *file, GmError *error) {
  const GpumatValue *path = gpumat_get(gpumat_result(drawing->reply), "path");
  const Backdrop *backdrop = drawing->backdrop;
  HeatMap map = {"path", .cells.shape = {1, 1}};
  GmDense cells;
  if (!path && !backdrop->reply)
    return refuse(drawing, "is a single number", error);
  if (path && (gpumat_kind(path) != GPUMAT_ARRAY || !result_dense(drawing->reply, path, &cells, error) ||
               cells.rank != 2))
    return refuse(drawing, "holds several paths; draw one pair at a time", error);
  if (path)
    map.path = matrix_view(&cells);
  for (int64_t k = 0; k < map.path.shape[0]; k++)
    for (int axis = 0; axis < 2; axis++)
      map.cells.shape[axis] = (int64_t)fmax((double)map.cells.shape[axis], view_at(&map.path, k, axis) + 1);
  if (backdrop->reply) {
    map.title = backdrop->name;
    map.cells = matrix_view(&backdrop->table);
  }
  return picture_heat_map(&map, file, error);
}

bool drawing_write(const Drawing *drawing, const GpumatValue *value, FILE *file, GmError *error) {
  GmDense array;
  if (drawing_shows_way(drawing, value))
    return draw_way(drawing, file, error);
  if (!result_is_numeric(value))
    return draw_list(drawing, value, file, error);
  if (!result_dense(drawing->reply, value, &array, error))
    return false;
  int64_t count = gm_dense_count(&array);
  if (array.rank == 0 || count == 0)
    return refuse(drawing, count ? "is a single number" : "is empty", error);
  int line_axis = is_key(drawing, "probes") ? 1 : is_key(drawing, "history") ? 0 : -1;
  if (array.rank == 2 && line_axis >= 0 && array.shape[line_axis] <= MOST_LINES)
    return draw_matrix_lines(drawing, &array, line_axis, file, error);
  View line = vector_view(&array, 0, count, 1);
  return array.rank == 1 ? draw_lines(drawing, &line, 1, file, error)
                         : draw_matrix(drawing, &array, file, error);
}
