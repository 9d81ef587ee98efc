#include "protocol/hatch.h"

#include "protocol/memfd.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

// A tray's state has one of these in its low bits. Above them is the receiver's place in the stream if it is
// open, or the count of bytes if it is full.
enum { SHUT, OPEN, FULL, KINDS = 4 };
enum { CACHE_LINE_PAIR = 128 };

typedef struct {
  _Atomic uint64_t state;
  _Alignas(CACHE_LINE_PAIR) char bytes[GM_HATCH_BYTES];
} Tray;

struct GmHatch {
  Tray *both, *in, *out;
  uint64_t sent; // by either way
  bool is_open;
};

static GmHatch *map(int fd, int side) {
  GmHatch *hatch = malloc(sizeof *hatch);
  Tray *both = hatch ? mmap(NULL, 2 * sizeof *both, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
  if (both == MAP_FAILED) {
    free(hatch);
    return NULL;
  }
  *hatch = (GmHatch){both, &both[side], &both[1 - side]};
  return hatch;
}

GmHatch *gm_hatch_make(int *fd) {
  *fd = gm_memfd_create(2 * sizeof(Tray), &(GmError){0});
  GmHatch *hatch = *fd >= 0 ? map(*fd, 0) : NULL;
  if (!hatch && *fd >= 0) {
    close(*fd);
    *fd = -1;
  }
  return hatch;
}

GmHatch *gm_hatch_join(int fd) { return map(fd, 1); }

void gm_hatch_free(GmHatch *hatch) {
  if (hatch)
    munmap(hatch->both, 2 * sizeof *hatch->both);
  free(hatch);
}

// If the receiver shuts it during the copy, it does not look at the bytes.
static bool put(GmHatch *hatch, const GmWriter *writer) {
  uint64_t open = hatch->sent * KINDS + OPEN;
  if (writer->failed || writer->fd_count > 0 || writer->size == 0 || writer->size > GM_HATCH_BYTES ||
      atomic_load(&hatch->out->state) != open)
    return false;
  memcpy(hatch->out->bytes, writer->bytes, writer->size);
  return atomic_compare_exchange_strong(&hatch->out->state, &open, writer->size * KINDS + FULL);
}

GmIo gm_hatch_send(GmHatch *hatch, bool may_pass, int socket, const GmWriter *writer, size_t *sent) {
  size_t before = *sent;
  if (hatch && may_pass && before == 0 && put(hatch, writer))
    *sent = writer->size;
  GmIo io = gm_send(socket, writer, sent, 0);
  if (hatch)
    hatch->sent += *sent - before;
  return io;
}

void gm_hatch_open(GmHatch *hatch, const GmReader *reader) {
  if (!hatch || hatch->is_open)
    return;
  hatch->is_open = true;
  atomic_store_explicit(&hatch->in->state, gm_reader_received(reader) * KINDS + OPEN, memory_order_release);
}

bool gm_hatch_is_full(const GmHatch *hatch) {
  return hatch && atomic_load(&hatch->in->state) % KINDS == FULL;
}

// Gives the bytes that it holds.
static size_t shut(GmHatch *hatch) {
  if (!hatch || !hatch->is_open)
    return 0;
  hatch->is_open = false;
  uint64_t state = atomic_exchange(&hatch->in->state, SHUT);
  return state % KINDS == FULL ? state / KINDS : 0;
}

GmIo gm_hatch_fill(GmHatch *hatch, GmReader *reader, int socket, GmError *error) {
  size_t size = shut(hatch);
  if (size == 0)
    return gm_reader_fill(reader, socket, MSG_DONTWAIT, error);
  if (size > GM_HATCH_BYTES)
    gm_fail(error, GM_INTERNAL, "the memory that the daemon shares with its worker was overwritten");
  else if (gm_reader_add(reader, (GmText){hatch->in->bytes, size}, error))
    return GM_IO_DONE;
  return GM_IO_FAILED;
}
