// A product of float32 matrices on the float64 tensor cores. Each term is exact, a cell's terms are added in
// float64, and the sum is rounded once. A block owns a tile of the result, and each warp a part of that. The
// factors pass through a ring of stages in shared memory: one barrier a turn says both that the oldest stage
// has arrived and that the one before it is free.
//
// The plan defines TILE_ROWS, TILE_COLUMNS, THREADS, STAGES, LEFT_IS_TRANSPOSED and RIGHT_IS_TRANSPOSED. Both
// strides are multiples of 4.

enum {
  PART_ROWS = 64,
  PART_COLUMNS = 32,
  STAGE_TERMS = 16,
  LANE_TERMS = RIGHT_IS_TRANSPOSED ? 2 : 1, // in one instruction: whichever measured faster
  TILES_DOWN = 16,                          // blocks that run together share rows as well as columns
};

#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900

INLINE void start_copy(f32 *to, const f32 *from, bool exists) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"((u32)__cvta_generic_to_shared(to)), "l"(from), "r"(exists ? 16 : 0));
}
INLINE void close_stage(void) { asm volatile("cp.async.commit_group;" : : : "memory"); }
INLINE void await_oldest_stage(void) {
  asm volatile("cp.async.wait_group %0;" : : "n"(STAGES - 2) : "memory");
}

// 16 x 8 cells. Lane 4g + t gives its terms of rows g and g + 8 and of column g; it has the sums of those
// rows in columns 2t and 2t + 1.
INLINE void add_terms(f64 *upper, f64 *lower, const f32 *upper_row, const f32 *lower_row, const f32 *column) {
  if (LANE_TERMS == 1)
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
        : "d"((f64)*upper_row), "d"((f64)*lower_row), "d"((f64)*column));
  else
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
        : "d"((f64)upper_row[0]), "d"((f64)lower_row[0]), "d"((f64)upper_row[1]), "d"((f64)lower_row[1]),
          "d"((f64)column[0]), "d"((f64)column[1]));
}

#else // only for tests on other devices

INLINE void start_copy(f32 *to, const f32 *from, bool exists) { EACH(k, 4) to[k] = exists ? from[k] : 0; }
INLINE void close_stage(void) {}
INLINE void await_oldest_stage(void) {}

OUT_OF_LINE void add_terms(f64 *upper, f64 *lower, const f32 *upper_row, const f32 *lower_row,
                           const f32 *column) {
  for (int term = 0; term < 4 * LANE_TERMS; term++) {
    f64 above = __shfl_sync(~0u, upper_row[term / 4], term % 4, 4),
        below = __shfl_sync(~0u, lower_row[term / 4], term % 4, 4);
    for (int k = 0; k < 2; k++) {
      f64 factor = __shfl_sync(~0u, column[term / 4], (threadIdx.x % 4 * 2 + k) * 4 + term % 4);
      upper[k] += above * factor;
      lower[k] += below * factor;
    }
  }
}

#endif

// Some terms for each of a tile's LINES (rows or columns), in runs as in global memory.
template <int LINES, bool ALONG_TERMS> struct __align__(16) Stage {
  enum {
    RUN = ALONG_TERMS ? STAGE_TERMS : LINES,
    RUNS = LINES * STAGE_TERMS / RUN,
    APART = THREADS * 4 / RUN
  };
  f32 cells[LINES * STAGE_TERMS + 32];

  // The gaps keep lanes that read together in different banks.
  __device__ f32 *run_at(int run) { return cells + run * RUN + (ALONG_TERMS ? 0 : run / 4 * 8); }

  // Cells beyond the matrix count as 0.
  __device__ void fetch(const f32 *matrix, i64 stride, int line, int lines, int term, int terms) {
    const int run = threadIdx.x * 4 / RUN, place = threadIdx.x * 4 % RUN;
    const int first_run = (ALONG_TERMS ? line : term) + run, first = (ALONG_TERMS ? term : line) + place;
    const int runs_left =
        first < (ALONG_TERMS ? terms : lines) ? (ALONG_TERMS ? lines : terms) - first_run : 0;
    EACH(k, RUNS / APART) {
      start_copy(run_at(run + k * APART) + place, matrix + (first_run + k * APART) * stride + first,
                 k * APART < runs_left);
    }
  }

  // A warp's lines are dealt to 8 groups of lanes, so that a lane can read four cells at once either way.
  INLINE int line_of(int group, int k) {
    return ALONG_TERMS ? k * 8 + group : k / 4 * 32 + group * 4 + k % 4;
  }

  template <int COUNT> __device__ void read(int first_line, f32(&own)[COUNT][4]) {
    const int group = threadIdx.x % 32 / 4, term = threadIdx.x % 4 * 4;
    EACH(k, COUNT) {
      int line = first_line + line_of(group, ALONG_TERMS ? k : k / 4 * 4);
      float4 pack = *(const float4 *)(ALONG_TERMS ? run_at(line) + term : run_at(term + k % 4) + line);
      const f32 four[] = {pack.x, pack.y, pack.z, pack.w};
      EACH(n, 4) own[ALONG_TERMS ? k : k / 4 * 4 + n][ALONG_TERMS ? n : k % 4] = four[n];
    }
  }
};

typedef Stage<TILE_ROWS, !LEFT_IS_TRANSPOSED> Left;
typedef Stage<TILE_COLUMNS, RIGHT_IS_TRANSPOSED> Right;

struct Ring {
  Left left[STAGES];
  Right right[STAGES];

  __device__ void fetch(const TensorProduct &p, int top, int side, int stage, int term) {
    left[stage].fetch(p.left, p.left_stride, top, p.rows, term, p.terms);
    right[stage].fetch(p.right, p.right_stride, side, p.columns, term, p.terms);
    close_stage();
  }
};

enum { OWN_ROWS = PART_ROWS / 8, OWN_COLUMNS = PART_COLUMNS / 8 };

extern "C" __global__ void __launch_bounds__(THREADS, 2) multiply(const __grid_constant__ TensorProduct p) {
#ifdef __CUDA_ARCH__
  extern __shared__ Ring ring[];
#else
  static __shared__ Ring ring[1];
#endif
  if (__syncthreads_or(threadIdx.x == 0 && is_stopped(p.status)))
    return;
  const u32 strip = TILES_DOWN * ((p.columns - 1) / TILE_COLUMNS + 1),
            above = blockIdx.x / strip * TILES_DOWN;
  const u32 height = min((u32)TILES_DOWN, (p.rows - 1) / TILE_ROWS + 1 - above);
  const int top = (above + blockIdx.x % strip % height) * TILE_ROWS,
            side = blockIdx.x % strip / height * TILE_COLUMNS;
  const int warp = threadIdx.x / 32, row = warp % (TILE_ROWS / PART_ROWS) * PART_ROWS,
            column = warp / (TILE_ROWS / PART_ROWS) * PART_COLUMNS;
  f64 sums[OWN_ROWS][OWN_COLUMNS][2] = {};
  EACH(stage, STAGES - 1) ring->fetch(p, top, side, stage, stage * STAGE_TERMS);
#pragma unroll 1
  for (u32 turn = 0; turn * STAGE_TERMS < p.terms; turn++) {
    f32 left[OWN_ROWS][4], right[OWN_COLUMNS][4];
    await_oldest_stage();
    __syncthreads();
    ring->left[turn % STAGES].read(row, left);
    ring->right[turn % STAGES].read(column, right);
    ring->fetch(p, top, side, (turn + STAGES - 1) % STAGES, (turn + STAGES - 1) * STAGE_TERMS);
    EACH(n, 4 / LANE_TERMS) EACH(i, OWN_ROWS / 2) EACH(j, OWN_COLUMNS) {
      const int term = n * LANE_TERMS;
      add_terms(sums[2 * i][j], sums[2 * i + 1][j], left[2 * i] + term, left[2 * i + 1] + term,
                right[j] + term);
    }
  }
  EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS) EACH(k, 2) {
    int down = top + row + Left::line_of(threadIdx.x % 32 / 4, i),
        across = side + column + Right::line_of(threadIdx.x % 4 * 2 + k, j);
    if (down < p.rows && across < p.columns)
      p.out[(i64)down * p.columns + across] = (f32)sums[i][j][k];
  }
}
