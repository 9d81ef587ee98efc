// Counter-based random numbers: a value depends only on its key, never on which thread asks. Compiled into
// the worker and into kernels, which define INLINE first. The mixer is that of SplitMix64.
#ifndef GPUMAT_GPU_FORMULA_RANDOM_H
#define GPUMAT_GPU_FORMULA_RANDOM_H

INLINE unsigned long long random_mix(unsigned long long key, long long part) {
  unsigned long long bits = key + 0x9e3779b97f4a7c15ULL * ((unsigned long long)part + 1);
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
  return bits ^ bits >> 31;
}

INLINE unsigned long long random_key(unsigned long long seed, long long item, long long step, int place) {
  return random_mix(random_mix(random_mix(random_mix(0, (long long)seed), item), step), place);
}

// In [0, 1).
INLINE float rand_f32(unsigned long long key) { return (float)(int)(key >> 40) / 16777216.0F; }
INLINE double rand_f64(unsigned long long key) { return (double)(long long)(key >> 11) / 9007199254740992.0; }

// Box and Muller's transform.
INLINE float randn_f32(unsigned long long key) {
  return sqrtf(-2 * logf(1 - rand_f32(key))) * cosf(6.2831853F * rand_f32(random_mix(key, 0)));
}

INLINE double randn_f64(unsigned long long key) {
  return sqrt(-2 * log(1 - rand_f64(key))) * cos(6.283185307179586 * rand_f64(random_mix(key, 0)));
}

#endif
