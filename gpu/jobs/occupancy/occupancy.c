// `occupancy`, for the job's own GPU or for one that the request describes.
#include "gpu/jobs/kernel/source.h"
#include "protocol/entries.h"

#include <stdio.h>

enum { MOST_SMS = 1 << 20 };

typedef struct {
  const Architecture *gpu;
  bool is_described;
  int64_t sms, blocks; // no blocks: as many as are resident
  BlockNeeds needs;
  Occupancy occupancy;
} State;

// nvcc's sm_90a and sm_100f are the same hardware as sm_90 and sm_100.
static const Architecture *architecture_named(Job *job, GmText name) {
  char known[256] = "";
  const Architecture *gpu;
  GmText plain = name;
  if (name.length > 0 && (name.bytes[name.length - 1] == 'a' || name.bytes[name.length - 1] == 'f'))
    plain.length--;
  for (size_t i = 0; (gpu = architecture_at(i)); i++) {
    char *own = known + strlen(known);
    snprintf(own, sizeof known - strlen(known), " sm_%d", gpu->number);
    if (gm_text_equals(plain, own + 1))
      return gpu;
  }
  gm_fail(&job->error, GM_BAD_REQUEST, "`arch` is `%.*s`, and must be one of%s", GM_SHOW(name), known);
  return NULL;
}

static bool read_gpu(Job *job, State *state) {
  const GmValue *arch = gm_get(job->params, "arch");
  if (!arch && job->executor != EXECUTOR_CUDA)
    return gm_fail(&job->error, GM_NO_DEVICE,
                   "there is no GPU to ask; describe one with `arch` and `sms`, such as sm_90 and 132");
  state->is_described = arch != NULL;
  state->gpu = arch ? architecture_named(job, gm_text(arch)) : architecture_near(job->device->architecture);
  state->sms = gm_integer(gm_get(job->params, "sms"), arch ? 1 : job->device->processors);
  if (state->sms > MOST_SMS)
    gm_fail(&job->error, GM_BAD_REQUEST, "`sms` must be at most %d", MOST_SMS);
  return job_ok(job);
}

static bool reckon_from_source(Job *job, State *state) {
  Source source;
  BlockNeeds *needs = &state->needs;
  int64_t dynamic = needs->shared_bytes < INT32_MAX ? needs->shared_bytes : INT32_MAX;
  if (gm_get(job->params, "registers"))
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "give `registers` or `source`, not both: the compiler counts them");
  if (!source_compile(job, state->is_described ? state->gpu->number : 0, &source))
    return false;
  BlockNeeds compiled = source_needs(&source);
  *needs =
      (BlockNeeds){needs->threads, compiled.registers, compiled.shared_bytes + dynamic, compiled.barriers};
  if (state->is_described) {
    state->occupancy = occupancy_of(state->gpu, *needs);
    return needs->registers > 0 ||
           gm_fail(&job->error, GM_INTERNAL, "the compiler did not say what %s needs", source.entry);
  }
  Kernel *kernel = job_foreign_kernel(job, &source.code, source.code.symbol, source.entry);
  if (!kernel)
    return false;
  needs->registers = kernel_function(kernel)->registers;
  needs->shared_bytes = (int64_t)kernel_function(kernel)->shared_bytes + dynamic;
  int threads = needs->threads < INT32_MAX ? (int)needs->threads : INT32_MAX;
  state->occupancy =
      occupancy_measured(state->gpu, *needs, job_blocks_per_sm(job, kernel, threads, (size_t)dynamic));
  return job_ok(job);
}

static bool plan(Job *job, void *opaque) {
  State *state = opaque;
  unsigned block[3], grid[3];
  if (!read_gpu(job, state) || !read_axes(job, "block", block) || !read_axes(job, "blocks", grid))
    return false;
  bool has_source = gm_get(job->params, "source") != NULL;
  if (!has_source && gm_get(job->params, "entry"))
    return gm_fail(&job->error, GM_BAD_REQUEST, "`entry` names a kernel in `source`, and there is none");
  state->blocks = gm_get(job->params, "blocks") ? axes_product(grid) : 0;
  state->needs = (BlockNeeds){axes_product(block), gm_integer(gm_get(job->params, "registers"), 0),
                              gm_integer(gm_get(job->params, "shared"), 0)};
  job_describe_plan(job, has_source && !state->is_described ? "asked of CUDA"
                                                            : "reckoned from the table of architectures");
  state->occupancy = occupancy_of(state->gpu, state->needs);
  return !has_source || reckon_from_source(job, state);
}

static Slice advance(Job *job, void *state) {
  (void)job, (void)state;
  return SLICE_NONE;
}

static void write_gpu(GmWriter *writer, const State *state) {
  const Architecture *gpu = state->gpu;
  char arch[16];
  snprintf(arch, sizeof arch, "sm_%d", gpu->number);
  GmOpenMap map = gm_open_map(writer);
  entry_string(writer, &map, "arch", arch);
  entry_string(writer, &map, "generation", gpu->generation);
  entry_integer(writer, &map, "sms", state->sms);
  entry_integer(writer, &map, "threads_per_sm", gpu->threads);
  entry_integer(writer, &map, "blocks_per_sm", gpu->blocks);
  entry_integer(writer, &map, "registers_per_sm", gpu->registers);
  entry_integer(writer, &map, "shared_bytes_per_sm", gpu->shared_bytes);
  entry_integer(writer, &map, "shared_bytes_per_block", gpu->block_shared_bytes);
}

static bool finish(Job *job, void *opaque) {
  const State *state = opaque;
  int64_t blocks = state->blocks ? state->blocks : state->occupancy.per_sm * state->sms;
  occupancy_write(&state->occupancy, state->sms, blocks, &job->reply, &job->result);
  gm_write_integer(job_result(job, "registers"), state->needs.registers);
  gm_write_integer(job_result(job, "shared"), state->needs.shared_bytes);
  write_gpu(job_result(job, "gpu"), state);
  return job_ok(job);
}

const JobFamily occupancy_family = {
    .name = "occupancy",
    .state_size = sizeof(State),
    .plan = plan,
    .advance = advance,
    .finish = finish,
    .never_faults = true,
};
