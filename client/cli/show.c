#include "client/cli/show.h"

#include "client/cli/aligned.h"
#include "client/cli/partners.h"
#include "client/cli/report.h"
#include "client/cli/result.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MOST_VECTORS = 16, INDENT = 2 };

typedef struct {
  GpumatReply *reply;
  const Job *job;
  const Saves *saves;
  bool on_terminal;
  GmError *error;
  Labels sides[2];
  bool has_partner_table;
} Show;

// Vectors of one length, side by side; or a single array of more axes.
typedef struct {
  const Show *show;
  GmDense arrays[MOST_VECTORS];
  GmText keys[MOST_VECTORS];
  size_t entries[MOST_VECTORS]; // their places in the map
  int count;
  char *const *labels; // of the rows, or NULL to number them
  bool is_pairwise;    // its axes are the rows of two inputs
} Block;

static GmText text_of(const char *text) { return (GmText){text, strlen(text)}; }

static GmText number_text(int64_t number, char room[NUMBER_TEXT_SIZE]) {
  return text_of(number_format_element(GM_INT64, &number, 0, room));
}

static GmText element_text(const Show *show, const GmDense *array, int64_t index,
                           char room[NUMBER_TEXT_SIZE]) {
  if (array->dtype == GM_BOOL)
    return text_of(gm_load_integer(GM_BOOL, array->data, index) ? "true" : "false");
  if (!gm_dtype_is_float(array->dtype))
    return text_of(number_format_element(array->dtype, array->data, index, room));
  double value = gm_load_real(array->dtype, array->data, index);
  if (!show->on_terminal || array->rank == 0 || value != value)
    return text_of(number_format(value, array->dtype, room));
  snprintf(room, NUMBER_TEXT_SIZE, "%.7g", value);
  return text_of(room);
}

static GmText vectors_cell(const void *context, int64_t row, int64_t column, char room[NUMBER_TEXT_SIZE]) {
  const Block *block = context;
  if (row == 0)
    return column ? block->keys[column - 1] : text_of("");
  if (column == 0)
    return block->labels ? text_of(block->labels[row - 1]) : number_text(row - 1, room);
  return element_text(block->show, &block->arrays[column - 1], row - 1, room);
}

static GmText matrix_cell(const void *context, int64_t row, int64_t column, char room[NUMBER_TEXT_SIZE]) {
  const Block *block = context;
  const GmDense *array = block->arrays;
  const Labels *side = &block->show->sides[row == 0];
  if ((row == 0) != (column == 0) && array->rank == 2 && block->is_pairwise &&
      side->count == array->shape[row == 0])
    return text_of(side->names[row + column - 1]);
  if (row == 0 || column == 0)
    return row || column ? number_text(row + column - 1, room) : text_of("");
  return element_text(block->show, array, (row - 1) * array->shape[array->rank - 1] + column - 1, room);
}

static bool print_block(const Block *block, int indent) {
  const GmDense *first = block->arrays;
  int64_t width = first->shape[first->rank - 1], count = gm_dense_count(first);
  bool abridge = block->show->on_terminal;
  Aligned table = {width + 1, block->count + 1, vectors_cell, block, indent, abridge && !block->labels};
  if (first->rank > 1 && count > 0)
    table = (Aligned){count / width + 1, width + 1, matrix_cell, block, indent, abridge, abridge};
  return count == 0 || aligned_print(&table, block->show->error);
}

// One sequence against many has an entry for each of those, and a reduction down a table's rows has one for
// each column.
static char *const *column_labels(const Show *show, int64_t length) {
  for (int side = 0; side < 2; side++)
    if (show->sides[side].count == length && show->sides[!side].is_single && !show->sides[side].is_single &&
        !command_setting(show->job->command, "top") && command_param(show->job->command, "pairs"))
      return show->sides[side].names;
  const Input *table = job_table(show->job);
  const char *axis = command_setting(show->job->command, "axis");
  bool by_column = axis && (strcmp(axis, "0") == 0 || strcmp(axis, "-2") == 0);
  return table && by_column && table->name_count == length ? table->names : NULL;
}

static void gather_vectors(const Show *show, const GpumatValue *map, Block *block) {
  for (size_t k = 0; k < gpumat_count(map) && block->count < MOST_VECTORS; k++) {
    const GpumatValue *value = gpumat_item(map, k);
    GmDense *array = &block->arrays[block->count];
    if (gpumat_kind(value) != GPUMAT_ARRAY || saves_path_of(show->saves, value) ||
        gpumat_count(gpumat_get(value, "shape")) != 1 ||
        !result_dense(show->reply, value, array, show->error) || array->shape[0] == 0 ||
        array->shape[0] != block->arrays->shape[0])
      continue;
    block->keys[block->count] = result_text(gpumat_key(map, k));
    block->entries[block->count++] = k;
  }
  block->labels = block->count ? column_labels(show, block->arrays->shape[0]) : NULL;
}

static bool print_map(const Show *show, const GpumatValue *map, int indent);
static bool print_value(const Show *show, const GpumatValue *value, int indent);

static bool print_numbers(const Show *show, const GpumatValue *value, int indent) {
  Block block = {.show = show, .count = 1, .keys = {{"", 0}}};
  const GmDense *array = block.arrays;
  const char *path = saves_path_of(show->saves, value);
  block.is_pairwise = value == gpumat_get(gpumat_result(show->reply), "value") && show->sides[0].count > 0 &&
                      !command_setting(show->job->command, "top");
  char room[NUMBER_TEXT_SIZE];
  if (!result_dense(show->reply, value, block.arrays, show->error))
    return false;
  bool fits_line = array->rank == 0 || gpumat_kind(value) == GPUMAT_LIST;
  for (int64_t k = 0; fits_line && k < gm_dense_count(array); k++) {
    GmText text = element_text(show, array, k, room);
    printf("%s%.*s", k ? ", " : "", (int)text.length, text.bytes);
  }
  for (int axis = 0; !fits_line && axis < array->rank; axis++)
    printf("%" PRId64 " %s", array->shape[axis], axis + 1 < array->rank ? "x " : gm_dtype_name(array->dtype));
  if (path)
    printf(", written to %s", path);
  putchar('\n');
  return fits_line || path || print_block(&block, indent);
}

static bool print_list(const Show *show, const GpumatValue *list, int indent) {
  size_t count = gpumat_count(list);
  if (gpumat_kind(gpumat_item(list, 0)) == GPUMAT_TEXT) {
    for (size_t k = 0; k < count; k++) {
      print_safely(stdout, result_text(gpumat_item(list, k)), false);
      fputs(k + 1 < count ? ", " : "\n", stdout);
    }
    return true;
  }
  printf("%zu\n", count);
  for (size_t k = 0; k < count; k++) {
    printf("%*s[%zu]%s", indent, "", k, gpumat_kind(gpumat_item(list, k)) == GPUMAT_MAP ? "" : " ");
    if (!print_value(show, gpumat_item(list, k), indent + INDENT))
      return false;
  }
  return true;
}

// Ends the line that its key began; `indent` is for any further lines.
static bool print_value(const Show *show, const GpumatValue *value, int indent) {
  GpumatKind kind = gpumat_kind(value);
  const char *path = saves_path_of(show->saves, value);
  if (kind == GPUMAT_NIL || (kind == GPUMAT_LIST && gpumat_count(value) == 0))
    return puts("none") >= 0;
  if (result_is_numeric(value))
    return print_numbers(show, value, indent);
  if (path)
    return printf("written to %s\n", path) >= 0;
  if (kind == GPUMAT_LIST)
    return print_list(show, value, indent);
  print_safely(stdout, result_text(value), true);
  putchar('\n');
  return kind == GPUMAT_TEXT || print_map(show, value, indent);
}

// The timings change from run to run, so they are left to --json and --explain.
static void print_run(const GpumatValue *run) {
  print_safely(stdout, result_text(gpumat_get(run, "device")), false);
  fputs(": ", stdout);
  print_safely(stdout, result_text(gpumat_get(run, "plan")), false);
  putchar('\n');
}

static void print_column_name(const Show *show, const GpumatValue *coords, int width) {
  const Input *table = job_table(show->job);
  int64_t column = gpumat_integer(gpumat_item(coords, 1), -1);
  if (!table || column < 0 || column >= table->name_count)
    return;
  printf("%-*s", width, "column");
  print_safely(stdout, text_of(table->names[column]), false);
  putchar('\n');
}

static bool print_entry(const Show *show, const GpumatValue *map, size_t index, int indent, int width) {
  GmText key = result_text(gpumat_key(map, index));
  const GpumatValue *value = gpumat_item(map, index);
  bool is_run = indent == 0 && gm_text_equals(key, "run") && !command_setting(show->job->command, "explain");
  bool is_nested = gpumat_kind(value) == GPUMAT_MAP && !is_run && !saves_path_of(show->saves, value);
  printf("%*s", indent, "");
  print_safely(stdout, key, false);
  printf("%*s", is_nested ? 0 : width - (int)key.length, "");
  if (is_run)
    print_run(value);
  else if (!print_value(show, value, indent + INDENT))
    return false;
  if (indent == 0 && gm_text_equals(key, "coords"))
    print_column_name(show, value, width);
  return true;
}

static bool print_map(const Show *show, const GpumatValue *map, int indent) {
  Block vectors = {.show = show};
  bool skips_partners = indent == 0 && show->has_partner_table;
  if (!skips_partners)
    gather_vectors(show, map, &vectors);
  if (show->error->code != GM_OK || (vectors.count && !print_block(&vectors, indent)))
    return false;
  size_t longest = 0;
  for (size_t k = 0; k < gpumat_count(map); k++) {
    size_t length = result_text(gpumat_key(map, k)).length;
    longest = length > longest ? length : longest;
  }
  int shown = 0;
  for (size_t k = 0; k < gpumat_count(map); k++) {
    if (shown < vectors.count && vectors.entries[shown] == k)
      shown++;
    else if (!result_is_hidden(show->reply, map, k) &&
             !(skips_partners && partners_cover(result_text(gpumat_key(map, k)))) &&
             !print_entry(show, map, k, indent, (int)longest + 2))
      return false;
  }
  return true;
}

bool show_result(GpumatReply *reply, const Job *job, const Saves *saves, GmError *error) {
  Show show = {reply, job, saves, isatty(STDOUT_FILENO), error};
  const GpumatValue *result = gpumat_result(reply);
  const GpumatValue *only =
      gpumat_kind(result) == GPUMAT_MAP && gpumat_count(result) == 1 ? gpumat_item(result, 0) : result;
  show.has_partner_table = labels_of_sides(job, show.sides, error) && partners_suit(job, reply, show.sides);
  if (show.has_partner_table)
    partners_print(reply, show.sides, show.on_terminal && !command_setting(job->command, "top"), error);
  // A result that is one page of text is for other programs too, and goes out bare.
  if (gpumat_kind(only) == GPUMAT_TEXT)
    print_safely(stdout, result_text(only), true);
  else
    print_map(&show, result, 0);
  labels_free(show.sides);
  return error->code == GM_OK;
}
