// One step's curls on a GPU, in one pass over memory. A block marches a tile along x, and a thread owns a
// pack of cells along z in each of its planes. E needs the new H just behind it, so the block also works that
// out, without storing it, for one more plane, row and pack. All reads are from `from` and all writes to
// `to`, so blocks do not race.
//
// The plan defines PACK, which divides the rows and their slabs, CURL_THREADS and CURL_BLOCKS.

#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)

struct alignas(PACK * sizeof(Real)) Pack {
  Real cell[PACK];
};

typedef struct {
  int at[3];
  i64 cell;
  bool owns;
} Spot;

INLINE Pack load(const void *array, i64 cell) { return *(const Pack *)((const Real *)array + cell); }
INLINE void store(void *array, i64 cell, const Pack &pack) { *(Pack *)((Real *)array + cell) = pack; }

INLINE Pack filled(Real value) {
  Pack pack;
  EACH(k, PACK) pack.cell[k] = value;
  return pack;
}

INLINE Pack factor_at(const Curls *args, int factor, i64 cell) {
  return ARRAY_FACTORS >> factor & 1 ? load(args->factors[factor], cell)
                                     : filled((Real)args->numbers[factor]);
}

INLINE Pack minus(const Pack &a, const Pack &b) {
  Pack pack;
  EACH(k, PACK) pack.cell[k] = a.cell[k] - b.cell[k];
  return pack;
}

INLINE Pack forward_along_z(const Pack &pack, Real after) {
  Pack ahead;
  EACH(k, PACK) ahead.cell[k] = k + 1 < PACK ? pack.cell[(k + 1) % PACK] : after;
  return minus(ahead, pack);
}

INLINE Pack backward_along_z(const Pack &pack, Real before) {
  Pack behind;
  EACH(k, PACK) behind.cell[k] = k > 0 ? pack.cell[(k + PACK - 1) % PACK] : before;
  return minus(pack, behind);
}

// `slopes` has, for each field, the derivatives along the next axis and along the one after that.
template <bool MAGNETIC>
INLINE void absorb(const Curls *args, const Spot &spot, int axis, const Pack &gain,
                   const Pack (&slopes)[3][2], Pack *fields) {
  const i64 place = place_in_slab(args, axis, spot.at[0], spot.at[1], spot.at[2]);
  const Real *table = (const Real *)args->absorption[axis][MAGNETIC];
  const Pack absorption = axis == 2 ? load(table, spot.at[2]) : filled(table[spot.at[axis]]);
  Pack memories[2];
  EACH(which, 2)
  memories[which] = load(args->from.memories[3 * MAGNETIC + (axis + 2 - which) % 3][axis], place);
  EACH(which, 2) {
    const int field = (axis + 2 - which) % 3;
    EACH(k, PACK) {
      Real &memory = memories[which].cell[k];
      memory = remembered(memory, absorption.cell[k], slopes[field][which].cell[k]);
      fields[field].cell[k] =
          FMA(which == MAGNETIC ? gain.cell[k] : -gain.cell[k], memory, fields[field].cell[k]);
    }
    if (spot.owns)
      store(args->to.memories[3 * MAGNETIC + field][axis], place, memories[which]);
  }
}

template <bool MAGNETIC>
INLINE void update(const Curls *args, const Spot &spot, const Pack &decay, const Pack &gain,
                   const Pack (&slopes)[3][2], Pack *fields) {
  EACH(field, 3) EACH(k, PACK) {
    fields[field].cell[k] = curled(MAGNETIC, fields[field].cell[k], decay.cell[k], gain.cell[k],
                                   slopes[field][0].cell[k] - slopes[field][1].cell[k]);
  }
  EACH(axis, 3) {
    if (in_slab(args, axis, spot.at[axis]))
      absorb<MAGNETIC>(args, spot, axis, gain, slopes, fields);
  }
  EACH(field, 3) {
    if (spot.owns)
      store(args->to.fields[3 * MAGNETIC + field], spot.cell, fields[field]);
  }
}

// Also loads E of the next plane.
INLINE void update_h(const Curls *args, const Spot &spot, const Pack *e, Pack *next, Pack *h) {
  void *const *from = args->from.fields;
  const int x = spot.at[0], y = spot.at[1], z = spot.at[2];
  const int x1 = cell_after(args, 0, x), y1 = cell_after(args, 1, y), z1 = cell_after(args, 2, z + PACK - 1);
  const i64 above = spot.cell + (i64)(y1 - y) * args->extent[2], beside = spot.cell + (z1 - z);
  const Pack zeros = filled(0), gain = factor_at(args, H_GAIN, spot.cell);
  EACH(field, 3) next[field] = x1 < 0 ? zeros : load(from[field], place_of_cell(args, x1, y, z));
  EACH(field, 3) h[field] = load(from[3 + field], spot.cell);
  const Pack ex_above = y1 < 0 ? zeros : load(from[0], above),
             ez_above = y1 < 0 ? zeros : load(from[2], above);
  const Real ex_beside = z1 < 0 ? 0 : ((const Real *)from[0])[beside];
  const Real ey_beside = z1 < 0 ? 0 : ((const Real *)from[1])[beside];
  const Pack slopes[3][2] = {{minus(ez_above, e[2]), forward_along_z(e[1], ey_beside)},
                             {forward_along_z(e[0], ex_beside), minus(next[2], e[2])},
                             {minus(next[1], e[1]), minus(ex_above, e[0])}};
  update<true>(args, spot, gain, gain, slopes, h);
}

// The new H that each thread shows to the row above it and the pack after it. A thread may be one plane ahead
// of another, but not two, so two boards are used in turn.
typedef struct {
  Pack hx[CURL_THREADS], hz[CURL_THREADS];
  Real last_hx[CURL_THREADS], last_hy[CURL_THREADS];
} Board;

INLINE void show_h(Board *board, const Pack *h) {
  board->hx[threadIdx.x] = h[0];
  board->hz[threadIdx.x] = h[2];
  board->last_hx[threadIdx.x] = h[0].cell[PACK - 1];
  board->last_hy[threadIdx.x] = h[1].cell[PACK - 1];
}

INLINE void update_e(const Curls *args, const Spot &spot, const Board *board, const Pack &decay,
                     const Pack &gain, const Pack *h, const Pack *behind, Pack *e) {
  const u32 below = threadIdx.x - (args->tile[2] + 1), before = threadIdx.x - 1;
  const bool at_wall = spot.at[2] == 0 && !args->is_periodic[2];
  const Real hx_before = at_wall ? h[0].cell[0] : board->last_hx[before];
  const Real hy_before = at_wall ? h[1].cell[0] : board->last_hy[before];
  const Pack slopes[3][2] = {{minus(h[2], board->hz[below]), backward_along_z(h[1], hy_before)},
                             {backward_along_z(h[0], hx_before), minus(h[2], behind[2])},
                             {minus(h[1], behind[1]), minus(h[0], board->hx[below])}};
  update<false>(args, spot, decay, gain, slopes, e);
}

extern "C" __global__ void __launch_bounds__(CURL_THREADS, CURL_BLOCKS)
    run_curls(const __grid_constant__ Curls given) {
  __shared__ Board boards[2];
  const Curls *args = &given;
  const int row = threadIdx.x / (args->tile[2] + 1), pack = threadIdx.x % (args->tile[2] + 1);
  const int first = blockIdx.x / args->tiles[2] / args->tiles[1] * args->tile[0];
  const int end = min(first + args->tile[0], args->extent[0]);
  const int y = blockIdx.x / args->tiles[2] % args->tiles[1] * args->tile[1] + row - 1;
  const int z = (blockIdx.x % args->tiles[2] * args->tile[2] + pack - 1) * PACK;
  const bool works = row <= args->tile[1] && y < args->extent[1] && z < args->extent[2] && row + pack > 0 &&
                     (z >= 0 || args->is_periodic[2]);
  const int start = first > 0 || args->is_periodic[0] ? first - 1 : 0;
  Spot spot = {
      {cell_before(args, 0, first), y < 0 ? cell_before(args, 1, 0) : y, z < 0 ? args->extent[2] - PACK : z}};
  Pack e[3] = {}, next[3] = {}, h[3] = {}, behind[3] = {}, decay = {}, gain = {};
  EACH(field, 3) {
    if (works)
      e[field] = load(args->from.fields[field], place_of_cell(args, spot.at[0], spot.at[1], spot.at[2]));
  }
#pragma unroll 1
  for (int x = start; x < end; spot.at[0] = ++x) {
    spot.cell = place_of_cell(args, spot.at[0], spot.at[1], spot.at[2]);
    spot.owns = works && row > 0 && pack > 0 && x >= first;
    if (spot.owns) {
      decay = factor_at(args, DECAY, spot.cell);
      gain = factor_at(args, E_GAIN, spot.cell);
    }
    if (works) {
      update_h(args, spot, e, next, h);
      show_h(&boards[x & 1], h);
    }
    __syncthreads();
    if (x == start) {
      EACH(field, 3) behind[field] = h[field];
    }
    if (spot.owns)
      update_e(args, spot, &boards[x & 1], decay, gain, h, behind, e);
    EACH(field, 3) {
      e[field] = next[field];
      behind[field] = h[field];
    }
  }
}
