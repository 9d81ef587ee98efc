// What the curls of every device share. They round as the scene's formula does, so the bits are the same.
//
// The plan defines Real, FMA, IS_LOSSY, and ARRAY_FACTORS, which has a bit for each factor that is an array.

enum { DECAY, E_GAIN, H_GAIN };

INLINE bool in_slab(const Curls *args, int axis, int at) {
  return (u32)(at - args->slab[axis]) >= (u32)args->gap[axis];
}

INLINE i64 place_of_cell(const Curls *args, int x, int y, int z) {
  return ((i64)x * args->extent[1] + y) * args->extent[2] + z;
}

INLINE i64 place_in_slab(const Curls *args, int axis, int x, int y, int z) {
  const int gap = args->gap[axis], skipped = (axis == 0 ? x : axis == 1 ? y : z) < args->slab[axis] ? 0 : gap;
  const i64 row =
      (i64)(x - (axis == 0) * skipped) * (args->extent[1] - (axis == 1) * gap) + y - (axis == 1) * skipped;
  return row * (args->extent[2] - (axis == 2) * gap) + z - (axis == 2) * skipped;
}

// The next cell on an axis, or -1 for a conducting wall, where E is 0.
INLINE int cell_after(const Curls *args, int axis, int at) {
  return at + 1 < args->extent[axis] ? at + 1 : args->is_periodic[axis] ? 0 : -1;
}

// H does not change across a conducting wall.
INLINE int cell_before(const Curls *args, int axis, int at) {
  return at > 0 ? at - 1 : args->is_periodic[axis] ? args->extent[axis] - 1 : 0;
}

INLINE Real curled(bool magnetic, Real old, Real decay, Real gain, Real curl) {
  return magnetic ? FMA(-gain, curl, old) : IS_LOSSY ? FMA(decay, old, gain * curl) : FMA(gain, curl, old);
}

INLINE Real remembered(Real memory, Real absorption, Real difference) {
  return FMA(absorption, memory + difference, memory);
}
