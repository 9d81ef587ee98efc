// MessagePack from a short text, much like JSON with bare keys:
//
//   "{x: %A, skip: [-1, 2.5, inf], nan: 'skip', axis: %d, path: true, top: nil}"
//
// %d int, %l int64_t, %g double, %s string, %A const GmDense *, %R const GmArray *. A key may be %s too.
// <01ff> is bytes, in hexadecimal. The outermost map gains `fds` when an array goes by descriptor.
#ifndef GPUMAT_TESTS_SUPPORT_NOTATION_H
#define GPUMAT_TESTS_SUPPORT_NOTATION_H

#include "protocol/writer.h"
#include "support/testing.h"

void test_write(GmWriter *writer, const char *notation, ...);
void test_vwrite(GmWriter *writer, const char *notation, va_list arguments);

// A pointer to an inline array, for %A: TEST_ARRAY(GM_FLOAT32, cells, 2, 3).
#define TEST_ARRAY(type, cells, ...)                                                                         \
  (&(GmDense){.dtype = (type),                                                                               \
              .rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),                                    \
              .shape = {__VA_ARGS__},                                                                        \
              .data = (cells),                                                                               \
              .fd = -1})

#endif
