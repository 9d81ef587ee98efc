// The arithmetic that printed cells call, for CUDA and for C. It follows portable.h.

#define LARGEST_I64 0x7fffffffffffffffLL
#define INF_f32 f32_from_bits(0x7f800000)
#define INF_f64 f64_from_bits(0x7ff0000000000000ULL)

// For an element that no kernel writes: the load may move past stores.
#if ON_GPU
#define UNCHANGING(element) __ldg(&(element))
#else
#define UNCHANGING(element) (element)
#endif

// ---- Integers wrap, and no operand makes them trap: the caller reports a zero divisor.

INLINE i64 add_i64(i64 a, i64 b) { return (i64)((u64)a + (u64)b); }
INLINE i64 subtract_i64(i64 a, i64 b) { return (i64)((u64)a - (u64)b); }
INLINE i64 multiply_i64(i64 a, i64 b) { return (i64)((u64)a * (u64)b); }
INLINE i64 negate_i64(i64 a) { return subtract_i64(0, a); }
INLINE i64 min_i64(i64 a, i64 b) { return a < b ? a : b; }
INLINE i64 max_i64(i64 a, i64 b) { return a > b ? a : b; }
INLINE i32 min_i32(i32 a, i32 b) { return a < b ? a : b; }
INLINE i32 max_i32(i32 a, i32 b) { return a > b ? a : b; }
INLINE i64 abs_i64(i64 a) { return a < 0 ? negate_i64(a) : a; }

INLINE i64 modulo_i64(i64 a, i64 b) {
  if (b > 0 && (b & (b - 1)) == 0)
    return a & (b - 1);
  i64 remainder = b == 0 || b == -1 ? 0 : a % b;
  return remainder != 0 && (remainder ^ b) < 0 ? remainder + b : remainder;
}

INLINE i64 floor_divide_i64(i64 a, i64 b) {
  if (b == 0 || b == -1)
    return multiply_i64(a, b);
  return a / b - (a % b != 0 && (a ^ b) < 0);
}

INLINE i64 power_i64(i64 base, i64 exponent) {
  i64 result = exponent >= 0;
  for (; exponent > 0; exponent >>= 1, base = multiply_i64(base, base))
    result = exponent & 1 ? multiply_i64(result, base) : result;
  return result;
}

// For values that are not negative. A GPU divides 32 bits several times faster than 64.
INLINE i64 quotient(i64 a, i64 b) { return (a | b) >> 32 ? a / b : (i64)((u32)a / (u32)b); }

// ---- Indices. An empty axis gives an index that is not used.

INLINE bool is_within(i64 at, i64 extent) { return (u64)at < (u64)extent; }
INLINE i64 clamp_index(i64 at, i64 extent) { return max_i64(0, min_i64(at, extent - 1)); }

OUT_OF_LINE i64 wrap_far(i64 at, i64 period) { return modulo_i64(at, period); }

INLINE i64 wrap_index(i64 at, i64 extent) {
  i64 near = at < 0 ? at + extent : at >= extent ? at - extent : at;
  return is_within(near, extent) ? near : wrap_far(at, extent);
}

INLINE i64 mirror_index(i64 at, i64 extent) {
  i64 period = max_i64(2 * extent - 2, 1), wrapped = wrap_index(at, period);
  return wrapped < extent ? wrapped : period - wrapped;
}

// A cell's place among a sparse matrix's entries, or -1.
INLINE i32 entry_at(const i32 *starts, const i32 *columns, i64 row, i64 column) {
  i32 low = starts[row], end = starts[row + 1];
  for (i32 high = end; low < high;) {
    i32 middle = low + (high - low) / 2;
    if (columns[middle] < column)
      low = middle + 1;
    else
      high = middle;
  }
  return low < end && columns[low] == column ? low : -1;
}

// ---- Reals

// A CPU kernel that works on several cells at once defines OVERLAPS_CELLS, and gets no branch to mispredict
// or to keep it from vectors: a NaN's bits, joined to any others, are a NaN. Where each cell waits for the
// last, that form's longer latency would cost as much.
#ifndef OVERLAPS_CELLS
#define BETTER(T, Bits, a, BEATS, b) return (a BEATS b) | (a != a) ? a : b
#else
#define BETTER(T, Bits, a, BEATS, b)                                                                         \
  return T##_from_bits(T##_bits(a BEATS b ? a : b) | (T##_bits(a) & -(Bits)(a != a)))
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
INLINE f32 min_f32(f32 a, f32 b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
INLINE f32 max_f32(f32 a, f32 b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#else
INLINE f32 min_f32(f32 a, f32 b) { BETTER(f32, u32, a, <, b); }
INLINE f32 max_f32(f32 a, f32 b) { BETTER(f32, u32, a, >, b); }
#endif
INLINE f64 min_f64(f64 a, f64 b) { BETTER(f64, u64, a, <, b); }
INLINE f64 max_f64(f64 a, f64 b) { BETTER(f64, u64, a, >, b); }

// For operands that are neither negative nor NaN. Their bits order as integers, and Hopper takes the least of
// three integers in one instruction.
INLINE f32 plain_min_f32(f32 a, f32 b) {
  i32 x = (i32)f32_bits(a), y = (i32)f32_bits(b);
  return f32_from_bits((u32)(x < y ? x : y));
}
INLINE f32 plain_max_f32(f32 a, f32 b) {
  i32 x = (i32)f32_bits(a), y = (i32)f32_bits(b);
  return f32_from_bits((u32)(x > y ? x : y));
}
INLINE f64 plain_min_f64(f64 a, f64 b) { return a < b ? a : b; }
INLINE f64 plain_max_f64(f64 a, f64 b) { return a > b ? a : b; }

// `f` is the suffix of the C library's functions for the type.
#define REAL_ARITHMETIC(T, f)                                                                                \
  INLINE T add_##T(T a, T b) { return a + b; }                                                               \
  INLINE T multiply_##T(T a, T b) { return a * b; }                                                          \
  INLINE T modulo_##T(T a, T b) {                                                                            \
    T remainder = fmod##f(a, b);                                                                             \
    return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;                         \
  }                                                                                                          \
  INLINE T floor_divide_##T(T a, T b) {                                                                      \
    T remainder = fmod##f(a, b);                                                                             \
    return b == 0 ? a / b                                                                                    \
                  : rint##f((a - remainder) / b) - (T)(remainder != 0 && (remainder < 0) != (b < 0));        \
  }                                                                                                          \
  INLINE T logsumexp_##T(T a, T b) {                                                                         \
    return max_##T(a, b) + log1p##f(exp##f(a == b ? 0 : -fabs##f(a - b)));                                   \
  }                                                                                                          \
  /* A sum of exponentials, as exp(top) * sum. */                                                            \
  typedef struct {                                                                                           \
    T top, sum;                                                                                              \
  } Scaled_##T;                                                                                              \
  INLINE Scaled_##T scaled_##T(T top, T sum) {                                                               \
    Scaled_##T made = {top, sum};                                                                            \
    return made;                                                                                             \
  }                                                                                                          \
  INLINE Scaled_##T add_scaled_##T(Scaled_##T a, Scaled_##T b) {                                             \
    T ratio = exp##f(a.top == b.top ? 0 : -fabs##f(a.top - b.top));                                          \
    return a.top > b.top ? scaled_##T(a.top, fma##f(b.sum, ratio, a.sum))                                    \
                         : scaled_##T(b.top, fma##f(a.sum, ratio, b.sum));                                   \
  }

REAL_ARITHMETIC(f32, f)
REAL_ARITHMETIC(f64, )

// ---- Arg folds. The key of an empty one is LARGEST_I64. NaN wins, and then the lower key.

#define BEST_OF(name, T, BEATS)                                                                              \
  INLINE Best_##T name##_##T(Best_##T a, Best_##T b) {                                                       \
    bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;                                       \
    bool is_tie = (a.value == b.value) | (a_is_nan & b_is_nan);                                              \
    return (is_tie ? b.key < a.key : b_is_nan | (b.value BEATS a.value)) ? b : a;                            \
  }

#define ARG_FOLDS(T)                                                                                         \
  typedef struct {                                                                                           \
    T value;                                                                                                 \
    i64 key;                                                                                                 \
  } Best_##T;                                                                                                \
  INLINE Best_##T best_##T(T value, i64 key) {                                                               \
    Best_##T made = {value, key};                                                                            \
    return made;                                                                                             \
  }                                                                                                          \
  BEST_OF(least, T, <)                                                                                       \
  BEST_OF(greatest, T, >)

ARG_FOLDS(i64)
ARG_FOLDS(f32)
ARG_FOLDS(f64)
