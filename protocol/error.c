#include "protocol/error.h"

#include "protocol/value.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define GM_ERROR_ROW(constant, name, retry) [constant] = {name, retry},
static const struct {
  const char *name;
  bool retry;
} codes[GM_CODE_COUNT] = {[GM_OK] = {"ok", false}, GM_ERROR_LIST(GM_ERROR_ROW)};

const char *gm_code_name(GmCode code) { return codes[code < GM_CODE_COUNT ? code : GM_INTERNAL].name; }

GmCode gm_code_named(const char *name) {
  for (int code = GM_OK + 1; code < GM_CODE_COUNT; code++)
    if (strcmp(codes[code].name, name) == 0)
      return (GmCode)code;
  return GM_INTERNAL;
}

static void replace_bad_utf8(char *text) {
  for (size_t left = strlen(text); left > 0;) {
    size_t good = gm_utf8_prefix((GmText){text, left});
    if (good < left)
      text[good++] = '?';
    text += good;
    left -= good;
  }
}

bool gm_fail(GmError *error, GmCode code, const char *format, ...) {
  if (error->code != GM_OK)
    return false;
  error->code = code;
  error->retry = codes[code].retry;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  replace_bad_utf8(error->message);
  return false;
}

bool gm_fail_memory(GmError *error) {
  return gm_fail(error, GM_OUT_OF_MEMORY, "the host is out of memory; try again later, or with less data");
}
