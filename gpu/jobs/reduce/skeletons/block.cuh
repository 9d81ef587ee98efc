// What the GPU's reduction kernels share, and the kernel that merges pieces. Every thread of a block makes
// the same number of turns through a kernel's outer loop, with or without work, so all reach each barrier and
// shuffle.

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)

enum { WARP = 32, WARP_SHIFT = 5, WARPS = THREADS / WARP, ALL_LANES = 0xffffffffu };
enum { TURNS_PER_POLL = COSTLY_WHERE ? 1 : 256 }; // of an inner loop, between looks at the status word

// PACK neighbouring elements, which one instruction loads.
template <typename Element> struct alignas(PACK * sizeof(Element)) Pack { Element at[PACK]; };

struct Cells {
  Pack<Stored> x;
  Pack<Mask> mask;
};

template <int BYTES> struct Word;
template <> struct Word<1> { typedef u8 Type; };
template <> struct Word<2> { typedef u16 Type; };
template <> struct Word<4> { typedef u32 Type; };
template <> struct Word<8> { typedef u64 Type; };
template <> struct Word<16> { typedef uint4 Type; };

template <typename Element> INLINE Pack<Element> load_pack(const void *array, i64 first) {
  typedef typename Word<sizeof(Pack<Element>)>::Type Bits;
  const Bits *address = (const Bits *)((const Element *)array + first);
  union {
    Bits bits;
    Pack<Element> pack;
  } loaded = {STREAMS ? __ldcs(address) : __ldg(address)};
  return loaded.pack;
}

INLINE Cells load_cells(const ReduceArgs &args, i64 first) {
  Cells cells = {load_pack<Stored>(args.x, first)};
  if (MASKED)
    cells.mask = load_pack<Mask>(args.mask, first);
  return cells;
}

INLINE Summary from_lane_above(Summary summary, int lanes) {
#define SHUFFLE_FIELD(Type, name) summary.name = (Type)__shfl_down_sync(ALL_LANES, +summary.name, lanes);
  SUMMARY_FIELDS(SHUFFLE_FIELD)
  return summary;
}

// Right in the first of each `lanes` lanes. The others never feed it once they have looked past their group.
INLINE Summary merge_lanes(Summary summary, int lanes) {
  for (int step = lanes / 2; step > 0; step /= 2)
    summary = merge_summaries(summary, from_lane_above(summary, step));
  return summary;
}

// Right in the block's first thread.
INLINE Summary merge_block(Summary summary) {
  __shared__ Summary of_warp[WARPS];
  summary = merge_lanes(summary, WARP);
  __syncthreads();
  if (threadIdx.x % WARP == 0)
    of_warp[threadIdx.x / WARP] = summary;
  __syncthreads();
  return threadIdx.x < WARP ? merge_lanes(of_warp[threadIdx.x % WARPS], WARPS) : summary;
}

// Right in the first thread of each group, which is a part of a warp or the whole block.
INLINE Summary merge_group(Summary summary, int group_shift) {
  return group_shift <= WARP_SHIFT ? merge_lanes(summary, 1 << group_shift) : merge_block(summary);
}

INLINE void signal_host(unsigned *word) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
  asm volatile("st.release.sys.u32 [%0], 1;" : : "l"(word) : "memory");
#else
  __threadfence_system();
  __stwt(word, 1u);
#endif
}

// The last thing that a block does. The barrier puts every thread's results before the signal.
INLINE void write_tally(const ReduceArgs &args, Tally tally) {
  __shared__ Tally of_warp[WARPS];
  for (int step = WARP / 2; step > 0; step /= 2) {
    tally.used += __shfl_down_sync(ALL_LANES, tally.used, step);
    IF_LONG_SUM(tally.overflows += __shfl_down_sync(ALL_LANES, tally.overflows, step);)
  }
  if (threadIdx.x % WARP == 0)
    of_warp[threadIdx.x / WARP] = tally;
  __syncthreads();
  if (threadIdx.x > 0)
    return;
  for (int warp = 1; warp < WARPS; warp++)
    tally.used += of_warp[warp].used, tally.overflows += of_warp[warp].overflows;
  args.tallies[blockIdx.x] = tally;
  if (args.signal)
    signal_host(args.signal);
}

INLINE bool resumes(const ReduceArgs &args) { return WINDOWED && args.from > 0; }
INLINE bool pauses(const ReduceArgs &args) { return WINDOWED && args.to < args.length; }

// A stopped job's results are thrown away, so a thread may just stop reading.
struct Watch {
  int turns;
  bool stopped;
};

INLINE bool goes_on(const ReduceArgs &args, Watch &watch) {
  if (++watch.turns % TURNS_PER_POLL == 0)
    watch.stopped = is_stopped(args.status);
  return !watch.stopped;
}

#if MERGES
KERNEL merge(const __grid_constant__ ReduceArgs args) {
  int group = 1 << args.group_shift, lane = threadIdx.x & (group - 1), groups = THREADS >> args.group_shift;
  i64 outputs = args.outer * args.inner;
  Tally tally = {0, 0};
  for (i64 first = (i64)blockIdx.x * groups; first < outputs; first += (i64)gridDim.x * groups) {
    i64 output = first + (threadIdx.x >> args.group_shift);
    Summary summary = no_cells();
#pragma unroll 4
    for (i64 piece = lane; piece < (output < outputs ? args.pieces : 0); piece += group)
      summary = merge_summaries(summary, *partial(&args, piece, output));
    summary = merge_group(summary, args.group_shift);
    if (lane == 0 && output < outputs)
      tally = write_results(&args, output, summary, tally);
  }
  write_tally(args, tally);
}
#endif
