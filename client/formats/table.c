#include "client/formats/table.h"

#include "client/formats/columns.h"
#include "client/formats/dialect.h"
#include "client/formats/sheet.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const Source *source;
  Cursor cursor; // before the first row of data
  Heading heading;
  Sheet sheet;
  int64_t width;
  Picks picks;
} Table;

static const char *name_of(const Table *table, int64_t column) {
  return column < table->heading.name_count ? table->heading.names[column] : "";
}

static SheetColumn column_at(const Table *table, int64_t column) {
  return column < (int64_t)table->sheet.column_count ? table->sheet.columns[column] : (SheetColumn){0};
}

static Cursor cursor_at(const Table *table, const char *at) {
  return (Cursor){.dialect = table->cursor.dialect, .at = at, .end = table->cursor.end, .in_row = true};
}

static Cursor cursor_over_lines(const Source *source) {
  const InputOptions *options = source->options;
  Cursor cursor = {.at = source->bytes, .end = source->bytes + source->size};
  const char *at = cursor.at;
  for (int64_t line = 1; at < cursor.end && (line < options->first_line || line <= options->last_line);
       line++) {
    at = line_after(at, cursor.end);
    cursor.at = line < options->first_line ? at : cursor.at;
  }
  if (options->last_line && at < cursor.end)
    cursor.end = at - 1;
  return cursor;
}

// ---- Checks

static bool check_no_total(const Table *table) {
  static const char *const words[] = {"total", "totals", "total:", "grand total", "sum",
                                      "summe", "gesamt", "mean",   "average",     NULL};
  const Sheet *sheet = &table->sheet;
  if (sheet->row_count < 2 || !sheet->last_odd_row || table->source->options->last_line)
    return true;
  Cursor cursor = cursor_at(table, sheet->last_odd_row);
  Cell cell = {0};
  while (cursor_next_cell(&cursor, &cell) && cell.kind == CELL_EMPTY)
    continue;
  if (cell.kind != CELL_TEXT || !cell_is_one_of(&cell, words))
    return true;
  int64_t line = source_line(table->source, cell.text);
  return source_fail(table->source, line, 0,
                     "the row '%.*s' seems to sum up the others; give --lines :%" PRId64
                     " to leave it out, or --lines :%" PRId64 " to read it as data",
                     cell_shown_length(&cell), cell.text, line - 1, line);
}

// One column with decimal commas looks just like two columns of whole numbers.
static bool check_lone_commas(const Table *table) {
  static const char advice[] = "give --decimal , if 1,5 is one number, or --separator , if it is two";
  const InputOptions *options = table->source->options;
  const char *first = table->sheet.blocks[0].text;
  Dialect dialect = table->cursor.dialect;
  size_t size = (size_t)(table->cursor.end - first);
  if (options->separator || options->decimal || table->heading.name_count > 1 || table->width > 2 ||
      memchr(first, '"', size))
    return true;
  if (dialect.separator == ' ' && dialect.decimal == ',' && table->width == 1)
    return source_fail(table->source, source_line(table->source, memchr(first, ',', size)), 0, "%s", advice);
  if (dialect.separator != ',' || table->width != 2 || strspn(first, "0123456789,-\r\n") < size ||
      strstr(first, ",-"))
    return true;
  // A title of one cell, or a number such as 05, makes a single column as likely as two.
  bool likely = source_line(table->source, first) == 2 && !strchr("#%\r\n", *table->source->bytes) &&
                !options->first_line;
  for (const char *at = first; !likely && (at = strstr(at, ",0")); at++)
    likely = at[2] >= '0' && at[2] <= '9';
  if (likely)
    return source_fail(table->source, source_line(table->source, first), 0, "%s", advice);
  source_note(table->source, "read as two columns; %s", advice);
  return true;
}

// Likewise for one column of numbers such as 12 000, where the zeros give it away.
static bool check_lone_spaces(const Table *table) {
  const char *first = table->sheet.blocks[0].text, *telling = NULL, *end = table->cursor.end;
  if (table->source->options->separator || table->cursor.dialect.separator != ' ' || table->width != 2 ||
      table->heading.name_count > 1)
    return true;
  for (const char *at = first; at < end; at = line_after(at, end)) {
    const char *lead = at + (*at == '-'), *group = lead + strspn(lead, "0123456789");
    if (group - lead > 3 || *lead == '0' || (*group == ' ' && strspn(group + 1, "0123456789") != 3))
      return true;
    telling = !telling && *group == ' ' && group[1] == '0' ? at : telling;
  }
  return !telling ||
         source_fail(table->source, source_line(table->source, telling), 0,
                     "give --separator tab if 1 000 is one number, or --separator space if it is two");
}

static bool check_equal_rows(const Table *table) {
  int64_t usual = table->heading.width;
  usual = usual && usual < table->width ? usual : table->width;
  for (size_t k = 0; k < table->sheet.block_count; k++) {
    const SheetBlock *row = &table->sheet.blocks[k];
    if (row->cells < usual || row->filled > usual)
      return source_fail(table->source, source_line(table->source, row->text), 0,
                         "this row has %" PRId64 " cell%s where others have %" PRId64
                         "; mend it, pick the table's "
                         "lines with --lines, or give --separator or --decimal",
                         row->cells, row->cells == 1 ? "" : "s", usual);
  }
  return usual == table->width ||
         source_fail(table->source, 0, 0, "the header names %" PRId64 " columns, but the rows have %" PRId64,
                     table->width, usual);
}

static bool refuse_cell(const Table *table, int64_t column, const char *at) {
  Cursor cursor = cursor_at(table, at);
  Cell cell;
  Number number;
  cursor_next_cell(&cursor, &cell);
  const char *reason = "is not a number; mend it, or leave it out with --columns or --lines";
  if (cell.kind == CELL_AMBIGUOUS)
    reason = "could hold a decimal mark or a thousands mark; give --decimal . or --decimal ,";
  else if (cell_reads_as(&cell, cursor.dialect.decimal == '.' ? ',' : '.', &number))
    reason = "has another decimal mark than the rest; mend it, or give --decimal . or --decimal ,";
  return source_fail(table->source, source_line(table->source, at), column + 1, "'%.*s' %s",
                     cell_shown_length(&cell), cell.text, reason);
}

// ---- Columns

// pandas and R write row numbers in a first column with no name.
static bool is_row_numbers(const Table *table) {
  const Sheet *sheet = &table->sheet;
  if (table->heading.name_count < 2 || *name_of(table, 0) || (sheet->values[0] != 0 && sheet->values[0] != 1))
    return false;
  double next = sheet->values[0];
  for (const SheetBlock *block = sheet->blocks; block < sheet->blocks + sheet->block_count; block++)
    for (int64_t row = 0; row < block->rows; row++)
      if (sheet->values[block->start + row * block->cells] != next++)
        return false;
  return true;
}

static void list_column(const Table *table, int64_t column, char *list, size_t size) {
  size_t length = strlen(list);
  const char *name = name_of(table, column), *comma = length ? ", " : "";
  if (*name)
    snprintf(list + length, size - length, "%s%" PRId64 " (%s)", comma, column, name);
  else
    snprintf(list + length, size - length, "%s%" PRId64, comma, column);
}

static bool pick_numeric_columns(Table *table) {
  char left_out[400] = "";
  for (int64_t k = 0; k < table->width; k++) {
    SheetColumn column = column_at(table, k);
    if (column.first_doubt)
      return refuse_cell(table, k, column.first_doubt);
    // A table may start in a spreadsheet's second column, or with the bar of a Markdown row.
    bool is_margin = table->heading.name_count > 1 && table->picks.count == 0 && !*name_of(table, k) &&
                     !column.numbers && !column.texts;
    if (is_margin || column.texts > column.numbers || (k == 0 && is_row_numbers(table)))
      list_column(table, k, left_out, sizeof left_out);
    else if (!picks_add(table->source, &table->picks, k))
      return false;
  }
  if (table->picks.count == 0 && column_at(table, 0).texts)
    return refuse_cell(table, 0, column_at(table, 0).first_text);
  if (*left_out)
    source_note(table->source, "columns of text or row labels are left out: %s", left_out);
  return true;
}

static bool pick_columns(Table *table) {
  if (table->source->options->columns
          ? !picks_parse(table->source, &table->heading, table->width, &table->picks)
          : !pick_numeric_columns(table))
    return false;
  for (size_t k = 0; k < table->picks.count; k++) {
    int64_t column = table->picks.columns[k];
    if (column_at(table, column).texts)
      return refuse_cell(table, column, column_at(table, column).first_text);
  }
  return true;
}

static bool copy_names(const Table *table, Input *input) {
  if (!table->heading.names)
    return true;
  if (!(input->names = calloc(table->picks.count + 1, sizeof *input->names)))
    return gm_fail_memory(table->source->error);
  for (size_t k = 0; k < table->picks.count; k++)
    if (!(input->names[input->name_count++] = strdup(name_of(table, table->picks.columns[k]))))
      return gm_fail_memory(table->source->error);
  return true;
}

// ---- The array

static int64_t length_of(const Table *table, const SheetBlock *row) {
  return table->source->options->rows == ROWS_SEQUENCES ? row->filled : row->cells;
}

static int compare_positions(const void *position, const void *cell) {
  int64_t a = *(const int64_t *)position, b = ((const ExactCell *)cell)->position;
  return (a > b) - (a < b);
}

static const ExactCell *exact_at(const Sheet *sheet, int64_t position) {
  return sheet->exact_count
             ? bsearch(&position, sheet->exact, sheet->exact_count, sizeof(ExactCell), compare_positions)
             : NULL;
}

static GmDtype choose_dtype(const Table *table) {
  const Sheet *sheet = &table->sheet;
  bool rounded = false, whole = true;
  for (size_t b = 0; sheet->exact_count && b < sheet->block_count; b++) {
    const SheetBlock *block = &sheet->blocks[b];
    for (size_t k = 0; k < table->picks.count; k++)
      for (int64_t row = 0; table->picks.columns[k] < length_of(table, block) && row < block->rows; row++) {
        int64_t position = block->start + row * block->cells + table->picks.columns[k];
        double value = sheet->values[position];
        if (exact_at(sheet, position))
          rounded = true;
        else
          whole &= value == floor(value) && value >= -0x1p63 && value < 0x1p63;
      }
  }
  if (rounded && !whole)
    source_note(table->source, "whole numbers beyond 2^53 are rounded, since other cells need float64");
  return rounded && whole ? GM_INT64 : GM_FLOAT64;
}

static int64_t gather_row(const Table *table, int64_t start, int64_t length, GmDtype dtype, void *to,
                          int64_t count) {
  const Sheet *sheet = &table->sheet;
  for (size_t k = 0; k < table->picks.count; k++) {
    if (table->picks.columns[k] >= length)
      continue;
    int64_t position = start + table->picks.columns[k];
    const ExactCell *exact = dtype == GM_INT64 ? exact_at(sheet, position) : NULL;
    if (dtype == GM_INT64)
      ((int64_t *)to)[count++] = exact ? exact->value : (int64_t)sheet->values[position];
    else
      ((double *)to)[count++] = sheet->values[position];
  }
  return count;
}

// Returns how many values it wrote. With no offsets to fill, the rows must be equal.
static int64_t gather(const Table *table, GmDtype dtype, void *to, int64_t *offsets) {
  const Sheet *sheet = &table->sheet;
  int64_t count = 0;
  for (const SheetBlock *block = sheet->blocks; block < sheet->blocks + sheet->block_count; block++)
    for (int64_t row = 0; row < block->rows; row++) {
      count = gather_row(table, block->start + row * block->cells, length_of(table, block), dtype, to, count);
      if (offsets)
        *++offsets = count;
    }
  return count;
}

static bool picks_ascend(const Picks *picks) {
  for (size_t k = 1; k < picks->count; k++)
    if (picks->columns[k] <= picks->columns[k - 1])
      return false;
  return true;
}

static bool build_array(Table *table, Input *input) {
  Sheet *sheet = &table->sheet;
  GmDtype dtype = choose_dtype(table);
  int64_t rows = sheet->row_count, columns = (int64_t)table->picks.count;
  // In the usual case each value moves towards the front, so no second copy is needed.
  bool in_place = dtype == GM_FLOAT64 && picks_ascend(&table->picks);
  bool is_ready = in_place && sheet->block_count == 1 && sheet->blocks->cells == columns &&
                  table->width == columns && length_of(table, sheet->blocks) == columns;
  bool may_be_ragged = !is_ready && table->source->options->rows != ROWS_EQUAL;
  if ((may_be_ragged && !(input->offsets = calloc((size_t)rows + 1, sizeof *input->offsets))) ||
      (!in_place && !(input->memory = calloc((size_t)rows * (size_t)columns + 1, sizeof(double)))))
    return gm_fail_memory(table->source->error);
  int64_t count = is_ready ? rows * columns
                           : gather(table, dtype, in_place ? sheet->values : input->memory, input->offsets);
  if (in_place) {
    input->memory = sheet->values;
    sheet->values = NULL;
  }
  input->values = (GmDense){dtype, 2, {rows, columns}, .data = input->memory, .fd = -1};
  if (count == rows * columns) {
    free(input->offsets);
    input->offsets = NULL;
    return copy_names(table, input);
  }
  input->values.rank = 1;
  input->values.shape[0] = count;
  input->row_count = rows;
  source_note(table->source, "its rows differ in length, and are read as %" PRId64 " sequences", rows);
  return true;
}

// A first column of nothing but text names the rows.
static void take_labels(Sheet *sheet, Input *input) {
  if (sheet->label_count != sheet->row_count)
    return;
  input->labels = sheet->labels;
  input->label_bytes = sheet->label_bytes;
  sheet->labels = NULL;
}

static bool read_cells(Table *table) {
  const Source *source = table->source;
  table->cursor = cursor_over_lines(source);
  dialect_guess_separator(&table->cursor, source->options);
  if (!heading_read(source, &table->cursor, &table->heading))
    return false;
  dialect_guess_decimal(&table->cursor, source->options);
  if (!sheet_read(source, table->cursor, &table->sheet))
    return false;
  if (table->sheet.row_count == 0)
    return source_fail(source, 0, 0, source->size ? "it holds no rows of numbers" : "it is empty");
  table->width = table->heading.name_count ? table->heading.name_count : 1;
  for (size_t k = 0; k < table->sheet.block_count; k++)
    if (table->sheet.blocks[k].filled > table->width)
      table->width = table->sheet.blocks[k].filled;
  return true;
}

bool table_read(Source *source, Input *input) {
  Table table = {.source = source};
  bool done = read_cells(&table) && check_no_total(&table) && check_lone_commas(&table) &&
              check_lone_spaces(&table) &&
              (source->options->rows != ROWS_EQUAL || check_equal_rows(&table)) && pick_columns(&table) &&
              build_array(&table, input);
  if (done)
    take_labels(&table.sheet, input);
  names_free(table.heading.names, table.heading.name_count);
  sheet_free(&table.sheet);
  free(table.picks.columns);
  return done;
}
