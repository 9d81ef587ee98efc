// Times CUB's argmin with -1 skipped, and a copy on the device. Prints their median seconds as JSON.
#include <cub/cub.cuh>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

static void check(cudaError_t error) {
  if (error != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorName(error));
    exit(1);
  }
}

struct WithoutMinusOne {
  __host__ __device__ float operator()(float x) const { return x == -1 ? INFINITY : x; }
};

__global__ void fill(float *x, long long count) {
  long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count)
    x[at] = at % 10 ? (float)((unsigned)at * 2654435761U >> 8) : -1;
}

template <class Work> static double median_seconds(Work work) {
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  float milliseconds[31];
  for (float &taken : milliseconds) {
    check(cudaEventRecord(start));
    check(work());
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&taken, start, end));
  }
  std::sort(milliseconds, milliseconds + 31);
  return milliseconds[15] / 1e3;
}

int main(int argc, char **argv) {
  long long count = argc > 1 ? atoll(argv[1]) : 1 << 28, *index;
  float *x, *copy;
  check(cudaMalloc(&x, count * sizeof *x));
  check(cudaMalloc(&copy, count * sizeof *x));
  check(cudaMalloc(&index, sizeof *index));
  fill<<<count / 256 + 1, 256>>>(x, count);
  check(cudaGetLastError());
  void *scratch = nullptr;
  size_t scratch_bytes = 0;
  auto values = thrust::make_transform_iterator(x, WithoutMinusOne());
  auto argmin = [&] { return cub::DeviceReduce::ArgMin(scratch, scratch_bytes, values, copy, index, count); };
  check(argmin());
  check(cudaMalloc(&scratch, scratch_bytes));
  double argmin_seconds = median_seconds(argmin);
  double copy_seconds =
      median_seconds([&] { return cudaMemcpyAsync(copy, x, count * sizeof *x, cudaMemcpyDefault); });
  printf("{\"argmin\": %g, \"copy\": %g}\n", argmin_seconds, copy_seconds);
}
