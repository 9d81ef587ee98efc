// Finds an array's least and greatest element. Threads only read; each warp then offers its two to atomics,
// whose result does not depend on their order. The plan defines Element, an integer type.

enum { AT_ONCE = 16 / sizeof(Element) };

typedef struct __align__(16) {
  Element of[AT_ONCE];
}
Elements;

INLINE void look_at(Element element, Element mask, Element *least, Element *greatest) {
  *least = element < *least ? element : *least;
  *greatest = (element & mask) > *greatest ? element & mask : *greatest;
}

extern "C" __global__ void survey(const Survey args) {
  const Element *data = (const Element *)args.data, mask = (Element)args.mask;
  const i64 thread = (i64)blockIdx.x * blockDim.x + threadIdx.x, threads = (i64)gridDim.x * blockDim.x;
  const i64 vectors = (u64)data % sizeof(Elements) ? 0 : args.count / AT_ONCE;
  Element least = data[0], greatest = data[0] & mask;
  for (i64 at = thread; at < vectors; at += threads) {
    const Elements elements = ((const Elements *)data)[at];
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++)
      look_at(elements.of[k], mask, &least, &greatest);
  }
  for (i64 at = vectors * AT_ONCE + thread; at < args.count; at += threads)
    look_at(data[at], mask, &least, &greatest);
  i64 low = least, high = greatest;
  for (int distance = 16; distance > 0; distance /= 2) {
    const i64 other_low = __shfl_xor_sync(0xffffffffu, low, distance),
              other_high = __shfl_xor_sync(0xffffffffu, high, distance);
    low = other_low < low ? other_low : low;
    high = other_high > high ? other_high : high;
  }
  if (threadIdx.x % 32 == 0) {
    atomicMin(&args.findings->least, low);
    atomicMax(&args.findings->greatest, high);
  }
}
