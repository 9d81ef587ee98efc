#include "client/cli/aligned.h"

#include "client/cli/report.h"

#include <stdlib.h>
#include <unistd.h>

enum { MOST_ROWS = 41, END_ROWS = 10, MOST_END_COLUMNS = 20, GAP = -1 };

// One axis as it is shown: all of it, or its heading, its two ends and a gap between.
typedef struct {
  int64_t length, shown, end;
} Axis;

static Axis axis_of(int64_t length, bool abridge, int64_t end) {
  return (Axis){length, abridge && length > 2 * end + 2 ? 2 * end + 2 : length, end};
}

static int64_t place(Axis axis, int64_t shown) {
  if (axis.shown == axis.length || shown <= axis.end)
    return shown;
  return shown == axis.end + 1 ? GAP : axis.length - axis.shown + shown;
}

static GmText text_at(const Aligned *table, int64_t row, int64_t column, char room[NUMBER_TEXT_SIZE]) {
  return row == GAP || column == GAP ? (GmText){"...", 3} : table->cell(table->context, row, column, room);
}

static int characters(GmText text) {
  int count = 0;
  for (size_t k = 0; k < text.length; k++)
    count += (text.bytes[k] & 0xc0) != 0x80;
  return count;
}

// Returns the width of a whole line.
static int64_t measure(const Aligned *table, Axis rows, Axis columns, int *widths) {
  char room[NUMBER_TEXT_SIZE];
  int64_t line = table->indent - 2;
  for (int64_t column = 0; column < columns.shown; column++)
    widths[column] = 0;
  for (int64_t row = 0; row < rows.shown; row++)
    for (int64_t column = 0; column < columns.shown; column++) {
      int width = characters(text_at(table, place(rows, row), place(columns, column), room));
      widths[column] = width > widths[column] ? width : widths[column];
    }
  for (int64_t column = 0; column < columns.shown; column++)
    line += 2 + widths[column];
  return line;
}

bool aligned_print(const Aligned *table, GmError *error) {
  Axis rows = axis_of(table->rows, table->abridge_rows && table->rows > MOST_ROWS, END_ROWS);
  Axis columns = axis_of(table->columns, table->abridge_columns, MOST_END_COLUMNS);
  char room[NUMBER_TEXT_SIZE];
  int *widths = calloc((size_t)columns.shown + 1, sizeof *widths);
  if (!widths)
    return gm_fail_memory(error);
  while (measure(table, rows, columns, widths) > terminal_width(STDOUT_FILENO) && table->abridge_columns &&
         columns.shown > 4)
    columns = axis_of(table->columns, true, (columns.shown - 3) / 2);
  for (int64_t row = 0; row < rows.shown; row++) {
    int owed = table->indent; // labels lie to the left, all else to the right
    for (int64_t column = 0; column < columns.shown; column++) {
      GmText text = text_at(table, place(rows, row), place(columns, column), room);
      int padding = widths[column] - characters(text);
      bool lies_right = column > 0 && !(table->ends_with_text && column == columns.shown - 1);
      printf("%*s", owed + (lies_right ? padding : 0), "");
      print_safely(stdout, text, false);
      owed = 2 + (column ? 0 : padding);
    }
    putchar('\n');
  }
  free(widths);
  return true;
}
