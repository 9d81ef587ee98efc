// A growing string for kernel source. Running out of memory sets `failed`, which job_compile reports.
// All zeros is an empty text.
#ifndef GPUMAT_GPU_TEXT_H
#define GPUMAT_GPU_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char *bytes; // terminated once anything is added
  size_t length, capacity;
  bool failed;
} Text;

void text_add(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_append(Text *text, const char *bytes);
void text_free(Text *text);

// vsnprintf, for a size above 0. A formula job prints its source each time that it runs, and this is several
// times quicker on the usual conversions.
int text_format(char *to, size_t size, const char *format, va_list arguments);

// Appends a skeleton that was embedded at build time, by its path under gpu/jobs: "common/portable.h".
void text_skeleton(Text *text, const char *path);

#endif
