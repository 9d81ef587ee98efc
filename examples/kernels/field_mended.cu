// A wave on a line of 256 cells, in one block. A barrier parts the update of h from that of e.
extern "C" __global__ void field(double *wave, int steps) {
  __shared__ double e[256], h[256];
  int i = threadIdx.x;
  e[i] = wave[i];
  h[i] = 0;
  for (int step = 0; step < steps; step++) {
    __syncthreads();
    if (i < 255)
      h[i] -= (e[i + 1] - e[i]) / 2;
    __syncthreads();
    if (i > 0)
      e[i] -= (h[i] - h[i - 1]) / 2;
  }
  wave[i] = e[i];
}
