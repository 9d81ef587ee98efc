// The least cell of x, for blocks of 256 threads. `best` starts as (inf, -1) and ends as (value, index).
// Two faults: threads past the end of x skip the first barrier, and blocks race to update `best`.
extern "C" __global__ void argmin(const double *x, double *best, int n) {
  __shared__ int at[256];
  int t = threadIdx.x, i = blockIdx.x * 256 + t;
  if (i < n) {
    at[t] = i;
    __syncthreads();
  }
  for (int half = 1; half < 256; half *= 2) {
    if (t % (2 * half) == 0 && i + half < n && x[at[t + half]] < x[at[t]])
      at[t] = at[t + half];
    __syncthreads();
  }
  if (t == 0 && x[at[0]] < best[0]) {
    best[0] = x[at[0]];
    best[1] = at[0];
  }
}
