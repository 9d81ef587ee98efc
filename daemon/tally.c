#include "daemon/tally.h"

#include <stdio.h>
#include <stdlib.h>

// With user namespaces one person has thousands of user ids. The account that was used longest ago starts
// again from zero, as counters may.
enum { MOST_ACCOUNTS = 256 };

const int64_t tally_bounds_us[BUCKET_COUNT] = {10,       30,       100,       300,       1000,    3000,
                                               10000,    30000,    100000,    300000,    1000000, 3000000,
                                               10000000, 30000000, 100000000, 1000000000};

const char *const tally_cache_answers[CACHE_ANSWER_COUNT] = {"memory", "disk", "miss"};

typedef struct {
  List node;
  uid_t uid;
  List methods;
} Account;

typedef struct {
  const GmMethod *method;
  GmCode outcome;
  bool is_timed;
  int64_t stages_us[STAGE_COUNT];
  CacheAnswer cache; // or CACHE_ANSWER_COUNT if it needed no kernel
} Ending;

static Account *find_account(const Daemon *daemon, uid_t uid) {
  LIST_EACH (node, &daemon->tallies) {
    if (OWNER(node, Account, node)->uid == uid)
      return OWNER(node, Account, node);
  }
  return NULL;
}

static void free_account(Account *account) {
  for (List *node; (node = list_pop(&account->methods));)
    free(OWNER(node, MethodTally, node));
  list_remove(&account->node);
  free(account);
}

static Account *get_account(Daemon *daemon, uid_t uid) {
  Account *account = find_account(daemon, uid);
  if (!account) {
    if (list_length(&daemon->tallies) >= MOST_ACCOUNTS)
      free_account(OWNER(daemon->tallies.previous, Account, node));
    if (!(account = malloc(sizeof *account)))
      return NULL;
    account->uid = uid;
    list_init(&account->node);
    list_init(&account->methods);
  }
  list_prepend(&daemon->tallies, &account->node);
  return account;
}

static MethodTally *get_method(Account *account, const GmMethod *method) {
  LIST_EACH (node, &account->methods) {
    if (OWNER(node, MethodTally, node)->method == method)
      return OWNER(node, MethodTally, node);
  }
  MethodTally *tally = calloc(1, sizeof *tally);
  if (!tally)
    return NULL;
  tally->method = method;
  list_init(&tally->node);
  list_append(&account->methods, &tally->node);
  return tally;
}

static void observe(Histogram *histogram, int64_t us) {
  int bucket = 0;
  while (bucket < BUCKET_COUNT && us > tally_bounds_us[bucket])
    bucket++;
  histogram->buckets[bucket]++;
  histogram->sum_us += us;
}

// Without memory the job goes uncounted, which is better than failing it.
static void add_to(Daemon *daemon, uid_t uid, const Ending *ending) {
  Account *account = get_account(daemon, uid);
  MethodTally *tally = account ? get_method(account, ending->method) : NULL;
  if (!tally)
    return;
  tally->outcomes[ending->outcome]++;
  if (!ending->is_timed)
    return;
  for (Stage stage = 0; stage < STAGE_COUNT; stage++)
    observe(&tally->stages[stage], ending->stages_us[stage]);
  if (ending->cache < CACHE_ANSWER_COUNT)
    tally->cache[ending->cache]++;
}

static void log_ending(const User *user, const Ending *ending, uint64_t elapsed_ns) {
  const char *method = ending->method->name, *outcome = gm_code_name(ending->outcome);
  char uid[16], seconds[32];
  snprintf(uid, sizeof uid, "%u", (unsigned)user->uid);
  snprintf(seconds, sizeof seconds, "%.6f", (double)elapsed_ns / 1e9);
  log_event((LogEvent){LOG_INFO,
                       "job",
                       {{"UID", uid}, {"METHOD", method}, {"OUTCOME", outcome}, {"SECONDS", seconds}}},
            "%s for user %s: %s after %s s", method, uid, outcome, seconds);
}

static void record(const User *user, const Ending *ending, const Request *request) {
  add_to(user->daemon, TALLY_EVERYONE, ending);
  add_to(user->daemon, user->uid, ending);
  if (user->daemon->config.log_jobs)
    log_ending(user, ending, request ? uv_hrtime() - request->arrived_ns : 0);
}

static void read_run(const Request *request, const GmValue *run, Ending *ending) {
  const GmValue *cache = gm_get(run, "cache");
  ending->is_timed = true;
  ending->stages_us[STAGE_QUEUE] = (int64_t)(request->job.sent_ns - request->arrived_ns) / 1000;
  ending->stages_us[STAGE_COMPILE] = gm_integer(gm_get(run, "compile_us"), 0);
  ending->stages_us[STAGE_COPY] = gm_integer(gm_get(run, "copy_us"), 0);
  ending->stages_us[STAGE_KERNEL] = gm_integer(gm_get(run, "kernel_us"), 0);
  while (ending->cache < CACHE_ANSWER_COUNT && !gm_text_is(cache, tally_cache_answers[ending->cache]))
    ending->cache++;
}

static GmCode code_of(const GmValue *failure) {
  GmError error;
  gm_error_read(failure, &error);
  return error.code;
}

void tally_request(const Request *request) {
  if (!request->method->family)
    return;
  const GmMessage *answer = request->answer;
  Ending ending = {request->method, request->outcome};
  if (ending.outcome == GM_OK && answer && answer->failure)
    ending.outcome = code_of(answer->failure);
  else if (ending.outcome == GM_OK && answer)
    read_run(request, gm_get(answer->result, "run"), &ending);
  record(request->user, &ending, request);
}

void tally_refusal(const User *user, const GmMethod *method, GmCode code) {
  if (method && method->family)
    record(user, &(Ending){method, code}, NULL);
}

const List *tally_of(const Daemon *daemon, uid_t uid) {
  const Account *account = find_account(daemon, uid);
  return account ? &account->methods : NULL;
}

void tally_free_all(Daemon *daemon) {
  for (List *node; (node = list_pop(&daemon->tallies));)
    free_account(OWNER(node, Account, node));
}
