// One pass over a wavefront's inputs, for their least and greatest elements.
#include "gpu/jobs/wavefront/proofs.h"

#include "gpu/formula/print.h"

enum { SURVEY_THREADS = 256, CELLS_FOR_EACH_ELEMENT = 8, MOST_ELEMENTS_AT_HAND = 4096 };
static const double WORTHWHILE_GPU_CELLS = 3e7, WORTHWHILE_CPU_CELLS = 1e6;

static GmDtype read_as(GmDtype dtype) {
  return dtype == GM_FLOAT32 ? GM_INT32 : dtype == GM_FLOAT64 ? GM_INT64 : dtype;
}

static Survey survey_of(const Program *program, const void *data, int array, Findings *findings) {
  GmDtype dtype = program->arrays[array].dtype;
  return (Survey){data, gm_dense_count(&program->arrays[array].input->values),
                  dtype == GM_FLOAT32   ? INT32_MAX
                  : dtype == GM_FLOAT64 ? INT64_MAX
                                        : -1,
                  findings};
}

// Small enough to look at on the host, which spares a launch and a wait.
static bool is_at_hand(const Input *input) {
  return !input->on_device && input->values.fd < 0 && input->values.data &&
         gm_dense_count(&input->values) <= MOST_ELEMENTS_AT_HAND;
}

static bool needs_pass(const Program *program, const Proofs *proofs, int array) {
  const Input *input = program->arrays[array].input;
  return proofs->is_surveyed[array] && !input->codes && !is_at_hand(input);
}

static void survey_on_host(Survey survey, GmDtype dtype) {
  Findings *found = survey.findings;
  for (int64_t i = 0; i < survey.count; i++) {
    int64_t element = gm_load_integer(dtype, survey.data, i);
    found->least = element < found->least ? element : found->least;
    found->greatest = (element & survey.mask) > found->greatest ? element & survey.mask : found->greatest;
  }
}

static Kernel *survey_kernel(Job *job, GmDtype dtype) {
  Text source = {0};
  job_start_source(job, &source);
  text_skeleton(&source, "../formula/frame.h");
  text_skeleton(&source, "statement/work.h");
  text_skeleton(&source, "wavefront/arguments.h");
  text_add(&source, "typedef %s Element;\n", storage_name(dtype));
  text_skeleton(&source, "wavefront/skeletons/survey.cuh");
  return job_kernel(job, job_compile(job, &source), "survey");
}

static bool survey_on_gpu(Job *job, const Program *program, const Frame *frame, Proofs *proofs) {
  int64_t bytes = program->array_count * (int64_t)sizeof(Findings),
          most_blocks = 8LL * job->device->processors;
  Findings *found = job_alloc(job, bytes);
  Kernel *kernels[GM_DTYPE_COUNT] = {0};
  for (int i = 0; i < program->array_count; i++) {
    GmDtype dtype = read_as(program->arrays[i].dtype);
    if (needs_pass(program, proofs, i) && !kernels[dtype])
      kernels[dtype] = survey_kernel(job, dtype);
  }
  job_upload(job, found, proofs->findings, bytes);
  for (int i = 0; i < program->array_count && job_ok(job); i++) {
    if (!needs_pass(program, proofs, i))
      continue;
    Survey survey = survey_of(program, frame->data[i], i, found + i);
    int64_t blocks = survey.count / SURVEY_THREADS / 16 + 1;
    job_launch(job, kernels[read_as(program->arrays[i].dtype)],
               (Launch){blocks < most_blocks ? blocks : most_blocks, SURVEY_THREADS}, &survey);
  }
  return job_download(job, proofs->findings, found, bytes);
}

static bool repays_survey(const Job *job, const Program *program, const Array *array, bool with_reals) {
  bool tells = gm_dtype_is_float(array->dtype) ? with_reals && array->dtype == program->dtype
                                               : array->dtype != GM_BOOL && array->dtype != GM_UINT64;
  if (!tells || array->storage != ARRAY_INPUT || array->input->entries.starts)
    return false;
  double count = (double)gm_dense_count(&array->input->values),
         cells = (double)job_planned_items(job, program->request.items) *
                 (double)table_axis(program, 0)->size * (double)table_axis(program, 1)->size;
  double worthwhile = job->executor == EXECUTOR_CUDA ? WORTHWHILE_GPU_CELLS : WORTHWHILE_CPU_CELLS;
  return count > 0 && job_forced(job, "prove", cells > worthwhile && cells > CELLS_FOR_EACH_ELEMENT * count);
}

bool survey_inputs(Job *job, Wavefront *wavefront, bool with_reals, Proofs *proofs) {
  const Program *program = wavefront->program;
  const Frame *frame = &wavefront->args.work.frame;
  bool on_gpu = job->executor == EXECUTOR_CUDA, launches = false;
  for (int i = 0; i < program->array_count; i++) {
    const Array *array = &program->arrays[i];
    Findings *found = &proofs->findings[i];
    *found = (Findings){INT64_MAX, INT64_MIN};
    if (!(proofs->is_surveyed[i] = repays_survey(job, program, array, with_reals)))
      continue;
    if (array->input->codes)
      *found = (Findings){0, array->input->codes - 1};
    else if (on_gpu && needs_pass(program, proofs, i))
      launches = true;
    else
      survey_on_host(survey_of(program, on_gpu ? array->input->values.data : frame->data[i], i, found),
                     read_as(array->dtype));
  }
  return !launches || survey_on_gpu(job, program, frame, proofs);
}
