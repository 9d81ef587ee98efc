// Differences of neighbours. The fault: the last thread reads x[n], one past the end.
extern "C" __global__ void slope(const double *x, double *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = x[i + 1] - x[i];
}
