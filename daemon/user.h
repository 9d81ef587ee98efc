// One account for each user id, so that more connections buy no larger share.
#ifndef GPUMAT_DAEMON_USER_H
#define GPUMAT_DAEMON_USER_H

#include "daemon/daemon.h"

// Whatever points at a user is charged to it, so one with no charges can be forgotten.
typedef struct {
  List node;
  Daemon *daemon;
  uid_t uid;
  int64_t used[QUOTA_COUNT];
  List connections, kept;
  List backlog; // connections that wait to be read
  int backlog_length;
  List chores; // waiting for a helper thread
  int helpers;
  uint64_t last_job; // job numbers are the user's own, and so tell nothing about others
} User;

User *user_find(Daemon *daemon, uid_t uid); // or makes; NULL without memory
void users_forget_idle(Daemon *daemon);

// `busy` if the amount does not fit now, `too_large` if waiting would not help.
bool user_has_room(const User *user, Quota quota, int64_t amount, GmError *error);
void user_charge(User *user, Quota quota, int64_t amount); // negative to give back

#endif
