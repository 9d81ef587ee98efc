// Values that jobs share, and that only one of them should make: loaded modules, and copies of kept arrays.
#ifndef GPUMAT_GPU_RUNTIME_CACHE_H
#define GPUMAT_GPU_RUNTIME_CACHE_H

#include "gpu/system.h"

typedef struct CacheEntry {
  struct CacheEntry *next;
  void *value; // NULL while its first user is making it
  int users;
  bool dropped; // no longer found; it goes with its last user
  size_t key_size;
  char key[];
} CacheEntry;

typedef struct {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  CacheEntry *entries;                         // the most recently used first
  int count, capacity;                         // entries in use may exceed the capacity
  void (*destroy)(void *context, void *value); // called with no lock held
  void *context;
} Cache;

void cache_init(Cache *cache, int capacity, void (*destroy)(void *context, void *value), void *context);

// Waits while another job makes this key's value. If the entry has none, the caller must cache_publish.
CacheEntry *cache_acquire(Cache *cache, const void *key, size_t key_size, const atomic_bool *cancelled,
                          GmError *error);
CacheEntry *cache_acquire_ready(Cache *cache, const void *key, size_t key_size); // NULL if it has no value
void cache_publish(Cache *cache, CacheEntry *entry, void *value); // NULL lets the next user try
void cache_release(Cache *cache, CacheEntry *entry);

void cache_drop(Cache *cache, const void *key, size_t key_size);
bool cache_evict(Cache *cache); // the least recently used entry with no user; false if there is none

#endif
