// The least cell of x, for up to 4096 blocks of 256 threads. `best` ends as (value, index).
// Every thread reaches every barrier. Each block posts its winner, and the last to finish compares them.
__device__ volatile int winners[4096];
__device__ unsigned finished;

extern "C" __global__ void argmin(const double *x, double *best, int n) {
  __shared__ int at[256];
  int t = threadIdx.x, i = blockIdx.x * 256 + t;
  at[t] = i < n ? i : 0;
  __syncthreads();
  for (int half = 1; half < 256; half *= 2) {
    if (t % (2 * half) == 0 && i + half < n && x[at[t + half]] < x[at[t]])
      at[t] = at[t + half];
    __syncthreads();
  }
  if (t != 0)
    return;
  winners[blockIdx.x] = at[0];
  __threadfence();
  if (atomicAdd(&finished, 1) != gridDim.x - 1)
    return;
  int winner = winners[0];
  for (int block = 1; block < gridDim.x; block++)
    if (x[winners[block]] < x[winner])
      winner = winners[block];
  best[0] = x[winner];
  best[1] = winner;
  finished = 0;
}
