// Several clients that keep a daemon busy, each sending a job as soon as its last is answered.
#ifndef GPUMAT_TESTS_ENDURANCE_CROWD_H
#define GPUMAT_TESTS_ENDURANCE_CROWD_H

#include "workload.h"

enum { MOST_CALLERS = 32 };

typedef struct {
  int count;
  Caller *callers[MOST_CALLERS];
  Work work;                        // WORK_KINDS for a mixture
  int64_t answers;                  // all were right
  double last_result, longest_wait; // for any result that needed a worker
} Crowd;

Crowd crowd_gather(const TestDaemon *daemon, int count);
void crowd_disperse(Crowd *crowd);

// Waits briefly, and serves whoever has an answer. True if `watched`, which may be NULL, can be read.
bool crowd_turn(Crowd *crowd, const TestClient *watched);
void crowd_work(Crowd *crowd, int64_t answers);
void crowd_rest(Crowd *crowd); // until nothing is out

double seconds_now(void);

#endif
