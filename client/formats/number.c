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

static const char *scan_run(const char *at, uint64_t *word) {
  uint64_t value = *word;
  for (; is_digit(*at); at++)
    value = value * 10 + (uint64_t)(*at - '0');
  *word = value;
  return at;
}

static const char *scan_exponent(const char *at, int64_t *exponent) {
  if ((*at | 0x20) != 'e' && (*at | 0x20) != 'd')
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

static const char *scan_word(const char *at, Number *number) {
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
  uint64_t power = 1;
  for (uint64_t square = 5; exponent; exponent >>= 1, square *= square)
    if (exponent & 1)
      power *= square;
  return power;
}

// 10^e is 5^e * 2^e, so integer arithmetic leaves just one rounding: the conversion to double.
static double scale_exactly(uint64_t word, int exponent) {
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

static double value_of(const Digits *digits) {
  int64_t size = llabs(digits->exponent);
  if (size > WORD_FIVES || !fits_word(digits))
    return scale_with_libc(digits);
  if (digits->word <= UINT64_C(1) << 53 && size <= EXACT_TENS) {
    double word = (double)(int64_t)digits->word;
    return digits->exponent < 0 ? word / tens[size] : word * tens[size];
  }
  return digits->word ? scale_exactly(digits->word, (int)digits->exponent) : 0;
}

static bool is_within_64_bits(const Digits *digits) {
  static const char greatest[] = "18446744073709551615";
  return fits_word(digits) ||
         (digits->count == SAFE_DIGITS + 1 && memcmp(digits->start, greatest, SAFE_DIGITS + 1) <= 0);
}

const char *number_scan(const char *text, char point, Number *number) {
  *number = (Number){.negative = *text == '-'};
  Digits digits = {.start = text + (*text == '-' || *text == '+')};
  const char *whole_end = digits.end = scan_run(digits.start, &digits.word);
  digits.count = whole_end - digits.start;
  // A comma with no digit after it is punctuation, while "3." is a number.
  if (*whole_end == point && (point == '.' || is_digit(whole_end[1]))) {
    digits.end = scan_run(whole_end + 1, &digits.word);
    digits.exponent = whole_end + 1 - digits.end;
    digits.count -= digits.exponent;
  }
  if (digits.count == 0)
    return scan_word(digits.start, number);
  const char *end = scan_exponent(digits.end, &digits.exponent);
  number->real = copysign(value_of(&digits), 0.5 - number->negative); // no branch, as signs are random
  number->is_integer = end == whole_end && is_within_64_bits(&digits);
  number->magnitude = digits.word;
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
    snprintf(text, NUMBER_TEXT_SIZE, "%.*g", digits & 31, value);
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
