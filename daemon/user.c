#include "daemon/user.h"

#include <inttypes.h>
#include <stdlib.h>

User *user_find(Daemon *daemon, uid_t uid) {
  LIST_EACH (node, &daemon->users) {
    if (OWNER(node, User, node)->uid == uid)
      return OWNER(node, User, node);
  }
  users_forget_idle(daemon);
  User *user = malloc(sizeof *user);
  if (!user)
    return NULL;
  *user = (User){.daemon = daemon, .uid = uid};
  list_init(&user->node);
  list_init(&user->connections);
  list_init(&user->kept);
  list_init(&user->backlog);
  list_init(&user->chores);
  list_append(&daemon->users, &user->node);
  return user;
}

static bool is_idle(const User *user) {
  for (Quota quota = 0; quota < QUOTA_COUNT; quota++)
    if (user->used[quota] != 0)
      return false;
  return user->helpers == 0;
}

void users_forget_idle(Daemon *daemon) {
  LIST_EACH (node, &daemon->users) {
    if (is_idle(OWNER(node, User, node))) {
      list_remove(node);
      free(OWNER(node, User, node));
    }
  }
}

static const struct {
  const char *what, *remedy;
} wording[QUOTA_COUNT] = {
    [QUOTA_CONNECTIONS] = {"connections", "close some"},
    [QUOTA_DESCRIPTORS] = {"open descriptors", "wait for replies, or drop kept arrays"},
    [QUOTA_QUEUED_JOBS] = {"unfinished jobs", "wait for replies"},
    [QUOTA_QUEUED_BYTES] = {"bytes of unfinished requests", "wait for replies, or send arrays by descriptor"},
    [QUOTA_UNREAD_BYTES] = {"bytes of unread replies", "read them"},
    [QUOTA_KEPT_ARRAYS] = {"kept arrays", "drop some"},
    [QUOTA_KEPT_BYTES] = {"bytes of kept arrays", "drop some"},
    [QUOTA_BUFFER_BYTES] = {"bytes of registered buffers", "unregister some"},
};

bool user_has_room(const User *user, Quota quota, int64_t amount, GmError *error) {
  const Daemon *daemon = user->daemon;
  int64_t limit = daemon->config.quota[quota];
  if (amount > limit - user->used[quota]) {
    bool lasts = amount > limit || quota == QUOTA_KEPT_ARRAYS || quota == QUOTA_KEPT_BYTES ||
                 quota == QUOTA_BUFFER_BYTES;
    return gm_fail(error, lasts ? GM_TOO_LARGE : GM_BUSY,
                   "a user may have %" PRId64 " %s (the limit `%s`); you have %" PRId64 " and need %" PRId64
                   " more: %s",
                   limit, wording[quota].what, config_quota_name(quota), user->used[quota], amount,
                   wording[quota].remedy);
  }
  return quota != QUOTA_DESCRIPTORS || daemon->used[quota] + amount <= daemon->most_descriptors ||
         gm_fail(error, GM_BUSY, "the daemon has no descriptors to spare; try again later");
}

void user_charge(User *user, Quota quota, int64_t amount) {
  user->used[quota] += amount;
  user->daemon->used[quota] += amount;
}
