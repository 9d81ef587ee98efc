#include "client/formats/dialect.h"

#include <string.h>
#include <strings.h>

enum { SAMPLE_ROWS = 200, SAMPLE_BYTES = 64 * 1024, LEAST_SAMPLE_ROWS = 8 };

// In order of trust: a comma may be a decimal mark and a space part of a name, while the others seldom occur
// except as separators.
static const char separators[] = "\t;|, ";
enum { COMMA = 3, SPACE = 4, SEPARATOR_COUNT = 5 };

typedef struct {
  int rows, cut; // all that were tried, and those that it cuts into several cells
  int split;     // those of them in which a cell is a number
  int clean;     // rows that it cuts into numbers alone
} Votes;

RowSummary row_summarize(Cursor *cursor) {
  RowSummary row = {0};
  for (Cell cell; cursor_next_cell(cursor, &cell);) {
    row.cells++;
    row.filled = cell.kind == CELL_EMPTY ? row.filled : row.cells;
    row.numbers += cell.kind == CELL_NUMBER || cell.kind == CELL_AMBIGUOUS;
    row.texts += cell.kind == CELL_TEXT || cell.kind == CELL_UNCLOSED;
    row.missing += cell.kind == CELL_MISSING;
  }
  return row;
}

bool sample_next_row(Cursor *cursor, const char *start, int *taken) {
  bool enough = *taken >= SAMPLE_ROWS || (*taken >= LEAST_SAMPLE_ROWS && cursor->at - start > SAMPLE_BYTES);
  ++*taken;
  return !enough && cursor_next_row(cursor);
}

static Votes count_votes(Cursor cursor, char separator) {
  Votes votes = {0};
  const char *start = cursor.at;
  if (separator != ' ' && !memchr(start, separator, (size_t)(cursor.end - start)))
    return votes;
  cursor.dialect = (Dialect){.separator = separator};
  for (int taken = 0; sample_next_row(&cursor, start, &taken);) {
    const char *line = cursor.at;
    RowSummary row = row_summarize(&cursor);
    // A lone 1,5 is no vote for a single column: it may as well be two.
    bool counts = row.cells > 1 || (separator == ' ' && !memchr(line, ',', (size_t)(cursor.at - line)));
    votes.rows++;
    votes.cut += row.cells > 1;
    votes.split += row.numbers && row.cells > 1;
    votes.clean += row.numbers && counts && !row.texts;
  }
  return votes;
}

static bool is_mostly_clean(Votes votes) { return 2 * votes.clean > votes.split; }

// Titles can favour any separator, so each that splits half as many rows as the best one stays in the
// running.
static char elect(const Votes *votes) {
  int most = 0, first = -1;
  for (int k = 0; k < SPACE; k++)
    most = votes[k].split > most ? votes[k].split : most;
  for (int k = 0; k < SPACE; k++) {
    if (!votes[k].split || 2 * votes[k].split < most)
      continue;
    if (is_mostly_clean(votes[k]))
      return separators[k];
    first = first < 0 ? k : first;
  }
  int rival = votes[SPACE].clean;
  // Spaces would cut numbers out of "5 kg,3 kg", and lose some.
  for (int k = 0; k < SPACE && first < 0 && rival == 0; k++)
    if (2 * votes[k].cut > votes[k].rows)
      return separators[k];
  if (first < 0 || rival > 2 * most || (first == COMMA && 2 * rival > most))
    return ' ';
  return separators[first];
}

void dialect_guess_separator(Cursor *cursor, const InputOptions *options) {
  const char *at = cursor->at;
  char separator = options->separator;
  if (cursor->end - at >= 5 && strncasecmp(at, "sep=", 4) == 0 && at[4] && strchr(separators, at[4])) {
    separator = (char)(separator ? separator : at[4]);
    cursor->at = line_after(at, cursor->end);
  }
  if (!separator) {
    Votes votes[SEPARATOR_COUNT];
    for (int k = 0; k < SEPARATOR_COUNT; k++)
      votes[k] = count_votes(*cursor, separators[k]);
    if (options->decimal == ',' && !memchr(at, '"', (size_t)(cursor->end - at)))
      votes[COMMA] = (Votes){0};
    separator = elect(votes);
  }
  cursor->dialect = (Dialect){.separator = separator};
}

static char find_decimal(Cursor cursor) {
  while (cursor_next_row(&cursor))
    for (Cell cell; cursor_next_cell(&cursor, &cell);) {
      Number number;
      if (cell.kind != CELL_NUMBER)
        continue;
      bool point = cell_reads_as(&cell, '.', &number), comma = cell_reads_as(&cell, ',', &number);
      if (point != comma)
        return point ? '.' : ',';
    }
  return 0;
}

void dialect_guess_decimal(Cursor *cursor, const InputOptions *options) {
  size_t size = (size_t)(cursor->end - cursor->at);
  char separator = cursor->dialect.separator, decimal = options->decimal;
  bool in_doubt = memchr(cursor->at, separator == ',' ? '"' : ',', size) ||
                  (separator == ';' && memchr(cursor->at, '.', size));
  if (!decimal)
    decimal = (char)(in_doubt ? find_decimal(*cursor) : '.');
  cursor->dialect.decimal = (char)(decimal ? decimal : '.');
  cursor->dialect.unsure = !decimal;
}
