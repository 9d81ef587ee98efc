#include "client/cli/show.h"

#include "client/cli/block.h"
#include "client/cli/partners.h"
#include "client/cli/report.h"
#include "client/cli/result.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { INDENT = 2, END_ITEMS = 10 };

typedef struct {
  GpumatReply *reply;
  const Job *job;
  const Saves *saves;
  bool on_terminal;
  GmError *error;
  Names names;
  bool has_partner_table;
} Show;

static Block empty_block(const Show *show) {
  return (Block){.digits = show->on_terminal ? DIGITS_FEW : DIGITS_SHORTEST};
}

static bool print_block(const Show *show, Block *block, bool is_main, int indent) {
  block_name(block, show->job, &show->names, is_main);
  Aligned table = block_table(block);
  table.indent = indent;
  table.abridge_rows = show->on_terminal;
  table.abridge_columns = show->on_terminal && block->arrays->rank > 1;
  return gm_dense_count(block->arrays) == 0 || aligned_print(&table, show->error);
}

// Whoever asks for the best k wants to see all of them.
static bool print_partners(const Aligned *table, const void *context, GmError *error) {
  const Show *show = context;
  Aligned shown = *table;
  shown.abridge_rows = show->on_terminal && !command_setting(show->job->command, "top");
  return aligned_print(&shown, error);
}

// `entries` gets their places in the map.
static void gather_vectors(const Show *show, const GpumatValue *map, Block *block, size_t *entries) {
  for (size_t k = 0; k < gpumat_count(map) && block->count < MOST_VECTORS; k++) {
    const GpumatValue *value = gpumat_item(map, k);
    GmDense *array = &block->arrays[block->count];
    if (gpumat_kind(value) != GPUMAT_ARRAY || saves_path_of(show->saves, value) ||
        gpumat_count(gpumat_get(value, "shape")) != 1 ||
        !result_dense(show->reply, value, array, show->error) || array->shape[0] == 0 ||
        array->shape[0] != block->arrays->shape[0])
      continue;
    block->keys[block->count] = result_text(gpumat_key(map, k));
    entries[block->count++] = k;
  }
}

static bool print_map(const Show *show, const GpumatValue *map, int indent);
static bool print_value(const Show *show, const GpumatValue *value, int indent);

static bool print_numbers(const Show *show, const GpumatValue *value, int indent) {
  Block block = empty_block(show);
  block.keys[block.count++] = (GmText){"", 0};
  const GmDense *array = block.arrays;
  const char *path = saves_path_of(show->saves, value);
  char room[NUMBER_TEXT_SIZE];
  if (!result_dense(show->reply, value, block.arrays, show->error))
    return false;
  bool fits_line = array->rank == 0 || gpumat_kind(value) == GPUMAT_LIST;
  for (int64_t k = 0; fits_line && k < gm_dense_count(array); k++) {
    GmText text = block_element(block.digits, array, k, room);
    printf("%s%.*s", k ? ", " : "", (int)text.length, text.bytes);
  }
  for (int axis = 0; !fits_line && axis < array->rank; axis++)
    printf("%" PRId64 " %s", array->shape[axis], axis + 1 < array->rank ? "x " : gm_dtype_name(array->dtype));
  if (path)
    printf(", written to %s", path);
  putchar('\n');
  return fits_line || path ||
         print_block(show, &block, value == gpumat_get(gpumat_result(show->reply), "value"), indent);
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
  // Lists of maps are the daemon's jobs, workers and the like, which are all wanted.
  bool abridge =
      show->on_terminal && count > 2 * END_ITEMS + 1 && gpumat_kind(gpumat_item(list, 0)) != GPUMAT_MAP;
  for (size_t k = 0; k < count; k++) {
    if (abridge && k == END_ITEMS) {
      printf("%*s...\n", indent, "");
      k = count - END_ITEMS;
    }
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

static void print_name(const char *what, char *const *names, int64_t count, int64_t index, int width) {
  if (index < 0 || index >= count || !*names[index])
    return;
  printf("%-*s", width, what);
  print_safely(stdout, (GmText){names[index], strlen(names[index])}, false);
  putchar('\n');
}

// A table of one row or one column was read as a vector, and its cells have one coordinate.
static void print_cell_names(const Show *show, const GpumatValue *coords, int width) {
  const Input *table = job_table(show->job);
  if (!table)
    return;
  int64_t place[2] = {0, 0};
  for (size_t k = 0, first = table->values.rank == 1 && !table->is_column;
       k < gpumat_count(coords) && first + k < 2; k++)
    place[first + k] = gpumat_integer(gpumat_item(coords, k), -1);
  print_name("row", show->names.rows.names, show->names.rows.count, place[0], width);
  print_name("column", table->names, table->name_count, place[1], width);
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
    print_cell_names(show, value, width);
  return true;
}

static bool print_map(const Show *show, const GpumatValue *map, int indent) {
  Block vectors = empty_block(show);
  size_t entries[MOST_VECTORS];
  bool skips_partners = indent == 0 && show->has_partner_table;
  if (!skips_partners)
    gather_vectors(show, map, &vectors, entries);
  if (show->error->code != GM_OK || (vectors.count && !print_block(show, &vectors, false, indent)))
    return false;
  size_t longest = 0;
  for (size_t k = 0; k < gpumat_count(map); k++) {
    size_t length = result_text(gpumat_key(map, k)).length;
    longest = length > longest ? length : longest;
  }
  int shown = 0;
  for (size_t k = 0; k < gpumat_count(map); k++) {
    if (shown < vectors.count && entries[shown] == k)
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
  show.has_partner_table = names_of_inputs(job, &show.names, error) && job->command->output_count == 0 &&
                           partners_suit(job, reply, show.names.sides);
  if (show.has_partner_table)
    partners_lay_out(reply, show.names.sides, print_partners, &show, error);
  // A result that is one page of text is for other programs too, and goes out bare.
  if (gpumat_kind(only) == GPUMAT_TEXT)
    print_safely(stdout, result_text(only), true);
  else
    print_map(&show, result, 0);
  names_release(&show.names);
  return error->code == GM_OK;
}
