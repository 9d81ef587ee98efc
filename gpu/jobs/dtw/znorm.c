#include "gpu/jobs/dtw/znorm.h"

#include "gpu/jobs/dtw/arguments.h"

#include <math.h>

enum { LONGEST_FOR_A_WARP = 4096 };

static void scale_channel(const Input *input, GmDtype dtype, const Scaling *scaling, int64_t first,
                          int64_t length) {
  int64_t end = first + length * scaling->channels;
  double origin = length > 0 ? gm_load_real(input->dtype, scaling->from, first) : 0, sum = 0, spread = 0,
         squares = 0;
  for (int64_t at = first; at < end; at += scaling->channels) {
    double apart = gm_load_real(input->dtype, scaling->from, at) - origin;
    sum += apart;
    spread += fabs(apart);
  }
  double mean = sum / (double)length, factor = RANGE_FACTOR(spread);
  for (int64_t at = first; at < end; at += scaling->channels)
    squares += pow((gm_load_real(input->dtype, scaling->from, at) - origin - mean) * factor, 2);
  double deviation = sqrt(squares / (double)length);
  for (int64_t at = first; at < end; at += scaling->channels) {
    double apart = gm_load_real(input->dtype, scaling->from, at) - origin - mean;
    gm_store_real(dtype, scaling->to, at, deviation == 0 ? 0 : apart * factor / deviation);
  }
}

static void scale_on_host(Job *job, const Input *input, GmDtype dtype, const Scaling *scaling) {
  for (int64_t series = 0; series < scaling->series && job_may_go_on(job); series++)
    for (int64_t channel = 0; channel < scaling->channels; channel++)
      scale_channel(input, dtype, scaling, item_start(input, series) * scaling->channels + channel,
                    item_length(input, series));
}

static Kernel *compile(Job *job, GmDtype from, GmDtype to, int team) {
  Text source = {0};
  job_start_source(job, &source);
  text_skeleton(&source, "dtw/arguments.h");
  const char *kind = gm_dtype_is_unsigned(from) || from == GM_FLOAT16 ? "u"
                     : gm_dtype_is_float(from)                        ? "f"
                                                                      : "i";
  text_add(&source, "enum { TEAM = %d };\ntypedef %s Real;\n", team, to == GM_FLOAT32 ? "f32" : "f64");
  text_add(&source, "INLINE f64 load(const void *from, i64 at) { return %s(((const %s%zu *)from)[at]); }\n",
           from == GM_FLOAT16 ? "f32_from_half"
           : from == GM_BOOL  ? "!!"
                              : "",
           kind, 8 * gm_dtype_size(from));
  text_skeleton(&source, "dtw/skeletons/znorm.cuh");
  return job_kernel(job, job_compile(job, &source), "znorm");
}

static void scale_on_gpu(Job *job, const Input *input, GmDtype dtype, Scaling scaling) {
  if (input->offsets)
    scaling.offsets = job_uploaded(job, input->offsets, (scaling.series + 1) * 8);
  int team = scaling.length <= LONGEST_FOR_A_WARP ? WARP : SCALING_THREADS;
  int64_t blocks = gm_divide_up(scaling.series * scaling.channels * team, SCALING_THREADS);
  job_launch(job, compile(job, input->dtype, dtype, team), (Launch){blocks, SCALING_THREADS}, &scaling);
}

bool znormalise(Job *job, Input *input, int64_t series, GmDtype dtype) {
  int64_t count = gm_dense_count(&input->values);
  Scaling scaling = {input->on_device, job_alloc(job, count * (int64_t)gm_dtype_size(dtype)),
                     .length = input->shape[0], .series = series,
                     .channels = input->rank == 2 ? input->shape[1] : 1};
  if (count > 0 && job->executor == EXECUTOR_CUDA)
    scale_on_gpu(job, input, dtype, scaling);
  else if (count > 0 && job_ok(job))
    scale_on_host(job, input, dtype, &scaling);
  input->dtype = input->values.dtype = dtype;
  input->values.kept = 0;
  input->on_device = scaling.to;
  return job_ok(job);
}
