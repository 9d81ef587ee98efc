// cmocka, after the headers that it expects.
#ifndef GPUMAT_TESTS_SUPPORT_TESTING_H
#define GPUMAT_TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define assert_contains(text, part)                                                                          \
  do {                                                                                                       \
    const char *whole_ = (text);                                                                             \
    if (!strstr(whole_, part))                                                                               \
      fail_msg("\"%s\" lacks \"%s\"", whole_, part);                                                         \
  } while (0)

#endif
