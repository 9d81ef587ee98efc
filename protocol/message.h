// One MessagePack-RPC message that has been received, with its descriptors.
#ifndef GPUMAT_PROTOCOL_MESSAGE_H
#define GPUMAT_PROTOCOL_MESSAGE_H

#include "protocol/error.h"
#include "protocol/value.h"

enum { GM_MAX_FDS = 128 }; // for one message; the kernel's own limit is 253

typedef enum { GM_REQUEST, GM_REPLY, GM_NOTIFICATION } GmMessageKind;

// It owns its frame, zone and descriptors, so it may pass between threads.
typedef struct {
  GmMessageKind kind;
  uint64_t id;            // request, reply
  GmText method;          // request, notification
  const GmValue *params;  // request, notification: always a map, perhaps empty
  const GmValue *failure; // reply: NULL on success
  const GmValue *result;  // reply
  int *fds;               // as many as the key `fds` of params or result says
  int fd_count;
  bool from_daemon;             // set by a worker: arrays may carry `kept`
  msgpack_zone *zone, own_zone; // the first points to the second
  char *frame;
  bool frame_follows; // in the message's own allocation
  size_t frame_size;
  size_t value_count; // in the frame, at all depths
} GmMessage;

void gm_message_free(GmMessage *message); // closes its descriptors; accepts NULL

// Reads an error map back.
void gm_error_read(const GmValue *failure, GmError *error);

#endif
