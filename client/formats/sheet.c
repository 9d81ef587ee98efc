#include "client/formats/sheet.h"

#include "client/formats/dialect.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_ROOM = 64, MOST_FOOTNOTES = 20 };

void sheet_free(Sheet *sheet) {
  free(sheet->values);
  free(sheet->blocks);
  free(sheet->columns);
  free(sheet->exact);
  free(sheet->labels);
}

static bool keep_if_rounded(const Source *source, Sheet *sheet, const Number *number) {
  int64_t value;
  if (!number_to_int64(number, &value) || (uint64_t)fabs(number->real) == number->magnitude)
    return true;
  if (!source_reserve(source, &sheet->exact, &sheet->exact_capacity, sheet->exact_count + 1,
                      sizeof *sheet->exact))
    return false;
  sheet->exact[sheet->exact_count++] = (ExactCell){(int64_t)sheet->value_count, value};
  return true;
}

static bool add_columns(const Source *source, Sheet *sheet, size_t count) {
  if (!source_reserve(source, &sheet->columns, &sheet->column_capacity, count, sizeof *sheet->columns))
    return false;
  while (sheet->column_count < count)
    sheet->columns[sheet->column_count++] = (SheetColumn){0};
  return true;
}

static void count_text(SheetColumn *column, const Cell *cell, const char *start) {
  if (column->texts++ == 0)
    column->first_text = start;
  // One odd label does not make a column doubtful, so only its first text is judged.
  if (!column->first_doubt &&
      (cell->kind == CELL_AMBIGUOUS || (column->texts == 1 && cell_resembles_number(cell))))
    column->first_doubt = start;
}

static bool add_label(const Source *source, Sheet *sheet, const Cell *cell) {
  if (!source_reserve(source, &sheet->labels, &sheet->label_capacity, sheet->label_bytes + cell->length + 1,
                      1))
    return false;
  char *label = sheet->labels + sheet->label_bytes;
  size_t length = cell_copy_text(cell, label);
  for (char *at = label; (at = memchr(at, '\n', (size_t)(label + length - at)));)
    *at = ' ';
  label[length] = '\n';
  sheet->label_bytes += length + 1;
  sheet->label_count++;
  return true;
}

// A column's count of numbers only goes down here; count_numbers adds its cells at the end.
static bool read_odd_cell(const Source *source, Cursor *cursor, Sheet *sheet, SheetBlock *row) {
  const char *start = cursor->at;
  Cell cell;
  cursor_next_cell(cursor, &cell);
  row->is_odd = true;
  if (!add_columns(source, sheet, (size_t)++row->cells))
    return false;
  if (cell.kind == CELL_UNCLOSED)
    return source_fail(source, source_line(source, start), row->cells, "this cell's quote is never closed");
  if (cell.kind == CELL_NUMBER && !keep_if_rounded(source, sheet, &cell.number))
    return false;
  SheetColumn *column = &sheet->columns[row->cells - 1];
  column->numbers -= cell.kind != CELL_NUMBER;
  if (cell.kind >= CELL_TEXT)
    count_text(column, &cell, start);
  if (cell.kind == CELL_TEXT && row->cells == 1 && !add_label(source, sheet, &cell))
    return false;
  sheet->values[sheet->value_count++] = cell.kind == CELL_NUMBER ? cell.number.real : NAN;
  row->filled = cell.kind == CELL_EMPTY ? row->filled : row->cells;
  return true;
}

static bool read_row(const Source *source, Cursor *cursor, Sheet *sheet, SheetBlock *row) {
  while (cursor->in_row) {
    if (sheet->value_count + 2 > sheet->value_capacity &&
        !source_reserve(source, &sheet->values, &sheet->value_capacity, sheet->value_count + FIRST_ROOM,
                        sizeof(double)))
      return false;
    size_t count = cursor_next_numbers(cursor, sheet->values + sheet->value_count,
                                       sheet->value_capacity - sheet->value_count - 1);
    sheet->value_count += count;
    row->cells += (int64_t)count;
    row->filled = count ? row->cells : row->filled;
    if (cursor->in_row && !read_odd_cell(source, cursor, sheet, row))
      return false;
  }
  return true;
}

static bool add_row(const Source *source, Sheet *sheet, const SheetBlock *row) {
  // A spreadsheet that quotes every cell writes a blank row as "","".
  if (row->filled == 0 && row->cells > 1) {
    sheet->value_count = (size_t)row->start;
    for (int64_t k = 0; k < row->cells; k++)
      sheet->columns[k].numbers++;
    return true;
  }
  sheet->last_odd_row = row->is_odd ? row->text : NULL;
  sheet->row_count++;
  SheetBlock *last = sheet->block_count ? &sheet->blocks[sheet->block_count - 1] : NULL;
  if (last && last->cells == row->cells && last->filled == row->filled) {
    last->rows++;
    return true;
  }
  if (!add_columns(source, sheet, (size_t)row->cells) ||
      !source_reserve(source, &sheet->blocks, &sheet->block_capacity, sheet->block_count + 1, sizeof *row))
    return false;
  sheet->blocks[sheet->block_count++] = *row;
  return true;
}

// After a row of plain numbers, more of the same are likely, and need none of the care above.
static void read_like_rows(Cursor *cursor, Sheet *sheet) {
  SheetBlock *block = &sheet->blocks[sheet->block_count - 1];
  size_t width = (size_t)block->cells;
  size_t rows = number_scan_rows(&cursor->at, cursor->end, run_style(cursor->dialect), width,
                                 sheet->values + sheet->value_count,
                                 (sheet->value_capacity - sheet->value_count) / width);
  sheet->value_count += rows * width;
  sheet->row_count += (int64_t)rows;
  block->rows += (int64_t)rows;
}

static void count_numbers(Sheet *sheet) {
  for (const SheetBlock *block = sheet->blocks; block < sheet->blocks + sheet->block_count; block++)
    for (int64_t k = 0; k < block->cells; k++)
      sheet->columns[k].numbers += block->rows;
}

// Whether all that is left is a few rows of text, narrower than the table.
static bool are_footnotes(Cursor cursor, const Sheet *sheet) {
  for (int rows = 0; rows < MOST_FOOTNOTES; rows++) {
    Cursor first = cursor;
    Cell cell;
    RowSummary row = row_summarize(&cursor);
    if (row.numbers || row.missing || row.filled >= sheet->blocks->filled ||
        (cursor_next_cell(&first, &cell) && cell_resembles_number(&cell)))
      return false;
    if (!cursor_next_row(&cursor))
      return true;
  }
  return false;
}

bool sheet_read(const Source *source, Cursor cursor, Sheet *sheet) {
  const char *first_gap = NULL;
  int64_t gaps = 0;
  for (const char *gap = cursor.at; cursor_next_row(&cursor); gap = cursor.at) {
    if (sheet->row_count && cursor.skipped_rows) {
      if (!source->options->last_line && are_footnotes(cursor, sheet)) {
        source_note(source, "the text below the data, from line %" PRId64 ", is left out",
                    source_line(source, cursor.at));
        break;
      }
      first_gap = first_gap ? first_gap : gap;
      gaps += cursor.skipped_rows;
    }
    SheetBlock row = {cursor.at, (int64_t)sheet->value_count, 1};
    if (!read_row(source, &cursor, sheet, &row) || !add_row(source, sheet, &row))
      return false;
    if (!row.is_odd)
      read_like_rows(&cursor, sheet);
  }
  if (sheet->block_count)
    count_numbers(sheet);
  if (gaps)
    source_note(source,
                "blank and comment lines among the data do not count as rows: %" PRId64
                ", from line %" PRId64,
                gaps, source_line(source, first_gap));
  return true;
}
