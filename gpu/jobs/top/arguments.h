// The order of `top`, and the arguments of its kernel. Compiled into the worker and into that kernel.
#ifndef GPUMAT_GPU_JOBS_TOP_ARGUMENTS_H
#define GPUMAT_GPU_JOBS_TOP_ARGUMENTS_H

enum { TOP_SEGMENT = 2048, TOP_THREADS = 256 };

// How the bits of a value become an unsigned key that is least for the best.
typedef struct {
  int bytes;
  int is_signed, is_largest;
  unsigned long long infinity; // its bits; 0 for integers
} Ranking;

typedef struct {
  const unsigned char *values;
  Ranking ranking;
  long long columns;
  long long first_self;      // row r leaves out column first_self + r, unless this is negative
  const long long *entrants; // for each row, `count` columns (-1 for none); NULL for all columns
  long long count, segments;
  int sorted, kept; // in each segment; the first is a power of two
  long long *winners;
  unsigned char *winning_values; // or NULL
} TopRound;

#if defined(ON_GPU) && ON_GPU
__device__
#endif
    static inline unsigned long long
    rank_key(Ranking ranking, unsigned long long bits) {
  unsigned long long sign = 1ULL << (8 * ranking.bytes - 1), magnitude = bits & (sign - 1);
  unsigned long long key = ranking.is_signed ? bits ^ sign : bits;
  if (ranking.infinity && magnitude > ranking.infinity)
    return ~0ULL; // NaN comes last either way
  if (ranking.infinity)
    key = bits & sign ? sign - magnitude : sign + magnitude;
  return ranking.is_largest ? ~key : key;
}

#endif
