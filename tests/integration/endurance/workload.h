// Jobs of every kind on random data, each with its answer from a plain loop.
#ifndef GPUMAT_TESTS_ENDURANCE_WORKLOAD_H
#define GPUMAT_TESTS_ENDURANCE_WORKLOAD_H

#include "fixture.h"

typedef enum {
  WORK_SUM,
  WORK_ARGMIN,
  WORK_COLUMNS, // its input and its result are large enough to travel by descriptor
  WORK_PUT,
  WORK_KEPT,
  WORK_ITERATE,
  WORK_WAVEFRONT,
  WORK_DTW,
  WORK_PIECES,
  WORK_OUT_OF_BOUNDS,
  WORK_BAD_FORMULA,
  WORK_TIMEOUT,
  WORK_KINDS,
  WORK_WINDOWS, // not for a crowd, since it leaves a buffer registered
  WORK_FDTD     // nor this, which would add a compile to each
} Work;

enum { MOST_ANSWERS = 40000 };

// One client, with at most one request out.
typedef struct {
  TestClient *client;
  unsigned seed;
  char name[16]; // of its kept array
  double kept_sum;
  int64_t buffer; // that it last registered, or 0
  uint64_t id;
  GmCode code; // expected, as are the values
  const char *key;
  int count;
  double values[MOST_ANSWERS];
} Caller;

Caller *caller_open(const TestDaemon *daemon, unsigned number);
void caller_close(Caller *caller);

const char *work_name(Work work);
void caller_send(Caller *caller, Work work);
void caller_check(Caller *caller, const GmMessage *reply);
void caller_do(Caller *caller, Work work); // both

#endif
