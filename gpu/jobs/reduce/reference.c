// The reductions as plain loops, sharing nothing with the kernels: the oracle for tests.
#include "gpu/jobs/reduce/reduce.h"

#include <math.h>

__extension__ typedef __int128 Exact; // holds any element of an integer array, and any sum of them

// The cells of one output.
typedef struct {
  const Reduction *reduction;
  const ReduceArgs *args;
  GmDtype dtype;
  bool is_float;
  int64_t first;
} Line;

typedef struct {
  int64_t count, least_at, greatest_at;
  double real_sum;
  Exact exact_sum;
} Findings;

static int64_t flat(const Line *line, int64_t at) { return line->first + at * line->reduction->inner; }
static double real_at(const Line *line, int64_t at) {
  return gm_load_real(line->dtype, line->args->x, flat(line, at));
}

static Exact exact_at(const Line *line, int64_t at) {
  int64_t bits = gm_load_integer(line->dtype, line->args->x, flat(line, at));
  return line->dtype == GM_UINT64 ? (Exact)(uint64_t)bits : (Exact)bits;
}

static bool is_used(const Line *line, int64_t at) {
  const Reduction *reduction = line->reduction;
  double real = real_at(line, at);
  if (isnan(real) && !reduction->propagates)
    return false;
  if (reduction->masked && gm_load_real(reduction->mask.dtype, line->args->mask, flat(line, at)) == 0)
    return false;
  for (int64_t i = 0; i < reduction->skip_count; i++)
    if (line->is_float ? real == reduction->skips[i].real
                       : (int64_t)exact_at(line, at) == reduction->skips[i].integer)
      return false;
  return !reduction->where || condition_holds(reduction->where, line->args->x, flat(line, at));
}

// `sign` is 1 to look for the least cell and -1 for the greatest.
static bool beats(const Line *line, int64_t at, int64_t holder, int sign) {
  if (holder < 0)
    return true;
  if (!line->is_float)
    return sign * exact_at(line, at) < sign * exact_at(line, holder);
  double challenger = real_at(line, at), held = real_at(line, holder);
  return !isnan(held) && (isnan(challenger) || sign * challenger < sign * held);
}

static bool is_running(const ReduceArgs *args) {
  return __atomic_load_n(&args->status->word, __ATOMIC_RELAXED) == STATUS_RUNNING;
}

static Findings examine(const Line *line) {
  Findings found = {.least_at = -1, .greatest_at = -1};
  for (int64_t at = 0; at < line->reduction->length && is_running(line->args); at++) {
    if (!is_used(line, at))
      continue;
    found.count++;
    if (line->args->out.least && beats(line, at, found.least_at, 1))
      found.least_at = at;
    if (line->args->out.greatest && beats(line, at, found.greatest_at, -1))
      found.greatest_at = at;
    if (line->is_float)
      found.real_sum += real_at(line, at);
    else
      found.exact_sum += exact_at(line, at);
  }
  return found;
}

// The sum of (cell - origin cell - shift)^power.
static long double moment(const Line *line, int64_t origin, long double shift, int power) {
  long double total = 0;
  for (int64_t at = 0; at < line->reduction->length && is_running(line->args); at++) {
    if (!is_used(line, at))
      continue;
    long double step = line->is_float ? (long double)real_at(line, at) - real_at(line, origin)
                                      : (long double)(exact_at(line, at) - exact_at(line, origin));
    total += power == 1 ? step - shift : (step - shift) * (step - shift);
  }
  return total;
}

static double deviation(const Line *line, const Findings *found) {
  if (found->count == 0)
    return NAN;
  long double mean = moment(line, found->least_at, 0, 1) / found->count;
  return (double)sqrtl(moment(line, found->least_at, mean, 2) / found->count);
}

static void write_winner(const Line *line, int64_t output, int64_t at, void *values, long long *places) {
  if (places)
    places[output] = at;
  if (values && line->is_float)
    gm_store_real(line->dtype, values, output, at < 0 ? NAN : real_at(line, at));
  else if (values)
    gm_store_integer(line->dtype, values, output, at < 0 ? 0 : (int64_t)exact_at(line, at));
}

static void write_sum(const Line *line, int64_t output, const Findings *found) {
  const ReduceOutputs *out = &line->args->out;
  Exact sum = found->exact_sum;
  if (out->sum && line->is_float)
    gm_store_real(GM_FLOAT64, out->sum, output, found->real_sum);
  else if (out->sum)
    gm_store_integer(GM_INT64, out->sum, output, (int64_t)sum);
  if (out->mean)
    out->mean[output] =
        found->count == 0 ? NAN : (line->is_float ? found->real_sum : (double)sum) / (double)found->count;
  line->args->tallies->overflows +=
      gm_dtype_is_unsigned(line->dtype) ? sum > UINT64_MAX : sum > INT64_MAX || sum < INT64_MIN;
}

void reduce_reference(const Reduction *reduction, const ReduceArgs *args) {
  const ReduceOutputs *out = &args->out;
  Line line = {reduction, args, reduction->x.dtype, gm_dtype_is_float(reduction->x.dtype)};
  for (int64_t output = 0; output < reduction->outputs && is_running(args); output++) {
    line.first = output / reduction->inner * reduction->length * reduction->inner + output % reduction->inner;
    Findings found = examine(&line);
    out->count[output] = found.count;
    args->tallies->used += found.count;
    write_winner(&line, output, found.least_at, out->least, out->least_at);
    write_winner(&line, output, found.greatest_at, out->greatest, out->greatest_at);
    write_sum(&line, output, &found);
    if (out->deviation)
      out->deviation[output] = deviation(&line, &found);
  }
}
