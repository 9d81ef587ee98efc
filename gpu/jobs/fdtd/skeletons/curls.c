// One step's curls on the CPU, in place. Each thread owns a stretch of rows; H reads only E and E only H, and
// a barrier lies between the two.

// The two rows whose difference is a derivative, from the first cell of a span on.
typedef struct {
  const Real *ahead, *behind;
} Pair;

// Cells [z, z + count) of one row of one field. Only a span of one cell touches the wall that it looks to.
typedef struct {
  int field, x, y, z, count;
} Span;

INLINE Pair pair_along(const Curls *args, Span span, int axis) {
  const bool magnetic = span.field >= 3;
  const Real *of = args->from.fields[(magnetic ? 0 : 3) + 3 - axis - span.field % 3];
  int at[3] = {span.x, span.y, span.z};
  const Real *here = of + place_of_cell(args, at[0], at[1], at[2]);
  at[axis] = magnetic ? cell_after(args, axis, at[axis]) : cell_before(args, axis, at[axis]);
  const Real *there = at[axis] < 0 ? args->zeros : of + place_of_cell(args, at[0], at[1], at[2]);
  return magnetic ? (Pair){there, here} : (Pair){here, there};
}

INLINE Real factor_at(const Curls *args, int factor, i64 cell) {
  return ARRAY_FACTORS >> factor & 1 ? ((const Real *)args->factors[factor])[cell]
                                     : (Real)args->numbers[factor];
}

INLINE void absorb_span(const Curls *args, bool magnetic, Span span, int axis) {
  if (span.count <= 0)
    return;
  const i64 first = place_of_cell(args, span.x, span.y, span.z);
  const Pair pair = pair_along(args, span, axis);
  const Real sign = (axis == (span.field + 1) % 3) != magnetic ? 1 : -1;
  const Real *absorption = (const Real *)args->absorption[axis][magnetic] + (axis == 0   ? span.x
                                                                             : axis == 1 ? span.y
                                                                                         : span.z);
  Real *cells = (Real *)args->to.fields[span.field] + first;
  Real *memory =
      (Real *)args->to.memories[span.field][axis] + place_in_slab(args, axis, span.x, span.y, span.z);
#pragma omp simd
  for (i64 k = 0; k < span.count; k++) {
    memory[k] = remembered(memory[k], absorption[axis == 2 ? k : 0], pair.ahead[k] - pair.behind[k]);
    cells[k] = FMA(sign * factor_at(args, magnetic ? H_GAIN : E_GAIN, first + k), memory[k], cells[k]);
  }
}

INLINE Span part_of(Span span, int from, int to) {
  const int end = span.z + span.count;
  span.z = from > span.z ? from : span.z;
  span.count = (to < end ? to : end) - span.z;
  return span;
}

INLINE void update_span(const Curls *args, bool magnetic, Span span) {
  const int own = span.field % 3;
  const i64 first = place_of_cell(args, span.x, span.y, span.z);
  const Pair a = pair_along(args, span, (own + 1) % 3), b = pair_along(args, span, (own + 2) % 3);
  Real *cells = (Real *)args->to.fields[span.field] + first;
#pragma omp simd
  for (i64 k = 0; k < span.count; k++)
    cells[k] = curled(magnetic, cells[k], factor_at(args, DECAY, first + k),
                      factor_at(args, magnetic ? H_GAIN : E_GAIN, first + k),
                      (a.ahead[k] - a.behind[k]) - (b.ahead[k] - b.behind[k]));
  for (int axis = 0; axis < 2; axis++)
    if (axis != own && in_slab(args, axis, axis ? span.y : span.x))
      absorb_span(args, magnetic, span, axis);
  for (int end = 0; end < 2 && own != 2; end++)
    absorb_span(args, magnetic,
                part_of(span, end ? args->slab[2] + args->gap[2] : 0, end ? args->extent[2] : args->slab[2]),
                2);
}

OUT_OF_LINE void update_h(const Curls *args, Span span) { update_span(args, true, span); }
OUT_OF_LINE void update_e(const Curls *args, Span span) { update_span(args, false, span); }

void run_curls(const Curls *args, const Threads *threads) {
  const i64 rows = (i64)args->extent[0] * args->extent[1], last = args->extent[2] - 1;
  const i64 first = rows * threads->rank / threads->count, end = rows * (threads->rank + 1) / threads->count;
  for (i64 row = first; row < end; row++)
    for (int field = 3, x = row / args->extent[1], y = row % args->extent[1]; field < 6; field++) {
      update_h(args, (Span){field, x, y, 0, last});
      update_h(args, (Span){field, x, y, last, 1});
    }
  if (threads->count > 1)
    threads->barrier();
  for (i64 row = first; row < end; row++)
    for (int field = 0, x = row / args->extent[1], y = row % args->extent[1]; field < 3; field++) {
      update_e(args, (Span){field, x, y, 0, 1});
      update_e(args, (Span){field, x, y, 1, last});
    }
}
