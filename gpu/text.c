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

void text_add(Text *text, const char *format, ...) {
  size_t wanted = USUAL_LINE;
  while (reserve(text, wanted)) {
    va_list arguments;
    va_start(arguments, format);
    size_t room = text->capacity - text->length;
    int length = vsnprintf(text->bytes + text->length, room, format, arguments);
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

void text_append(Text *text, const char *bytes) {
  size_t length = strlen(bytes);
  if (!reserve(text, length))
    return;
  memcpy(text->bytes + text->length, bytes, length + 1);
  text->length += length;
}

void text_free(Text *text) {
  free(text->bytes);
  *text = (Text){0};
}

void text_skeleton(Text *text, const char *path) {
  const Skeleton *skeleton = skeletons;
  while (skeleton->path && strcmp(skeleton->path, path) != 0)
    skeleton++;
  if (skeleton->path)
    text_append(text, skeleton->source);
  else
    text_add(text, "\n#error \"the skeleton %s was not embedded\"\n", path);
}
