#include "gpu/occupancy.h"

#include "protocol/entries.h"
#include "protocol/integers.h"

#include <limits.h>

enum { K = 1024, WARP = 32, MOST_BLOCK_THREADS = 1024 };

// From the tables of compute capabilities in NVIDIA's CUDA C++ Programming Guide.
// clang-format off
static const Architecture ARCHITECTURES[] = {
    {20,  "Fermi",     1536, 8,  32 * K,  32 * K, 63,  2, 48 * K,  48 * K},
    {21,  "Fermi",     1536, 8,  32 * K,  32 * K, 63,  2, 48 * K,  48 * K},
    {30,  "Kepler",    2048, 16, 64 * K,  64 * K, 63,  4, 48 * K,  48 * K},
    {32,  "Kepler",    2048, 16, 64 * K,  32 * K, 255, 4, 48 * K,  48 * K},
    {35,  "Kepler",    2048, 16, 64 * K,  64 * K, 255, 4, 48 * K,  48 * K},
    {37,  "Kepler",    2048, 16, 128 * K, 64 * K, 255, 4, 112 * K, 48 * K},
    {50,  "Maxwell",   2048, 32, 64 * K,  64 * K, 255, 4, 64 * K,  48 * K},
    {52,  "Maxwell",   2048, 32, 64 * K,  64 * K, 255, 4, 96 * K,  48 * K},
    {53,  "Maxwell",   2048, 32, 64 * K,  32 * K, 255, 4, 64 * K,  48 * K},
    {60,  "Pascal",    2048, 32, 64 * K,  64 * K, 255, 2, 64 * K,  48 * K},
    {61,  "Pascal",    2048, 32, 64 * K,  64 * K, 255, 4, 96 * K,  48 * K},
    {62,  "Pascal",    2048, 32, 64 * K,  32 * K, 255, 4, 64 * K,  48 * K},
    {70,  "Volta",     2048, 32, 64 * K,  64 * K, 255, 4, 96 * K,  96 * K},
    {72,  "Volta",     2048, 32, 64 * K,  64 * K, 255, 4, 96 * K,  96 * K},
    {75,  "Turing",    1024, 16, 64 * K,  64 * K, 255, 4, 64 * K,  64 * K},
    {80,  "Ampere",    2048, 32, 64 * K,  64 * K, 255, 4, 164 * K, 163 * K},
    {86,  "Ampere",    1536, 16, 64 * K,  64 * K, 255, 4, 100 * K, 99 * K},
    {87,  "Ampere",    1536, 16, 64 * K,  64 * K, 255, 4, 164 * K, 163 * K},
    {89,  "Ada",       1536, 24, 64 * K,  64 * K, 255, 4, 100 * K, 99 * K},
    {90,  "Hopper",    2048, 32, 64 * K,  64 * K, 255, 4, 228 * K, 227 * K, 64},
    {100, "Blackwell", 2048, 32, 64 * K,  64 * K, 255, 4, 228 * K, 227 * K, 64},
    {101, "Blackwell", 1536, 24, 64 * K,  64 * K, 255, 4, 228 * K, 227 * K, 24},
    {103, "Blackwell", 2048, 32, 64 * K,  64 * K, 255, 4, 228 * K, 227 * K, 64},
    {110, "Blackwell", 1536, 24, 64 * K,  64 * K, 255, 4, 228 * K, 227 * K, 24},
    {120, "Blackwell", 1536, 24, 64 * K,  64 * K, 255, 4, 100 * K, 99 * K,  24},
    {121, "Blackwell", 1536, 24, 64 * K,  64 * K, 255, 4, 100 * K, 99 * K,  24},
};
// clang-format on

const Architecture *architecture_at(size_t index) {
  return index < sizeof ARCHITECTURES / sizeof *ARCHITECTURES ? &ARCHITECTURES[index] : NULL;
}

const Architecture *architecture_near(int number) {
  size_t index = 0;
  while (architecture_at(index + 1) && architecture_at(index + 1)->number <= number)
    index++;
  return architecture_at(index);
}

// Registers go to whole warps, and a block must fit as though it had a warp on each of four schedulers.
static int allowed_by_registers(const Architecture *gpu, int warps, int64_t registers) {
  bool is_fermi = gpu->number < 30;
  if (registers == 0 || registers > gpu->thread_registers)
    return registers == 0 ? INT_MAX : 0;
  int per_warp = (int)gm_round_up(registers * WARP, is_fermi ? 64 : 256);
  if (per_warp * (int)gm_round_up(warps, is_fermi ? 2 : 4) > gpu->block_registers)
    return 0;
  return gpu->registers / gpu->schedulers / per_warp * gpu->schedulers / warps;
}

// From Ampere on, CUDA takes a kilobyte of each block for itself.
static int allowed_by_shared(const Architecture *gpu, int64_t bytes) {
  if (bytes > gpu->block_shared_bytes)
    return 0;
  int taken = (int)gm_round_up(bytes + (gpu->number >= 80 ? K : 0),
                               gpu->number >= 80 || gpu->number < 30 ? 128 : 256);
  return taken > 0 ? gpu->shared_bytes / taken : INT_MAX;
}

static int warps_of(BlockNeeds needs) { return (int)gm_divide_up(gm_min(needs.threads, INT16_MAX), WARP); }

static Occupancy with_blocks(Occupancy occupancy, const Architecture *gpu, BlockNeeds needs, int per_sm) {
  occupancy.per_sm = per_sm;
  occupancy.warp_share = (double)per_sm * warps_of(needs) * WARP / gpu->threads;
  return occupancy;
}

Occupancy occupancy_of(const Architecture *gpu, BlockNeeds needs) {
  int warps = warps_of(needs);
  Occupancy occupancy = {
      .allowed = {
          [BY_THREADS] = needs.threads > MOST_BLOCK_THREADS ? 0 : gpu->threads / WARP / warps,
          [BY_BLOCKS] = gpu->blocks,
          [BY_REGISTERS] = allowed_by_registers(gpu, warps, needs.registers),
          [BY_SHARED] = allowed_by_shared(gpu, needs.shared_bytes),
          [BY_BARRIERS] = gpu->barriers && needs.barriers ? (int)(gpu->barriers / needs.barriers) : INT_MAX,
      }};
  for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
    if (occupancy.allowed[limit] < occupancy.allowed[occupancy.limit])
      occupancy.limit = limit;
  return with_blocks(occupancy, gpu, needs, occupancy.allowed[occupancy.limit]);
}

Occupancy occupancy_measured(const Architecture *gpu, BlockNeeds needs, int per_sm) {
  Occupancy occupancy = occupancy_of(gpu, needs);
  if (per_sm == 0 && occupancy.per_sm > 0) { // more threads than its __launch_bounds__
    occupancy.limit = BY_THREADS;
    occupancy.allowed[BY_THREADS] = 0;
  }
  return with_blocks(occupancy, gpu, needs, per_sm);
}

void occupancy_write(const Occupancy *occupancy, int64_t sms, int64_t blocks, GmWriter *writer,
                     GmOpenMap *map) {
  static const char *const NAMES[LIMIT_COUNT] = {"threads", "blocks", "registers", "shared", "barriers"};
  int64_t room = occupancy->per_sm * sms, resident = blocks < room ? blocks : room;
  entry_integer(writer, map, "resident", resident);
  entry_integer(writer, map, "per_sm", occupancy->per_sm);
  entry_integer(writer, map, "waiting", blocks - resident);
  entry_integer(writer, map, "waves", room > 0 ? gm_divide_up(blocks, room) : 0);
  entry_string(writer, map, "limit", NAMES[occupancy->limit]);
  gm_write_key(writer, map, "limits");
  GmOpenMap limits = gm_open_map(writer);
  for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
    if (occupancy->allowed[limit] < INT_MAX)
      entry_integer(writer, &limits, NAMES[limit], occupancy->allowed[limit]);
  gm_write_key(writer, map, "warp_share");
  gm_write_real(writer, occupancy->warp_share);
}
