#include "client/formats/sheet.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void sheet_free(Sheet *sheet) {
  free(sheet->values);
  free(sheet->rows);
  free(sheet->columns);
  free(sheet->exact);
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

static bool make_room(const Source *source, Sheet *sheet, size_t column) {
  if (!source_reserve(source, &sheet->values, &sheet->value_capacity, sheet->value_count + 1,
                      sizeof(double)) ||
      !source_reserve(source, &sheet->columns, &sheet->column_capacity, column + 1, sizeof *sheet->columns))
    return false;
  if (column == sheet->column_count)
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

static bool read_row(const Source *source, Cursor *cursor, Sheet *sheet, SheetRow *row) {
  Cell cell;
  for (const char *start = cursor->at; cursor_next_cell(cursor, &cell); start = cursor->at) {
    size_t column = (size_t)row->cells++;
    bool is_full = sheet->value_count == sheet->value_capacity || column == sheet->column_count;
    if (is_full && !make_room(source, sheet, column))
      return false;
    if (cell.kind == CELL_NUMBER) {
      sheet->columns[column].numbers++;
      if (cell.number.is_integer && cell.number.magnitude >> 53 &&
          !keep_if_rounded(source, sheet, &cell.number))
        return false;
    } else if (cell.kind == CELL_UNCLOSED) {
      return source_fail(source, source_line(source, start), row->cells, "this cell's quote is never closed");
    } else if (cell.kind >= CELL_TEXT) {
      count_text(&sheet->columns[column], &cell, start);
    }
    sheet->values[sheet->value_count++] = cell.kind == CELL_NUMBER ? cell.number.real : NAN;
    row->filled = cell.kind == CELL_EMPTY ? row->filled : row->cells;
  }
  return true;
}

bool sheet_read(const Source *source, Cursor cursor, Sheet *sheet) {
  const char *first_gap = NULL;
  int64_t gaps = 0;
  for (const char *gap = cursor.at; cursor_next_row(&cursor); gap = cursor.at) {
    if (sheet->row_count && cursor.skipped_rows) {
      first_gap = first_gap ? first_gap : gap;
      gaps += cursor.skipped_rows;
    }
    SheetRow row = {.text = cursor.at, .start = (int64_t)sheet->value_count};
    if (!read_row(source, &cursor, sheet, &row) ||
        !source_reserve(source, &sheet->rows, &sheet->row_capacity, sheet->row_count + 1, sizeof row))
      return false;
    // A spreadsheet that quotes every cell writes a blank row as "","".
    if (row.filled == 0 && row.cells > 1)
      sheet->value_count = (size_t)row.start;
    else
      sheet->rows[sheet->row_count++] = row;
  }
  if (gaps)
    source_note(source,
                "blank and comment lines among the data do not count as rows: %" PRId64
                ", from line %" PRId64,
                gaps, source_line(source, first_gap));
  return true;
}
