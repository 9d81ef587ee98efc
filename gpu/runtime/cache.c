#include "gpu/runtime/cache.h"

#include <stdlib.h>
#include <string.h>

void cache_init(Cache *cache, int capacity, void (*destroy)(void *context, void *value), void *context) {
  *cache = (Cache){.mutex = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER,
                   .capacity = capacity,
                   .destroy = destroy,
                   .context = context};
}

static CacheEntry *find(const Cache *cache, const void *key, size_t key_size) {
  CacheEntry *entry = cache->entries;
  while (entry && (entry->key_size != key_size || memcmp(entry->key, key, key_size) != 0))
    entry = entry->next;
  return entry;
}

static void unlink_entry(Cache *cache, const CacheEntry *entry) {
  CacheEntry **link = &cache->entries;
  while (*link != entry)
    link = &(*link)->next;
  *link = entry->next;
  cache->count--;
}

static void drop_entry(Cache *cache, CacheEntry *entry) {
  if (!entry->dropped)
    unlink_entry(cache, entry);
  entry->dropped = true;
}

static void destroy_entry(const Cache *cache, CacheEntry *entry) {
  if (entry->value)
    cache->destroy(cache->context, entry->value);
  free(entry);
}

static CacheEntry *new_entry(const void *key, size_t key_size, GmError *error) {
  CacheEntry *entry = malloc(sizeof *entry + key_size);
  if (!entry) {
    gm_fail_memory(error);
    return NULL;
  }
  *entry = (CacheEntry){.key_size = key_size};
  memcpy(entry->key, key, key_size);
  return entry;
}

static void use_entry(Cache *cache, CacheEntry *entry) {
  entry->users++;
  entry->next = cache->entries;
  cache->entries = entry;
  cache->count++;
}

CacheEntry *cache_acquire_ready(Cache *cache, const void *key, size_t key_size) {
  pthread_mutex_lock(&cache->mutex);
  CacheEntry *entry = find(cache, key, key_size);
  bool is_ready = entry && entry->value;
  if (is_ready) {
    unlink_entry(cache, entry);
    use_entry(cache, entry);
  }
  pthread_mutex_unlock(&cache->mutex);
  return is_ready ? entry : NULL;
}

CacheEntry *cache_acquire(Cache *cache, const void *key, size_t key_size, const atomic_bool *cancelled,
                          GmError *error) {
  pthread_mutex_lock(&cache->mutex);
  CacheEntry *entry;
  while ((entry = find(cache, key, key_size)) && !entry->value && still_wanted(cancelled, error))
    wait_briefly(&cache->changed, &cache->mutex);
  if (!entry)
    entry = new_entry(key, key_size, error);
  else if (entry->value)
    unlink_entry(cache, entry);
  else
    entry = NULL;
  if (entry)
    use_entry(cache, entry);
  pthread_mutex_unlock(&cache->mutex);
  return entry;
}

void cache_publish(Cache *cache, CacheEntry *entry, void *value) {
  pthread_mutex_lock(&cache->mutex);
  entry->value = value;
  if (!value)
    drop_entry(cache, entry);
  pthread_cond_broadcast(&cache->changed);
  pthread_mutex_unlock(&cache->mutex);
}

void cache_release(Cache *cache, CacheEntry *entry) {
  pthread_mutex_lock(&cache->mutex);
  bool is_last = --entry->users == 0 && entry->dropped;
  bool overfull = cache->count > cache->capacity;
  pthread_mutex_unlock(&cache->mutex);
  if (is_last)
    destroy_entry(cache, entry);
  if (overfull)
    cache_evict(cache);
}

void cache_drop(Cache *cache, const void *key, size_t key_size) {
  pthread_mutex_lock(&cache->mutex);
  CacheEntry *entry = find(cache, key, key_size);
  bool unused = entry && entry->users == 0;
  if (entry)
    drop_entry(cache, entry);
  pthread_mutex_unlock(&cache->mutex);
  if (unused)
    destroy_entry(cache, entry);
}

bool cache_evict(Cache *cache) {
  pthread_mutex_lock(&cache->mutex);
  CacheEntry *oldest = NULL;
  for (CacheEntry *entry = cache->entries; entry; entry = entry->next)
    if (entry->users == 0)
      oldest = entry;
  if (oldest)
    drop_entry(cache, oldest);
  pthread_mutex_unlock(&cache->mutex);
  if (!oldest)
    return false;
  destroy_entry(cache, oldest);
  return true;
}
