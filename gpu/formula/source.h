// Places in a formula's text, errors that point at them, and the memory that the passes share.
#ifndef GPUMAT_GPU_FORMULA_SOURCE_H
#define GPUMAT_GPU_FORMULA_SOURCE_H

#include "protocol/error.h"
#include "protocol/value.h"

// Bytes [start, end) of a terminated text. All zeros for what the user did not write.
typedef struct {
  const char *text;
  int start, end;
} Span;

// Like gm_fail, and adds the line with a caret under the span.
bool fail_at(GmError *error, GmCode code, Span span, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// Everything made from one formula is freed together, with the zone.
typedef struct {
  msgpack_zone *zone;
  GmError *error;
} Arena;

void *arena_new(Arena *arena, size_t bytes); // zeroed; NULL with the error set
char *arena_text(Arena *arena, GmText text); // a terminated copy

#endif
