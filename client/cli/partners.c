#include "client/cli/partners.h"

#include "client/cli/result.h"

#include <string.h>

enum { MOST_COLUMNS = 10 };

typedef enum { ROW, PARTNER, PARTNER_NAME, VALUE, START, END, CIGAR } Content;

typedef struct {
  const char *heading;
  Content content;
  int side; // of START and END
} Column;

typedef struct {
  const Labels *sides;
  GmDense value, index, places[2]; // the last are `start` and `end`
  const GpumatValue *cigars;
  bool has_index;
  int64_t partners; // how many pairs each row has; 0 if they are zipped
  Column columns[MOST_COLUMNS];
  int column_count;
} Partners;

static const GpumatValue *entry(const GpumatReply *reply, const char *key) {
  return gpumat_get(gpumat_result(reply), key);
}

bool partners_suit(const Job *job, const GpumatReply *reply, const Labels sides[2]) {
  size_t rank = gpumat_count(gpumat_get(entry(reply, "value"), "shape"));
  bool knows_axes =
      rank == 2 || sides[0].is_single || sides[1].is_single || !(sides[0].is_kept || sides[1].is_kept);
  return command_param(job->command, "top") && rank >= 1 && rank <= 2 &&
         (entry(reply, "index") || (entry(reply, "cigar") && knows_axes));
}

bool partners_cover(GmText key) {
  static const char *const keys[] = {"value", "index", "start", "end", "cigar"};
  for (size_t k = 0; k < sizeof keys / sizeof *keys; k++)
    if (gm_text_equals(key, keys[k]))
      return true;
  return false;
}

static GmText label(const Labels *labels, int64_t row, char room[NUMBER_TEXT_SIZE]) {
  bool has_name = labels && row >= 0 && row < labels->count && *labels->names[row];
  return gm_text_of(has_name ? labels->names[row] : number_format_element(GM_INT64, &row, 0, room));
}

static int64_t partner_of(const Partners *table, int64_t pair) {
  if (table->has_index)
    return gm_load_integer(table->index.dtype, table->index.data, pair);
  return table->partners ? pair % table->partners : pair;
}

static GmText cigar_of(const Partners *table, int64_t pair) {
  size_t width = (size_t)table->value.shape[table->value.rank - 1];
  const GpumatValue *row =
      table->value.rank == 2 ? gpumat_item(table->cigars, (size_t)pair / width) : table->cigars;
  return result_text(gpumat_item(row, (size_t)pair % width));
}

static GmText cell(const void *context, int64_t line, int64_t at, char room[NUMBER_TEXT_SIZE]) {
  const Partners *table = context;
  Column column = table->columns[at];
  int64_t pair = line - 1;
  if (line == 0)
    return gm_text_of(column.heading);
  switch (column.content) {
  case ROW:
    return label(&table->sides[0], table->partners ? pair / table->partners : pair, room);
  case PARTNER:
  case PARTNER_NAME:
    return label(column.content == PARTNER ? NULL : &table->sides[1], partner_of(table, pair), room);
  case VALUE:
    return gm_text_of(number_format_element(table->value.dtype, table->value.data, pair, room));
  case CIGAR:
    return cigar_of(table, pair);
  default: {
    const GmDense *places = &table->places[column.content == END];
    int64_t place = places->rank > table->value.rank ? 2 * pair + column.side : pair;
    return gm_text_of(number_format_element(places->dtype, places->data, place, room));
  }
  }
}

static void add_column(Partners *table, const char *heading, Content content, int side) {
  table->columns[table->column_count++] = (Column){heading, content, side};
}

static void choose_columns(Partners *table) {
  add_column(table, "", ROW, 0);
  add_column(table, "index", PARTNER, 0);
  if (table->sides[1].names)
    add_column(table, "name", PARTNER_NAME, 0);
  add_column(table, "value", VALUE, 0);
  bool has_both = table->places[0].rank > table->value.rank;
  for (int side = 0; table->places[0].rank > 0 && side <= has_both; side++) {
    add_column(table, !has_both ? "start" : side ? "b start" : "a start", START, side);
    add_column(table, !has_both ? "end" : side ? "b end" : "a end", END, side);
  }
  if (table->cigars)
    add_column(table, "cigar", CIGAR, 0);
}

// With one axis and no `top`, the pairs are zipped, or one of the inputs is a single sequence.
static int64_t partners_in_a_row(const Partners *table) {
  int64_t last = table->value.shape[table->value.rank - 1];
  if (table->value.rank == 2 || table->has_index || table->sides[0].is_single)
    return last;
  return table->sides[1].is_single;
}

bool partners_lay_out(GpumatReply *reply, const Labels sides[2], TableWriter *write, const void *destination,
                      GmError *error) {
  Partners table = {sides, .cigars = entry(reply, "cigar"), .has_index = entry(reply, "index") != NULL};
  if (!result_dense(reply, entry(reply, "value"), &table.value, error) ||
      (table.has_index && !result_dense(reply, entry(reply, "index"), &table.index, error)) ||
      (entry(reply, "start") && !(result_dense(reply, entry(reply, "start"), &table.places[0], error) &&
                                  result_dense(reply, entry(reply, "end"), &table.places[1], error))))
    return false;
  table.partners = partners_in_a_row(&table);
  choose_columns(&table);
  Aligned lines = {gm_dense_count(&table.value) + 1, table.column_count, cell, &table,
                   .ends_with_text = table.cigars != NULL};
  return write(&lines, destination, error);
}
