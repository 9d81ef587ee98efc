// What sweeps share on every device. It follows the team's skeleton.

// The cells that a statement assigns. Its indices fill these axes from the right; the others have one place.
enum { DEEP, PLANE, ROW, COLUMN };

typedef struct {
  i64 start; // of its first cell in the target
  i64 count[4], stride[4];
  i64 low[4], high[4]; // from low up to high, no shifted read leaves its array
} Region;

typedef struct {
  i64 at[4];
} Place;

typedef struct Change Change; // iterations say what it holds

INLINE Region one_cell(void) {
  Region region = {0, {1, 1, 1, 1}, {0, 0, 0, 0}, {0, 0, 0, 0}, {1, 1, 1, 1}};
  return region;
}

INLINE i64 region_cells(const Region *r) {
  return r->count[DEEP] * r->count[PLANE] * r->count[ROW] * r->count[COLUMN];
}

INLINE i64 offset_of(const Region *r, Place p) {
  return r->start + p.at[DEEP] * r->stride[DEEP] + p.at[PLANE] * r->stride[PLANE] +
         p.at[ROW] * r->stride[ROW] + p.at[COLUMN] * r->stride[COLUMN];
}

INLINE i64 take_digit(i64 *number, i64 base) {
  i64 rest = quotient(*number, base), digit = *number - rest * base;
  *number = rest;
  return digit;
}

// The place numbered so in row-major order, in a box of this many axes with the region's first two counts.
INLINE Place place_in(const Region *r, int rank, i64 rows, i64 columns, i64 number) {
  Place p;
  p.at[COLUMN] = rank > 1 ? take_digit(&number, columns) : number;
  p.at[ROW] = rank > 2 ? take_digit(&number, rows) : rank > 1 ? number : 0;
  p.at[PLANE] = rank > 3 ? take_digit(&number, r->count[PLANE]) : rank > 2 ? number : 0;
  p.at[DEEP] = rank > 3 ? number : 0;
  return p;
}

INLINE Place place_of(const Region *r, int rank, i64 cell) {
  return place_in(r, rank, r->count[ROW], r->count[COLUMN], cell);
}

INLINE bool axis_is_inside(const Region *r, Place p, int axis) {
  return p.at[axis] >= r->low[axis] && p.at[axis] < r->high[axis];
}

INLINE bool row_is_inside(const Region *r, Place p) {
  return axis_is_inside(r, p, DEEP) && axis_is_inside(r, p, PLANE) && axis_is_inside(r, p, ROW);
}

INLINE bool place_is_inside(const Region *r, Place p) {
  return row_is_inside(r, p) && axis_is_inside(r, p, COLUMN);
}

// Leaves `count` places on an axis, from `first` on, and numbers them from 0.
INLINE void narrow_region(Region *r, int axis, i64 first, i64 count) {
  r->start += first * r->stride[axis];
  r->count[axis] = count;
  r->low[axis] -= first;
  r->high[axis] = min_i64(r->high[axis] - first, count);
}

#if ON_GPU
#define ROLLED _Pragma("unroll 1")
#else
#define ROLLED _Pragma("GCC unroll 1")
#endif

#define COPY_REGION(team, region, rank, to, from)                                                            \
  FOR_SHARE(team, cell, 0, region_cells(&region)) {                                                          \
    i64 offset = offset_of(&region, place_of(&region, rank, cell));                                          \
    to[offset] = from[offset];                                                                               \
  }

#define SWAP(T, a, b)                                                                                        \
  {                                                                                                          \
    T *swapped = a;                                                                                          \
    a = b;                                                                                                   \
    b = swapped;                                                                                             \
  }

#define FOR_ITEMS(team, item, work)                                                                          \
  for (i64 item = (work)->first_item + (team)->index; item < (work)->end_item; item += (team)->count)

INLINE int either(int a, int b) { return a | b; }

// The same answer for the whole team; also a barrier.
INLINE bool team_is_stopped(Team *team, const Status *status) {
  int stopped = team->rank == 0 && is_stopped(status);
#if ON_GPU && TEAM_IS_GRID
  return tell_grid(team, stopped);
#else
  FOLD_TEAM(team, int, either, 0, stopped);
  return stopped;
#endif
}

// A kernel that runs one list of statements for each item that meets the condition.
#define ONCE_KERNEL(name, statements, condition)                                                             \
  KERNEL(name, Work) {                                                                                       \
    FOR_ITEMS(team, item, args) {                                                                            \
      if (team_is_stopped(team, args->frame.status))                                                         \
        return;                                                                                              \
      Item own = item_at(&args->frame, item, team->index), *it = &own;                                       \
      if (condition)                                                                                         \
        statements(it, team, 0);                                                                             \
    }                                                                                                        \
  }
