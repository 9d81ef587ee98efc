// A sparse matrix times a vector, where reading the vector entry by entry would fetch a sector of memory for
// each cell. Instead, both scattered steps happen in shared memory, and global memory is read in runs:
//
// - The columns are cut into bands. `pick` holds a band of the vector, and writes out the cell that each of
//   the band's entries needs.
// - The rows are cut into chunks, of as many entries and row ends each, however long a row is. `add` brings a
//   chunk's terms back into the order of its entries, and adds up each row in that order.
// - `join` adds to each row what earlier chunks held of it.
//
// The other kernels run once, to sort the entries. Atomics decide only where in its segment a term travels,
// never the order of a sum. The plan defines Real, BAND, CHUNK, MOST_BANDS, THREADS (of a chunk's block),
// PICKERS (of a band's), and HAS_VALUES.

enum { LANES = 32, AT_ONCE = 8, PICKS = 16, SHORT_ROW = 48 };
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000)
#define RESIDENT_CHUNKS                                                                                      \
  (CHUNK == 8192 ? 5 - sizeof(Real) / 4 : CHUNK * sizeof(Real) <= 65536 ? 2 : 1) // these hold 2,048 threads
#else
#define RESIDENT_CHUNKS (1024 / THREADS)
#endif
#define ALL_LANES 0xffffffffu
#define KERNEL(name, ...)                                                                                    \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name(const __grid_constant__ BandedProduct p)

#ifdef __CUDA_ARCH__
extern __shared__ Real held[];
#else
static __shared__ Real held[BAND + 2 * CHUNK];
#endif

// Rows of one length would otherwise start in one bank.
INLINE Real &term_at(u32 place) { return held[place + place / LANES]; }

// A chunk finishes the rows from `row` up to `end_row`, and has `count` entries from `first` on.
struct Chunk {
  int row, end_row, first, count;
};

INLINE i64 chunk_start(const BandedProduct &p, int chunk) {
  return min((i64)chunk * CHUNK, (i64)p.entries + p.rows);
}

INLINE Chunk own_chunk(const BandedProduct &p) {
  int row = p.first_rows[blockIdx.x], end_row = p.first_rows[blockIdx.x + 1];
  int first = (int)(chunk_start(p, blockIdx.x) - row);
  return {row, end_row, first, (int)(chunk_start(p, blockIdx.x + 1) - end_row) - first};
}

INLINE Segment *segments_of(const BandedProduct &p, int chunk) { return p.segments + (i64)chunk * p.bands; }

// ---- Once

KERNEL(cut, THREADS) {
  int chunk = blockIdx.x * THREADS + threadIdx.x, low = 0;
  if (chunk > p.chunks)
    return;
  for (int high = p.rows; low < high;) {
    int middle = high - (high - low) / 2;
    if ((i64)p.starts[middle] + middle <= chunk_start(p, chunk))
      low = middle;
    else
      high = middle - 1;
  }
  p.first_rows[chunk] = low;
}

KERNEL(count, THREADS) {
  __shared__ int counts[MOST_BANDS];
  Chunk chunk = own_chunk(p);
  for (int band = threadIdx.x; band < p.bands; band += THREADS)
    counts[band] = 0;
  __syncthreads();
  for (int k = threadIdx.x; k < chunk.count; k += THREADS)
    atomicAdd(&counts[p.indices[chunk.first + k] / BAND], 1);
  __syncthreads();
  for (int band = 0, end = 0; threadIdx.x == 0 && band < p.bands; band++)
    segments_of(p, blockIdx.x)[band].end = end += counts[band];
}

// Gives the band's count of entries.
INLINE int line_up_band(const BandedProduct &p, int band) {
  int total = 0;
#pragma unroll 16
  for (int chunk = 0; chunk < p.chunks; chunk++) {
    Segment *segment = segments_of(p, chunk) + band;
    segment->shift = total -= band ? __ldg(&segment[-1].end) : 0;
    total += __ldg(&segment->end);
  }
  return total;
}

// One block.
KERNEL(line_up, PICKERS) {
  for (int band = threadIdx.x; band < p.bands; band += PICKERS)
    p.band_starts[band + 1] = line_up_band(p, band);
  __syncthreads();
  if (threadIdx.x > 0)
    return;
  p.band_starts[0] = 0;
  for (int band = 0; band < p.bands; band++)
    p.band_starts[band + 1] += p.band_starts[band];
}

KERNEL(deal, THREADS) {
  __shared__ int next[MOST_BANDS];
  Chunk chunk = own_chunk(p);
  Segment *segments = segments_of(p, blockIdx.x);
  for (int band = threadIdx.x; band < p.bands; band += THREADS) {
    next[band] = band ? segments[band - 1].end : 0;
    segments[band].shift += p.band_starts[band];
  }
  __syncthreads();
  for (int k = threadIdx.x; k < chunk.count; k += THREADS) {
    int column = p.indices[chunk.first + k], sorted = atomicAdd(&next[column / BAND], 1);
    p.places[(i64)blockIdx.x * CHUNK + sorted] = (u16)k;
    p.sources[sorted + segments[column / BAND].shift] = (u16)(column % BAND);
  }
}

// ---- For each product

INLINE void pick_from_band(const BandedProduct &p, u32 from, u32 to) {
  for (u32 first = from / LANES * LANES + threadIdx.x; first < to; first += PICKS * PICKERS) {
    const u16 *source = p.sources + first;
    Real *term = (Real *)p.terms + first;
    u32 sources[PICKS];
#pragma unroll
    for (int k = 0; k < PICKS; k++)
      sources[k] = first + k * PICKERS < to ? __ldg(source + k * PICKERS) : 0;
#pragma unroll
    for (int k = 0; k < PICKS; k++)
      if (first + k * PICKERS - from < to - from)
        term[k * PICKERS] = held[sources[k]];
  }
}

// Each block takes an equal stretch of the entries, in the order of the bands.
KERNEL(pick, PICKERS) {
  __shared__ int starts[MOST_BANDS + 1];
  for (int band = threadIdx.x; band <= p.bands; band += PICKERS)
    starts[band] = p.band_starts[band];
  __syncthreads();
  int first = (int)((i64)p.entries * blockIdx.x / gridDim.x),
      end = (int)((i64)p.entries * (blockIdx.x + 1) / gridDim.x);
  for (int band = 0; band < p.bands && starts[band] < end; band++) {
    int from = max(first, starts[band]), to = min(end, starts[band + 1]);
    if (from >= to)
      continue;
#pragma unroll 16
    for (int k = threadIdx.x; k < BAND; k += PICKERS)
      held[k] = __ldg((const Real *)p.vector + min(band * BAND + k, p.columns - 1));
    __syncthreads();
    pick_from_band(p, from, to);
    __syncthreads();
  }
}

// Each warp takes an equal stretch of the chunk, in the order of the bands.
INLINE void collect_terms(const BandedProduct &p, const Segment *segments, int count) {
  const int share = CHUNK / THREADS;
  int first = threadIdx.x / LANES * LANES * share + threadIdx.x % LANES, band = 0;
  for (int jump = MOST_BANDS / 2; jump > 0; jump /= 2)
    band += band + jump < p.bands && segments[band + jump - 1].end <= first ? jump : 0;
  Segment segment = segments[band];
#pragma unroll 1
  for (int done = 0; done < share; done += AT_ONCE, first += AT_ONCE * LANES) {
    const u16 *place = p.places + (i64)blockIdx.x * CHUNK + first;
    Real terms[AT_ONCE];
    u32 places[AT_ONCE];
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++)
      if (first + k * LANES < count) {
        while (segment.end <= first + k * LANES)
          segment = segments[++band];
        terms[k] = __ldg((const Real *)p.terms + (first + k * LANES + segment.shift));
        places[k] = __ldg(place + k * LANES);
      }
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++)
      if (first + k * LANES < count)
        term_at(places[k]) = terms[k];
  }
}

// Each lane gives a stretch of the terms. It adds up a short one alone, and a long one with its warp.
INLINE Real sum_of(int from, int to) {
  const int lane = threadIdx.x % LANES;
  bool is_long = to - from > SHORT_ROW;
  Real sum = 0;
  for (int k = is_long ? to : from; k < to; k++)
    sum += term_at(k);
  for (u32 waiting = __ballot_sync(ALL_LANES, is_long); waiting; waiting &= waiting - 1) {
    int owner = __ffs(waiting) - 1, end = __shfl_sync(ALL_LANES, to, owner);
    Real part = 0;
    for (int k = __shfl_sync(ALL_LANES, from, owner) + lane; k < end; k += LANES)
      part += term_at(k);
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
      part += __shfl_xor_sync(ALL_LANES, part, distance);
    sum = lane == owner ? part : sum;
  }
  return sum;
}

KERNEL(add, THREADS, RESIDENT_CHUNKS) {
  __shared__ Segment segments[MOST_BANDS];
  for (int band = threadIdx.x; band < p.bands; band += THREADS)
    segments[band] = segments_of(p, blockIdx.x)[band];
  Chunk chunk = own_chunk(p);
  __syncthreads();
  collect_terms(p, segments, chunk.count);
  __syncthreads();
  if (HAS_VALUES) {
#pragma unroll AT_ONCE
    for (int k = threadIdx.x; k < chunk.count; k += THREADS)
      term_at(k) *= __ldg((const Real *)p.values + chunk.first + k);
    __syncthreads();
  }
  const int *starts = p.starts + chunk.row, finished = chunk.end_row - chunk.row;
  for (int row = threadIdx.x; row - (int)threadIdx.x % LANES <= finished; row += THREADS) {
    Real sum = sum_of(row <= finished ? max(starts[row] - chunk.first, 0) : chunk.count,
                      row < finished ? starts[row + 1] - chunk.first : chunk.count);
    if (row <= finished)
      *(row < finished ? (Real *)p.out + chunk.row + row : (Real *)p.tails + blockIdx.x) = sum;
  }
}

// Of the chunks that leave one row unfinished, the first one's thread adds all their tails.
KERNEL(join, THREADS) {
  int chunk = blockIdx.x * THREADS + threadIdx.x;
  if (chunk >= p.chunks - 1 || (chunk > 0 && p.first_rows[chunk] == p.first_rows[chunk + 1]))
    return;
  int row = p.first_rows[chunk + 1];
  f64 sum = ((Real *)p.out)[row];
  for (; p.first_rows[chunk + 1] == row; chunk++)
    sum += ((const Real *)p.tails)[chunk];
  ((Real *)p.out)[row] = (Real)sum;
}
