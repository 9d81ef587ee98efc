// What a lane reads and writes for every cell: one input such as c[i,j], and the tables that are stored. It
// touches only its own columns of the row it is in. A warp's lanes are all in different rows, so an access
// costs a cache line for each; a lane therefore moves runs of cells at once wherever they are aligned.
//
// The plan defines INPUT_RUN, TABLE_RUN, TABLE_STRIDE, STORED_TABLES and HAS_OWN_INPUT; and with that
// OWN_INPUT, INPUT_STRIDE and INPUT_LAST_AXIS.

template <class T, int CELLS> struct __align__(CELLS * sizeof(T)) Run { T of[CELLS]; };

// A lane's columns of one row, in an array whose last index follows LAST_AXIS of the table.
template <class T, int CELLS, int LAST_AXIS> struct Stretch {
  T *first;
  int column, columns;
  u32 stride;
  bool is_in_runs; // the same in every row

  __device__ Stretch(const Item *it, T *array, i64 array_stride, int row, int first_column)
      : column(first_column - SHEAR * row), columns((int)TABLE_COLUMNS), stride((u32)array_stride) {
    const u32 down = (u32)row_index(it, row);
    const i64 across = column_index(it, column);
    const T *in_row_0 = array + across * (LAST_AXIS == ROW_AXIS ? stride : 1);
    first = (T *)in_row_0 + (u64)down * (LAST_AXIS == ROW_AXIS ? 1 : stride);
    is_in_runs = CELLS > 1 && has(WIDTH - 1) && stride % CELLS == 0 &&
                 (u64)(in_row_0 - place(0)) % (CELLS * sizeof(T)) == 0;
  }
  __device__ bool has(int k) const { return (u32)(column + k) < (u32)columns; }
  __device__ T *at(int k) const {
    return first + (i64)(COLUMNS_ASCEND ? k : -k) * (LAST_AXIS == ROW_AXIS ? stride : 1);
  }

  // Where column k lies in its run; and the run that holds it.
  __device__ static int place(int k) { return COLUMNS_ASCEND ? k % CELLS : CELLS - 1 - k % CELLS; }
  __device__ Run<T, CELLS> *run(int k) const { return (Run<T, CELLS> *)(at(k) - place(k)); }
};

#if HAS_OWN_INPUT

typedef Stretch<OwnInput, INPUT_RUN, INPUT_LAST_AXIS> InputStretch;

INLINE InputStretch input_stretch(const Item *it, int row, int first) {
  return InputStretch(it, (OwnInput *)OWN_INPUT, INPUT_STRIDE, row, first);
}

INLINE void read_runs(const InputStretch &cells, Entry *own) {
#pragma unroll
  for (int k = 0; k < WIDTH; k += INPUT_RUN) {
    const Run<OwnInput, INPUT_RUN> run = *cells.run(k);
#pragma unroll
    for (int n = 0; n < INPUT_RUN; n++)
      own[k + n] = run.of[cells.place(n)];
  }
}

INLINE void read_singly(const InputStretch &cells, Entry *own) {
#pragma unroll
  for (int k = 0; k < WIDTH; k++)
    own[k] = cells.has(k) ? *cells.at(k) : 0;
}

INLINE void read_own_input(const Item *it, int row, int first, Entry *own) {
  const InputStretch cells = input_stretch(it, row, first);
  if (cells.is_in_runs)
    read_runs(cells, own);
  else
    read_singly(cells, own);
}

#else

INLINE void read_own_input(const Item *it, int row, int first, Entry *own) {}

#endif

template <class T>
INLINE void store_table_row(const Item *it, T *table, int slot, int row, int first, const Cell *made) {
  const Stretch<T, TABLE_RUN, 1> cells(it, table, TABLE_STRIDE, row, first);
  if (cells.is_in_runs) {
#pragma unroll
    for (int k = 0; k < WIDTH; k += TABLE_RUN) {
      Run<T, TABLE_RUN> run;
#pragma unroll
      for (int n = 0; n < TABLE_RUN; n++)
        run.of[cells.place(n)] = (T)made[k + n].of[slot];
      *cells.run(k) = run;
    }
    return;
  }
#pragma unroll
  for (int k = 0; k < WIDTH; k++)
    if (cells.has(k))
      *cells.at(k) = (T)made[k].of[slot];
}

INLINE void store_row(const Item *it, int row, int first, const Cell *made) {
#define STORE_TABLE(name, slot) store_table_row(it, it->name, slot, row, first, made);
  STORED_TABLES(STORE_TABLE)
}
