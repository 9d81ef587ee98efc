// Arithmetic on words that hold two signed 16-bit integers, the first item's in the low half. Hopper's
// compiler joins these into instructions that add and compare, or compare three, at once.

INLINE Value pair_of(i32 first, i32 second) { return (Value)((u32)first & 0xffff | (u32)second << 16); }
INLINE Value twice(i32 both) { return pair_of(both, both); }
INLINE i32 half_of(Value pair, int which) { return which ? pair >> 16 : (i16)pair; }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900

#define ON_PAIRS(name, instruction, each)                                                                    \
  INLINE Value name(Value a, Value b) {                                                                      \
    asm(instruction " %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));                                              \
    return a;                                                                                                \
  }

// Byte k of each word, with its sign spread.
INLINE Value pair_of_bytes(u32 first, u32 second, int k) {
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(first) : "r"(first), "r"(second), "r"(0xc480 + 0x1111 * k));
  return (Value)first;
}

#else

#define ON_PAIRS(name, instruction, each)                                                                    \
  INLINE Value name(Value a, Value b) {                                                                      \
    return pair_of(each(half_of(a, 0), half_of(b, 0)), each(half_of(a, 1), half_of(b, 1)));                  \
  }

INLINE i32 add_halves(i32 a, i32 b) { return a + b; }
INLINE i32 max_with_zero(i32 a, i32 b) { return max_i32(0, max_i32(a, b)); }
INLINE Value pair_of_bytes(u32 first, u32 second, int k) {
  return pair_of((i8)(first >> 8 * k), (i8)(second >> 8 * k));
}

#endif

ON_PAIRS(add_pairs, "add.s16x2", add_halves)
ON_PAIRS(min_pairs, "min.s16x2", min_i32)
ON_PAIRS(max_pairs, "max.s16x2", max_i32)
ON_PAIRS(max_pairs_and_zero, "max.s16x2.relu", max_with_zero)
