// The outputs are cut into blocks, and where one block's cells are still too many, its `length` is cut into
// windows. Those end between two turns of every thread's loop, and each thread carries its summary over, so
// it adds the same cells in the same order as ever. Two buffers take the windows in turn.
#include "gpu/jobs/reduce/windows.h"

#include <math.h>

enum {
  USUAL_WINDOW_BYTES = 256 << 20,
  SMALLEST_WINDOW_BYTES = 16 << 10,
  WINDOWS_IN_MEMORY = 8,
  RESULTS_IN_MEMORY = 4,
  WIDEST_PACK = 16
};

// Some of the array, as outer x length x inner.
typedef struct {
  int64_t outer, length, inner;
} Box;

struct Windows {
  const Reduction *reduction;
  const Plan *plan;
  ReduceArgs *args;
  void **results;
  Box step, at;
  bool is_loaded, results_on_host;
  int side;
  char *cells[2], *mask[2];
  void *block_results[QUANTITIES];         // if the results are on the host
  int64_t done_outputs, collected_outputs; // counted from the first
  int64_t done_cells;
};

static int64_t size_of(GmDtype dtype) { return (int64_t)gm_dtype_size(dtype); }

static int64_t cell_bytes(const Reduction *reduction) {
  return size_of(reduction->x.dtype) + (reduction->masked ? size_of(reduction->mask.dtype) : 0);
}

static int64_t output_bytes(const Reduction *reduction) {
  int64_t bytes = 0;
  for (Quantity quantity = 0; quantity < QUANTITIES; quantity++)
    bytes += reduction->wants[quantity] ? size_of(reduce_dtype(reduction, quantity)) : 0;
  return bytes;
}

// A kept array is better left whole on the device, for the next job.
bool windows_repay(const Job *job, const Reduction *reduction) {
  bool is_kept = reduction->x.kept || (reduction->masked && reduction->mask.kept);
  return job->executor == EXECUTOR_CUDA && gm_dense_count(&reduction->x) > 0 &&
         (job_forced(job, "window_bytes", 0) > 0 ||
          (!is_kept && gm_dense_bytes(&reduction->x) >= 2 * (int64_t)USUAL_WINDOW_BYTES));
}

// ---- Sizes

static bool folds_rows(const Windows *windows) { return windows->args->across == 0; }

// How many threads share an output, and how far along `length` one turn of their loops takes them.
static int64_t sharers(const Windows *windows) {
  const ReduceArgs *args = windows->args;
  return args->pieces * (folds_rows(windows) ? 1 << args->group_shift : args->down);
}

static int64_t turn_length(const Windows *windows) {
  const Variant *variant = &windows->plan->variant;
  return sharers(windows) * variant->depth * (folds_rows(windows) ? variant->pack : 1);
}

static Box choose_step(const Windows *windows, int64_t budget) {
  const Reduction *reduction = windows->reduction;
  int64_t cell = cell_bytes(reduction), turn = turn_length(windows);
  int64_t output =
      output_bytes(reduction) + (windows->args->pieces > 1) * windows->args->pieces * SUMMARY_BYTES;
  int64_t outers = budget / reduction->inner / (reduction->length * cell + output);
  if (outers > 0)
    return (Box){gm_min(outers, reduction->outer), reduction->length, reduction->inner};
  int64_t carried = reduction->length > turn ? sharers(windows) * SUMMARY_BYTES : 0;
  int64_t columns = budget / (gm_min(turn, reduction->length) * cell + carried + output);
  columns = gm_min(gm_max(columns / WIDEST_PACK, 1) * WIDEST_PACK, reduction->inner);
  int64_t turns = gm_max(budget / columns / cell / turn, 1);
  return (Box){1, gm_min(turns * turn, reduction->length), columns};
}

// A row's head and tail go with its first and last windows.
static int64_t slack(const Windows *windows) { return folds_rows(windows) ? 2 * WIDEST_PACK : 0; }

static bool cuts_length(const Windows *windows) {
  return windows->step.length + slack(windows) < windows->reduction->length;
}

static void allocate_results(Job *job, Windows *windows, int64_t budget) {
  const Reduction *reduction = windows->reduction;
  windows->results_on_host =
      reduction->outputs > 1 && reduction->outputs > RESULTS_IN_MEMORY * budget / output_bytes(reduction);
  for (Quantity quantity = 0; quantity < QUANTITIES; quantity++) {
    int64_t size = size_of(reduce_dtype(reduction, quantity));
    if (!reduction->wants[quantity])
      continue;
    windows->results[quantity] =
        (windows->results_on_host ? job_alloc_host : job_alloc)(job, reduction->outputs * size);
    if (windows->results_on_host)
      windows->block_results[quantity] = job_alloc(job, windows->step.outer * windows->step.inner * size);
  }
}

static bool allocate(Job *job, Windows *windows, int64_t budget) {
  const Reduction *reduction = windows->reduction;
  ReduceArgs *args = windows->args;
  Box step = windows->step = choose_step(windows, budget);
  int64_t outputs = step.outer * step.inner, cells = outputs * step.length + 2 * slack(windows);
  for (int side = 0; side < 2; side++) {
    windows->cells[side] = job_alloc(job, cells * size_of(reduction->x.dtype));
    if (reduction->masked)
      windows->mask[side] = job_alloc(job, cells * size_of(reduction->mask.dtype));
  }
  args->partials = args->pieces > 1 ? job_alloc(job, outputs * args->pieces * SUMMARY_BYTES) : NULL;
  args->carried = cuts_length(windows) ? job_alloc(job, outputs * sharers(windows) * SUMMARY_BYTES) : NULL;
  allocate_results(job, windows, budget);
  return job_ok(job);
}

Windows *windows_open(Job *job, const Reduction *reduction, const Plan *plan, ReduceArgs *args,
                      void *results[QUANTITIES]) {
  Windows *windows = job_alloc_host(job, sizeof *windows);
  if (!windows)
    return NULL;
  *windows = (Windows){reduction, plan, args, results};
  int64_t budget = gm_min(USUAL_WINDOW_BYTES, job->device->memory_bytes / WINDOWS_IN_MEMORY);
  budget = gm_min(budget, gm_max(job_forced(job, "window_bytes", budget), 1));
  for (JobMark mark = job_mark(job); !allocate(job, windows, budget); budget /= 4)
    if (budget <= SMALLEST_WINDOW_BYTES || !job_recover_memory(job, mark))
      return NULL;
  job_extend_plan(job, "; streamed in windows of %lld x %lld x %lld cells", (long long)windows->step.outer,
                  (long long)windows->step.length, (long long)windows->step.inner);
  job->fills_device = false; // reading a client's file may stall, and must keep no other job from its turn
  return job_wait(job) ? windows : NULL; // uploads do not queue behind what `job_alloc` has enqueued
}

bool windows_results_are_on_host(const Windows *windows) { return windows->results_on_host; }

// ---- The current window

// `length` is where it ends.
static Box extent(const Windows *windows) {
  const Reduction *reduction = windows->reduction;
  int64_t end = windows->at.length + windows->step.length;
  return (Box){gm_min(windows->step.outer, reduction->outer - windows->at.outer),
               end + slack(windows) < reduction->length ? end : reduction->length,
               gm_min(windows->step.inner, reduction->inner - windows->at.inner)};
}

static int skew(const Windows *windows) {
  return folds_rows(windows)
             ? (int)(windows->at.outer * windows->reduction->length % windows->plan->variant.pack)
             : 0;
}

// Where a window's edge lies along `length`, a row's head counted in.
static int64_t edge(const Windows *windows, int64_t at) {
  int head = -skew(windows) & (windows->plan->variant.pack - 1);
  return at == 0 || at == windows->reduction->length ? at : at + head;
}

static void load_array(Job *job, const Windows *windows, const GmDense *array, char *to) {
  const Reduction *reduction = windows->reduction;
  Box at = windows->at, box = extent(windows);
  int64_t from = edge(windows, at.length), rows = box.outer * (edge(windows, box.length) - from);
  int64_t first = (at.outer * reduction->length + from) * reduction->inner + at.inner;
  int64_t run = box.inner == reduction->inner ? rows : 1, size = size_of(array->dtype);
  to += (from == 0 ? skew(windows) : 0) * size;
  for (int64_t row = 0; row < rows && job_may_go_on(job); row += run) {
    GmDense cells = gm_dense_run(array, first + row * reduction->inner, run * box.inner);
    job_upload_beside(job, to + row * box.inner * size, &cells);
  }
}

static void load(Job *job, Windows *windows) {
  const Reduction *reduction = windows->reduction;
  load_array(job, windows, &reduction->x, windows->cells[windows->side]);
  if (reduction->masked)
    load_array(job, windows, &reduction->mask, windows->mask[windows->side]);
  windows->is_loaded = true;
}

// A costly `where` keeps the device busy, so its windows take turns with other jobs' slices.
bool windows_load_first(Job *job, Windows *windows) {
  bool was_loaded = windows->is_loaded;
  if (!was_loaded)
    load(job, windows);
  job->fills_device = !was_loaded && windows->reduction->is_costly;
  return !was_loaded;
}

// Kernels index from the start of the block, which for a later window lies before the buffer.
static const void *block_start(const Windows *windows, const char *buffer, GmDtype dtype) {
  int64_t from = edge(windows, windows->at.length);
  int64_t cells = from == 0 ? 0 : skew(windows) + from * extent(windows).inner;
  return (const void *)((uintptr_t)buffer -
                        (uintptr_t)(cells * size_of(dtype))); // NOLINT(performance-no-int-to-ptr)
}

static ReduceOutputs block_outputs(const Windows *windows) {
  void *results[QUANTITIES] = {0};
  for (Quantity quantity = 0; quantity < QUANTITIES; quantity++)
    if (windows->reduction->wants[quantity])
      results[quantity] =
          windows->results_on_host
              ? windows->block_results[quantity]
              : (char *)windows->results[quantity] +
                    windows->done_outputs * size_of(reduce_dtype(windows->reduction, quantity));
  return reduce_outputs(results);
}

bool windows_aim(const Windows *windows, ReduceArgs *args) {
  const Reduction *reduction = windows->reduction;
  Box box = extent(windows);
  args->x = block_start(windows, windows->cells[windows->side], reduction->x.dtype);
  if (reduction->masked)
    args->mask = block_start(windows, windows->mask[windows->side], reduction->mask.dtype);
  args->outer = box.outer;
  args->inner = box.inner;
  args->from = windows->at.length;
  args->to = box.length;
  args->skew = skew(windows);
  args->out = block_outputs(windows);
  if (!folds_rows(windows))
    args->tiles = gm_divide_up(box.outer * box.inner / windows->plan->variant.pack, args->across);
  args->end_unit = (folds_rows(windows) ? box.outer : args->tiles) * args->pieces;
  return box.length == reduction->length;
}

bool windows_move_on(Job *job, Windows *windows) {
  const Reduction *reduction = windows->reduction;
  Box box = extent(windows), *at = &windows->at;
  windows->done_cells += box.outer * (box.length - at->length) * box.inner;
  job_progress(job, windows->done_cells, gm_dense_count(&reduction->x), NAN);
  at->length = box.length % reduction->length;
  if (at->length == 0)
    windows->done_outputs += box.outer * box.inner;
  at->outer = windows->done_outputs / reduction->inner;
  at->inner = windows->done_outputs % reduction->inner;
  if (windows->done_outputs == reduction->outputs)
    return false;
  windows->side = !windows->side;
  windows->is_loaded = false;
  if (!reduction->is_costly)
    load(job, windows);
  return true;
}

bool windows_collect(Job *job, Windows *windows) {
  int64_t first = windows->collected_outputs, count = windows->done_outputs - first;
  windows->collected_outputs += count;
  for (Quantity quantity = 0; quantity < QUANTITIES && count > 0; quantity++) {
    int64_t size = size_of(reduce_dtype(windows->reduction, quantity));
    if (windows->results_on_host && windows->reduction->wants[quantity])
      job_download(job, (char *)windows->results[quantity] + first * size, windows->block_results[quantity],
                   count * size);
  }
  return count > 0;
}
