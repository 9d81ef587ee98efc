// Compiled code on disk, bounded and checksummed. Several processes may share the folder. It is only ever a
// short cut: whatever goes wrong here, the caller compiles again.
#ifndef GPUMAT_GPU_RUNTIME_DISK_CACHE_H
#define GPUMAT_GPU_RUNTIME_DISK_CACHE_H

#include "gpu/system.h"

typedef struct {
  const char *folder; // NULL for no cache
  int64_t capacity;   // bytes
} DiskCache;

typedef struct {
  char hex[65];
} DiskKey;

DiskKey disk_cache_key(const char *compiler_identity, const char *source);
bool disk_cache_read(const DiskCache *cache, const DiskKey *key, Blob *image);
void disk_cache_write(const DiskCache *cache, const DiskKey *key, Blob image);

#endif
