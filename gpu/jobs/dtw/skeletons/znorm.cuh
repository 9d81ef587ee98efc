// Z-normalises. A team, which is a warp or the whole block, owns one channel of one series. The source
// defines TEAM, Real and load() first.

INLINE f64 team_sum(f64 part) {
  for (int by = 16; by > 0; by /= 2)
    part += __shfl_xor_sync(~0u, part, by);
  if (TEAM == 32)
    return part;
  __shared__ f64 parts[SCALING_THREADS / 32];
  __syncthreads();
  parts[threadIdx.x / 32] = part;
  __syncthreads();
  f64 sum = 0;
  for (int warp = 0; warp < SCALING_THREADS / 32; warp++)
    sum += parts[warp];
  return sum;
}

extern "C" __global__ void __launch_bounds__(SCALING_THREADS) znorm(Scaling scaling) {
  i64 team = ((i64)blockIdx.x * SCALING_THREADS + threadIdx.x) / TEAM, series = team / scaling.channels;
  if (series >= scaling.series)
    return;
  i64 start = scaling.offsets ? scaling.offsets[series] : series * scaling.length;
  i64 length = scaling.offsets ? scaling.offsets[series + 1] - start : scaling.length;
  i64 first = start * scaling.channels + team % scaling.channels;
  // Measuring from the first value makes a constant series exactly zero.
  f64 origin = length > 0 ? load(scaling.from, first) : 0, sum = 0, spread = 0, squares = 0;
  for (i64 at = threadIdx.x % TEAM; at < length; at += TEAM) {
    f64 apart = load(scaling.from, first + at * scaling.channels) - origin;
    sum += apart;
    spread += fabs(apart);
  }
  spread = team_sum(spread);
  f64 mean = team_sum(sum) / length, factor = RANGE_FACTOR(spread);
  for (i64 at = threadIdx.x % TEAM; at < length; at += TEAM) {
    f64 apart = (load(scaling.from, first + at * scaling.channels) - origin - mean) * factor;
    squares += apart * apart;
  }
  f64 deviation = sqrt(team_sum(squares) / length);
  for (i64 at = threadIdx.x % TEAM; at < length; at += TEAM) {
    f64 apart = load(scaling.from, first + at * scaling.channels) - origin - mean;
    ((Real *)scaling.to)[first + at * scaling.channels] =
        (Real)(deviation == 0 ? 0 : apart * factor / deviation);
  }
}
