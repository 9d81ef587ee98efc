#include "protocol/dtype.h"

#include "protocol/value.h"

#include <math.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "arrays are little-endian, and are used without conversion"
#endif

static const struct {
  const char *name;
  size_t size;
} dtypes[GM_DTYPE_COUNT] = {
    [GM_BOOL] = {"bool", 1},       [GM_INT8] = {"int8", 1},       [GM_INT16] = {"int16", 2},
    [GM_INT32] = {"int32", 4},     [GM_INT64] = {"int64", 8},     [GM_UINT8] = {"uint8", 1},
    [GM_UINT16] = {"uint16", 2},   [GM_UINT32] = {"uint32", 4},   [GM_UINT64] = {"uint64", 8},
    [GM_FLOAT16] = {"float16", 2}, [GM_FLOAT32] = {"float32", 4}, [GM_FLOAT64] = {"float64", 8},
};

const char *gm_dtype_name(GmDtype dtype) { return dtypes[dtype].name; }
size_t gm_dtype_size(GmDtype dtype) { return dtypes[dtype].size; }
bool gm_dtype_is_float(GmDtype dtype) { return dtype >= GM_FLOAT16; }
bool gm_dtype_is_unsigned(GmDtype dtype) {
  return dtype == GM_BOOL || (dtype >= GM_UINT8 && dtype <= GM_UINT64);
}

bool gm_dtype_named(const char *name, size_t length, GmDtype *dtype) {
  for (int each = 0; each < GM_DTYPE_COUNT; each++) {
    if (gm_text_equals((GmText){name, length}, dtypes[each].name)) {
      *dtype = (GmDtype)each;
      return true;
    }
  }
  return false;
}

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_UNIT = 1024 };

static double from_half(uint16_t bits) {
  int exponent = (bits & HALF_INFINITY) / HALF_UNIT, fraction = bits % HALF_UNIT;
  double size = exponent == 0    ? ldexp(fraction, -24)
                : exponent == 31 ? (fraction ? NAN : INFINITY)
                                 : ldexp(fraction + HALF_UNIT, exponent - 25);
  return bits & HALF_SIGN ? -size : size;
}

// Rounds once, to even. A fraction that rounds up to 2 carries into the exponent, as it should.
static uint16_t to_half(double value) {
  int sign = signbit(value) ? HALF_SIGN : 0;
  double size = fabs(value);
  if (!(size < 65520))
    return (uint16_t)(sign | (isnan(size) ? HALF_NAN : HALF_INFINITY));
  int exponent = size < 0x1p-14 ? -14 : ilogb(size);
  return (uint16_t)(sign | ((exponent + 14) * HALF_UNIT + (int)nearbyint(ldexp(size, 10 - exponent))));
}

#define RETURN_ELEMENT(type)                                                                                 \
  do {                                                                                                       \
    type element;                                                                                            \
    memcpy(&element, (const char *)data + index * (int64_t)sizeof element, sizeof element);                  \
    return element;                                                                                          \
  } while (0)

int64_t gm_load_integer(GmDtype dtype, const void *data, int64_t index) {
  switch (dtype) {
  case GM_BOOL:
    return ((const uint8_t *)data)[index] != 0;
  case GM_INT8:
    RETURN_ELEMENT(int8_t);
  case GM_INT16:
    RETURN_ELEMENT(int16_t);
  case GM_INT32:
    RETURN_ELEMENT(int32_t);
  case GM_UINT8:
    RETURN_ELEMENT(uint8_t);
  case GM_UINT16:
  case GM_FLOAT16:
    RETURN_ELEMENT(uint16_t);
  case GM_UINT32:
  case GM_FLOAT32:
    RETURN_ELEMENT(uint32_t);
  default:
    RETURN_ELEMENT(int64_t);
  }
}

double gm_load_real(GmDtype dtype, const void *data, int64_t index) {
  switch (dtype) {
  case GM_FLOAT64:
    RETURN_ELEMENT(double);
  case GM_FLOAT32:
    RETURN_ELEMENT(float);
  case GM_FLOAT16:
    return from_half((uint16_t)gm_load_integer(GM_UINT16, data, index));
  case GM_UINT64:
    return (double)(uint64_t)gm_load_integer(dtype, data, index);
  default:
    return (double)gm_load_integer(dtype, data, index);
  }
}

void gm_store_integer(GmDtype dtype, void *data, int64_t index, int64_t value) {
  if (dtype == GM_BOOL)
    value = value != 0;
  memcpy((char *)data + index * (int64_t)dtypes[dtype].size, &value, dtypes[dtype].size);
}

void gm_store_real(GmDtype dtype, void *data, int64_t index, double value) {
  if (dtype == GM_FLOAT64) {
    memcpy((char *)data + index * 8, &value, sizeof value);
  } else if (dtype == GM_FLOAT32) {
    float narrow = (float)value;
    memcpy((char *)data + index * 4, &narrow, sizeof narrow);
  } else {
    gm_store_integer(GM_UINT16, data, index, to_half(value));
  }
}
