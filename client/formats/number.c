#include "client/formats/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

__extension__ typedef unsigned __int128 Wide;

enum {
  SAFE_DIGITS = 19,     // always fit 64 bits
  EXACT_TENS = 22,      // 10^22 is the last power that a double holds
  WORD_FIVES = 27,      // 5^27 is the last power that 63 bits hold
  DECIDING_DIGITS = 800 // no tie between two doubles has more
};

static const double tens[EXACT_TENS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                            1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                            1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

// The digits of a number, apart from its sign: their value is `word` * 10^exponent.
typedef struct {
  const char *start, *end; // the decimal mark may lie between
  uint64_t word;           // wraps if there are too many digits
  int64_t count, exponent;
} Digits;

static bool is_digit(char c) { return (unsigned char)(c - '0') < 10; }

static inline const char *scan_run(const char *at, uint64_t *word) {
  uint64_t value = *word;
  for (uint64_t digit; (digit = (uint64_t)(unsigned char)*at - '0') < 10; at++)
    value = value * 10 + digit;
  *word = value;
  return at;
}

static const char *scan_exponent(const char *at, int64_t *exponent) {
  if ((*at | 0x21) != 'e') // D, E, d or e
    return at;
  const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
  if (!is_digit(*digit))
    return at;
  int64_t value = 0;
  for (; is_digit(*digit); digit++)
    if (value < INT64_MAX / 100)
      value = value * 10 + (*digit - '0');
  *exponent += at[1] == '-' ? -value : value;
  return digit;
}

__attribute__((noinline)) static const char *scan_word(const char *at, Number *number) {
  number->is_integer = false;
  if (strncasecmp(at, "nan", 3) == 0) {
    number->real = NAN;
    return at + 3;
  }
  if (strncasecmp(at, "inf", 3) != 0)
    return NULL;
  number->real = number->negative ? -INFINITY : INFINITY;
  return at + (strncasecmp(at, "infinity", 8) == 0 ? 8 : 3);
}

static double power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(1023 + exponent) << 52;
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static uint64_t power_of_five(int exponent) {
  int low = exponent < EXACT_TENS ? exponent : EXACT_TENS;
  return (uint64_t)(int64_t)(tens[low] * power_of_two(-low)) *
         ((uint64_t)(int64_t)tens[exponent - low] >> (exponent - low));
}

// 10^e is 5^e * 2^e, so integer arithmetic leaves just one rounding: the conversion to double.
__attribute__((noinline)) static double scale_exactly(uint64_t word, int exponent) {
  uint64_t fives = power_of_five(abs(exponent));
  if (exponent >= 0)
    return (double)((Wide)word * fives) * power_of_two(exponent);
  int shift = 62 + __builtin_clzll(word) - __builtin_clzll(fives); // for a quotient of 62 or 63 bits
  Wide dividend = (Wide)word << shift;
  int64_t quotient = (int64_t)(dividend / fives);
  bool inexact = (Wide)quotient * fives != dividend;
  return (double)(quotient | inexact) * power_of_two(exponent - shift);
}

// Hands strtod the digits with no decimal mark, so that neither the locale nor the file's style matters.
static double scale_with_libc(const Digits *digits) {
  char text[DECIDING_DIGITS + 32];
  size_t length = 0;
  int64_t exponent = digits->exponent;
  bool dropped = false;
  for (const char *at = digits->start; at < digits->end; at++) {
    if (!is_digit(*at) || (*at == '0' && length == 0))
      continue;
    if (length < DECIDING_DIGITS) {
      text[length++] = *at;
    } else {
      dropped |= *at != '0';
      exponent++;
    }
  }
  snprintf(text + length, sizeof text - length, "%de%" PRId64, dropped, exponent - 1);
  return strtod(text, NULL);
}

static bool fits_word(const Digits *digits) {
  int64_t count = digits->count;
  for (const char *at = digits->start; count > SAFE_DIGITS && (*at == '0' || !is_digit(*at)); at++)
    count -= *at == '0';
  return count <= SAFE_DIGITS;
}

static inline double scale_word(uint64_t word, int exponent) {
  if (word >> 53 || abs(exponent) > EXACT_TENS)
    return word ? scale_exactly(word, exponent) : 0;
  return exponent < 0 ? (double)(int64_t)word / tens[-exponent] : (double)(int64_t)word * tens[exponent];
}

// Out of line, so that the usual case keeps its digits in registers.
__attribute__((noinline)) static double scale_long(Digits digits, bool *is_integer) {
  static const char greatest[] = "18446744073709551615";
  bool fits = fits_word(&digits);
  *is_integer &=
      fits || (digits.count == SAFE_DIGITS + 1 && memcmp(digits.start, greatest, SAFE_DIGITS + 1) <= 0);
  return fits && llabs(digits.exponent) <= WORD_FIVES ? scale_word(digits.word, (int)digits.exponent)
                                                      : scale_with_libc(&digits);
}

const char *number_scan(const char *text, char point, Number *number) {
  static const double signs[] = {1, -1}; // looked up, since a branch on random signs is slow
  bool negative = number->negative = *text == '-';
  uint64_t word = 0;
  const char *start = text + (negative | (*text == '+')), *whole_end = scan_run(start, &word),
             *digits_end = whole_end;
  int64_t exponent = 0;
  // A comma with no digit after it is punctuation, while "3." is a number.
  if (*whole_end == point && (point == '.' || is_digit(whole_end[1]))) {
    digits_end = scan_run(whole_end + 1, &word);
    exponent = whole_end + 1 - digits_end;
  }
  int64_t count = whole_end - start - exponent;
  number->magnitude = word;
  if (count == 0)
    return scan_word(start, number);
  const char *end = scan_exponent(digits_end, &exponent);
  number->is_integer = end == whole_end;
  bool is_usual = count <= SAFE_DIGITS && llabs(exponent) <= WORD_FIVES;
  number->real = signs[negative] * (is_usual ? scale_word(word, (int)exponent)
                                             : scale_long((Digits){start, digits_end, word, count, exponent},
                                                          &number->is_integer));
  return end;
}

bool number_parse(const char *text, Number *number) {
  const char *end = number_scan(text, '.', number);
  return end && !*end;
}

bool number_to_int64(const Number *number, int64_t *value) {
  if (!number->is_integer || number->magnitude > (uint64_t)INT64_MAX + number->negative)
    return false;
  *value = (int64_t)(number->negative ? 0 - number->magnitude : number->magnitude);
  return true;
}

static bool reads_back(const char *text, double value, GmDtype precision) {
  Number number;
  char element[sizeof(double)];
  number_scan(text, '.', &number);
  gm_store_real(precision, element, 0, number.real);
  return gm_load_real(precision, element, 0) == value;
}

char *number_format(double value, GmDtype precision, char text[NUMBER_TEXT_SIZE]) {
  if (isnan(value))
    return memcpy(text, "nan", sizeof "nan");
  int digits = precision == GM_FLOAT64 ? 15 : precision == GM_FLOAT32 ? 6 : 5;
  do
    snprintf(text, NUMBER_TEXT_SIZE, "%.*g", digits < 17 ? digits : 17, value);
  while (digits++ < 17 && !reads_back(text, value, precision));
  return text;
}

char *number_format_element(GmDtype dtype, const void *data, int64_t index, char text[NUMBER_TEXT_SIZE]) {
  // Narrow floats are written as the doubles that they equal, since text is read back as doubles.
  if (gm_dtype_is_float(dtype))
    return number_format(gm_load_real(dtype, data, index), GM_FLOAT64, text);
  int64_t value = gm_load_integer(dtype, data, index);
  if (gm_dtype_is_unsigned(dtype))
    snprintf(text, NUMBER_TEXT_SIZE, "%" PRIu64, (uint64_t)value);
  else
    snprintf(text, NUMBER_TEXT_SIZE, "%" PRId64, value);
  return text;
}
