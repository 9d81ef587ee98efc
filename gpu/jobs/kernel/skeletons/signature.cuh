// Follows a user's source. One thread of this kernel describes the parameters of GPUMAT_ENTRY, so that a
// wrong argument is refused rather than reinterpreted.

// A pointer may be to an incomplete type, or to void.
template <typename T> struct GpumatNumber { static constexpr int kind = GPUMAT_OTHER, bytes = 0; };
template <typename T> struct GpumatNumber<const T> : GpumatNumber<T> {};
template <typename T> struct GpumatNumber<volatile T> : GpumatNumber<T> {};
template <typename T> struct GpumatNumber<const volatile T> : GpumatNumber<T> {};

#define GPUMAT_NUMBER(T, KIND)                                                                               \
  template <> struct GpumatNumber<T> { static constexpr int kind = KIND, bytes = sizeof(T); };
GPUMAT_NUMBER(bool, GPUMAT_BOOLEAN)
GPUMAT_NUMBER(char, GPUMAT_SIGNED)
GPUMAT_NUMBER(signed char, GPUMAT_SIGNED)
GPUMAT_NUMBER(short, GPUMAT_SIGNED)
GPUMAT_NUMBER(int, GPUMAT_SIGNED)
GPUMAT_NUMBER(long, GPUMAT_SIGNED)
GPUMAT_NUMBER(long long, GPUMAT_SIGNED)
GPUMAT_NUMBER(unsigned char, GPUMAT_UNSIGNED)
GPUMAT_NUMBER(unsigned short, GPUMAT_UNSIGNED)
GPUMAT_NUMBER(unsigned, GPUMAT_UNSIGNED)
GPUMAT_NUMBER(unsigned long, GPUMAT_UNSIGNED)
GPUMAT_NUMBER(unsigned long long, GPUMAT_UNSIGNED)
GPUMAT_NUMBER(float, GPUMAT_FLOATING)
GPUMAT_NUMBER(double, GPUMAT_FLOATING)

template <typename T> struct GpumatType {
  static constexpr int is_pointer = 0, kind = GpumatNumber<T>::kind, bytes = sizeof(T);
};
template <typename T> struct GpumatType<T *> : GpumatNumber<T> { static constexpr int is_pointer = 1; };

template <typename... T> __device__ void gpumat_describe(GpumatSignature *gpumat_out, void (*)(T...)) {
  gpumat_out->count = 0;
  ((gpumat_out->parameters[gpumat_out->count++ % GPUMAT_MOST_PARAMETERS] = {GpumatType<T>::is_pointer,
                                                                            GpumatType<T>::kind,
                                                                            GpumatType<T>::bytes}),
   ...);
}

extern "C" __global__ void gpumat_signature(GpumatSignature *gpumat_out) {
  gpumat_describe(gpumat_out, (decltype(&GPUMAT_ENTRY))nullptr);
}
