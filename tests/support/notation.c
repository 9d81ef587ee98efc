#include "support/notation.h"

#include <stdlib.h>

typedef struct {
  GmWriter *writer;
  const char *at;
  va_list arguments;
} Notation;

static void write_value(Notation *notation, bool outermost);

static bool take(Notation *notation, const char *word) {
  notation->at += strspn(notation->at, " ,\n");
  if (strncmp(notation->at, word, strlen(word)) != 0)
    return false;
  notation->at += strlen(word);
  return true;
}

static void write_map(Notation *notation, bool outermost) {
  GmOpenMap map = gm_open_map(notation->writer);
  while (!take(notation, "}")) {
    GmText key = {notation->at, strcspn(notation->at, ":")};
    if (notation->at[key.length] != ':')
      fail_msg("no key at \"%s\"", notation->at);
    notation->at += key.length + 1;
    if (gm_text_equals(key, "%s"))
      gm_write_key(notation->writer, &map, va_arg(notation->arguments, const char *));
    else
      gm_write_text_key(notation->writer, &map, key);
    write_value(notation, false);
  }
  if (outermost)
    gm_write_fd_count(notation->writer, &map);
}

static void write_list(Notation *notation) {
  GmWriter *writer = notation->writer;
  gm_write_encoded(writer, "\xdd\0\0\0\0", 5);
  size_t count_at = writer->size - 4;
  uint32_t count = 0;
  for (; !take(notation, "]"); count++)
    write_value(notation, false);
  count = __builtin_bswap32(count);
  memcpy(writer->bytes + count_at, &count, sizeof count);
}

static void write_quoted(Notation *notation) {
  GmText text = {notation->at, strcspn(notation->at, "'")};
  assert_int_equal(notation->at[text.length], '\'');
  gm_write_text(notation->writer, text);
  notation->at += text.length + 1;
}

static void write_hex(Notation *notation) {
  size_t count = strcspn(notation->at, ">") / 2;
  assert_true(count <= UINT8_MAX);
  gm_write_encoded(notation->writer, (uint8_t[]){0xc4, (uint8_t)count}, 2);
  for (size_t i = 0; i < count; i++, notation->at += 2) {
    uint8_t byte = (uint8_t)strtol((char[]){notation->at[0], notation->at[1], '\0'}, NULL, 16);
    gm_write_encoded(notation->writer, &byte, 1);
  }
  assert_true(take(notation, ">"));
}

static void write_number(Notation *notation) {
  char *real_end, *integer_end;
  double real = strtod(notation->at, &real_end);
  int64_t integer = strtoll(notation->at, &integer_end, 10);
  if (real_end == notation->at)
    fail_msg("no value at \"%s\"", notation->at);
  if (real_end != integer_end)
    gm_write_real(notation->writer, real);
  else if (real > 0)
    gm_write_unsigned(notation->writer, strtoull(notation->at, NULL, 10));
  else
    gm_write_integer(notation->writer, integer);
  notation->at = real_end;
}

static void write_value(Notation *notation, bool outermost) {
  GmWriter *writer = notation->writer;
  if (take(notation, "{"))
    write_map(notation, outermost);
  else if (take(notation, "["))
    write_list(notation);
  else if (take(notation, "'"))
    write_quoted(notation);
  else if (take(notation, "<"))
    write_hex(notation);
  else if (take(notation, "true"))
    gm_write_bool(writer, true);
  else if (take(notation, "false"))
    gm_write_bool(writer, false);
  else if (take(notation, "nil"))
    gm_write_nil(writer);
  else if (take(notation, "%d"))
    gm_write_integer(writer, va_arg(notation->arguments, int));
  else if (take(notation, "%l"))
    gm_write_integer(writer, va_arg(notation->arguments, int64_t));
  else if (take(notation, "%g"))
    gm_write_real(writer, va_arg(notation->arguments, double));
  else if (take(notation, "%s"))
    gm_write_string(writer, va_arg(notation->arguments, const char *));
  else if (take(notation, "%A"))
    gm_write_dense(writer, va_arg(notation->arguments, const GmDense *));
  else if (take(notation, "%R"))
    gm_write_array(writer, va_arg(notation->arguments, const GmArray *));
  else
    write_number(notation);
}

void test_vwrite(GmWriter *writer, const char *notation, va_list arguments) {
  Notation reading = {.writer = writer, .at = notation};
  va_copy(reading.arguments, arguments);
  write_value(&reading, true);
  va_end(reading.arguments);
  assert_string_equal(reading.at, "");
  assert_false(writer->failed);
}

void test_write(GmWriter *writer, const char *notation, ...) {
  va_list arguments;
  va_start(arguments, notation);
  test_vwrite(writer, notation, arguments);
  va_end(arguments);
}
