// Counts of the jobs that have ended, for each user id and for all together. They outlive a user's
// connections.
#ifndef GPUMAT_DAEMON_TALLY_H
#define GPUMAT_DAEMON_TALLY_H

#include "daemon/request.h"

typedef enum { STAGE_QUEUE, STAGE_COMPILE, STAGE_COPY, STAGE_KERNEL, STAGE_COUNT } Stage;
typedef enum { CACHE_MEMORY, CACHE_DISK, CACHE_MISS, CACHE_ANSWER_COUNT } CacheAnswer;
enum { BUCKET_COUNT = 16 };

extern const int64_t tally_bounds_us[BUCKET_COUNT];
extern const char *const tally_cache_answers[CACHE_ANSWER_COUNT]; // as in a result's `run.cache`

typedef struct {
  int64_t buckets[BUCKET_COUNT + 1]; // each counts its own range only; the last has no upper bound
  int64_t sum_us;
} Histogram;

typedef struct {
  List node;
  const GmMethod *method;
  int64_t outcomes[GM_CODE_COUNT];
  // These count only the jobs that succeeded.
  Histogram stages[STAGE_COUNT];
  int64_t cache[CACHE_ANSWER_COUNT];
} MethodTally;

void tally_request(const Request *request); // as it ends, with its `outcome` set
void tally_refusal(const User *user, const GmMethod *method, GmCode code);

// A list of MethodTally, for a user or for TALLY_EVERYONE. NULL if nothing has been counted.
#define TALLY_EVERYONE ((uid_t)-1)
const List *tally_of(const Daemon *daemon, uid_t uid);

void tally_free_all(Daemon *daemon);

#endif
