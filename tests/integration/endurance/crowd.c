#include "crowd.h"

#include <poll.h>
#include <stdlib.h>
#include <time.h>

enum { TURN_MS = 5, PATIENCE_SECONDS = 120 };

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

Crowd crowd_gather(const TestDaemon *daemon, int count) {
  Crowd crowd = {.count = count, .work = WORK_KINDS};
  for (int i = 0; i < count; i++) {
    crowd.callers[i] = caller_open(daemon, (unsigned)i);
    caller_do(crowd.callers[i], WORK_PUT);
  }
  for (Work work = 0; work < WORK_KINDS; work++) // so that the kernels are compiled
    caller_do(crowd.callers[0], work);
  crowd.last_result = seconds_now();
  return crowd;
}

void crowd_disperse(Crowd *crowd) {
  crowd_rest(crowd);
  while (crowd->count > 0)
    caller_close(crowd->callers[--crowd->count]);
}

// The slow kinds are rarer.
static Work choose(const Crowd *crowd, Caller *caller) {
  Work work = crowd->work;
  for (bool again = work == WORK_KINDS; again;) {
    work = (Work)(rand_r(&caller->seed) % WORK_KINDS);
    again =
        (work == WORK_TIMEOUT || work == WORK_COLUMNS || work == WORK_PUT) && rand_r(&caller->seed) % 8 != 0;
  }
  return work;
}

static void take_answer(Crowd *crowd, Caller *caller) {
  const GmMessage *reply = test_wait(caller->client, caller->id);
  bool needed_a_worker = gm_get(reply->result, "run") != NULL;
  caller_check(caller, reply);
  crowd->answers++;
  if (!needed_a_worker)
    return;
  double now = seconds_now();
  if (now - crowd->last_result > crowd->longest_wait)
    crowd->longest_wait = now - crowd->last_result;
  crowd->last_result = now;
}

bool crowd_turn(Crowd *crowd, const TestClient *watched) {
  struct pollfd sockets[MOST_CALLERS + 1] = {{watched ? test_client_socket(watched) : -1, POLLIN}};
  for (int i = 0; i < crowd->count; i++) {
    Caller *caller = crowd->callers[i];
    if (!caller->id)
      caller_send(caller, choose(crowd, caller));
    sockets[i + 1] = (struct pollfd){test_client_socket(caller->client), POLLIN};
  }
  assert_true(poll(sockets, (nfds_t)crowd->count + 1, TURN_MS) >= 0);
  for (int i = 0; i < crowd->count; i++)
    if (sockets[i + 1].revents)
      take_answer(crowd, crowd->callers[i]);
  if (crowd->work == WORK_KINDS && seconds_now() - crowd->last_result > PATIENCE_SECONDS)
    fail_msg("no job has been answered for %d s", PATIENCE_SECONDS);
  return sockets[0].revents != 0;
}

void crowd_work(Crowd *crowd, int64_t answers) {
  for (int64_t enough = crowd->answers + answers; crowd->answers < enough;)
    crowd_turn(crowd, NULL);
}

void crowd_rest(Crowd *crowd) {
  for (int i = 0; i < crowd->count; i++)
    if (crowd->callers[i]->id)
      take_answer(crowd, crowd->callers[i]);
}
