// Runs a user's own kernel, in a process that ends with the job.
#include "gpu/jobs/kernel/launch.h"
#include "gpu/jobs/kernel/sanitize.h"
#include "gpu/system.h"
#include "protocol/entries.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  int64_t index;
  int argument;
  uint64_t element; // in the run that differs
} Difference;

typedef struct {
  Source source;
  Kernel *kernel;
  Geometry geometry;
  Arguments arguments;
  Blob output;
  char *scratch; // as large as any array
  int64_t runs, done, differing;
  Difference first;
  Sanitized sanitized;
} State;

static bool plan(Job *job, void *opaque) {
  State *state = opaque;
  Geometry *geometry = &state->geometry;
  if (job->executor != EXECUTOR_CUDA)
    return gm_fail(&job->error, GM_NO_DEVICE, "`kernel` needs a GPU; `gpumat doctor` says why there is none");
  int64_t shared = gm_integer(gm_get(job->params, "shared"), 0);
  if (shared > INT32_MAX)
    return gm_fail(&job->error, GM_BAD_REQUEST, "`shared` is %lld bytes, and a block may have %lld",
                   (long long)shared, (long long)job->device->shared_bytes_per_block);
  geometry->shared_bytes = (size_t)shared;
  state->runs = gm_integer(gm_get(job->params, "repeat"), 1);
  if (!read_axes(job, "grid", geometry->grid) || !read_axes(job, "block", geometry->block) ||
      !source_compile(job, 0, &state->source))
    return false;
  job_describe_plan(job, "%.100s on %u x %u x %u blocks of %u x %u x %u threads", state->source.entry,
                    geometry->grid[0], geometry->grid[1], geometry->grid[2], geometry->block[0],
                    geometry->block[1], geometry->block[2]);
  state->kernel =
      job_foreign_kernel(job, &state->source.code, state->source.code.symbol, state->source.entry);
  if (!state->kernel || !arguments_read(job, &state->source, &state->arguments))
    return false;
  int64_t largest = 0;
  for (int i = 0; state->runs > 1 && i < state->arguments.count; i++)
    if (gm_dense_bytes(&state->arguments.items[i].array) > largest)
      largest = gm_dense_bytes(&state->arguments.items[i].array);
  state->scratch = job_alloc_host(job, largest);
  return job_ok(job);
}

// ---- Running

// CUDA writes a kernel's printf to standard output and a failed assertion to standard error, and both would
// otherwise reach the daemon's log.
static void run_capturing(Job *job, State *state, Blob *output) {
  int file = memfd_create("gpumat-output", MFD_CLOEXEC);
  if (file < 0 || dup2(file, STDOUT_FILENO) < 0 || dup2(file, STDERR_FILENO) < 0)
    gm_fail_memory(&job->error);
  else
    job_run_foreign(job, state->kernel, state->geometry, state->arguments.pointers, false);
  fflush(NULL);
  if (file >= 0 && output && !read_whole_file(file, output))
    gm_fail_memory(&job->error);
  if (file >= 0)
    close(file);
}

static void keep_outcome(Job *job, const Arguments *arguments) {
  for (const Argument *argument = arguments->items; argument < arguments->items + arguments->count;
       argument++)
    if (argument_is_array(argument))
      job_download(job, argument->outcome, argument->value.memory, gm_dense_bytes(&argument->array));
}

static void compare_outcome(Job *job, State *state) {
  for (int i = 0; i < state->arguments.count; i++) {
    const Argument *argument = &state->arguments.items[i];
    int64_t bytes = gm_dense_bytes(&argument->array), size = (int64_t)gm_dtype_size(argument->array.dtype),
            at = 0;
    if (!argument_is_array(argument) || !job_download(job, state->scratch, argument->value.memory, bytes) ||
        memcmp(state->scratch, argument->outcome, (size_t)bytes) == 0)
      continue;
    if (state->differing++ > 0)
      return;
    while (state->scratch[at] == argument->outcome[at])
      at++;
    state->first = (Difference){at / size, i};
    memcpy(&state->first.element, state->scratch + at / size * size, (size_t)size);
    return;
  }
}

static void diagnose(Job *job, State *state) {
  GmError *error = &job->error;
  Sanitized *sanitized = &state->sanitized;
  explain_failed_launch(job, kernel_function(state->kernel), state->geometry, &state->arguments);
  if (state->done > 0)
    error_append(error, "\nIt had run %lld times without a fault.", (long long)state->done);
  if (error->cuda.sticky && gm_bool(gm_get(job->params, "sanitize"), false))
    sanitize(job, sanitized);
  for (int i = 0; i < sanitized->findings.count && i < 3; i++)
    error_append(error, "\n%s", sanitized->findings.items[i].message);
  if (sanitized->findings.count > 0)
    error->line = sanitized->findings.items->line;
  else if (sanitized->problem.code != GM_OK)
    error_append(error, "\nNot sanitized: %s", sanitized->problem.message);
  if (state->output.size > 0)
    error_append(error, "\nIt printed:\n%s", state->output.bytes);
}

static Slice advance(Job *job, void *opaque) {
  State *state = opaque;
  if (!arguments_upload(job, &state->arguments))
    return SLICE_NONE;
  run_capturing(job, state, state->done == 0 ? &state->output : NULL);
  if (job->error.code == GM_CUDA_ERROR)
    diagnose(job, state);
  else if (state->done == 0)
    keep_outcome(job, &state->arguments);
  else
    compare_outcome(job, state);
  job_progress(job, ++state->done, state->runs, NAN);
  return state->done < state->runs ? SLICE_ENQUEUED : SLICE_LAST;
}

// ---- The result

static void write_arrays(Job *job, const Arguments *arguments) {
  const Argument *end = arguments->items + arguments->count;
  size_t count = 0;
  for (const Argument *argument = arguments->items; argument < end; argument++)
    count += argument_is_array(argument);
  gm_write_list(job_result(job, "arrays"), count);
  for (const Argument *argument = arguments->items; argument < end; argument++) {
    GmDense array = argument->array;
    array.data = argument->outcome;
    if (argument_is_array(argument))
      job_write_host_array(job, &array);
  }
}

static void write_occupancy(Job *job, const State *state) {
  const Function *function = kernel_function(state->kernel);
  Geometry geometry = state->geometry;
  BlockNeeds needs = {axes_product(geometry.block), function->registers,
                      (int64_t)(function->shared_bytes + geometry.shared_bytes),
                      source_needs(&state->source).barriers};
  Occupancy occupancy =
      occupancy_measured(architecture_near(job->device->architecture), needs,
                         job_blocks_per_sm(job, state->kernel, (int)needs.threads, geometry.shared_bytes));
  GmWriter *writer = job_result(job, "occupancy");
  GmOpenMap map = gm_open_map(writer);
  entry_integer(writer, &map, "registers", needs.registers);
  entry_integer(writer, &map, "shared", needs.shared_bytes);
  entry_integer(writer, &map, "local", (int64_t)function->local_bytes);
  occupancy_write(&occupancy, job->device->processors, axes_product(geometry.grid), writer, &map);
}

static void write_repeat(Job *job, const State *state) {
  GmWriter *writer = job_result(job, "repeat");
  GmOpenMap map = gm_open_map(writer);
  entry_integer(writer, &map, "runs", state->runs);
  entry_integer(writer, &map, "differ", state->differing);
  if (state->differing == 0)
    return;
  const Argument *argument = &state->arguments.items[state->first.argument];
  entry_integer(writer, &map, "argument", state->first.argument);
  entry_integer(writer, &map, "index", state->first.index);
  entry_list(writer, &map, "values", 2);
  gm_write_element(writer, argument->array.dtype, argument->outcome, state->first.index);
  gm_write_element(writer, argument->array.dtype, &state->first.element, 0);
}

static void write_sanitizer(Job *job, Sanitized *sanitized) {
  sanitize(job, sanitized);
  GmWriter *writer = job_result(job, "sanitizer");
  GmOpenMap map = gm_open_map(writer);
  entry_bool(writer, &map, "ran", sanitized->problem.code == GM_OK);
  if (sanitized->problem.code != GM_OK)
    entry_string(writer, &map, "problem", sanitized->problem.message);
  gm_write_key(writer, &map, "findings");
  findings_write(&sanitized->findings, writer);
}

static bool finish(Job *job, void *opaque) {
  State *state = opaque;
  write_arrays(job, &state->arguments);
  write_as_utf8(job_result(job, "output"), state->output.bytes, state->output.size);
  source_write_warnings(job, &state->source);
  write_occupancy(job, state);
  if (gm_get(job->params, "repeat"))
    write_repeat(job, state);
  if (job_ok(job) && gm_bool(gm_get(job->params, "sanitize"), false))
    write_sanitizer(job, &state->sanitized);
  return job_ok(job);
}

static void free_state(void *opaque) { free(((State *)opaque)->output.bytes); }

const JobFamily kernel_family = {
    .name = "kernel",
    .state_size = sizeof(State),
    .plan = plan,
    .advance = advance,
    .finish = finish,
    .free = free_state,
    .never_faults = true,
};
