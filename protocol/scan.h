// Finds where a frame ends, without allocating. msgpack-c reserves memory for whatever count a header
// declares, so a frame is unpacked only after it has passed here.
#ifndef GPUMAT_PROTOCOL_SCAN_H
#define GPUMAT_PROTOCOL_SCAN_H

#include "protocol/channel.h"

enum { GM_MAX_DEPTH = 32 }; // msgpack-c's own limit

// All zeros is the start of a frame.
typedef struct {
  size_t at;     // where the next value starts, which may not have arrived yet; in the end, the frame's size
  size_t values; // those declared so far
  int depth;
  uint64_t left[GM_MAX_DEPTH]; // in each open list or map
} GmScan;

typedef enum { GM_SCAN_WHOLE, GM_SCAN_PARTIAL, GM_SCAN_BROKEN } GmScanned;

// Goes on from where it stopped. `frame` holds the `size` bytes that have arrived since the frame began.
GmScanned gm_scan(GmScan *scan, const uint8_t *frame, size_t size, GmFrameLimits limits, GmError *error);

uint64_t gm_scan_id(const uint8_t *frame, size_t size); // 0 unless it begins like a request or a reply

// Where the id starts and ends, in a whole frame that is a request or a reply.
void gm_scan_id_place(const uint8_t *frame, size_t size, size_t *from, size_t *to);

#endif
