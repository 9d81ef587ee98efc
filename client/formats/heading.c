#include "client/formats/heading.h"

#include "client/formats/dialect.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 200 };

typedef struct {
  Cursor start; // in the row, before its first cell
  RowSummary holds;
} Row;

typedef struct {
  const Source *source;
  Row rows[MOST_ROWS];
  int count;
  int64_t width, filled; // what is usual among rows with numbers
  int *lead;             // for each column, by how many its numbers outnumber its texts
} Sample;

void names_free(char **names, int64_t count) {
  for (int64_t k = 0; names && k < count; k++)
    free(names[k]);
  free(names);
}

static int64_t line_of(const Sample *sample, int row) {
  return source_line(sample->source, sample->rows[row].start.at);
}

static void find_usual_width(Sample *sample) {
  int most = 0;
  for (int a = 0; a < sample->count; a++) {
    RowSummary row = sample->rows[a].holds;
    int alike = 0;
    for (int b = 0; b < sample->count; b++)
      alike += sample->rows[b].holds.numbers && sample->rows[b].holds.cells == row.cells;
    if (!row.numbers || alike < most || (alike == most && row.cells < sample->width))
      continue;
    sample->filled = row.cells != sample->width || row.filled > sample->filled ? row.filled : sample->filled;
    sample->width = row.cells;
    most = alike;
  }
}

static bool weigh_columns(Sample *sample) {
  if (!(sample->lead = calloc((size_t)sample->width + 1, sizeof *sample->lead)))
    return gm_fail_memory(sample->source->error);
  for (int row = 0; row < sample->count; row++) {
    Cursor cursor = sample->rows[row].start;
    Cell cell;
    for (int64_t k = 0;
         sample->rows[row].holds.numbers && k < sample->width && cursor_next_cell(&cursor, &cell); k++)
      sample->lead[k] += (cell.kind == CELL_NUMBER) - (cell.kind == CELL_TEXT);
  }
  return true;
}

// The first column of numbers in which this row has text, or -1.
static int64_t text_over_numbers(const Sample *sample, int row, Cell *cell) {
  Cursor cursor = sample->rows[row].start;
  for (int64_t k = 0; k < sample->filled && cursor_next_cell(&cursor, cell); k++)
    if (cell->kind == CELL_TEXT && sample->lead[k] >= 0)
      return k;
  return -1;
}

// Whether the row's numbers count up by one from 0 or from a year, as the names of columns often do.
static bool counts_up(const Row *row, double *first) {
  Cursor cursor = row->start;
  int64_t seen = 0;
  for (Cell cell; cursor_next_cell(&cursor, &cell);) {
    if (cell.kind != CELL_NUMBER)
      continue;
    *first = seen ? *first : cell.number.real;
    if (!cell.number.is_integer || cell.number.real != *first + (double)seen++)
      return false;
  }
  return seen >= 2 && (*first == 0 || (*first >= 1800 && *first <= 2200));
}

// Titles and export details may hold numbers too, but are narrower than the table.
static bool is_surely_data(const Sample *sample, int row) {
  RowSummary holds = sample->rows[row].holds;
  return holds.numbers &&
         (!holds.texts || (holds.filled >= sample->filled && holds.cells <= sample->width + 1));
}

// Dashes underline a header, or stand in a row of units for those that have none.
static bool is_dashes(const Row *row) {
  Cursor cursor = row->start;
  for (Cell cell; cursor_next_cell(&cursor, &cell);)
    if (strspn(cell.text, "-") < cell.length)
      return false;
  return row->holds.filled > 0;
}

// A row of labels with no values is a title only at the very top; further down it is data.
static bool continues_heading(const Sample *sample, int row) {
  RowSummary holds = sample->rows[row].holds;
  if (holds.numbers)
    return false;
  if (holds.texts && !holds.missing && (row == 0 || holds.cells != sample->width))
    return true;
  return row > 0 && (is_dashes(&sample->rows[row]) ||
                     (!holds.filled && sample->rows[row - 1].holds.cells != sample->width));
}

static int find_first_data(const Sample *sample) {
  if (sample->width == 0) // no numbers in sight, so reading on will find them or name a cell
    return sample->count > 0 && sample->rows[0].holds.texts;
  int first = 0;
  Cell cell;
  for (int row = 0; row < sample->count && !is_surely_data(sample, row); row++) {
    RowSummary holds = sample->rows[row].holds;
    bool is_prose = !holds.numbers || (holds.cells != sample->width && holds.texts >= holds.numbers);
    if ((first == row && continues_heading(sample, row)) ||
        (is_prose && text_over_numbers(sample, row, &cell) >= 0))
      first = row + 1;
  }
  return first;
}

// R leaves out the name of its column of quoted row names.
static bool lacks_first_name(const Sample *sample, RowSummary names, int data) {
  return names.cells == sample->width - 1 && data < sample->count && *sample->rows[data].start.at == '"';
}

// Of the rows above the data, the one that names most columns; units and group names leave gaps.
static int find_names(const Sample *sample, int data) {
  int best = -1;
  for (int row = 0; row < data; row++) {
    RowSummary holds = sample->rows[row].holds;
    bool spans = holds.filled >= sample->filled && (holds.filled <= sample->width || sample->width <= 1);
    if (holds.texts && (!holds.numbers || sample->width == 1) &&
        (spans || lacks_first_name(sample, holds, data)) &&
        (best < 0 || holds.texts > sample->rows[best].holds.texts ||
         (sample->width == 1 && isalpha((unsigned char)*sample->rows[row].start.at))))
      best = row;
  }
  return best;
}

static char *copy_name(const Cell *cell) {
  char *name = malloc(cell->length + 1);
  if (name)
    name[cell_copy_text(cell, name)] = '\0';
  return name;
}

static bool copy_names(const Sample *sample, Cursor cursor, bool shifted, Heading *heading) {
  if (sample->width == 1 && cursor.dialect.separator == ' ')
    cursor.dialect.separator = '\t'; // the only column's name may hold spaces
  Cursor ahead = cursor;
  int64_t count = row_summarize(&ahead).filled + shifted;
  if (!(heading->names = calloc((size_t)count + 1, sizeof *heading->names)))
    return gm_fail_memory(sample->source->error);
  for (Cell cell = {.text = ""}; heading->name_count < count; heading->name_count++) {
    if (heading->name_count >= shifted)
      cursor_next_cell(&cursor, &cell);
    if (!(heading->names[heading->name_count] = copy_name(&cell)))
      return gm_fail_memory(sample->source->error);
  }
  return true;
}

// NumPy and gnuplot write the header as a comment.
static bool copy_names_from_comment(const Sample *sample, int data, Heading *heading) {
  Cursor cursor = sample->rows[data].start;
  if (!cursor.comment || cursor.comment[-1] == '`')
    return true;
  cursor.at = cursor.comment;
  Cursor ahead = cursor;
  RowSummary holds = row_summarize(&ahead);
  return holds.texts != sample->width || holds.filled != sample->width ||
         copy_names(sample, cursor, false, heading);
}

static bool refuse_unclear(const Sample *sample, int row, int64_t column, const Cell *cell) {
  return source_fail(sample->source, line_of(sample, row), column + 1,
                     "'%.*s' is not a number; mend it, or give --header if this line names the columns",
                     cell_shown_length(cell), cell->text);
}

// A mistyped number in the first row must not pass for a header, nor a numbered header for data.
static bool check_guess(const Sample *sample, int data, int names) {
  Cell cell;
  double first;
  int64_t column = data < sample->count ? text_over_numbers(sample, data, &cell) : -1;
  if (column >= 0 && sample->rows[data].holds.cells == sample->width && names < 0)
    return refuse_unclear(sample, data, column, &cell);
  if (data > 0 && sample->filled == 1 && text_over_numbers(sample, data - 1, &cell) == 0) {
    RowSummary above = sample->rows[data - 1].holds;
    if (above.filled == 1 && (isdigit((unsigned char)cell.text[*cell.text == '-']) || *cell.text == '#' ||
                              cell_resembles_number(&cell)))
      return refuse_unclear(sample, data - 1, 0, &cell);
    if (above.numbers && names == data - 1)
      source_note(sample->source, "line %" PRId64 " is read as the column's name, though it holds a number",
                  line_of(sample, names));
  }
  if (data == 0 && sample->count > 1 && counts_up(&sample->rows[0], &first))
    source_note(sample->source,
                "line %" PRId64 " is read as data; give --header if it names the columns, or "
                "--no-header if not",
                line_of(sample, 0));
  return true;
}

// pandas writes ",0,1,2" above a matrix.
static bool is_numbered_header(const Sample *sample) {
  double first;
  const Row *row = &sample->rows[0];
  return sample->count > 1 && *row->start.at == row->start.dialect.separator && !row->holds.texts &&
         row->holds.numbers == sample->width - 1 && counts_up(row, &first) && first == 0 &&
         *sample->rows[1].start.at == '0';
}

static bool divide(const Sample *sample, Cursor *cursor, Heading *heading) {
  HeaderChoice choice = sample->source->options->header;
  int data = choice == HEADER_ABSENT ? 0 : find_first_data(sample), names = find_names(sample, data);
  if (names < 0 && data < sample->count &&
      (choice == HEADER_PRESENT || (choice == HEADER_GUESS && is_numbered_header(sample))))
    names = data++;
  if (choice == HEADER_GUESS && !check_guess(sample, data, names))
    return false;
  int titles = data - (names >= 0);
  if (titles > 0)
    source_note(sample->source, "%d line%s of text above the data, from line %" PRId64 ", %s left out",
                titles, titles == 1 ? "" : "s", line_of(sample, names == 0), titles == 1 ? "is" : "are");
  if (data > 0) {
    *cursor = sample->rows[data - 1].start;
    row_summarize(cursor);
  }
  if (names >= 0)
    return copy_names(sample, sample->rows[names].start,
                      lacks_first_name(sample, sample->rows[names].holds, data), heading);
  return choice == HEADER_ABSENT || data == sample->count || copy_names_from_comment(sample, data, heading);
}

bool heading_read(const Source *source, Cursor *cursor, Heading *heading) {
  Sample sample = {.source = source};
  Cursor ahead = *cursor;
  for (int taken = 0; sample.count < MOST_ROWS && sample_next_row(&ahead, cursor->at, &taken);
       sample.count++) {
    sample.rows[sample.count].start = ahead;
    sample.rows[sample.count].holds = row_summarize(&ahead);
  }
  find_usual_width(&sample);
  *heading = (Heading){.width = sample.width};
  bool done = weigh_columns(&sample) && divide(&sample, cursor, heading);
  free(sample.lead);
  return done;
}
