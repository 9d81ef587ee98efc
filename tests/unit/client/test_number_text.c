// The C library's strtod is the independent answer.
#include "client/formats/number.h"
#include "support/testing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t next_random(uint64_t *state) {
  *state ^= *state << 13;
  *state ^= *state >> 7;
  return *state ^= *state << 17;
}

static uint64_t bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static void expect_as_strtod(const char *text) {
  Number number;
  if (!number_parse(text, &number) || bits_of(number.real) != bits_of(strtod(text, NULL)))
    fail_msg("%s gave %a, not %a", text, number.real, strtod(text, NULL));
}

static void random_numbers_round_correctly(void **state) {
  (void)state;
  uint64_t seed = 88172645463325252;
  char text[64];
  for (int k = 0; k < 300000; k++) {
    uint64_t digits = next_random(&seed) >> next_random(&seed) % 64;
    int exponent = k % 2 ? (int)(next_random(&seed) % 64) - 32 : (int)(next_random(&seed) % 680) - 350;
    snprintf(text, sizeof text, k % 3 ? "%" PRIu64 "e%d" : "-0.00%" PRIu64 "e%d", digits, exponent);
    expect_as_strtod(text);
  }
}

static void ties_and_their_neighbours_round_correctly(void **state) {
  (void)state;
  uint64_t seed = 7;
  char text[2000];
  static const char *const tails[] = {".5", ".499", ".501", ".500"};
  for (int k = 0; k < 20000; k++) {
    snprintf(text, sizeof text, "%" PRIu64 "%s", UINT64_C(1) << 52 | next_random(&seed) >> 12, tails[k % 4]);
    expect_as_strtod(text);
  }
  // Halfway between two doubles of any size, to as many digits as a word holds.
  for (int k = 0; k < 20000; k++) {
    snprintf(text, sizeof text, "%.18Le",
             ldexpl((long double)(next_random(&seed) >> 10 | UINT64_C(1) << 53 | 1), k % 2090 - 1120));
    expect_as_strtod(text);
  }
  snprintf(text, sizeof text, "9007199254740993.%01500d", 1);
  expect_as_strtod(text);
  static const char *const edges[] = {"9007199254740993",
                                      "1e23",
                                      "2.2250738585072011e-308",
                                      "4.9e-324",
                                      "2e-324",
                                      "1.7976931348623157e308",
                                      "1e309",
                                      "-0",
                                      "0e999999999999999999999",
                                      "0.000000000000000000000000",
                                      "3.",
                                      ".5",
                                      "+7",
                                      "-Infinity",
                                      "18446744073709551616"};
  for (size_t k = 0; k < sizeof edges / sizeof *edges; k++)
    expect_as_strtod(edges[k]);
}

static void other_spellings(void **state) {
  (void)state;
  Number number;
  assert_true(number_parse("1D-3", &number) && number.real == 0.001);
  assert_string_equal(number_scan("-2,25;", ',', &number), ";");
  assert_true(number.real == -2.25);
  static const char *const others[] = {"", "-", ".", "1e", "e5", "0x10", "1.2.3", "1 ", "--1", "infinite"};
  for (size_t k = 0; k < sizeof others / sizeof *others; k++)
    assert_false(number_parse(others[k], &number));
}

static void integers_stay_exact(void **state) {
  (void)state;
  Number number;
  int64_t value = 0;
  assert_true(number_parse("-9223372036854775808", &number) && number_to_int64(&number, &value));
  assert_true(value == INT64_MIN);
  assert_true(number_parse("9223372036854775808", &number) && !number_to_int64(&number, &value));
  assert_true(number_parse("18446744073709551615", &number) && number.is_integer &&
              number.magnitude == UINT64_MAX);
  assert_true(number_parse("18446744073709551616", &number) && !number.is_integer);
  assert_true(number_parse("2.0", &number) && !number.is_integer);
}

static void written_numbers_are_short_and_read_back(void **state) {
  (void)state;
  char text[NUMBER_TEXT_SIZE];
  assert_string_equal(number_format(0.1, GM_FLOAT64, text), "0.1");
  assert_string_equal(number_format(0.1 + 0.2, GM_FLOAT64, text), "0.30000000000000004");
  assert_string_equal(number_format(0.1F, GM_FLOAT32, text), "0.1");
  assert_string_equal(number_format(-NAN, GM_FLOAT64, text), "nan");
  assert_string_equal(number_format_element(GM_UINT64, &(uint64_t){UINT64_MAX}, 0, text),
                      "18446744073709551615");
  uint64_t seed = 99;
  for (int k = 0; k < 20000; k++) {
    double value = ldexp((double)next_random(&seed), k % 2000 - 1100);
    assert_true(strtod(number_format(value, GM_FLOAT64, text), NULL) == value);
  }
}

static void assert_written_as_by_printf(double value) {
  char text[NUMBER_TEXT_SIZE], expected[NUMBER_TEXT_SIZE];
  int digits = 15;
  do
    snprintf(expected, sizeof expected, "%.*g", digits, value);
  while (digits++ < 17 && strtod(expected, NULL) != value);
  assert_string_equal(number_format(value, GM_FLOAT64, text), expected);
}

static void assert_neighbours_written_as_by_printf(double value) {
  assert_written_as_by_printf(nextafter(value, 0));
  assert_written_as_by_printf(value);
  assert_written_as_by_printf(-nextafter(value, INFINITY));
}

static void written_numbers_are_those_of_printf(void **state) {
  (void)state;
  char text[NUMBER_TEXT_SIZE];
  for (int twos = -1075; twos <= 1024; twos++)
    assert_neighbours_written_as_by_printf(ldexp(1, twos));
  uint64_t seed = 7;
  for (int k = 0; k < 20000; k++) {
    uint64_t word = next_random(&seed);
    snprintf(text, sizeof text, "%" PRIu64 "e%d", k < 640 ? 1 : word >> k % 64, k % 640 - 330);
    assert_neighbours_written_as_by_printf(strtod(text, NULL));
    assert_written_as_by_printf(ldexp((double)(word >> k % 64), k % 97 - 80));
    snprintf(text, sizeof text, "%" PRId64, (int64_t)word >> k % 64);
    assert_string_equal(
        number_format_element(GM_INT64, &(int64_t){(int64_t)word >> k % 64}, 0, (char[NUMBER_TEXT_SIZE]){0}),
        text);
  }
  assert_string_equal(number_format_element(GM_INT64, &(int64_t){INT64_MIN}, 0, text),
                      "-9223372036854775808");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_numbers_round_correctly),
      cmocka_unit_test(ties_and_their_neighbours_round_correctly),
      cmocka_unit_test(other_spellings),
      cmocka_unit_test(integers_stay_exact),
      cmocka_unit_test(written_numbers_are_short_and_read_back),
      cmocka_unit_test(written_numbers_are_those_of_printf),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
