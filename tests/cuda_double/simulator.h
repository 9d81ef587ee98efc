// Between a kernel that was compiled for the host and the simulator that runs its threads. Compiled into
// both.
#ifndef GPUMAT_TESTS_CUDA_DOUBLE_SIMULATOR_H
#define GPUMAT_TESTS_CUDA_DOUBLE_SIMULATOR_H

typedef struct {
  unsigned x, y, z;
} SimTriple;

typedef struct {
  SimTriple thread, block, block_size, grid_size;
} SimPlace;

// What the lanes of a warp do together. The last three fold signed 64-bit values.
typedef enum { SIM_SYNC, SIM_SHUFFLE, SIM_BALLOT, SIM_MIN, SIM_MAX, SIM_ADD } SimCollective;

// `line` is the kernel source's, for reports.
typedef struct {
  const SimPlace *(*place)(void);
  long long (*collective)(SimCollective kind, unsigned mask, long long value, int source_lane, int line);
  int (*barrier)(int vote, int line); // gives the number of threads that voted
  void (*pause)(void);
  void (*trap)(int line);
} Simulator;

enum { SIM_MOST_ARGS = 16 };

// Exported as sim_entry_NAME for each kernel.
typedef struct {
  void (*run)(void *const *args);
  unsigned long arg_count, arg_bytes[SIM_MOST_ARGS];
  void (*make_shared_memory)(void); // for the calling host thread
} SimEntry;

#endif
