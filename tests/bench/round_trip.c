// Times argmin of a kept array through libgpumat, whose clock is free of Python's overhead.
// Usage: bench_round_trip SOCKET DEVICE NAME. Prints the index and the median seconds.
#include "gpumat.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { REPEATS = 201 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool argmin(GpumatClient *client, const char *device, const char *name, int64_t *index,
                   GpumatError *error) {
  GpumatRequest *request = gpumat_request(client, "argmin");
  gpumat_add_kept(request, "x", name);
  gpumat_add_integer(request, "skip", -1);
  gpumat_add_text(request, "device", device);
  GpumatReply *reply = gpumat_call(request, error);
  if (!reply)
    return false;
  *index = gpumat_integer(gpumat_get(gpumat_result(reply), "index"), -1);
  gpumat_reply_free(reply);
  return true;
}

int main(int argc, char **argv) {
  GpumatError error = {.message = "usage: bench_round_trip SOCKET DEVICE NAME"};
  GpumatClient *client = argc == 4 ? gpumat_connect(argv[1], 0, &error) : NULL;
  double seconds[REPEATS];
  int64_t index = -1;
  bool ok = client != NULL;
  for (int i = 0; ok && i < REPEATS; i++) {
    double start = now();
    ok = argmin(client, argv[2], argv[3], &index, &error);
    seconds[i] = now() - start;
  }
  gpumat_close(client);
  if (!ok) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  qsort(seconds, REPEATS, sizeof *seconds, ascending);
  printf("%lld %g\n", (long long)index, seconds[REPEATS / 2]);
  return 0;
}
