// Runs a block. Each warp runs as far as it can before the next one starts, and so does each lane within it:
// that is the most skew that CUDA allows, so a missing barrier gives a wrong result in one order or the
// other.
#include "double.h"
#include "gpu/system.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// The odd size keeps the stacks' tops from sharing a few cache sets.
enum { WARP = 32, STACK_BYTES = (256 << 10) + 320 };

typedef enum { READY, PAUSED, IN_COLLECTIVE, AT_BARRIER, EXITED } FibreState;

typedef struct {
  void *stack_pointer;
  SimPlace place;
  FibreState state;
  int line; // where it waits
  SimCollective kind;
  unsigned mask;
  int source_lane;
  long long offered, result;
} Fibre;

typedef struct Block {
  struct Block *next_idle;
  const Grid *grid;
  int threads;
  bool reversed;
  void *scheduler;
  Fibre *current;
  char *stacks;
  Fibre fibres[MOST_THREADS];
} Block;

static _Thread_local Block *running;

// Kept, since touching fresh stacks costs more than most launches do.
static Block *idle_blocks;
static pthread_mutex_t idle_mutex = PTHREAD_MUTEX_INITIALIZER;

__attribute__((format(printf, 3, 4))) static void fault(const Fibre *fibre, cudaError_t error,
                                                        const char *format, ...) {
  if (sticky_error() != cudaSuccess)
    return;
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "CUDA double: kernel %s, block %u, thread %u, kernel.cu:%d: %s\n", running->grid->name,
          fibre->place.block.x, fibre->place.thread.x, fibre->line, message);
  set_sticky_error(error);
}

// ---- On a fibre

static long long suspend(FibreState state, int line) {
  Fibre *fibre = running->current;
  fibre->state = state;
  fibre->line = line;
  fibre_switch(&fibre->stack_pointer, running->scheduler);
  return fibre->result;
}

static const SimPlace *place(void) { return &running->current->place; }

static long long collective(SimCollective kind, unsigned mask, long long value, int source_lane, int line) {
  Fibre *fibre = running->current;
  fibre->kind = kind;
  fibre->mask = mask;
  fibre->offered = value;
  fibre->source_lane = source_lane;
  return suspend(IN_COLLECTIVE, line);
}

static int barrier(int vote, int line) {
  running->current->offered = vote != 0;
  return (int)suspend(AT_BARRIER, line);
}

static void pause_fibre(void) { suspend(PAUSED, 0); }

static void trap(int line) {
  running->current->line = line;
  fault(running->current, cudaErrorLaunchFailure, "a trap, or a misaligned load");
  suspend(EXITED, line);
}

static void start_fibre(void) {
  running->grid->entry->run(running->grid->args);
  suspend(EXITED, 0);
}

const Simulator simulator = {place, collective, barrier, pause_fibre, trap};

// ---- In the scheduler

// The lanes that meet `caller`, or 0 while one of them has yet to come. Lanes that have exited are excused.
static unsigned gathered(const Fibre *warp, int lanes, const Fibre *caller) {
  unsigned present = 0;
  if (!(caller->mask >> (caller - warp) & 1))
    fault(caller, cudaErrorLaunchFailure, "its own lane is not in the mask %#x", caller->mask);
  for (int lane = 0; lane < lanes; lane++) {
    const Fibre *other = &warp[lane];
    if (!(caller->mask >> lane & 1) || other->state == EXITED)
      continue;
    if (other->state != IN_COLLECTIVE || other->mask != caller->mask || other->kind != caller->kind)
      return 0;
    present |= 1U << lane;
  }
  return present;
}

static long long fold_lanes(const Fibre *warp, unsigned present, SimCollective kind) {
  long long total = kind == SIM_MIN || kind == SIM_MAX ? warp[__builtin_ctz(present)].offered : 0;
  for (unsigned rest = present; rest; rest &= rest - 1) {
    int lane = __builtin_ctz(rest);
    long long value = warp[lane].offered;
    if (kind == SIM_BALLOT)
      total |= (long long)(value != 0) << lane;
    else if (kind == SIM_ADD)
      total += value;
    else if (kind == SIM_MIN ? value < total : value > total)
      total = value;
  }
  return total;
}

static void release_lanes(Fibre *warp, unsigned present, SimCollective kind) {
  long long total = kind == SIM_SHUFFLE ? 0 : fold_lanes(warp, present, kind);
  for (unsigned rest = present; rest; rest &= rest - 1) {
    Fibre *fibre = &warp[__builtin_ctz(rest)];
    fibre->state = READY;
    if (kind != SIM_SHUFFLE)
      fibre->result = total;
    else if (present >> fibre->source_lane & 1)
      fibre->result = warp[fibre->source_lane].offered;
    else
      fault(fibre, cudaErrorLaunchFailure, "divergent shuffle: it reads lane %d, which takes no part",
            fibre->source_lane);
  }
}

static bool finish_collectives(Fibre *warp, int lanes) {
  bool any = false;
  for (int lane = 0; lane < lanes; lane++) {
    unsigned present = warp[lane].state == IN_COLLECTIVE ? gathered(warp, lanes, &warp[lane]) : 0;
    if (present)
      release_lanes(warp, present, warp[lane].kind);
    any |= present != 0;
  }
  return any;
}

static void run_warp(Block *block, int first) {
  Fibre *warp = &block->fibres[first];
  int lanes = block->threads - first < WARP ? block->threads - first : WARP;
  do {
    for (int turn = 0; turn < lanes; turn++) {
      block->current = &warp[block->reversed ? lanes - 1 - turn : turn];
      if (block->current->state == READY)
        fibre_switch(&block->scheduler, block->current->stack_pointer);
    }
  } while (finish_collectives(warp, lanes) && sticky_error() == cudaSuccess);
}

static bool wake_paused(Block *block) {
  const Fibre *paused = NULL;
  for (Fibre *fibre = block->fibres; fibre < block->fibres + block->threads; fibre++) {
    if (fibre->state == PAUSED) {
      fibre->state = READY;
      paused = fibre;
    }
  }
  if (paused && clock_seconds() > block->grid->deadline)
    fault(paused, cudaErrorLaunchTimeout, "deadlock: it is still spinning");
  if (paused)
    sched_yield();
  return paused != NULL;
}

// No thread can run, so either all have exited or all must be at one barrier.
static bool pass_barrier(Block *block) {
  Fibre *end = block->fibres + block->threads, *first = block->fibres;
  while (first < end && first->state == EXITED)
    first++;
  long long votes = 0;
  for (const Fibre *fibre = block->fibres; first < end && fibre < end; fibre++) {
    if (fibre->state == IN_COLLECTIVE)
      fault(fibre, cudaErrorLaunchFailure, "deadlock: some lanes of the mask %#x never come", fibre->mask);
    else if (first->state == AT_BARRIER && (fibre->state == EXITED || fibre->line != first->line))
      fault(first, cudaErrorLaunchFailure, "divergent barrier: thread %u %s", fibre->place.thread.x,
            fibre->state == EXITED ? "has exited" : "waits at another");
    votes += fibre->offered;
  }
  for (Fibre *fibre = first; fibre < end; fibre++) {
    fibre->state = READY;
    fibre->result = votes;
  }
  return first < end;
}

static Block *take_block(void) {
  pthread_mutex_lock(&idle_mutex);
  Block *block = idle_blocks;
  if (block)
    idle_blocks = block->next_idle;
  pthread_mutex_unlock(&idle_mutex);
  if (block || !(block = calloc(1, sizeof *block)))
    return block;
  const char *order = getenv("GPUMAT_DOUBLE_ORDER");
  block->reversed = order && strcmp(order, "reverse") == 0;
  block->stacks = mmap(NULL, (size_t)MOST_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (block->stacks != MAP_FAILED)
    return block;
  free(block);
  return NULL;
}

void run_block(const Grid *grid, unsigned index) {
  Block *block = running = take_block();
  if (!block) {
    set_sticky_error(cudaErrorLaunchFailure);
    return;
  }
  block->grid = grid;
  block->threads = (int)grid->threads;
  for (unsigned thread = 0; thread < grid->threads; thread++)
    block->fibres[thread] =
        (Fibre){.stack_pointer =
                    fibre_prepare(block->stacks + (size_t)thread * STACK_BYTES, STACK_BYTES, start_fibre),
                .place = {{thread, 0, 0}, {index, 0, 0}, {grid->threads, 1, 1}, {grid->blocks, 1, 1}}};
  int warps = (block->threads + WARP - 1) / WARP;
  do {
    for (int turn = 0; turn < warps; turn++)
      run_warp(block, WARP * (block->reversed ? warps - 1 - turn : turn));
  } while (sticky_error() == cudaSuccess && (wake_paused(block) || pass_barrier(block)) &&
           sticky_error() == cudaSuccess);
  pthread_mutex_lock(&idle_mutex);
  block->next_idle = idle_blocks;
  idle_blocks = block;
  pthread_mutex_unlock(&idle_mutex);
}
