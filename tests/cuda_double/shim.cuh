// Makes CUDA C++ compile for the host, after simulator.h. It includes nothing, so that compiling is quick.

extern "C" {
const Simulator *sim_host;
}

#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local // a block has a host thread to itself

#define threadIdx (sim_host->place()->thread)
#define blockIdx (sim_host->place()->block)
#define blockDim (sim_host->place()->block_size)
#define gridDim (sim_host->place()->grid_size)

#define SIM static inline
#define SIM_LINE int line = __builtin_LINE()

typedef unsigned long size_t;
static constexpr int warpSize = 32;

static thread_local volatile char sim_shared_mark; // touching it allocates all of the library's shared memory

extern "C" int printf(const char *, ...);

template <auto KERNEL, typename Indices, typename... Params> struct SimCall;
template <size_t... AT> struct SimIndices;
template <auto KERNEL, size_t... AT, typename... Params>
struct SimCall<KERNEL, SimIndices<AT...>, Params...> {
  static void run(void *const *args) { KERNEL(*(const Params *)args[AT]...); }
};

template <auto KERNEL, typename... Params> constexpr SimEntry sim_entry_of(void (*)(Params...)) {
  return {SimCall<KERNEL, SimIndices<__integer_pack(sizeof...(Params))...>, Params...>::run,
          sizeof...(Params),
          {sizeof(Params)...},
          [] { sim_shared_mark = 0; }};
}
#define SIM_ENTRY(kernel) extern "C" const SimEntry sim_entry_##kernel = sim_entry_of<kernel>(kernel);

#define SIM_VECTORS(name, Element)                                                                           \
  struct alignas(2 * sizeof(Element)) name##2 {                                                              \
    Element x, y;                                                                                            \
  };                                                                                                         \
  struct alignas(16) name##4 {                                                                               \
    Element x, y, z, w;                                                                                      \
  };                                                                                                         \
  SIM name##2 make_##name##2(Element x, Element y) { return {x, y}; }                                        \
  SIM name##4 make_##name##4(Element x, Element y, Element z, Element w) { return {x, y, z, w}; }
SIM_VECTORS(int, int)
SIM_VECTORS(uint, unsigned)
SIM_VECTORS(float, float)
SIM_VECTORS(double, double)
SIM_VECTORS(longlong, long long)
SIM_VECTORS(ulonglong, unsigned long long)

template <typename To, typename From> SIM To sim_bits(From from) {
  To to = To();
  __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// ---- Barriers and waits

SIM void __syncthreads(SIM_LINE) { sim_host->barrier(0, line); }
SIM int __syncthreads_count(int vote, SIM_LINE) { return sim_host->barrier(vote, line); }
SIM int __syncthreads_or(int vote, SIM_LINE) { return sim_host->barrier(vote, line) > 0; }
SIM int __syncthreads_and(int vote, SIM_LINE) { return sim_host->barrier(!vote, line) == 0; }
SIM void __syncwarp(unsigned mask = ~0u, SIM_LINE) { sim_host->collective(SIM_SYNC, mask, 0, 0, line); }
SIM void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
SIM void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
SIM void __threadfence_block() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

// Kernels are not instrumented, so ThreadSanitizer must be told of a word that the host waits for.
extern "C" void __tsan_release(void *) __attribute__((weak));
SIM void __stwt(unsigned *word, unsigned value) {
  if (__tsan_release)
    __tsan_release(word);
  __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

SIM void __nanosleep(unsigned) { sim_host->pause(); }
SIM void __trap(SIM_LINE) { sim_host->trap(line); }

// ---- Warps

// `source` is the lane to read, given this lane and the first of its segment.
#define SIM_SHUFFLE_AS(name, source)                                                                         \
  template <typename T> SIM auto name(unsigned mask, T value, int by, int width = 32, SIM_LINE) {            \
    int lane = threadIdx.x % 32, first = lane & -width;                                                      \
    return sim_bits<decltype(+value)>(                                                                       \
        sim_host->collective(SIM_SHUFFLE, mask, sim_bits<long long>(+value), source, line));                 \
  }
SIM_SHUFFLE_AS(__shfl_sync, first + (by & (width - 1)))
SIM_SHUFFLE_AS(__shfl_up_sync, lane - (by & 31) >= first ? lane - (by & 31) : lane)
SIM_SHUFFLE_AS(__shfl_down_sync, lane + (by & 31) < first + width ? lane + (by & 31) : lane)
SIM_SHUFFLE_AS(__shfl_xor_sync, (lane ^ (by & 31)) < first + width ? lane ^ (by & 31) : lane)

SIM unsigned __ballot_sync(unsigned mask, int vote, SIM_LINE) {
  return sim_host->collective(SIM_BALLOT, mask, vote, 0, line);
}
SIM int __any_sync(unsigned mask, int vote, SIM_LINE) { return __ballot_sync(mask, vote, line) != 0; }
SIM int __all_sync(unsigned mask, int vote, SIM_LINE) { return __ballot_sync(mask, !vote, line) == 0; }

#define SIM_REDUCE_AS(name, kind)                                                                            \
  SIM int name(unsigned mask, int value, SIM_LINE) {                                                         \
    return sim_host->collective(kind, mask, value, 0, line);                                                 \
  }                                                                                                          \
  SIM unsigned name(unsigned mask, unsigned value, SIM_LINE) {                                               \
    return sim_host->collective(kind, mask, value, 0, line);                                                 \
  }
SIM_REDUCE_AS(__reduce_min_sync, SIM_MIN)
SIM_REDUCE_AS(__reduce_max_sync, SIM_MAX)
SIM_REDUCE_AS(__reduce_add_sync, SIM_ADD)

// ---- Memory

template <typename T> struct SimSame { typedef T Type; };

#define SIM_ATOMIC_AS(name, updated)                                                                         \
  template <typename T> SIM T name(T *address, typename SimSame<T>::Type value) {                            \
    T old = __atomic_load_n(address, __ATOMIC_RELAXED);                                                      \
    while (!__atomic_compare_exchange_n(address, &old, updated, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))   \
      continue;                                                                                              \
    return old;                                                                                              \
  }
SIM_ATOMIC_AS(atomicAdd, old + value)
SIM_ATOMIC_AS(atomicSub, old - value)
SIM_ATOMIC_AS(atomicMin, value < old ? value : old)
SIM_ATOMIC_AS(atomicMax, value > old ? value : old)
SIM_ATOMIC_AS(atomicOr, old | value)
SIM_ATOMIC_AS(atomicAnd, old &value)
SIM_ATOMIC_AS(atomicExch, value)

template <typename T>
SIM T atomicCAS(T *address, typename SimSame<T>::Type expected, typename SimSame<T>::Type value) {
  __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  return expected;
}

// The host would forgive a misaligned load, which the GPU does not.
#define SIM_LOAD_AS(name)                                                                                    \
  template <typename T> SIM T name(const T *address, SIM_LINE) {                                             \
    if ((size_t)address % alignof(T))                                                                        \
      __trap(line);                                                                                          \
    return *address;                                                                                         \
  }
SIM_LOAD_AS(__ldg)
SIM_LOAD_AS(__ldca)
SIM_LOAD_AS(__ldcg)
SIM_LOAD_AS(__ldcs)
SIM_LOAD_AS(__ldcv)
template <typename T> SIM void __stcg(T *address, typename SimSame<T>::Type value) { *address = value; }
template <typename T> SIM void __stcs(T *address, typename SimSame<T>::Type value) { *address = value; }

// ---- Bits and integers

SIM float __uint_as_float(unsigned bits) { return sim_bits<float>(bits); }
SIM float __int_as_float(int bits) { return sim_bits<float>(bits); }
SIM unsigned __float_as_uint(float value) { return sim_bits<unsigned>(value); }
SIM int __float_as_int(float value) { return sim_bits<int>(value); }
SIM double __longlong_as_double(long long bits) { return sim_bits<double>(bits); }
SIM long long __double_as_longlong(double value) { return sim_bits<long long>(value); }
SIM int __double2loint(double value) { return sim_bits<int2>(value).x; }
SIM int __double2hiint(double value) { return sim_bits<int2>(value).y; }
SIM double __hiloint2double(int high, int low) { return sim_bits<double>(int2{low, high}); }
SIM int __popc(unsigned bits) { return __builtin_popcount(bits); }
SIM int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
SIM int __ffs(int bits) { return __builtin_ffs(bits); }
SIM int __ffsll(long long bits) { return __builtin_ffsll(bits); }
SIM int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
SIM int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
SIM unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
SIM unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

// As on the GPU, a NaN loses.
template <typename A, typename B> SIM auto min(A a, B b) -> decltype(a + b) {
  return b < a || a != a ? b : a;
}
template <typename A, typename B> SIM auto max(A a, B b) -> decltype(a + b) {
  return b > a || a != a ? b : a;
}
SIM int __vimin3_s32(int a, int b, int c) { return min(min(a, b), c); }
SIM int __vimax3_s32(int a, int b, int c) { return max(max(a, b), c); }
SIM int __viaddmin_s32(int a, int b, int c) { return min(a + b, c); }
SIM int __viaddmax_s32(int a, int b, int c) { return max(a + b, c); }
SIM int abs(int a) { return a < 0 ? -a : a; }
SIM long long abs(long long a) { return a < 0 ? -a : a; }
SIM long long llabs(long long a) { return abs(a); }

// ---- Mathematics: C's two names for each function, and the overload for float that CUDA adds

#define SIM_MATH(name, floats, doubles, arguments)                                                           \
  extern "C" float name##f floats noexcept;                                                                  \
  extern "C" double name doubles noexcept;                                                                   \
  SIM float name floats { return name##f arguments; }
#define SIM_MATH1(name) SIM_MATH(name, (float a), (double a), (a))
#define SIM_MATH2(name) SIM_MATH(name, (float a, float b), (double a, double b), (a, b))
// clang-format off
SIM_MATH1(fabs) SIM_MATH1(sqrt) SIM_MATH1(cbrt) SIM_MATH1(exp) SIM_MATH1(exp2) SIM_MATH1(expm1) SIM_MATH1(log)
SIM_MATH1(log2) SIM_MATH1(log10) SIM_MATH1(log1p) SIM_MATH1(sin) SIM_MATH1(cos) SIM_MATH1(tan) SIM_MATH1(asin)
SIM_MATH1(acos) SIM_MATH1(atan) SIM_MATH1(sinh) SIM_MATH1(cosh) SIM_MATH1(tanh) SIM_MATH1(erf) SIM_MATH1(erfc)
SIM_MATH1(floor) SIM_MATH1(ceil) SIM_MATH1(trunc) SIM_MATH1(round) SIM_MATH1(rint) SIM_MATH1(nearbyint)
SIM_MATH2(pow) SIM_MATH2(atan2) SIM_MATH2(fmod) SIM_MATH2(fmin) SIM_MATH2(fmax) SIM_MATH2(copysign) SIM_MATH2(hypot)
SIM_MATH(fma, (float a, float b, float c), (double a, double b, double c), (a, b, c))
template <typename T> SIM bool isnan(T a) { return a != a; }
template <typename T> SIM bool isinf(T a) { return __builtin_isinf(a); }
template <typename T> SIM bool isfinite(T a) { return __builtin_isfinite(a); }
template <typename T> SIM bool signbit(T a) { return __builtin_signbit(a); }
// clang-format on

#line 1 "kernel.cu"
