// A file is the image and then a checksum of its key and the image, so one under a wrong name fails too.
#include "gpu/runtime/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_DIGITS = 2 * SHA256_DIGEST_LENGTH };
#define SUFFIX ".kernel"

static void hash_pair(const char *text, const void *bytes, size_t size,
                      uint8_t digest[SHA256_DIGEST_LENGTH]) {
  SHA2_CTX hash;
  SHA256Init(&hash);
  SHA256Update(&hash, (const uint8_t *)text, strlen(text) + 1);
  SHA256Update(&hash, bytes, size);
  SHA256Final(digest, &hash);
}

DiskKey disk_cache_key(const char *compiler_identity, const char *source) {
  uint8_t digest[SHA256_DIGEST_LENGTH];
  hash_pair(compiler_identity, source, strlen(source), digest);
  DiskKey key;
  for (size_t i = 0; i < sizeof digest; i++)
    snprintf(key.hex + 2 * i, 3, "%02x", digest[i]);
  return key;
}

static bool path_of(const DiskCache *cache, const DiskKey *key, const char *ending, char path[PATH_MAX]) {
  return cache->folder &&
         snprintf(path, PATH_MAX, "%s/%s" SUFFIX "%s", cache->folder, key->hex, ending) < PATH_MAX;
}

static bool strip_checksum(const DiskKey *key, Blob *file) {
  uint8_t digest[SHA256_DIGEST_LENGTH];
  if (file->size <= sizeof digest)
    return false;
  file->size -= sizeof digest;
  hash_pair(key->hex, file->bytes, file->size, digest);
  return memcmp(digest, file->bytes + file->size, sizeof digest) == 0;
}

// The checksum guards against accidents only, so code that another user wrote is never run.
static bool is_ours(const DiskCache *cache, int fd) {
  struct stat facts;
  return fstat(fd, &facts) == 0 && facts.st_uid == geteuid() && facts.st_size <= cache->capacity;
}

bool disk_cache_read(const DiskCache *cache, const DiskKey *key, Blob *image) {
  char path[PATH_MAX];
  *image = (Blob){0};
  int fd = path_of(cache, key, "", path) ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
  if (fd < 0)
    return false;
  bool sound = is_ours(cache, fd) && read_whole_file(fd, image) && strip_checksum(key, image);
  if (sound) {
    futimens(fd, NULL); // the oldest files go first
  } else {
    free(image->bytes);
    *image = (Blob){0};
  }
  close(fd);
  return sound;
}

typedef struct {
  char name[KEY_DIGITS + 32];
  int64_t bytes;
  double modified;
} CachedFile;

// Temporary files match too, so that those of a killed writer age out.
static int is_cache_file(const struct dirent *entry) {
  const char *name = entry->d_name;
  return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
         strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) == 0 &&
         strlen(name) < sizeof((CachedFile){0}.name);
}

static int newest_first(const void *left, const void *right) {
  double a = ((const CachedFile *)left)->modified, b = ((const CachedFile *)right)->modified;
  return (a < b) - (a > b);
}

static size_t list_files(int folder, CachedFile **files) {
  struct dirent **entries;
  int found = scandirat(folder, ".", &entries, is_cache_file, NULL);
  if (found < 0)
    return 0;
  size_t count = 0;
  *files = calloc((size_t)found + 1, sizeof **files);
  for (int i = 0; i < found; i++) {
    struct stat facts;
    if (*files && fstatat(folder, entries[i]->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0) {
      CachedFile *file = &(*files)[count++];
      memcpy(file->name, entries[i]->d_name, strlen(entries[i]->d_name));
      file->bytes = facts.st_size;
      file->modified = (double)facts.st_mtim.tv_sec + 1e-9 * (double)facts.st_mtim.tv_nsec;
    }
    free(entries[i]);
  }
  free(entries);
  return count;
}

static void trim(const char *path, int64_t room) {
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    return;
  CachedFile *files = NULL;
  size_t count = list_files(folder, &files);
  if (count > 0)
    qsort(files, count, sizeof *files, newest_first);
  for (size_t i = 0; i < count; i++) {
    room -= files[i].bytes;
    if (room < 0)
      unlinkat(folder, files[i].name, 0);
  }
  free(files);
  close(folder);
}

static void make_parent_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
}

void disk_cache_write(const DiskCache *cache, const DiskKey *key, Blob image) {
  char path[PATH_MAX], temporary[PATH_MAX];
  uint8_t digest[SHA256_DIGEST_LENGTH];
  int64_t room = cache->capacity - (int64_t)(image.size + sizeof digest);
  if (room < 0 || !path_of(cache, key, "", path) || !path_of(cache, key, ".XXXXXX", temporary))
    return;
  make_parent_folders(path);
  trim(cache->folder, room);
  int fd = mkostemp(temporary, O_CLOEXEC);
  if (fd < 0)
    return;
  hash_pair(key->hex, image.bytes, image.size, digest);
  bool written = write_all(fd, image.bytes, image.size) && write_all(fd, digest, sizeof digest);
  if (close(fd) != 0 || !written || rename(temporary, path) != 0)
    unlink(temporary);
}
