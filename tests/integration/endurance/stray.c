// Two jobs that only test builds have. A reduction with this `force` does the following in place of its work:
//
//   stray   launches a kernel that writes far outside its memory
//   memory  gives back the pool's idle blocks, as ten idle seconds would; its value is the device's free
//   bytes
#include "gpu/runtime/runtime.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
const JobFamily *__real_job_family_named(const char *name);
const JobFamily *__wrap_job_family_named(const char *name);
// NOLINTEND(bugprone-reserved-identifier)

// On the double, a real stray write would be the host's.
static const char STRAY[] = "struct Args { int *cells; };\n"
                            "extern \"C\" __global__ void stray(Args args) {\n"
                            "#ifdef __CUDA_ARCH__\n"
                            "  args.cells[(1ll << 36) + threadIdx.x] = 1;\n"
                            "#else\n"
                            "  __trap();\n"
                            "#endif\n"
                            "}\n";

static const JobFamily *reduce(void) { return __real_job_family_named("reduce"); }

static bool plan(Job *job, void *state) {
  if (job_forces_plan(job, "stray"))
    return job_reserve(job, sizeof(int), 0);
  return job_forces_plan(job, "memory") || reduce()->plan(job, state);
}

static Slice advance(Job *job, void *state) {
  if (job_forces_plan(job, "memory"))
    return SLICE_NONE;
  if (!job_forces_plan(job, "stray"))
    return reduce()->advance(job, state);
  Text source = {0};
  text_append(&source, STRAY);
  Kernel *kernel = job_kernel(job, job_compile(job, &source), "stray");
  void *cells = job_alloc(job, sizeof(int));
  job_launch(job, kernel, (Launch){1, 32}, &cells);
  return SLICE_LAST;
}

static bool finish(Job *job, void *state) {
  if (!job_forces_plan(job, "stray") && !job_forces_plan(job, "memory"))
    return reduce()->finish(job, state);
  Runtime *runtime = job->own->runtime;
  pool_empty(&runtime->pool);
  gm_write_integer(job_result(job, "value"), runtime->backend->free_bytes(runtime->device));
  return true;
}

static JobFamily family;

__attribute__((constructor)) static void make_family(void) {
  family = *reduce();
  family.plan = plan;
  family.advance = advance;
  family.finish = finish;
}

const JobFamily *__wrap_job_family_named(const char *name) { // NOLINT(bugprone-reserved-identifier)
  const JobFamily *real = __real_job_family_named(name);
  return real == reduce() ? &family : real;
}
