// What is known of some cells, and how to add a cell, merge two summaries and write the results. Shared by
// the GPU's and the CPU's kernels; source.c defines the types and switches before it.
//
// A summary takes cells in ascending order, so the first of equals stays. It is then settled, once, and
// settled summaries merge in any order with the same winners. Adding has no branches, so that it vectorises.

// The spread is measured from one of the cells (the origin), so a large common offset costs no accuracy.
// Until the summary is settled, `offset` and `squares` are plain sums about the origin; after that they are
// the mean's distance from the origin and the sum of squares about the mean, which merge without
// cancellation.
// clang-format off
#define SUMMARY_FIELDS(X)                                                      \
  X(Index, count)                                                              \
  IF_LEAST(X(T, least) X(Index, least_at))                                     \
  IF_GREATEST(X(T, greatest) X(Index, greatest_at))                            \
  IF_READER(X(i32, reader))                                                    \
  IF_SUM(X(Sum, sum) IF_LONG_SUM(X(i64, sum_high)))                            \
  IF_SPREAD(X(T, origin) X(f64, offset) X(f64, squares))
// clang-format on

#define DECLARE_FIELD(Type, name) Type name;
typedef struct {
  SUMMARY_FIELDS(DECLARE_FIELD)
} Summary;

typedef char summary_fits[sizeof(Summary) <= SUMMARY_BYTES ? 1 : -1];

INLINE Summary no_cells(void) {
  Summary summary = {0};
  return summary;
}

INLINE f64 not_a_number(void) { return f64_from_bits(0x7ff8000000000000ull); }

INLINE T skip_value(SkipValue value) { return IS_FLOAT ? (T)value.real : (T)value.integer; }

INLINE bool is_skip_value(const ReduceArgs *args, T x) {
#if !SEARCHES_SKIPS
  bool found = false;
  for (int i = 0; i < SKIPS; i++)
    found |= x == skip_value(args->few_skips[i]);
  return found;
#else
  i64 low = 0;
  for (i64 span = args->skip_count; span > 1; span -= span / 2)
    low += skip_value(args->skips[low + span / 2]) <= x ? span / 2 : 0;
  return skip_value(args->skips[low]) == x;
#endif
}

// A thread's loop holds dozens of copies of a cell, and so many of a long condition would take minutes to
// compile.
#if ON_GPU && COSTLY_WHERE
OUT_OF_LINE bool meets_where(T x) { return where_holds(x); }
#else
INLINE bool meets_where(T x) { return where_holds(x); }
#endif

INLINE bool is_used(const ReduceArgs *args, T x, Mask mask) {
  return (PROPAGATES || x == x) & (!MASKED || (mask & MASK_BITS) != 0) & !is_skip_value(args, x) &
         meets_where(x);
}

// A NaN that propagates beats any number.
INLINE bool is_less(T a, T b) { return (a < b) | (PROPAGATES & (a != a) & (b == b)); }
INLINE bool is_greater(T a, T b) { return (a > b) | (PROPAGATES & (a != a) & (b == b)); }

// 64-bit integers are subtracted before they are rounded.
INLINE f64 distance(T to, T from) {
  if (IS_FLOAT || sizeof(T) < 8)
    return (f64)to - (f64)from;
  return to >= from ? (f64)((u64)to - (u64)from) : -(f64)((u64)from - (u64)to);
}

#if HAS_SUM
// A long sum is a 128-bit integer, whose low half is unsigned.
INLINE Summary add_to_sum(Summary summary, Sum low, i64 high) {
  summary.sum += low;
  IF_LONG_SUM(summary.sum_high += high + (summary.sum < low);)
  return summary;
}
#endif

INLINE Summary add_cell(const ReduceArgs *args, Summary summary, Stored stored, Mask mask, Index at) {
  T x = DECODE(stored);
  bool used = is_used(args, x, mask), is_first = summary.count == 0;
#if HAS_LEAST
  bool lowers = used & (is_first | is_less(x, summary.least));
  summary.least = lowers ? x : summary.least;
  summary.least_at = lowers ? at : summary.least_at;
#endif
#if HAS_GREATEST
  bool raises = used & (is_first | is_greater(x, summary.greatest));
  summary.greatest = raises ? x : summary.greatest;
  summary.greatest_at = raises ? at : summary.greatest_at;
#endif
#if HAS_SUM
  T term = used ? x : 0;
  summary = add_to_sum(summary, (Sum)term, -(i64)(term < 0));
#endif
#if HAS_SPREAD
  summary.origin = is_first ? x : summary.origin;
  f64 step =
      f64_from_bits(f64_bits(distance(x, summary.origin)) & -(u64)used); // GCC makes a branch of ?: here
  summary.offset += step;
  summary.squares += step * step;
#endif
  summary.count += used;
  return summary;
}

INLINE Summary settle(Summary summary) {
  IF_READER(summary.reader = (i32)(blockIdx.x * blockDim.x + threadIdx.x);)
#if HAS_SPREAD
  f64 mean = summary.count > 0 ? summary.offset / (f64)summary.count : 0;
  summary.squares -= mean * summary.offset;
  summary.offset = mean;
#endif
  return summary;
}

INLINE Summary merge_summaries(Summary a, Summary b) {
  if (b.count == 0)
    return a;
  if (a.count == 0)
    return b;
#if HAS_LEAST
  if (is_less(b.least, a.least) | (!is_less(a.least, b.least) & (b.least_at < a.least_at)))
    a.least = b.least, a.least_at = b.least_at IF_READER(, a.reader = b.reader);
#endif
#if HAS_GREATEST
  if (is_greater(b.greatest, a.greatest) |
      (!is_greater(a.greatest, b.greatest) & (b.greatest_at < a.greatest_at)))
    a.greatest = b.greatest, a.greatest_at = b.greatest_at IF_READER(, a.reader = b.reader);
#endif
#if HAS_SUM
  a = add_to_sum(a, b.sum, 0 IF_LONG_SUM(+b.sum_high));
#endif
#if HAS_SPREAD
  f64 gap = distance(b.origin, a.origin) + (b.offset - a.offset);
  f64 share = (f64)b.count / (f64)(a.count + b.count);
  a.offset += gap * share;
  a.squares += b.squares + gap * gap * share * (f64)a.count;
#endif
  a.count += b.count;
  return a;
}

#if IS_HALF
// Undoes f32_from_half, bit for bit.
INLINE u16 half_again(f32 value) {
  u32 bits = f32_bits(value), rest = bits & 0x7fffffff;
  u32 scaled = rest >= 0x7f800000 ? rest : f32_bits(f32_from_bits(rest) * f32_from_bits(0x07800000));
  return (u16)((bits >> 16 & 0x8000) | (scaled >> 13 & 0x7fff));
}
#endif

INLINE void write_winner(i64 output, bool found, T value, i64 at, void *values, i64 *places) {
  if (places)
    places[output] = found ? at : -1;
#if IS_HALF
  ((u16 *)values)[output] = found ? half_again(value) : 0x7e00;
#elif IS_FLOAT
  ((T *)values)[output] = found ? value : (T)not_a_number();
#else
  ((T *)values)[output] = found ? value : 0;
#endif
}

#if HAS_SUM
INLINE Tally write_sum(const ReduceArgs *args, i64 output, Summary summary, Tally tally) {
  f64 total = (f64)summary.sum;
#if HAS_LONG_SUM
  bool fits = summary.sum_high == (IS_SIGNED ? (i64)summary.sum >> 63 : 0);
  total = fits && IS_SIGNED ? (f64)(i64)summary.sum : (f64)summary.sum_high * 18446744073709551616.0 + total;
  tally.overflows += !fits;
#endif
  if (args->out.sum)
    ((Sum *)args->out.sum)[output] = summary.sum;
  if (args->out.mean)
    args->out.mean[output] = summary.count > 0 ? total / (f64)summary.count : not_a_number();
  return tally;
}
#endif

INLINE Tally write_results(const ReduceArgs *args, i64 output, Summary summary, Tally tally) {
  const ReduceOutputs *out = &args->out;
  bool found = summary.count > 0;
  out->count[output] = summary.count;
  IF_LEAST(write_winner(output, found, summary.least, summary.least_at, out->least, out->least_at);)
  IF_GREATEST(
      write_winner(output, found, summary.greatest, summary.greatest_at, out->greatest, out->greatest_at);)
  IF_READER(out->reader[output] = found ? summary.reader : -1;)
  IF_SUM(tally = write_sum(args, output, summary, tally);)
#if HAS_SPREAD
  f64 squares = summary.squares < 0 ? 0 : summary.squares;
  out->deviation[output] = found ? sqrt(squares / (f64)summary.count) : not_a_number();
#endif
  tally.used += summary.count;
  return tally;
}

INLINE Summary *partial(const ReduceArgs *args, i64 piece, i64 output) {
  return (Summary *)args->partials + piece * args->outer * args->inner + output;
}

INLINE Tally write_piece(const ReduceArgs *args, i64 piece, i64 output, Summary summary, Tally tally) {
  if (args->pieces == 1)
    return write_results(args, output, summary, tally);
  *partial(args, piece, output) = summary;
  return tally;
}
