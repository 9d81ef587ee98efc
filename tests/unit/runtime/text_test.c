#include "gpu/text.h"
#include "support/testing.h"

#include <limits.h>
#include <stdio.h>

// At every size of buffer, down to one byte.
static void __attribute__((format(printf, 1, 2))) compare(const char *format, ...) {
  for (size_t size = 1; size <= 80; size++) {
    char ours[96], theirs[96];
    memset(ours, '#', sizeof ours);
    memset(theirs, '#', sizeof theirs);
    va_list arguments, copy;
    va_start(arguments, format);
    va_copy(copy, arguments);
    assert_int_equal(text_format(ours, size, format, arguments), vsnprintf(theirs, size, format, copy));
    va_end(copy);
    va_end(arguments);
    assert_memory_equal(ours, theirs, sizeof ours);
  }
}

static void formatting_matches_the_c_library(void **state) {
  (void)state;
  compare("plain");
  compare("%s|%s|%d", "", "a%d", 0);
  compare("%d %d %d %d", INT_MIN, INT_MAX, -1, 10);
  compare("%lld%s%lld", LLONG_MIN, "ll", LLONG_MAX);
  compare("%d %s then %a, %llx and 100%%", 7, "usual", 0.1, 255ULL);
  compare("%s %.*s %ld %5d", "x", 2, "abc", 9L, 3);
}

static void a_text_grows_to_hold_a_long_line(void **state) {
  (void)state;
  char word[3000] = "";
  memset(word, 'w', sizeof word - 1);
  Text text = {0};
  text_add(&text, "%d", 1);
  text_add(&text, "%s%d", word, 23);
  assert_int_equal(text.length, sizeof word + 2);
  assert_string_equal(text.bytes + text.length - 4, "ww23");
  text_free(&text);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(formatting_matches_the_c_library),
      cmocka_unit_test(a_text_grows_to_hold_a_long_line),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
