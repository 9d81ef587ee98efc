// Small services of the host that the worker, the back ends and the jobs share.
#ifndef GPUMAT_GPU_SYSTEM_H
#define GPUMAT_GPU_SYSTEM_H

#include "protocol/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

double clock_seconds(void); // monotonic
void sleep_seconds(double seconds);

// What this process may use, given its affinity and its control group.
int host_processors(void);
int64_t host_memory_bytes(void);

// False, with the error set, once `cancelled` is.
bool still_wanted(const atomic_bool *cancelled, GmError *error);

// Waits for a signal, but only so long that the caller still sees a cancel in time.
void wait_briefly(pthread_cond_t *condition, pthread_mutex_t *mutex);

// Calls `work` on up to `count` threads, this one among them, and gives the first error of any.
bool run_on_threads(int count, bool (*work)(void *context, int rank, GmError *error), void *context,
                    GmError *error);

typedef struct {
  char *bytes; // from malloc
  size_t size;
} Blob;

bool read_whole_file(int fd, Blob *blob); // from its start; a terminator follows the bytes
bool write_all(int fd, const void *bytes, size_t size);

bool find_on_path(const char *program, char *path, size_t size); // leaves `path` empty if it is not there

// Appends what tells one version of a program or library from another.
void append_file_identity(char *identity, size_t size, const char *path);

#endif
