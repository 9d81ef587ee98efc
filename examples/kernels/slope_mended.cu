// Differences of neighbours. The last cell has no neighbour, and gets 0.
extern "C" __global__ void slope(const double *x, double *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = i + 1 < n ? x[i + 1] - x[i] : 0;
}
