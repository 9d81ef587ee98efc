#include "gpu/formula/source.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_BEFORE = 70, SHOWN_BYTES = 120 };

static bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

static int characters(const char *from, const char *to) {
  int count = 0;
  for (; from < to; from++)
    count += !continues_character(*from);
  return count;
}

// Copies the part of the line around `at` that fits a terminal. Returns where the copy starts.
static const char *excerpt(const char *line, const char *at, char shown[SHOWN_BYTES + 1]) {
  const char *from = at - line > SHOWN_BEFORE ? at - SHOWN_BEFORE : line;
  while (from < at && continues_character(*from))
    from++;
  size_t length = strcspn(from, "\n");
  if (length > SHOWN_BYTES)
    for (length = SHOWN_BYTES; length > 0 && continues_character(from[length]);)
      length--;
  for (size_t i = 0; i < length; i++)
    shown[i] = (char)((unsigned char)from[i] < ' ' || from[i] == 0x7f ? ' ' : from[i]);
  shown[length] = '\0';
  return from;
}

static void fail_with_caret(GmError *error, GmCode code, Span span, const char *cause) {
  const char *at = span.text + span.start, *line = span.text;
  int number = 1;
  for (const char *c = span.text; c < at; c++)
    if (*c == '\n') {
      number++;
      line = c + 1;
    }
  char shown[SHOWN_BYTES + 1], carets[SHOWN_BYTES + 1] = "^";
  const char *from = excerpt(line, at, shown), *shown_end = from + strlen(shown), *end = span.text + span.end;
  memset(carets, '^', (size_t)characters(at, end < shown_end ? end : shown_end));
  int column = characters(line, at) + 1;
  gm_fail(error, code, "line %d, column %d: %s\n  %s\n  %*s%s", number, column, cause, shown,
          characters(from, at), "", carets);
  error->line = number;
  error->column = column;
}

bool fail_at(GmError *error, GmCode code, Span span, const char *format, ...) {
  if (error->code != GM_OK)
    return false;
  char cause[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  if (!span.text)
    return gm_fail(error, code, "%s", cause);
  fail_with_caret(error, code, span, cause);
  return false;
}

void *arena_new(Arena *arena, size_t bytes) {
  // The zone aligns to 4 bytes only; whole words keep every block aligned to 8.
  size_t rounded = (bytes + 15) / 8 * 8;
  char *block = msgpack_zone_malloc(arena->zone, rounded);
  if (!block) {
    gm_fail_memory(arena->error);
    return NULL;
  }
  return memset(block + (-(uintptr_t)block & 7), 0, bytes);
}

char *arena_text(Arena *arena, GmText text) {
  char *copy = arena_new(arena, text.length + 1);
  if (copy && text.length)
    memcpy(copy, text.bytes, text.length);
  return copy;
}
