// Between a test and gpumatd-failing, in the file `trap` of the daemon's working directory, which both map.
#ifndef GPUMAT_TESTS_FAILING_TRAP_H
#define GPUMAT_TESTS_FAILING_TRAP_H

#include <stdatomic.h>

typedef enum { DAEMON_ALLOCATION, WORKER_ALLOCATION, CUDA_ERROR, STICKY_CUDA_ERROR } Failure;

typedef struct {
  _Atomic Failure failure;
  atomic_int countdown; // the call that takes it from 1 to 0 fails
  char failed[64];      // that call's name
} Trap;

#endif
