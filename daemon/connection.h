// A client's connection: it reads requests as fast as the limits allow, and carries the replies back.
#ifndef GPUMAT_DAEMON_CONNECTION_H
#define GPUMAT_DAEMON_CONNECTION_H

#include "daemon/link.h"

typedef struct {
  List node;
  User *user;
  Link *link;
  List requests; // not yet answered, oldest first
  int64_t request_count;
  List buffers;
  uint64_t last_buffer;
  Load request_load;
  int64_t charged[QUOTA_COUNT]; // for what is half read or not yet sent
  bool may_hold_frames;         // reading paused with whole frames perhaps still in the reader
  bool input_ended;
  bool streams; // its last read brought a row of requests
  List in_backlog;
} Connection;

void connection_accept(Daemon *daemon, int fd); // takes the descriptor
void connection_close(Connection *connection);  // stops its jobs

// Once in each turn: reads some of the connections that were left waiting.
void connections_read_backlog(Daemon *daemon);

void connection_reply(Connection *connection, uint64_t id, Parcel *parcel);
void connection_refuse(Connection *connection, uint64_t id, const GmError *error);

// Whether the user has read enough of their replies to be given another large one.
bool connections_have_room_for_reply(User *user, const Parcel *parcel, GmError *error);

#endif
