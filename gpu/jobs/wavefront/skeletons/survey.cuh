// Looks for negative and non-finite elements. Threads only read, and then set bits in one word.
// The plan defines Bits, an unsigned integer as wide as the elements.

extern "C" __global__ void survey(const Survey args) {
  const Bits sign = (Bits)1 << (8 * sizeof(Bits) - 1),
             infinity = sizeof(Bits) == 4 ? 0x7f800000 : (Bits)0x7ff0000000000000ULL;
  int findings = 0;
  for (i64 at = (i64)blockIdx.x * blockDim.x + threadIdx.x; at < args.count;
       at += (i64)gridDim.x * blockDim.x) {
    Bits bits = ((const Bits *)args.data)[at];
    findings |= (bits & sign ? HAS_NEGATIVE : 0) | ((bits & ~sign) >= infinity ? HAS_NON_FINITE : 0);
  }
  if (findings & ~*(volatile int *)args.findings)
    atomicOr(args.findings, findings);
}
