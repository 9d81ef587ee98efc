// Times argmin through libgpumat, whose clock is free of Python's overhead. Every inline answer is checked.
//
//   bench_round_trip SOCKET DEVICE NAME           of a kept array: prints the index and the median seconds
//   bench_round_trip SOCKET DEVICE                of 4 KiB inline: prints the median and 99th percentile
//   bench_round_trip SOCKET DEVICE CLIENTS DEPTH  the same, pipelined: prints the jobs answered each second
#include "gpumat.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { KEPT_REPEATS = 201, INLINE_REPEATS = 5001, CELLS = 1024, MOST_CLIENTS = 1024, MOST_DEPTH = 1024 };

typedef struct {
  const char *socket, *device, *name;
  int depth;
  atomic_bool stop;
  atomic_long answered;
} Bench;

typedef struct {
  const Bench *bench;
  GpumatClient *client;
  unsigned seed;
  float cells[CELLS];
} Caller;

typedef struct {
  uint32_t id;
  int64_t index; // the right answer, or -1 if it is not known
} Sent;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void require(bool holds, const char *complaint) {
  if (holds)
    return;
  fprintf(stderr, "%s\n", complaint);
  _Exit(1);
}

static void connect_caller(Caller *caller, const Bench *bench) {
  GpumatError error;
  *caller = (Caller){bench, gpumat_connect(bench->socket, 0, &error), (unsigned)(1e6 * now()) | 1};
  require(caller->client, error.message);
  for (int i = 0; i < CELLS; i++)
    caller->cells[i] = i % 7 ? (float)(1 + rand_r(&caller->seed) % 1000) : -1;
}

// Each inline job has its least cell in a place of its own.
static Sent send_job(Caller *caller) {
  GpumatError error;
  GpumatRequest *request = gpumat_request(caller->client, "argmin");
  int64_t index = -1;
  if (caller->bench->name) {
    gpumat_add_kept(request, "x", caller->bench->name);
  } else {
    index = rand_r(&caller->seed) % CELLS;
    float usual = caller->cells[index];
    caller->cells[index] = 0.5f;
    gpumat_add_array(request, "x", &(GpumatArray){"float32", 1, {CELLS}, caller->cells});
    caller->cells[index] = usual;
  }
  gpumat_add_integer(request, "skip", -1);
  gpumat_add_text(request, "device", caller->bench->device);
  Sent sent = {gpumat_send(request, &error), index};
  require(sent.id, error.message);
  return sent;
}

static int64_t await_job(Caller *caller, Sent sent) {
  GpumatError error;
  GpumatReply *reply = gpumat_wait(caller->client, sent.id, &error);
  require(reply, error.message);
  int64_t index = gpumat_integer(gpumat_get(gpumat_result(reply), "index"), -1);
  gpumat_reply_free(reply);
  require(sent.index < 0 || index == sent.index, "an answer was wrong");
  return index;
}

static void time_one_by_one(const Bench *bench) {
  Caller caller;
  connect_caller(&caller, bench);
  double seconds[INLINE_REPEATS];
  int repeats = bench->name ? KEPT_REPEATS : INLINE_REPEATS;
  int64_t index = -1;
  for (int i = 0; i < repeats; i++) {
    double start = now();
    index = await_job(&caller, send_job(&caller));
    seconds[i] = now() - start;
  }
  gpumat_close(caller.client);
  qsort(seconds, (size_t)repeats, sizeof *seconds, ascending);
  if (bench->name)
    printf("%lld %g\n", (long long)index, seconds[repeats / 2]);
  else
    printf("%g %g\n", seconds[repeats / 2], seconds[repeats - repeats / 100]);
}

static void *keep_pipeline_full(void *argument) {
  Bench *bench = argument;
  Caller caller;
  connect_caller(&caller, bench);
  Sent sent[MOST_DEPTH] = {{0}};
  for (int i = 0; !bench->stop; i = (i + 1) % bench->depth) {
    if (sent[i].id) {
      await_job(&caller, sent[i]);
      bench->answered++;
    }
    sent[i] = send_job(&caller);
  }
  gpumat_close(caller.client);
  return NULL;
}

static void time_pipelines(Bench *bench, int clients) {
  static const struct timespec warming = {.tv_nsec = 300000000}, timed = {.tv_sec = 1};
  require(clients > 0 && clients <= MOST_CLIENTS && bench->depth > 0 && bench->depth <= MOST_DEPTH,
          "CLIENTS and DEPTH go from 1 to 1024");
  pthread_t threads[MOST_CLIENTS];
  for (int i = 0; i < clients; i++)
    require(pthread_create(&threads[i], NULL, keep_pipeline_full, bench) == 0, "cannot start a client");
  nanosleep(&warming, NULL);
  double start = now();
  long before = bench->answered;
  nanosleep(&timed, NULL);
  printf("%g\n", (double)(bench->answered - before) / (now() - start));
  bench->stop = true;
  for (int i = 0; i < clients; i++)
    pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
  require(argc >= 3 && argc <= 5, "usage: bench_round_trip SOCKET DEVICE [NAME | CLIENTS DEPTH]");
  Bench bench = {argv[1], argv[2], argc == 4 ? argv[3] : NULL};
  if (argc == 5) {
    bench.depth = (int)strtol(argv[4], NULL, 10);
    time_pipelines(&bench, (int)strtol(argv[3], NULL, 10));
  } else {
    time_one_by_one(&bench);
  }
  return 0;
}
