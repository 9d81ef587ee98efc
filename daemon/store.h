// Kept arrays: sealed memfds under a name, private to a user.
//
// A version exists from the moment that its request arrives, but until it is filled only that connection sees
// it. So pipelined requests meet names in the order sent, and a failure leaves the earlier version in place.
#ifndef GPUMAT_DAEMON_STORE_H
#define GPUMAT_DAEMON_STORE_H

#include "daemon/connection.h"

enum { LONGEST_KEPT_NAME = 255 };

typedef enum { KEPT_PROMISED, KEPT_READY, KEPT_FAILED } KeptState;

typedef struct {
  List node; // on the user's list, oldest first, for as long as the name leads here
  User *user;
  const Connection *promiser;
  KeptState state;
  int holders;
  List waiters; // requests
  GmArray array;
  GmDense labels; // of its rows; `fd` is -1 if there are none
  Load load;
  uint64_t on_gpus; // a bit for each that a job has taken it to
  char name[LONGEST_KEPT_NAME + 1];
} Kept;

// Each of these gives a hold, to be ended with store_release.
Kept *store_promise(Connection *connection, GmText name, GmError *error);
Kept *store_find(const Connection *connection, GmText name, GmError *error);
void store_release(Kept *kept);

// Charges for an array like this one, which the caller then copies to kept->array. `labels` may be NULL.
bool store_reserve(Kept *kept, GmArray *source, const GmDense *labels, GmError *error);
void store_settle(Kept *kept, KeptState state); // wakes the waiters

// Jobs that hold the array keep it until they end. *bytes is the size of the version that was ready.
bool store_drop(const Connection *connection, GmText name, int64_t *bytes, GmError *error);
void store_drop_all(User *user);

#endif
