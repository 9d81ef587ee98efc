// Opens every kernel, after status.h, so that cell code reads the same as CUDA C++ and as C. The job's
// source defines ON_GPU as 1 or 0 first. Inline PTX is always guarded by __CUDA_ARCH__.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#if ON_GPU

#define INLINE static __device__ __forceinline__
#define OUT_OF_LINE static __device__ __noinline__
#define RESTRICT __restrict__

// Before Volta, a thread that takes its arguments' address gets its own copy of them.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#undef __grid_constant__
#define __grid_constant__
#endif

INLINE f32 f32_from_bits(u32 bits) { return __uint_as_float(bits); }
INLINE u32 f32_bits(f32 value) { return __float_as_uint(value); }
INLINE f64 f64_from_bits(u64 bits) { return __longlong_as_double((i64)bits); }
INLINE u64 f64_bits(f64 value) { return (u64)__double_as_longlong(value); }

INLINE bool is_stopped(const Status *status) {
  return *(const volatile int *)&status->word != STATUS_RUNNING;
}

// True for the one thread that may describe its fault.
INLINE bool claim_fault(Status *status) {
  return atomicCAS(&status->word, STATUS_RUNNING, STATUS_FAULT) == STATUS_RUNNING;
}

// Every loop that waits for another warp calls this, so that a host simulation can switch threads there.
INLINE void spin_pause(void) {
#ifndef __CUDA_ARCH__
  __nanosleep(0);
#endif
}

#else

#include <math.h>
#include <stdbool.h>

#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline, unused))
#define RESTRICT restrict

#define REINTERPRET(From, To, value)                                                                         \
  ((union {                                                                                                  \
    From from;                                                                                               \
    To to;                                                                                                   \
  }){value})                                                                                                 \
      .to

INLINE f32 f32_from_bits(u32 bits) { return REINTERPRET(u32, f32, bits); }
INLINE u32 f32_bits(f32 value) { return REINTERPRET(f32, u32, value); }
INLINE f64 f64_from_bits(u64 bits) { return REINTERPRET(u64, f64, bits); }
INLINE u64 f64_bits(f64 value) { return REINTERPRET(f64, u64, value); }

INLINE bool is_stopped(const Status *status) {
  return __atomic_load_n(&status->word, __ATOMIC_RELAXED) != STATUS_RUNNING;
}

INLINE bool claim_fault(Status *status) {
  return __sync_bool_compare_and_swap(&status->word, STATUS_RUNNING, STATUS_FAULT);
}

#endif

// Exact, subnormals included: the scaling moves the exponent from half's bias to float's.
INLINE f32 f32_from_half(u16 half) {
  u32 sign = (u32)(half & 0x8000) << 16, rest = (u32)(half & 0x7fff) << 13;
  u32 finite = f32_bits(f32_from_bits(rest) * f32_from_bits(0x77800000));
  return f32_from_bits(sign | (rest >= 0x0f800000 ? rest | 0x7f800000 : finite));
}
