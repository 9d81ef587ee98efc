// A key and its value in one call.
#ifndef GPUMAT_PROTOCOL_ENTRIES_H
#define GPUMAT_PROTOCOL_ENTRIES_H

#include "protocol/writer.h"

static inline void entry_string(GmWriter *writer, GmOpenMap *map, const char *key, const char *text) {
  gm_write_key(writer, map, key);
  gm_write_string(writer, text);
}

static inline void entry_integer(GmWriter *writer, GmOpenMap *map, const char *key, int64_t value) {
  gm_write_key(writer, map, key);
  gm_write_integer(writer, value);
}

static inline void entry_bool(GmWriter *writer, GmOpenMap *map, const char *key, bool value) {
  gm_write_key(writer, map, key);
  gm_write_bool(writer, value);
}

static inline void entry_list(GmWriter *writer, GmOpenMap *map, const char *key, size_t count) {
  gm_write_key(writer, map, key);
  gm_write_list(writer, count);
}

// Every entry of `from` but one.
static inline void entries_except(GmWriter *writer, GmOpenMap *map, const GmValue *from,
                                  const char *left_out) {
  for (uint32_t i = 0; from && from->type == MSGPACK_OBJECT_MAP && i < from->via.map.size; i++) {
    if (!gm_text_is(&from->via.map.ptr[i].key, left_out)) {
      gm_write_text_key(writer, map, gm_text(&from->via.map.ptr[i].key));
      gm_write_value(writer, &from->via.map.ptr[i].val);
    }
  }
}

#endif
