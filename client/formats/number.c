#include "client/formats/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

__extension__ typedef unsigned __int128 Wide;

enum {
  EXACT_DIGITS = 15,    // always fit a double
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

static bool is_exponent_mark(char c) { return (c | 0x21) == 'e'; } // D, E, d or e

static inline const char *scan_run(const char *at, uint64_t *word) {
  uint64_t value = *word;
  for (uint64_t digit; (digit = (uint64_t)(unsigned char)*at - '0') < 10; at++)
    value = value * 10 + digit;
  *word = value;
  return at;
}

static inline const char *scan_exponent(const char *at, int64_t *exponent) {
  if (!is_exponent_mark(*at))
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

__attribute__((noinline)) static const char *scan_word(const char *at, double *value) {
  if (strncasecmp(at, "nan", 3) == 0) {
    *value = NAN;
    return at + 3;
  }
  if (strncasecmp(at, "inf", 3) != 0)
    return NULL;
  *value = INFINITY;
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
  int high = exponent > EXACT_TENS ? exponent - EXACT_TENS : 0;
  return (uint64_t)(int64_t)(tens[low] * power_of_two(-low)) * ((uint64_t)(int64_t)tens[high] >> high);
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

bool number_scale_widely(long double *value, int64_t exponent) {
#if LDBL_MANT_DIG >= 64 && LDBL_MAX_10_EXP >= 400
  enum { STRIDE = 20, LEAST = -360, STRIDES = 34 };
  static const long double strides[STRIDES] = {1e-360L, 1e-340L, 1e-320L, 1e-300L, 1e-280L, 1e-260L, 1e-240L,
                                               1e-220L, 1e-200L, 1e-180L, 1e-160L, 1e-140L, 1e-120L, 1e-100L,
                                               1e-80L,  1e-60L,  1e-40L,  1e-20L,  1e0L,    1e20L,   1e40L,
                                               1e60L,   1e80L,   1e100L,  1e120L,  1e140L,  1e160L,  1e180L,
                                               1e200L,  1e220L,  1e240L,  1e260L,  1e280L,  1e300L};
  if (exponent < LEAST || exponent >= LEAST + STRIDE * STRIDES)
    return false;
  *value = *value * tens[(exponent - LEAST) % STRIDE] * strides[(exponent - LEAST) / STRIDE];
  return true;
#else
  (void)value, (void)exponent;
  return false;
#endif
}

// Four roundings in a wider type leave the product so near the truth that, nearly always, both ends of the
// doubt round to the same double.
static bool scale_nearly(uint64_t word, int64_t exponent, double *value) {
  long double near = (long double)word;
  if (!number_scale_widely(&near, exponent))
    return false;
  *value = (double)(near * (1 - 4 * LDBL_EPSILON));
  return *value == (double)(near * (1 + 4 * LDBL_EPSILON));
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
  if (fits && llabs(digits.exponent) <= WORD_FIVES)
    return scale_word(digits.word, (int)digits.exponent);
  double value;
  return fits && scale_nearly(digits.word, digits.exponent, &value) ? value : scale_with_libc(&digits);
}

__attribute__((always_inline)) static inline const char *scan(const char *text, char point, Number *number) {
  static const double signs[] = {1, -1}; // looked up, since a branch on random signs is slow
  bool negative = number->negative = *text == '-';
  uint64_t word = 0;
  const char *start = text + (negative | (*text == '+')), *whole_end = scan_run(start, &word),
             *digits_end = whole_end;
  if (*whole_end != point && !is_exponent_mark(*whole_end) &&
      (size_t)(whole_end - start - 1) < EXACT_DIGITS) {
    *number = (Number){signs[negative] * (double)(int64_t)word, true, negative, word};
    return whole_end;
  }
  int64_t exponent = 0;
  // A comma with no digit after it is punctuation, while "3." is a number.
  if (*whole_end == point && (point == '.' || is_digit(whole_end[1]))) {
    digits_end = scan_run(whole_end + 1, &word);
    exponent = whole_end + 1 - digits_end;
  }
  int64_t count = whole_end - start - exponent;
  number->magnitude = word;
  if (count == 0) {
    number->is_integer = false;
    double real = 0;
    const char *end = scan_word(start, &real);
    number->real = negative && real == real ? -real : real;
    return end;
  }
  const char *end = scan_exponent(digits_end, &exponent);
  if (count <= SAFE_DIGITS && llabs(exponent) <= WORD_FIVES) {
    number->is_integer = end == whole_end;
    number->real = signs[negative] * scale_word(word, (int)exponent);
    return end;
  }
  bool is_integer = end == whole_end;
  number->real =
      signs[negative] * scale_long((Digits){start, digits_end, word, count, exponent}, &is_integer);
  number->is_integer = is_integer;
  return end;
}

const char *number_scan(const char *text, char point, Number *number) { return scan(text, point, number); }

static inline const char *skip_padding(const char *at, char separator) {
  while (__builtin_expect(*at == ' ' || (*at == '\t' && separator != '\t'), 0))
    at++;
  return at;
}

__attribute__((always_inline)) static inline size_t
scan_numbers(const char **at, RunStyle style, double *values, size_t most, bool *ends_line) {
  const char *next = *at;
  size_t count = 0;
  *ends_line = false;
  while (count < most) {
    Number number;
    const char *end = scan(skip_padding(next, style.separator), style.point, &number);
    if (!end || (number.is_integer ? number.magnitude >> 53 != 0 : style.only_whole))
      break;
    values[count] = number.real;
    if (*end == style.separator && *end != ' ') {
      next = end + 1;
      count++;
      continue;
    }
    const char *after = skip_padding(end, style.separator);
    if (*after == '\n' || *after == '\r') {
      *ends_line = true;
      *at = after + 1 + (after[0] == '\r' && after[1] == '\n');
      return count + 1;
    }
    // After spaces may come a comment or the end of the text, and then they start no cell.
    if (style.separator != ' ' || after == end || *after == '#' || !*after)
      break;
    next = after;
    count++;
  }
  *at = next;
  return count;
}

size_t number_scan_run(const char **at, RunStyle style, double *values, size_t most, bool *ends_line) {
  return scan_numbers(at, style, values, most, ends_line);
}

size_t number_scan_rows(const char **at, const char *end, RunStyle style, size_t width, double *values,
                        size_t most) {
  size_t rows = 0;
  const char *done = *at;
  for (const char *next = done; rows < most && next < end; rows++, done = next) {
    bool ends_line;
    if (scan_numbers(&next, style, values + rows * width, width, &ends_line) != width || !ends_line)
      break;
  }
  *at = done;
  return rows;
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
