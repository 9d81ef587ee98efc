#include "client/formats/cells.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_DECORATED = 96, LONGEST_SHOWN = 60 };

static const char *const missing_words[] = {"NA",   "N/A",     "#N/A",     "<NA>",      "null",
                                            "none", "missing", "-",        "--",        "?",
                                            ".",    "\\N",     "nan(ind)", "-nan(ind)", NULL};
// These start with # but are cells, not comments.
static const char *const spreadsheet_errors[] = {"#N/A",  "#DIV/0", "#VALUE!", "#REF!",
                                                 "#NUM!", "#NAME?", "#NULL!",  NULL};
static const char *const wide_spaces[] = {"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", NULL};
static const char *const group_marks[] = {
    " ", "'", "\xe2\x80\x99", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", NULL};
static const char *const minus_signs[] = {"-", "\xe2\x88\x92", "\xe2\x80\x93", NULL};
static const char *const comment_marks[] = {"#", "%", "//", "```", NULL};

// The length of the word that the text starts with, or 0.
static size_t prefix_among(const char *text, const char *const *words) {
  for (; *words; words++)
    if (**words == *text && strncmp(text, *words, strlen(*words)) == 0)
      return strlen(*words);
  return 0;
}

static bool is_line_end(char c) { return c == '\n' || c == '\r'; }
static bool is_padding(char c, char separator) { return c == ' ' || (c == '\t' && separator != '\t'); }

static const char *skip_padding(const char *at, char separator) {
  while (is_padding(*at, separator))
    at++;
  return at;
}

static bool ends_cell(const Cursor *cursor, const char *at) {
  char separator = cursor->dialect.separator;
  return *at == separator || is_line_end(*at) || at >= cursor->end || (separator == ' ' && *at == '\t');
}

const char *line_after(const char *at, const char *end) {
  while (at < end && !is_line_end(*at))
    at++;
  return at < end ? at + 1 + (at[0] == '\r' && at + 1 < end && at[1] == '\n') : end;
}

static size_t comment_mark(const char *at) {
  return prefix_among(at, spreadsheet_errors) ? 0 : prefix_among(at, comment_marks);
}

bool cursor_next_row(Cursor *cursor) {
  for (Cell cell; cursor->in_row;)
    cursor_next_cell(cursor, &cell);
  cursor->comment = NULL;
  cursor->skipped_rows = 0;
  for (; cursor->at < cursor->end; cursor->skipped_rows++) {
    if (*cursor->at >= '+' && *cursor->at <= '9' && *cursor->at != ',' && *cursor->at != '/')
      return cursor->in_row = true;
    const char *first = skip_padding(cursor->at, ' '), *content = first;
    while (*content == cursor->dialect.separator || is_padding(*content, ' '))
      content++;
    size_t mark = comment_mark(first);
    if (mark)
      cursor->comment = first + mark;
    else if (content < cursor->end && !is_line_end(*content))
      return cursor->in_row = true;
    cursor->at = line_after(content, cursor->end);
  }
  return false;
}

static size_t group_mark(const char *at, char decimal) {
  return *at == (decimal == '.' ? ',' : '.') ? 1 : prefix_among(at, group_marks);
}

static size_t count_digits(const char *at) { return strspn(at, "0123456789"); }

// Rewrites "−1,234.5" as "-1234.5", in place. Only whole groups of three digits lose their mark.
static void remove_decoration(char *text, char decimal) {
  const char *from = text + prefix_among(text, minus_signs);
  char *to = text;
  if (from > text)
    *to++ = '-';
  else if (*from == '+')
    from++;
  size_t digits = count_digits(from), mark = digits >= 1 && digits <= 3 && *from != '0';
  while (mark) {
    memmove(to, from, digits);
    to += digits;
    from += digits;
    mark = group_mark(from, decimal);
    mark = mark && count_digits(from + mark) == 3 ? mark : 0;
    from += mark;
    digits = 3;
  }
  memmove(to, from, strlen(from) + 1);
}

// Fortran drops the letter to make room for an exponent of three digits: 0.1234-100. The text has room for
// it.
static void restore_exponent_mark(char *text) {
  char *point = text + (*text == '-') + 1;
  if (count_digits(point - 1) != 1 || *point != '.' || count_digits(point + 1) < 3)
    return;
  char *sign = point + 1 + count_digits(point + 1);
  if ((*sign != '-' && *sign != '+') || count_digits(sign + 1) != 3 || sign[1] == '0' || sign[4])
    return;
  memmove(sign + 1, sign, sizeof "-100");
  *sign = 'e';
}

bool cell_reads_as(const Cell *cell, char decimal, Number *number) {
  if (number_scan(cell->text, decimal, number) == cell->text + cell->length)
    return true;
  char text[LONGEST_DECORATED];
  if (cell->length + 1 >= sizeof text || isalpha((unsigned char)*cell->text) ||
      memchr(cell->text, 0, cell->length))
    return false;
  memcpy(text, cell->text, cell->length);
  text[cell->length] = '\0';
  remove_decoration(text, decimal);
  restore_exponent_mark(text);
  const char *end = number_scan(text, decimal, number);
  return end && !*end;
}

bool cell_is_one_of(const Cell *cell, const char *const *words) {
  for (; *words; words++)
    if (strlen(*words) == cell->length && strncasecmp(cell->text, *words, cell->length) == 0)
      return true;
  return false;
}

static CellKind classify(Cell *cell, Dialect dialect) {
  if (cell->length == 0)
    return CELL_EMPTY;
  Number other;
  char decimal = (char)(dialect.decimal ? dialect.decimal : '.'), other_decimal = decimal == '.' ? ',' : '.';
  if (cell_reads_as(cell, decimal, &cell->number)) {
    bool has_mark = memchr(cell->text, ',', cell->length) ||
                    (dialect.separator == ';' && memchr(cell->text, '.', cell->length));
    return dialect.unsure && has_mark && cell_reads_as(cell, other_decimal, &other) ? CELL_AMBIGUOUS
                                                                                    : CELL_NUMBER;
  }
  if (!dialect.decimal && cell_reads_as(cell, other_decimal, &cell->number))
    return CELL_NUMBER;
  return cell_is_one_of(cell, missing_words) ? CELL_MISSING : CELL_TEXT;
}

static void set_text(Cell *cell, const char *start, const char *end) {
  for (size_t size = 1; start < end && size; start += size)
    size = is_padding(*start, ' ') ? 1 : prefix_among(start, wide_spaces);
  for (size_t size = 1; start < end && size; end -= size)
    size = is_padding(end[-1], ' ') ? 1 : end - start >= 2 && prefix_among(end - 2, wide_spaces) == 2 ? 2 : 0;
  cell->text = start;
  cell->length = start < end ? (size_t)(end - start) : 0;
}

// The quote that closes the cell, past doubled ones; NULL if there is none.
static const char *closing_quote(const char *opening, const char *end) {
  const char *at = opening + 1;
  while ((at = memchr(at, '"', (size_t)(end - at))) && at[1] == '"')
    at += 2;
  return at;
}

// Returns where the cell ends.
__attribute__((noinline)) static const char *scan_any_cell(const Cursor *cursor, const char *start,
                                                           Cell *cell) {
  const char *closing = *start == '"' ? closing_quote(start, cursor->end) : NULL;
  const char *end = closing ? closing : start;
  while (!ends_cell(cursor, end))
    end++;
  cell->quoted = closing && skip_padding(closing + 1, cursor->dialect.separator) >= end;
  set_text(cell, start + cell->quoted, cell->quoted ? closing : end);
  // A stray quote would otherwise swallow the rows down to the next one.
  bool unclosed = *start == '"' && !cell->quoted && (!closing || line_after(start, end) < end);
  cell->kind = unclosed ? CELL_UNCLOSED : classify(cell, cursor->dialect);
  return end;
}

__attribute__((noinline)) static void pass_separator(Cursor *cursor, const char *at) {
  bool spaced = cursor->dialect.separator == ' ';
  if (spaced)
    at = skip_padding(at, ' ');
  if (at >= cursor->end || is_line_end(*at) || (spaced && *at == '#' && comment_mark(at))) {
    cursor->at = line_after(at, cursor->end);
    cursor->in_row = false;
  } else {
    cursor->at = at + !spaced;
  }
}

bool cursor_next_cell(Cursor *cursor, Cell *cell) {
  if (!cursor->in_row)
    return false;
  Dialect dialect = cursor->dialect;
  const char *start = skip_padding(cursor->at, dialect.separator);
  // Nearly every cell is a plain number, which is found and read in one pass.
  RunStyle style = run_style(dialect);
  const char *end = number_scan(start, style.point, &cell->number);
  bool is_plain = end && ends_cell(cursor, end) && (!style.only_whole || cell->number.is_integer);
  if (is_plain) {
    cell->kind = CELL_NUMBER;
    cell->text = start;
    cell->length = (size_t)(end - start);
    cell->quoted = false;
  } else {
    end = scan_any_cell(cursor, start, cell);
  }
  if (*end == dialect.separator && *end != ' ')
    cursor->at = end + 1;
  else
    pass_separator(cursor, end);
  return true;
}

bool cell_resembles_number(const Cell *cell) {
  static const char *const ornaments[] = {
      "$", "\xe2\x82\xac", "\xc2\xa3", "\xc2\xa5", "%", "(",  ")", "<", ">",
      "=", "\"",           "+",        ",",        ";", "\t", NULL};
  size_t digits = 0, points = 0, minuses = 0;
  bool spaced = false;
  for (size_t at = 0, size; at < cell->length; at += size) {
    const char *rest = cell->text + at;
    if (isdigit((unsigned char)*rest) || *rest == '.') {
      size = 1;
      points += *rest == '.';
      digits += *rest != '.';
    } else if (strncmp(rest, "\xef\xbc", 2) == 0 && (unsigned char)rest[2] - 0x8bU < 15) {
      size = 3; // a full-width digit or sign
      digits++;
    } else if ((size = prefix_among(rest, minus_signs))) {
      // A hyphen between digits makes a date or a code.
      minuses += at > 0 && isdigit((unsigned char)rest[-1]) && isdigit((unsigned char)rest[size]);
    } else if ((size = prefix_among(rest, group_marks))) {
      spaced = true;
    } else if (!(size = prefix_among(rest, ornaments))) {
      return false;
    }
  }
  return digits > 0 && minuses == 0 && (points <= 1 || spaced || memchr(cell->text, ',', cell->length));
}

size_t cell_copy_text(const Cell *cell, char *to) {
  size_t length = 0;
  for (size_t at = 0; at < cell->length; at += cell->quoted && cell->text[at] == '"' ? 2 : 1)
    to[length++] = cell->text[at];
  return length;
}

int cell_shown_length(const Cell *cell) {
  size_t line = strcspn(cell->text, "\r\n"), length = line < cell->length ? line : cell->length;
  return length < LONGEST_SHOWN ? (int)length : LONGEST_SHOWN;
}
