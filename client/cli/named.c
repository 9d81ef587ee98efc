#include "client/cli/named.h"

#include "client/cli/block.h"
#include "client/cli/partners.h"
#include "client/cli/result.h"

#include <ctype.h>
#include <string.h>

// A spreadsheet runs a cell that starts like a formula, even in quotes, and turns one such as 007 or 1-2 into
// a number or a date. An apostrophe prevents both.
static bool needs_apostrophe(GmText name) {
  size_t start = 0, letters = 0;
  while (start < name.length && (unsigned char)name.bytes[start] <= ' ')
    start++;
  if (start == name.length)
    return false;
  for (size_t k = start; k < name.length; k++)
    letters += isalpha((unsigned char)name.bytes[k]) && !strchr("eEdD", name.bytes[k]);
  char first = name.bytes[start];
  return strchr("=+-@", first) || (!letters && (isdigit((unsigned char)first) || strchr(".($", first)));
}

static void write_name(FILE *file, GmText name) {
  if (name.length == 0)
    return;
  fputs(needs_apostrophe(name) ? "\"'" : "\"", file);
  for (size_t k = 0; k < name.length; k++) {
    if (name.bytes[k] == '"')
      fputc('"', file);
    fputc((unsigned char)name.bytes[k] < ' ' ? ' ' : name.bytes[k], file);
  }
  fputc('"', file);
}

static bool write_table(const Aligned *table, const void *destination, GmError *error) {
  const Output *output = destination;
  char room[NUMBER_TEXT_SIZE];
  (void)error; // the file remembers
  for (int64_t row = 0; row < table->rows && !ferror(output->file); row++)
    for (int64_t column = 0; column < table->columns; column++) {
      GmText text = table->cell(table->context, row, column, room);
      if (text.bytes == room)
        fwrite(text.bytes, 1, text.length, output->file);
      else
        write_name(output->file, text);
      fputc(column + 1 == table->columns ? '\n' : output_separator(output->format), output->file);
    }
  return true;
}

bool named_write(const Output *output, const Job *job, GpumatReply *reply, const char *key,
                 const GpumatValue *value, GmError *error) {
  Names names;
  Block block = {.keys = {{key, strlen(key)}}, .count = 1, .digits = DIGITS_EXACT};
  bool is_main = value == gpumat_get(gpumat_result(reply), "value");
  if (names_of_inputs(job, &names, error) && is_main && partners_suit(job, reply, names.sides)) {
    partners_lay_out(reply, names.sides, write_table, output, error);
  } else if (error->code == GM_OK && result_dense(reply, value, block.arrays, error)) {
    block_name(&block, job, &names, is_main);
    Aligned table = block_table(&block);
    write_table(&table, output, error);
  }
  names_release(&names);
  return error->code == GM_OK;
}
