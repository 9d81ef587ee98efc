// A way past the socket between the daemon and a worker, for the times when the receiver is polling anyway:
// some shared memory in each direction, which holds one write. A socket takes several microseconds longer.
//
// The receiver opens its hatch at the place in the stream that it has reached, and a sender may use it only
// if that is all it has sent. The receiver shuts it before it reads the socket or sleeps. So the bytes keep
// their order, nobody needs waking, and descriptors and the end of the stream are still the socket's
// business.
#ifndef GPUMAT_PROTOCOL_HATCH_H
#define GPUMAT_PROTOCOL_HATCH_H

#include "protocol/channel.h"

enum { GM_HATCH_BYTES = 128 * 1024 };

// One end. One thread may send while another receives. NULL stands for a hatch that is never open.
typedef struct GmHatch GmHatch;

// Both give NULL on failure. The other end joins by *fd, which is the caller's to close.
GmHatch *gm_hatch_make(int *fd);
GmHatch *gm_hatch_join(int fd);
void gm_hatch_free(GmHatch *hatch);

// As gm_send, but by the hatch if it `may_pass` and can. All that is sent on the socket must go through this.
GmIo gm_hatch_send(GmHatch *hatch, bool may_pass, int socket, const GmWriter *writer, size_t *sent);

// Whoever opens it must call gm_hatch_fill once it is full, and before sleeping.
void gm_hatch_open(GmHatch *hatch, const GmReader *reader);
bool gm_hatch_is_full(const GmHatch *hatch);

// Shuts the hatch and takes what is in it. If there is nothing, it is gm_reader_fill, without blocking.
GmIo gm_hatch_fill(GmHatch *hatch, GmReader *reader, int socket, GmError *error);

#endif
