// Messages over a Unix stream socket, blocking or not: bounded framing, and descriptors.
#ifndef GPUMAT_PROTOCOL_CHANNEL_H
#define GPUMAT_PROTOCOL_CHANNEL_H

#include "protocol/writer.h"

typedef struct {
  size_t bytes;
  size_t values;
  int depth;
} GmFrameLimits;

typedef struct GmReader GmReader;

GmReader *gm_reader_new(GmFrameLimits limits);
void gm_reader_free(GmReader *reader);

typedef enum { GM_IO_DONE, GM_IO_AGAIN, GM_IO_CLOSED, GM_IO_FAILED } GmIo;

// One recvmsg with these flags. Take every whole message with gm_reader_next before filling again.
GmIo gm_reader_fill(GmReader *reader, int socket, int flags, GmError *error);

// As gm_reader_fill, for bytes of the stream that came another way. Not while it borrows a room.
bool gm_reader_add(GmReader *reader, GmText bytes, GmError *error);

typedef enum {
  GM_NEXT_MESSAGE, // *message is the caller's
  GM_NEXT_NONE,    // no whole frame yet
  GM_NEXT_REFUSED, // a whole frame, but no valid message; *id is its id or 0, and the stream is still usable
  GM_NEXT_BROKEN   // framing is lost or a limit is passed; *id as above; nothing more can be read
} GmNext;

GmNext gm_reader_next(GmReader *reader, GmMessage **message, uint64_t *id, GmError *error);

// Many readers can read into one buffer in turn, which then stays in the processor's cache. A reader that is
// in the middle of a long frame declines it. Giving it back copies what is left unread; without memory for
// that, those bytes are lost and the result is false.
typedef struct {
  char bytes[64 * 1024];
} GmReadingRoom;

void gm_reader_borrow(GmReader *reader, GmReadingRoom *room);
bool gm_reader_give_back(GmReader *reader);

// Sends from *sent on, and advances it. GM_IO_AGAIN only on a socket that does not block. Raises no SIGPIPE.
GmIo gm_send(int socket, const GmWriter *writer, size_t *sent, int flags);

uint64_t gm_reader_received(const GmReader *reader); // bytes, since the stream began
size_t gm_reader_held_bytes(const GmReader *reader); // received, but not yet taken as a message
int gm_reader_held_fds(const GmReader *reader);
bool gm_reader_misses_fds(const GmReader *reader);     // some were announced, and none has ever come
uint64_t gm_reader_partial_id(const GmReader *reader); // of the frame that is arriving, or 0

// Closing a peer's descriptor can block. A reader gives those that no message claims to this function.
void gm_reader_close_with(GmReader *reader, void (*close_fd)(void *context, int fd), void *context);

#endif
