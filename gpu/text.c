#include "gpu/text.h"

#include "gpu/skeletons.h"

#include <limits.h>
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

void text_append(Text *text, const char *bytes) {
  size_t length = strlen(bytes);
  if (!reserve(text, length))
    return;
  memcpy(text->bytes + text->length, bytes, length + 1);
  text->length += length;
}

// Like vsnprintf, it counts what does not fit.
typedef struct {
  char *to;
  size_t size, length;
} Output;

static void put(Output *output, char letter) {
  if (output->length < output->size)
    output->to[output->length] = letter;
  output->length++;
}

static void put_integer(Output *output, long long value) {
  char digits[24];
  int count = 0;
  for (long long rest = value; rest != 0 || count == 0; rest /= 10)
    digits[count++] = (char)('0' + llabs(rest % 10));
  if (value < 0)
    put(output, '-');
  while (count > 0)
    put(output, digits[--count]);
}

// False at the first conversion that is not %s, %d or %lld.
static bool put_usual(Output *output, const char *format, va_list arguments) {
  for (const char *at = format; *at; at++) {
    if (*at != '%') {
      put(output, *at);
    } else if (*++at == 's') {
      for (const char *word = va_arg(arguments, const char *); *word; word++)
        put(output, *word);
    } else if (*at == 'd') {
      put_integer(output, va_arg(arguments, int));
    } else if (at[0] == 'l' && at[1] == 'l' && at[2] == 'd') {
      put_integer(output, va_arg(arguments, long long));
      at += 2;
    } else {
      return false;
    }
  }
  return true;
}

int text_format(char *to, size_t size, const char *format, va_list arguments) {
  Output output = {to, size};
  va_list copy;
  va_copy(copy, arguments);
  bool is_usual = put_usual(&output, format, copy);
  va_end(copy);
  if (!is_usual || output.length > INT_MAX)
    return vsnprintf(to, size, format, arguments);
  to[output.length < size ? output.length : size - 1] = '\0';
  return (int)output.length;
}

void text_add(Text *text, const char *format, ...) {
  size_t wanted = USUAL_LINE;
  while (reserve(text, wanted)) {
    va_list arguments;
    va_start(arguments, format);
    size_t room = text->capacity - text->length;
    int length = text_format(text->bytes + text->length, room, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length < room) {
      text->length += (size_t)length;
      return;
    }
    text->bytes[text->length] = '\0';
    text->failed = length < 0;
    wanted = (size_t)length;
  }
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
