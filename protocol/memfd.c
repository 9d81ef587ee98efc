#include "protocol/memfd.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static int fail_and_close(int fd, int64_t bytes, GmError *error) {
  GmCode code = errno == EMFILE || errno == ENFILE ? GM_BUSY : GM_OUT_OF_MEMORY;
  gm_fail(error, code, "cannot make %" PRId64 " bytes of shared memory: %s", bytes, strerror(errno));
  if (fd >= 0)
    close(fd);
  return -1;
}

int gm_memfd_create(int64_t bytes, GmError *error) {
  int fd = memfd_create("gpumat", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  return fd >= 0 && ftruncate(fd, bytes) == 0 ? fd : fail_and_close(fd, bytes, error);
}

int gm_memfd_of(const void *data, int64_t bytes, GmError *error) {
  int fd = gm_memfd_create(bytes, error);
  if (fd < 0)
    return -1;
  for (int64_t done = 0; done < bytes;) {
    ssize_t written = pwrite(fd, (const char *)data + done, (size_t)(bytes - done), done);
    if (written > 0)
      done += written;
    else if (errno != EINTR)
      return fail_and_close(fd, bytes, error);
  }
  if (gm_memfd_seal(fd, error))
    return fd;
  close(fd);
  return -1;
}

bool gm_memfd_seal(int fd, GmError *error) {
  return fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL) == 0 ||
         gm_fail(error, GM_INTERNAL, "cannot seal shared memory: %s", strerror(errno));
}

static bool fail_to_read(GmError *error) {
  return gm_fail(error, GM_BAD_REQUEST, "cannot read an array's descriptor: %s", strerror(errno));
}

bool gm_dense_check_file(const GmDense *dense, GmError *error) {
  if (dense->fd < 0)
    return true;
  struct stat facts;
  if (fstat(dense->fd, &facts) != 0)
    return fail_to_read(error);
  if (!S_ISREG(facts.st_mode))
    return gm_fail(error, GM_BAD_REQUEST, "an array's descriptor must be a regular file or a memfd");
  int flags = fcntl(dense->fd, F_GETFL);
  if ((flags & O_PATH) || (flags & O_ACCMODE) == O_WRONLY)
    return gm_fail(error, GM_BAD_REQUEST, "an array's descriptor must be open for reading");
  int64_t bytes = gm_dense_bytes(dense);
  return facts.st_size - dense->offset >= bytes ||
         gm_fail(error, GM_BAD_REQUEST,
                 "an array needs %" PRId64 " bytes from offset %" PRId64 ", but its file has %" PRId64, bytes,
                 dense->offset, (int64_t)facts.st_size);
}

// Huge-page files take seals too, but a fault in one can still find no page.
bool gm_memfd_has_seals(int fd, int needed) {
  int seals = fd < 0 ? -1 : fcntl(fd, F_GET_SEALS);
  struct statfs system;
  return seals >= 0 && (seals & needed) == needed && fstatfs(fd, &system) == 0 &&
         system.f_type == TMPFS_MAGIC;
}

bool gm_dense_is_sealed(const GmDense *dense) {
  return gm_memfd_has_seals(dense->fd, F_SEAL_SHRINK | F_SEAL_WRITE);
}

bool gm_dense_copy(const GmDense *dense, int64_t from, int64_t bytes, void *to, GmError *error) {
  if (dense->fd < 0) {
    if (bytes > 0)
      memcpy(to, (const char *)dense->data + from, (size_t)bytes);
    return true;
  }
  for (int64_t done = 0; done < bytes;) {
    ssize_t got = pread(dense->fd, (char *)to + done, (size_t)(bytes - done), dense->offset + from + done);
    if (got > 0)
      done += got;
    else if (got == 0)
      return gm_fail(error, GM_BAD_REQUEST,
                     "an array's file ends before the array does; was it cut while being read?");
    else if (errno != EINTR)
      return fail_to_read(error);
  }
  return true;
}
