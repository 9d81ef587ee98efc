#include "gpu/text.h"

#include "gpu/skeletons.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_LINE = 256 };

// Makes room for `more` bytes and a terminator.
static bool reserve(Text *text, size_t more) {
  if (text->failed)
    return false;
  size_t needed = text->length + more + 1;
  if (needed <= text->capacity)
    return true;
  char *bytes = realloc(text->bytes, 2 * needed);
  if (!bytes) {
    text->failed = true;
    return false;
  }
  text->bytes = bytes;
  text->capacity = 2 * needed;
  return true;
}

static void append_bytes(Text *text, const char *bytes, size_t length) {
  if (!reserve(text, length))
    return;
  memcpy(text->bytes + text->length, bytes, length);
  text->length += length;
  text->bytes[text->length] = '\0';
}

void text_append(Text *text, const char *bytes) { append_bytes(text, bytes, strlen(bytes)); }

static void append_integer(Text *text, long long value) {
  char digits[24], *end = digits + sizeof digits, *first = end;
  for (long long rest = value; rest != 0 || first == end; rest /= 10)
    *--first = (char)('0' + llabs(rest % 10));
  if (value < 0)
    *--first = '-';
  append_bytes(text, first, (size_t)(end - first));
}

static void append_formatted(Text *text, const char *format, va_list arguments) {
  size_t wanted = USUAL_LINE;
  while (reserve(text, wanted)) {
    va_list copy;
    va_copy(copy, arguments);
    size_t room = text->capacity - text->length;
    int length = vsnprintf(text->bytes + text->length, room, format, copy);
    va_end(copy);
    if (length >= 0 && (size_t)length < room) {
      text->length += (size_t)length;
      return;
    }
    text->bytes[text->length] = '\0';
    text->failed = length < 0;
    wanted = (size_t)length;
  }
}

// Every job prints its source, and vsnprintf would be half of a small one's work. So the usual conversions
// are made here, and it gets what is left from the first other one on.
void text_add(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (;;) {
    const char *mark = strchrnul(format, '%');
    append_bytes(text, format, (size_t)(mark - format));
    if (!*mark)
      break;
    format = mark + 2;
    if (mark[1] == 's') {
      text_append(text, va_arg(arguments, const char *));
    } else if (mark[1] == 'd') {
      append_integer(text, va_arg(arguments, int));
    } else {
      append_formatted(text, mark, arguments);
      break;
    }
  }
  va_end(arguments);
}

void text_free(Text *text) {
  free(text->bytes);
  *text = (Text){0};
}

void text_skeleton(Text *text, const char *path) {
  const Skeleton *skeleton = skeletons;
  while (skeleton->path && (*skeleton->path != *path || strcmp(skeleton->path, path) != 0))
    skeleton++;
  if (skeleton->path)
    text_append(text, skeleton->source);
  else
    text_add(text, "\n#error \"the skeleton %s was not embedded\"\n", path);
}
