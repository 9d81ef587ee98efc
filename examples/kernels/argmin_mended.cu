// The least cell of x, for blocks of 256 threads. `best` starts as (inf, -1) and ends as (value, index).
// Every thread reaches every barrier, blocks take turns at `best`, and a tie goes to the lower index.
__device__ int lock;

extern "C" __global__ void argmin(const double *x, volatile double *best, int n) {
  __shared__ int at[256];
  int t = threadIdx.x;
  at[t] = min(blockIdx.x * 256 + t, n - 1);
  __syncthreads();
  for (int half = 1; half < 256; half *= 2) {
    if (t % (2 * half) == 0 && x[at[t + half]] < x[at[t]])
      at[t] = at[t + half];
    __syncthreads();
  }
  if (t != 0)
    return;
  while (atomicCAS(&lock, 0, 1) != 0)
    continue;
  __threadfence();
  if (x[at[0]] < best[0] || (x[at[0]] == best[0] && at[0] < best[1])) {
    best[0] = x[at[0]];
    best[1] = at[0];
  }
  __threadfence();
  atomicExch(&lock, 0);
}
