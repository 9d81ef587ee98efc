// How a strip gets an input that differs for each cell. A step is shorter than a read from the second cache,
// so each lane copies its own cells into its own places in shared memory, STAGED_STEPS ahead, and waits only
// for the oldest copies. No lane reads what another copied. The plan defines STAGED_STEPS.

#if HAS_OWN_INPUT

// Copies are of whole words, so a narrower cell has a word to itself, and lies in it as it does in memory.
typedef Run<Entry, INPUT_RUN> StagedRun;

typedef struct {
  StagedRun of[STAGED_STEPS][HEIGHT][WIDTH / INPUT_RUN][LANES];
} Staged;

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

template <class T> INLINE void start_copy(T *to, const void *from, bool exists) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
               :
               : "r"((u32)__cvta_generic_to_shared(to)), "l"(from), "n"(sizeof(T)),
                 "r"(exists ? (int)sizeof(T) : 0)
               : "memory");
}
INLINE void close_copies(void) { asm volatile("cp.async.commit_group;" : : : "memory"); }
template <int LATER> INLINE void await_copies(void) {
  asm volatile("cp.async.wait_group %0;" : : "n"(LATER) : "memory");
}

#else

template <class T> INLINE void start_copy(T *to, const void *from, bool exists) {
  *to = exists ? *(const T *)from : T{};
}
INLINE void close_copies(void) {}
template <int LATER> INLINE void await_copies(void) {}

#endif

INLINE int bytes_into_word(const OwnInput *cell) { return sizeof(OwnInput) < 4 ? (int)((u64)cell % 4) : 0; }

INLINE StagedRun *staged_run(Staged *staged, int step, int r, int k) {
  return &staged->of[step & (STAGED_STEPS - 1)][r][k / INPUT_RUN][threadIdx.x % LANES];
}

INLINE InputStretch stretch_within(const Item *it, int row, int rows, int first) {
  return input_stretch(it, at_most(max_i32(row, 0), rows - 1), first);
}

// Whether a narrow cell's word might reach past the end of the array.
INLINE bool is_at_the_end(const Item *it, const InputStretch &cells) {
  const OwnInput *end = OWN_INPUT + (INPUT_LAST_AXIS == ROW_AXIS ? TABLE_COLUMNS : ROWS) * INPUT_STRIDE;
  return sizeof(OwnInput) < 4 && cells.at(COLUMNS_ASCEND ? WIDTH - 1 : 0) + 4 / sizeof(OwnInput) > end;
}

INLINE void stage_singly(const Item *it, Staged *staged, int step, int r, const InputStretch &cells) {
  if (is_at_the_end(it, cells)) {
#pragma unroll 1
    for (int k = 0; k < WIDTH; k++)
      *(OwnInput *)((char *)staged_run(staged, step, r, k) + bytes_into_word(cells.at(k))) =
          cells.has(k) ? *cells.at(k) : 0;
    return;
  }
#pragma unroll
  for (int k = 0; k < WIDTH; k++)
    start_copy(&staged_run(staged, step, r, k)->of[cells.place(k)],
               (const char *)cells.at(k) - bytes_into_word(cells.at(k)), cells.has(k));
}

// Starts copying a lane's cells for a step, in which its first row is `row`.
INLINE void stage_input(const Item *it, Staged *staged, int step, int row, int rows, int first) {
  if (input_stretch(it, 0, first).is_in_runs) {
#pragma unroll
    for (int r = 0; r < HEIGHT; r++)
#pragma unroll
      for (int k = 0; k < WIDTH; k += INPUT_RUN)
        start_copy(staged_run(staged, step, r, k), stretch_within(it, row + r, rows, first).run(k), true);
  } else {
#pragma unroll
    for (int r = 0; r < HEIGHT; r++)
      stage_singly(it, staged, step, r, stretch_within(it, row + r, rows, first));
  }
  close_copies();
}

INLINE void take_input(const Item *it, Staged *staged, int step, int row, int rows, int first,
                       Entries *entries) {
  await_copies<STAGED_STEPS - 1>();
#pragma unroll
  for (int r = 0; r < HEIGHT; r++)
#pragma unroll
    for (int k = 0; k < WIDTH; k += INPUT_RUN) {
      const StagedRun *place = staged_run(staged, step, r, k), run = *place;
      const int before = bytes_into_word(stretch_within(it, row + r, rows, first).at(k));
#pragma unroll
      for (int n = 0; n < INPUT_RUN; n++)
        entries[r].own[k + n] = sizeof(OwnInput) < 4 ? *(const OwnInput *)((const char *)place + before)
                                                     : run.of[InputStretch::place(n)];
    }
}

// Copies may land in any order, so none may be left for the warp's next strip.
INLINE void drain_input(void) { await_copies<0>(); }

// Starts a strip's part of a row on its way to the second cache.
INLINE void announce_input(const Item *it, int row, int first) {
#ifdef __CUDA_ARCH__
  const InputStretch cells = input_stretch(it, row, first);
#pragma unroll
  for (int k = 0; k <= GROUP * WIDTH; k += 64 / sizeof(OwnInput))
    if (cells.has(k))
      asm volatile("prefetch.global.L2 [%0];" ::"l"(cells.at(k)));
#endif
}

#else

typedef char Staged;
INLINE void stage_input(const Item *it, Staged *staged, int step, int row, int rows, int first) {}
INLINE void take_input(const Item *it, Staged *staged, int step, int row, int rows, int first,
                       Entries *entries) {}
INLINE void drain_input(void) {}
INLINE void announce_input(const Item *it, int row, int first) {}

#endif
