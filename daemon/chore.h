// Work that is slow or may block, done on a helper thread. libuv's pool is shared and small, so a few
// stalling descriptors would stop it for everybody; here each user has threads of their own.
#ifndef GPUMAT_DAEMON_CHORE_H
#define GPUMAT_DAEMON_CHORE_H

#include "daemon/user.h"
#include "protocol/message.h"

typedef struct Chore {
  List node;
  User *user;
  pthread_t thread;
  bool has_thread;
  void (*work)(struct Chore *chore); // on the helper
  void (*done)(struct Chore *chore); // then on the loop, never from within chore_start
} Chore;

bool chores_open(Daemon *daemon);
bool chores_are_running(const Daemon *daemon);
void chores_close(Daemon *daemon); // only when none is running

void chore_start(Chore *chore, User *user, void (*work)(Chore *), void (*done)(Chore *));

// Closing a client's socket or remote file can block, and so can freeing a large memfd. The descriptor is
// charged to the user until it is gone.
void close_off_loop(User *user, int fd);
void free_message_off_loop(User *user, GmMessage *message);

bool is_memory_file(int fd); // never blocks

#endif
