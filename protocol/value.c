#include "protocol/value.h"

#include <string.h>

// `str` and `bin` have one layout.
static bool is_key(const GmValue *value, GmText key) {
  return (value->type == MSGPACK_OBJECT_STR || value->type == MSGPACK_OBJECT_BIN) &&
         value->via.str.size == key.length &&
         (key.length == 0 || memcmp(value->via.str.ptr, key.bytes, key.length) == 0);
}

const GmValue *gm_get_text(const GmValue *map, GmText key) {
  if (!map || map->type != MSGPACK_OBJECT_MAP)
    return NULL;
  for (uint32_t i = 0; i < map->via.map.size; i++) {
    const msgpack_object_kv *entry = &map->via.map.ptr[i];
    if (is_key(&entry->key, key))
      return entry->val.type == MSGPACK_OBJECT_NIL ? NULL : &entry->val;
  }
  return NULL;
}

static bool has_type(const GmValue *value, msgpack_object_type type) { return value && value->type == type; }

bool gm_is_integer(const GmValue *value) {
  return has_type(value, MSGPACK_OBJECT_POSITIVE_INTEGER) || has_type(value, MSGPACK_OBJECT_NEGATIVE_INTEGER);
}

bool gm_is_number(const GmValue *value) {
  return gm_is_integer(value) || has_type(value, MSGPACK_OBJECT_FLOAT32) ||
         has_type(value, MSGPACK_OBJECT_FLOAT64);
}

bool gm_is_text(const GmValue *value) {
  return has_type(value, MSGPACK_OBJECT_STR) || has_type(value, MSGPACK_OBJECT_BIN);
}

bool gm_text_is(const GmValue *value, const char *text) {
  return gm_is_text(value) && gm_text_equals((GmText){value->via.str.ptr, value->via.str.size}, text);
}

bool gm_bool(const GmValue *value, bool fallback) {
  return has_type(value, MSGPACK_OBJECT_BOOLEAN) ? value->via.boolean : fallback;
}

int64_t gm_integer(const GmValue *value, int64_t fallback) {
  if (has_type(value, MSGPACK_OBJECT_POSITIVE_INTEGER))
    return value->via.u64 > INT64_MAX ? INT64_MAX : (int64_t)value->via.u64;
  return gm_is_integer(value) ? value->via.i64 : fallback;
}

double gm_real(const GmValue *value, double fallback) {
  if (has_type(value, MSGPACK_OBJECT_POSITIVE_INTEGER))
    return (double)value->via.u64;
  if (gm_is_integer(value))
    return (double)value->via.i64;
  return gm_is_number(value) ? value->via.f64 : fallback;
}

GmText gm_text(const GmValue *value) {
  if (has_type(value, MSGPACK_OBJECT_STR) && value->via.str.size)
    return (GmText){value->via.str.ptr, value->via.str.size};
  if (has_type(value, MSGPACK_OBJECT_BIN) && value->via.bin.size)
    return (GmText){value->via.bin.ptr, value->via.bin.size};
  return (GmText){"", 0};
}

size_t gm_count(const GmValue *list) {
  if (has_type(list, MSGPACK_OBJECT_ARRAY))
    return list->via.array.size;
  return list != NULL;
}

const GmValue *gm_item(const GmValue *list, size_t index) {
  if (index >= gm_count(list))
    return NULL;
  return has_type(list, MSGPACK_OBJECT_ARRAY) ? &list->via.array.ptr[index] : list;
}

bool gm_texts_equal(GmText a, GmText b) {
  return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

// 0 for a sequence that is cut short, overlong, a surrogate or beyond Unicode.
static size_t character_length(const uint8_t *bytes, size_t left) {
  if (bytes[0] < 0x80)
    return 1;
  size_t length = bytes[0] < 0xc2 ? 0 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : bytes[0] < 0xf5 ? 4 : 0;
  if (length == 0 || length > left)
    return 0;
  uint32_t point = bytes[0] & (0x7fu >> length);
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xc0) != 0x80)
      return 0;
    point = point << 6 | (bytes[i] & 0x3f);
  }
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  return point >= least[length] && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff) ? length : 0;
}

size_t gm_utf8_prefix(GmText text) {
  size_t at = 0;
  while (at < text.length) {
    size_t length = character_length((const uint8_t *)text.bytes + at, text.length - at);
    if (length == 0)
      break;
    at += length;
  }
  return at;
}

const char *gm_kind_of(const GmValue *value) {
  if (!value || has_type(value, MSGPACK_OBJECT_NIL))
    return "nil";
  if (gm_is_number(value))
    return gm_is_integer(value) ? "an integer" : "a real number";
  if (gm_is_text(value))
    return "text";
  if (has_type(value, MSGPACK_OBJECT_BOOLEAN))
    return "a boolean";
  if (has_type(value, MSGPACK_OBJECT_ARRAY))
    return "a list";
  return has_type(value, MSGPACK_OBJECT_MAP) ? "a map" : "an extension value";
}
