// A reduction as a job: its memory, its launches and its result.
#include "gpu/jobs/reduce/reduce.h"

#include "gpu/jobs/reduce/windows.h"

#include <math.h>

enum {
  FEW_OUTPUTS = 1024,
  FIRST_SLICE_CELLS = 1 << 24,
  GPU_FILLING_CELLS = 1 << 24,
  CPU_FILLING_CELLS = 1 << 22
};

typedef struct {
  Reduction reduction;
  Plan plan;
  ReduceArgs args;
  Kernel *fold, *merge;
  void *results[QUANTITIES];
  int64_t tally_count;
  Tally *host_tallies, total;
  Windows *windows; // or NULL, if the array is on the device as a whole
} State;

GmDtype reduce_dtype(const Reduction *reduction, Quantity quantity) {
  GmDtype dtype = reduction->x.dtype;
  if (quantity == LEAST || quantity == GREATEST)
    return dtype;
  if (quantity == MEAN || quantity == DEVIATION || (quantity == SUM && gm_dtype_is_float(dtype)))
    return GM_FLOAT64;
  return quantity == SUM && gm_dtype_is_unsigned(dtype) && dtype != GM_BOOL ? GM_UINT64 : GM_INT64;
}

ReduceOutputs reduce_outputs(void *const results[QUANTITIES]) {
  return (ReduceOutputs){.count = results[COUNT],
                         .least = results[LEAST],
                         .least_at = results[LEAST_AT],
                         .greatest = results[GREATEST],
                         .greatest_at = results[GREATEST_AT],
                         .sum = results[SUM],
                         .mean = results[MEAN],
                         .deviation = results[DEVIATION],
                         .reader = results[READER]};
}

static void allocate_results(Job *job, State *state) {
  const Reduction *reduction = &state->reduction;
  void **results = state->results;
  for (Quantity quantity = 0; quantity < QUANTITIES; quantity++) {
    int64_t bytes = reduction->outputs * (int64_t)gm_dtype_size(reduce_dtype(reduction, quantity));
    if (reduction->wants[quantity])
      results[quantity] = (reduction->outputs <= FEW_OUTPUTS ? job_alloc_readback : job_alloc)(job, bytes);
  }
  state->args.out = reduce_outputs(results);
}

static void allocate_tallies(Job *job, State *state) {
  ReduceArgs *args = &state->args;
  if (job->executor == EXECUTOR_CUDA) {
    state->tally_count = args->pieces == 1 ? state->plan.fold.blocks
                         : args->finished  ? 1
                                           : state->plan.merge.blocks;
    args->tallies = job_alloc_readback(job, state->tally_count * (int64_t)sizeof(Tally));
  } else {
    state->tally_count = job->device->processors;
    args->tallies = job_alloc_host(job, state->tally_count * (int64_t)sizeof(Tally));
  }
  state->host_tallies = job_alloc_host(job, state->tally_count * (int64_t)sizeof(Tally));
}

static void load_whole(Job *job, State *state) {
  const Reduction *reduction = &state->reduction;
  ReduceArgs *args = &state->args;
  int64_t partial_bytes;
  if (__builtin_mul_overflow(reduction->outputs * SUMMARY_BYTES, args->pieces, &partial_bytes))
    partial_bytes = -1;
  if (args->pieces > 1)
    args->partials = job_alloc(job, partial_bytes);
  allocate_results(job, state);
  args->x = job_input_in_place(job, &reduction->x);
  if (reduction->masked)
    args->mask = job_input_in_place(job, &reduction->mask);
}

static void load_inputs(Job *job, State *state) {
  JobMark mark = job_mark(job);
  if (!windows_repay(job, &state->reduction)) {
    load_whole(job, state);
    if (gm_dense_count(&state->reduction.x) == 0 || !job_recover_memory(job, mark))
      return;
  }
  state->windows = windows_open(job, &state->reduction, &state->plan, &state->args, state->results);
  state->plan.variant.windowed = true;
}

static void load_skips(Job *job, State *state) {
  const Reduction *reduction = &state->reduction;
  ReduceArgs *args = &state->args;
  args->skip_count = reduction->skip_count;
  for (int i = 0; i < FEW_SKIPS && reduction->skip_count > 0; i++)
    args->few_skips[i] = reduction->skips[i % reduction->skip_count];
  if (reduction->skip_count > FEW_SKIPS) {
    int64_t bytes = reduction->skip_count * (int64_t)sizeof(SkipValue);
    args->skips = job_uploaded(job, reduction->skips, bytes);
  }
}

static void reserve_results(Job *job, const Reduction *reduction) {
  double outputs = (double)reduction->outputs;
  for (size_t i = 0; reduction->has_axis && reduction->method->results[i].key; i++)
    job_reserve_result(job, outputs * (double)gm_dtype_size(
                                          reduce_dtype(reduction, reduction->method->results[i].quantity)));
  if (reduction->wants[READER]) // its blocks and threads, and their copies in the reply
    job_reserve(job, 0, 4 * outputs * sizeof(int64_t));
}

static bool runs_kernels(const Job *job, const State *state) {
  return job->executor != EXECUTOR_REFERENCE && state->reduction.outputs > 0;
}

static bool plan(Job *job, void *opaque) {
  State *state = opaque;
  Reduction *reduction = &state->reduction;
  if (!reduce_read_request(job, reduction))
    return false;
  Quantity main = reduction->method->results[0].quantity;
  reduction->wants[READER] = job->executor == EXECUTOR_CUDA && (main == LEAST_AT || main == GREATEST_AT) &&
                             gm_bool(gm_get(job->params, "explain"), false);
  state->args = (ReduceArgs){.status = job->status,
                             .outer = reduction->outer,
                             .length = reduction->length,
                             .inner = reduction->inner};
  if (!runs_kernels(job, state))
    job_describe_plan(job, reduction->outputs > 0 ? "plain loops" : "nothing to compute");
  else if (!reduce_plan(job, reduction, &state->plan, &state->args))
    return false;
  job->fills_device = gm_dense_count(&reduction->x) >=
                      (job->executor == EXECUTOR_CUDA ? GPU_FILLING_CELLS : CPU_FILLING_CELLS);
  allocate_tallies(job, state);
  load_skips(job, state);
  load_inputs(job, state);
  reserve_results(job, reduction);
  if (job_ok(job) && runs_kernels(job, state)) {
    state->plan.variant.merges = job->executor == EXECUTOR_CUDA && state->plan.merge.blocks > 0;
    Module *module = reduce_compile(job, reduction, &state->plan.variant);
    state->fold = job_kernel(job, module, state->plan.variant.kernel);
    state->merge = state->plan.merge.blocks > 0 ? job_kernel(job, module, "merge") : NULL;
  }
  return job_ok(job);
}

static int64_t slice_units(const Job *job, const State *state) {
  const Plan *plan = &state->plan;
  int64_t previous = state->args.end_unit - state->args.first_unit;
  int64_t cells_per_unit = 1 + gm_dense_count(&state->reduction.x) / plan->units;
  int64_t first =
      state->reduction.is_costly || job_forced(job, "sliced", 0) ? 0 : FIRST_SLICE_CELLS / cells_per_unit;
  int64_t steps = (previous ? job_next_slice(job, previous) : first) / plan->slice_step;
  return (steps > 1 ? steps : 1) * plan->slice_step;
}

static bool add_tallies(Job *job, State *state) {
  if (!job_download(job, state->host_tallies, state->args.tallies,
                    state->tally_count * (int64_t)sizeof(Tally)))
    return false;
  for (int64_t i = 0; i < state->tally_count; i++) {
    state->total.used += state->host_tallies[i].used;
    state->total.overflows += state->host_tallies[i].overflows;
  }
  return true;
}

static void launch_merge(Job *job, const State *state) {
  ReduceArgs merging = state->args;
  merging.group_shift = state->plan.merge_group_shift;
  if (state->merge)
    job_launch(job, state->merge, state->plan.merge, &merging);
}

static Slice advance_window(Job *job, State *state) {
  if (windows_collect(job, state->windows))
    add_tallies(job, state);
  if (windows_load_first(job, state->windows))
    return SLICE_ENQUEUED;
  bool ends_outputs = windows_aim(state->windows, &state->args);
  job_launch(job, state->fold, state->plan.fold, &state->args);
  if (ends_outputs)
    launch_merge(job, state);
  return windows_move_on(job, state->windows) ? SLICE_ENQUEUED : SLICE_LAST;
}

static Slice advance(Job *job, void *opaque) {
  State *state = opaque;
  ReduceArgs *args = &state->args;
  if (state->windows)
    return advance_window(job, state);
  if (!runs_kernels(job, state)) {
    reduce_reference(&state->reduction, args);
    return SLICE_NONE;
  }
  int64_t units = slice_units(job, state), total = state->plan.units;
  job_progress(job, args->end_unit, total, NAN);
  // A CPU thread adds to its tally, but a block overwrites its own.
  if (job->executor == EXECUTOR_CUDA && args->pieces == 1 && args->end_unit > 0)
    add_tallies(job, state);
  args->first_unit = args->end_unit;
  args->end_unit = units < total - args->first_unit ? args->first_unit + units : total;
  args->signal = state->plan.fold.blocks == 1 ? job_signal(job) : NULL;
  job_launch(job, state->fold, state->plan.fold, args);
  if (args->end_unit < total)
    return SLICE_ENQUEUED;
  launch_merge(job, state);
  return SLICE_LAST;
}

static bool check_total(Job *job, const Reduction *reduction, Tally total) {
  const char *name = reduction->method->name;
  if (total.overflows > 0 && reduction->wants[SUM])
    return gm_fail(&job->error, GM_TOO_LARGE,
                   "the sum does not fit in %s; convert x to float64 for a rounded sum",
                   gm_dtype_name(reduce_dtype(reduction, SUM)));
  if (total.used > 0 || reduction->has_axis || !reduction->method->needs_a_cell)
    return true;
  if (reduction->length == 0)
    return gm_fail(&job->error, GM_EMPTY, "x has no cells, so it has no %s", name);
  return gm_fail(&job->error, GM_EMPTY,
                 "all %lld cells of x are left out (by skip, where or mask, or as NaN), so it has no %s",
                 (long long)reduction->length, name);
}

static void explain_winners(Job *job, const State *state) {
  GmDense blocks = state->reduction.result;
  blocks.dtype = GM_INT64;
  GmDense threads = blocks;
  int64_t bytes = gm_dense_bytes(&blocks), block_threads = state->plan.fold.threads;
  int64_t *block = job_alloc_host(job, bytes), *thread = job_alloc_host(job, bytes);
  if (!job_download(job, thread, state->results[READER], bytes))
    return;
  for (int64_t i = 0; i < state->reduction.outputs; i++) {
    block[i] = thread[i] < 0 ? -1 : thread[i] / block_threads;
    thread[i] %= block_threads;
  }
  blocks.data = block;
  threads.data = thread;
  job_explain_winners(job, blocks, threads);
}

static void write_coords(Job *job, const State *state, const void *device_index) {
  const GmDense *x = &state->reduction.x;
  int64_t index, coords[GM_MAX_RANK];
  if (!job_download(job, &index, device_index, sizeof index))
    return;
  for (int axis = x->rank - 1; axis >= 0; axis--) {
    coords[axis] = index % x->shape[axis];
    index /= x->shape[axis];
  }
  GmWriter *writer = job_result(job, "coords");
  gm_write_list(writer, (size_t)x->rank);
  for (int axis = 0; axis < x->rank; axis++)
    gm_write_integer(writer, coords[axis]);
}

static bool finish(Job *job, void *opaque) {
  State *state = opaque;
  const Reduction *reduction = &state->reduction;
  const ReduceMethod *method = reduction->method;
  bool on_host = state->windows && windows_results_are_on_host(state->windows);
  if (state->windows)
    windows_collect(job, state->windows);
  if (!add_tallies(job, state) || !check_total(job, reduction, state->total))
    return false;
  Quantity main = method->results[0].quantity;
  for (size_t i = 0; method->results[i].key; i++) {
    Quantity quantity = method->results[i].quantity;
    if (quantity == COUNT && !reduction->has_axis && (main == LEAST_AT || main == GREATEST_AT))
      write_coords(job, state, state->results[main]);
    GmDense array = reduction->result;
    array.dtype = reduce_dtype(reduction, quantity);
    array.data = state->results[quantity];
    job_result(job, method->results[i].key);
    (on_host ? job_write_host_array : job_write_device_array)(job, &array);
  }
  if (reduction->wants[READER])
    explain_winners(job, state);
  gm_write_integer(job_result(job, "skipped"), gm_dense_count(&reduction->x) - state->total.used);
  return job_ok(job);
}

static bool is_quick(const void *opaque) {
  const State *state = opaque;
  return state->fold && !state->windows && state->args.pieces == 1 &&
         state->plan.slice_step == state->plan.units && !state->reduction.is_costly;
}

static void free_state(void *opaque) {
  State *state = opaque;
  if (state->reduction.where)
    condition_free(state->reduction.where);
}

const JobFamily reduce_family = {
    .name = "reduce",
    .state_size = sizeof(State),
    .plan = plan,
    .advance = advance,
    .finish = finish,
    .free = free_state,
    .is_quick = is_quick,
    .never_faults = true,
};
