// Reading unpacked MessagePack values. Every function accepts NULL as "absent".
#ifndef GPUMAT_PROTOCOL_VALUE_H
#define GPUMAT_PROTOCOL_VALUE_H

#include <msgpack.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef msgpack_object GmValue;

// Not terminated: it points into a frame.
typedef struct {
  const char *bytes;
  size_t length;
} GmText;

static inline GmText gm_text_of(const char *word) { return (GmText){word, strlen(word)}; }

// NULL if `map` is no map, lacks the key, or holds nil there.
const GmValue *gm_get_text(const GmValue *map, GmText key);

// A small job looks up dozens of keys, and inline their lengths are constants.
static inline const GmValue *gm_get(const GmValue *map, const char *key) {
  return gm_get_text(map, gm_text_of(key));
}

bool gm_is_integer(const GmValue *value);
bool gm_is_number(const GmValue *value);
bool gm_is_text(const GmValue *value); // str or bin, as stock clients send either
bool gm_text_is(const GmValue *value, const char *text);

// Each gives the fallback (or empty text) for a value that is absent or of another type.
bool gm_bool(const GmValue *value, bool fallback);
int64_t gm_integer(const GmValue *value, int64_t fallback); // saturates at INT64_MAX
double gm_real(const GmValue *value, double fallback);
GmText gm_text(const GmValue *value);

// A list's items; any other value that is present counts as a list of itself.
size_t gm_count(const GmValue *list);
const GmValue *gm_item(const GmValue *list, size_t index);

bool gm_texts_equal(GmText a, GmText b);

// In a search through a table most comparisons end at the first letter, so the word is not measured.
static inline bool gm_text_equals(GmText text, const char *word) {
  size_t at = 0;
  while (at < text.length && word[at] && text.bytes[at] == word[at])
    at++;
  return at == text.length && !word[at];
}

size_t gm_utf8_prefix(GmText text); // the length of its longest start that is valid UTF-8

// The two arguments for "%.*s", cut short so that a long text cannot crowd out the rest of a message.
#define GM_SHOW(text) (int)((text).length < 80 ? (text).length : 80), (text).bytes

const char *gm_kind_of(const GmValue *value); // for errors: "a list", "text", ...

#endif
