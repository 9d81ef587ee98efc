// A socket on the loop, to a client or to a worker, with the messages that wait to go out on it.
#ifndef GPUMAT_DAEMON_LINK_H
#define GPUMAT_DAEMON_LINK_H

#include "daemon/user.h"
#include "protocol/hatch.h"

// Bytes of a memfd that go out in the middle of a message, without being copied into it.
typedef struct {
  size_t at;
  int fd;
  off_t offset;
  int64_t left;
} Splice;

// One outgoing message. All zeros is an empty one.
typedef struct {
  GmWriter writer;
  Splice *splices;
  int splice_count;
  int64_t file_bytes; // spliced, or behind the writer's descriptors
  User *user;         // on whose account its descriptors are closed; needed only if it has any
} Parcel;

void parcel_splice(Parcel *parcel, const GmDense *dense); // writes a memfd's array in the inline form
void parcel_free(Parcel *parcel);

typedef struct {
  int64_t bytes, fds;
} Load;

typedef struct Link Link;

typedef struct {
  void (*readable)(Link *link);
  void (*update)(Link *link); // in the turn in which it was stirred
} LinkHandlers;

struct Link {
  Daemon *daemon;
  void *owner;
  const LinkHandlers *handlers;
  int fd, events;
  uv_poll_t poll;
  GmReader *reader;
  GmHatch *hatch; // a worker's, whose parcels have no splices; or NULL
  List outbox, stirred;
  Load unsent;
  int64_t unsent_copies; // the bytes of that which are in our own memory
  Load passed;           // descriptors that are in the socket, and perhaps not yet taken from it
  bool input_waits;      // its owner knows that it is readable
  bool is_crowded;       // with small jobs, whose rate is better by the socket than by the hatch
  bool dead;             // the peer has gone, or a message to it was lost
};

Link *link_open(Daemon *daemon, int fd, GmFrameLimits limits, const LinkHandlers *handlers, void *owner);
void link_close(Link *link); // the descriptor is the caller's again

// Both take the message over and leave it empty. It goes out before the loop next waits.
void link_post(Link *link, GmWriter *writer);
void link_post_parcel(Link *link, Parcel *parcel);

// One small message, from its pieces. False, with nothing posted, if memory has run out.
bool link_post_pieces(Link *link, const GmText *pieces, size_t count);

void link_stir(Link *link);
void link_flush(Link *link);
void link_watch(Link *link, bool wants_input);
void link_notice_reading(Link *link); // clears `passed` if the peer has read everything

#endif
