#include "gpu/cpu/barrier.h"

#include <sched.h>
#include <time.h>

enum { SPINS = 20000, YIELDS = 2000, NAP_NANOSECONDS = 100000 };

// A thread that keeps the others waiting long may need their processors.
static void bide(int tries) {
  if (tries > SPINS + YIELDS)
    nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
  else if (tries > SPINS)
    sched_yield();
}

void barrier_wait(Barrier *barrier, int threads) {
  unsigned round = atomic_load(&barrier->round);
  if (atomic_fetch_add(&barrier->arrived, 1) == threads - 1) {
    atomic_store(&barrier->arrived, 0);
    atomic_store(&barrier->round, round + 1);
    return;
  }
  for (int tries = 0; atomic_load(&barrier->round) == round; tries += tries <= SPINS + YIELDS)
    bide(tries);
}
