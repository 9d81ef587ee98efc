// A file being read: its bytes, and the way to complain about them.
#ifndef GPUMAT_CLIENT_FORMATS_SOURCE_H
#define GPUMAT_CLIENT_FORMATS_SOURCE_H

#include "client/formats/input.h"

typedef struct {
  const char *name;
  int fd;
  int64_t file_size; // -1 unless it is a regular file, read from its start
  char *bytes;       // once loaded; a NUL follows them
  size_t size;
  const InputOptions *options;
  GmError *error;
} Source;

bool source_open(Source *source, const char *path, const InputOptions *options, GmError *error);
bool source_load(Source *source);   // undoes gzip
bool source_decode(Source *source); // UTF-16 and Windows-1252 become UTF-8, and a byte-order mark goes
void source_close(Source *source);

// A bad_file error. Line and column count from 1, and are 0 where they do not apply. Always false.
bool source_fail(const Source *source, int64_t line, int64_t column, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void source_note(const Source *source, const char *format, ...) __attribute__((format(printf, 2, 3)));

// The line on which a byte lies. It counts from the top, so it is for messages only.
int64_t source_line(const Source *source, const char *at);

// Makes room in a growing array for `needed` items; the pointer's address is passed as `items`.
bool source_reserve(const Source *source, void *items, size_t *capacity, size_t needed, size_t item_size);

#endif
