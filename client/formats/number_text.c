// Writes numbers. A real is what %g prints with the fewest digits that read back. That is slow to find by
// trying, so a double's digits are worked out in a wider type, and printf settles only the near ties.
#include "client/formats/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_DIGITS = DBL_DIG, MOST_DIGITS = DBL_DECIMAL_DIG, WORD_DIGITS = 20, LEAST_PLAIN_EXPONENT = -4 };
static const uint64_t PAST_MOST_DIGITS = 100000000000000000;

typedef struct {
  uint64_t word; // MOST_DIGITS digits, of which the first `precision` count
  int precision;
  int exponent; // of the first digit
} Decimal;

// Writes backwards from `end`, and returns the first digit.
static char *put_digits(char *end, uint64_t word) {
  for (; word >= 100; word /= 100) {
    unsigned pair = (unsigned)(word % 100);
    *--end = (char)('0' + pair % 10);
    *--end = (char)('0' + pair / 10);
  }
  *--end = (char)('0' + word % 10);
  if (word >= 10)
    *--end = (char)('0' + word / 10);
  return end;
}

static char *put(char *at, const char *bytes, ptrdiff_t count) {
  return (char *)memcpy(at, bytes, (size_t)count) + count;
}

static void put_whole(char *at, uint64_t word) {
  char digits[WORD_DIGITS];
  const char *first = put_digits(digits + WORD_DIGITS, word);
  *put(at, first, digits + WORD_DIGITS - first) = '\0';
}

// For a normal double above 0. False wherever the wider type's roundings could have decided.
static bool find_decimal(double size, Decimal *decimal) {
  int twos;
  double fraction = frexp(size, &twos);
  int exponent = (int)floor(twos * (M_LN2 / M_LN10)); // right, or one too large
  long double scaled = size;
  if (!number_scale_widely(&scaled, MOST_DIGITS - 1 - exponent))
    return false;
  if (scaled < PAST_MOST_DIGITS / 10.0L) {
    scaled *= 10;
    exponent--;
  }
  // From here on, distances are in units of the last digit.
  double rough = (double)scaled, rest = (double)(scaled - rough), whole_rest = floor(rest);
  uint64_t whole = (uint64_t)((int64_t)rough + (int64_t)whole_rest);
  double doubt = rough * (double)(2.5L * LDBL_EPSILON) + 1e-9, reach = rough / fraction * (DBL_EPSILON / 4);
  for (int precision = FEWEST_DIGITS, unit = 100; precision <= MOST_DIGITS; precision++, unit /= 10) {
    int dropped = (int)(whole % 100) % unit;
    double below = dropped + (rest - whole_rest), above = unit - below;
    bool goes_up = above < below;
    // Under a power of two, doubles lie twice as close.
    double margin = goes_up ? reach - above : (fraction == 0.5 ? reach / 2 : reach) - below;
    if (fabs(margin) <= doubt || (fabs(above - below) <= 2 * doubt && reach + doubt >= unit / 2.0))
      return false;
    if (margin > 0) {
      *decimal = (Decimal){whole - (uint64_t)dropped + (uint64_t)(goes_up ? unit : 0), precision, exponent};
      if (decimal->word == PAST_MOST_DIGITS)
        *decimal = (Decimal){PAST_MOST_DIGITS / 10, precision, exponent + 1};
      return decimal->word >= PAST_MOST_DIGITS / 10 && decimal->word < PAST_MOST_DIGITS;
    }
  }
  return false;
}

static void put_decimal(char *at, Decimal decimal) {
  char digits[MOST_DIGITS];
  put_digits(digits + MOST_DIGITS, decimal.word);
  int count = MOST_DIGITS, exponent = decimal.exponent;
  while (digits[count - 1] == '0')
    count--;
  bool is_plain = exponent >= LEAST_PLAIN_EXPONENT && exponent < decimal.precision;
  int leading = !is_plain ? 1 : exponent < 0 ? 0 : exponent + 1;
  at = leading ? put(at, digits, leading) : put(at, "0.000", 1 - exponent);
  if (leading && count > leading)
    *at++ = '.';
  if (count > leading)
    at = put(at, digits + leading, count - leading);
  *at = '\0';
  if (!is_plain)
    put_whole(put(at, exponent < 0 ? "e-0" : "e+0", abs(exponent) < 10 ? 3 : 2), (uint64_t)abs(exponent));
}

static bool put_quickly(char *at, double value) {
  Decimal decimal;
  if (signbit(value))
    *at++ = '-';
  if (value == 0)
    put_whole(at, 0);
  else if (isnormal(value) && find_decimal(fabs(value), &decimal))
    put_decimal(at, decimal);
  else
    return false;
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
  if (precision == GM_FLOAT64 && put_quickly(text, value))
    return text;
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
  bool is_negative = value < 0 && !gm_dtype_is_unsigned(dtype);
  text[0] = '-';
  put_whole(text + is_negative, is_negative ? 0 - (uint64_t)value : (uint64_t)value);
  return text;
}
