// How many blocks a multiprocessor holds, for each architecture from Fermi to Blackwell.
#ifndef GPUMAT_GPU_OCCUPANCY_H
#define GPUMAT_GPU_OCCUPANCY_H

#include "protocol/writer.h"

// Of one multiprocessor, with as much of its memory set aside for sharing as can be.
typedef struct {
  int number; // 90 for sm_90
  const char *generation;
  int threads, blocks;
  int registers, block_registers, thread_registers;
  int schedulers; // each has its own part of the registers
  int shared_bytes, block_shared_bytes;
  int barriers; // 0 where they never run out
} Architecture;

const Architecture *architecture_at(size_t index); // NULL past the last
const Architecture *architecture_near(int number); // the latest that is no later; Fermi at the least

typedef struct {
  int64_t threads, registers, shared_bytes, barriers; // the registers are one thread's
} BlockNeeds;

typedef enum { BY_THREADS, BY_BLOCKS, BY_REGISTERS, BY_SHARED, BY_BARRIERS, LIMIT_COUNT } Limit;

typedef struct {
  int per_sm;
  Limit limit;
  int allowed[LIMIT_COUNT]; // INT_MAX for what the block does not use
  double warp_share;
} Occupancy;

Occupancy occupancy_of(const Architecture *gpu, BlockNeeds needs);

// Where CUDA has given the number, and only the reason is ours.
Occupancy occupancy_measured(const Architecture *gpu, BlockNeeds needs, int per_sm);

// Adds the entries from `resident` to `warp_share`, for a grid of this many blocks.
void occupancy_write(const Occupancy *occupancy, int64_t sms, int64_t blocks, GmWriter *writer,
                     GmOpenMap *map);

#endif
