// One round of `top`. A block owns one segment of a row's entrants: it sorts them in shared memory by key and
// then column, and writes the best to that segment's own places.

static const i64 NO_COLUMN = 0x7fffffffffffffffLL;

INLINE u64 value_bits(const TopRound &round, i64 at) {
  switch (round.ranking.bytes) {
  case 8:
    return ((const u64 *)round.values)[at];
  case 4:
    return ((const u32 *)round.values)[at];
  case 2:
    return ((const u16 *)round.values)[at];
  default:
    return round.values[at];
  }
}

INLINE i64 entrant(const TopRound &round, i64 row, i64 place) {
  if (place >= round.count)
    return -1;
  if (round.entrants)
    return round.entrants[row * round.count + place];
  return round.first_self >= 0 && place == round.first_self + row ? -1 : place;
}

INLINE void sort_bitonic(u64 *keys, i64 *columns, int count) {
  for (int run = 2; run <= count; run *= 2)
    for (int gap = run / 2; gap > 0; gap /= 2) {
      for (int pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
        int low = 2 * pair - (pair & (gap - 1)), high = low + gap;
        u64 low_key = keys[low], high_key = keys[high];
        i64 low_column = columns[low], high_column = columns[high];
        bool descends = low_key > high_key || (low_key == high_key && low_column > high_column);
        if (descends == !(low & run)) {
          keys[low] = high_key, keys[high] = low_key;
          columns[low] = high_column, columns[high] = low_column;
        }
      }
      __syncthreads();
    }
}

extern "C" __global__ void __launch_bounds__(TOP_THREADS) keep_best(TopRound round) {
  __shared__ u64 keys[TOP_SEGMENT];
  __shared__ i64 columns[TOP_SEGMENT];
  i64 row = blockIdx.x / round.segments, segment = blockIdx.x % round.segments;
  for (int at = threadIdx.x; at < round.sorted; at += blockDim.x) {
    i64 column = entrant(round, row, segment * round.sorted + at);
    keys[at] = column < 0 ? ~0ULL : rank_key(round.ranking, value_bits(round, row * round.columns + column));
    columns[at] = column < 0 ? NO_COLUMN : column;
  }
  __syncthreads();
  sort_bitonic(keys, columns, round.sorted);
  int bytes = round.ranking.bytes;
  for (int at = threadIdx.x; at < round.kept; at += blockDim.x) {
    i64 to = (i64)blockIdx.x * round.kept + at;
    round.winners[to] = columns[at] == NO_COLUMN ? -1 : columns[at];
    for (int byte = 0; round.winning_values && byte < bytes; byte++)
      round.winning_values[to * bytes + byte] =
          round.values[(row * round.columns + columns[at]) * bytes + byte];
  }
}
