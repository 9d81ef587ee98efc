#include "gpu/jobs/kernel/arguments.h"

#include "gpu/jobs/kernel/signature.h"

#include <math.h>
#include <stdio.h>

// An argument beside the parameter that it is for.
typedef struct {
  Job *job;
  const char *entry;
  int position;
  GpumatParameter parameter;
} Slot;

static GpumatSignature *read_signature(Job *job, Source *source) {
  Kernel *kernel = job_foreign_kernel(job, &source->code, "gpumat_signature", "gpumat_signature");
  GpumatSignature *signature = job_alloc_host(job, sizeof *signature);
  void *memory = job_alloc(job, sizeof *signature);
  job_fill(job, memory, 0, sizeof *signature);
  job_run_foreign(job, kernel, (Geometry){{1, 1, 1}, {1, 1, 1}}, (void *[]){&memory}, true);
  return job_download(job, signature, memory, sizeof *signature) ? signature : NULL;
}

// For any kind but GPUMAT_OTHER.
static GmDtype dtype_of(GpumatParameter parameter) {
  int doublings = __builtin_ctz((unsigned)parameter.bytes);
  if (parameter.kind == GPUMAT_FLOATING)
    return parameter.bytes == sizeof(float) ? GM_FLOAT32 : GM_FLOAT64;
  return parameter.kind == GPUMAT_BOOLEAN
             ? GM_BOOL
             : (GmDtype)((parameter.kind == GPUMAT_SIGNED ? GM_INT8 : GM_UINT8) + doublings);
}

static bool refuse(const Slot *slot, const char *given, const char *advice) {
  GpumatParameter parameter = slot->parameter;
  char wanted[64];
  if (parameter.kind != GPUMAT_OTHER)
    snprintf(wanted, sizeof wanted, "%s%s", parameter.is_pointer ? "an array of " : "one ",
             gm_dtype_name(dtype_of(parameter)));
  else if (parameter.is_pointer)
    snprintf(wanted, sizeof wanted, "an array");
  else
    snprintf(wanted, sizeof wanted, "a value of %d bytes", parameter.bytes);
  return gm_fail(&slot->job->error, GM_BAD_REQUEST,
                 "argument %d (counted from 0) is %s, and %s takes %s there%s", slot->position, given,
                 slot->entry, wanted, advice);
}

static bool holds_integer(GmDtype dtype, const GmValue *number) {
  int bits = dtype == GM_BOOL ? 1 : 8 * (int)gm_dtype_size(dtype) - !gm_dtype_is_unsigned(dtype);
  if (number->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
    return !gm_dtype_is_unsigned(dtype) && ~number->via.u64 >> bits == 0;
  return bits == 64 || number->via.u64 >> bits == 0;
}

// As in a call in C++, it takes the parameter's type; but nothing is cut off. An enum takes an int.
static bool read_number(const Slot *slot, const GmValue *number, Argument *argument) {
  GpumatParameter parameter = slot->parameter;
  char given[64];
  snprintf(given, sizeof given, "the %s %.17g", gm_is_integer(number) ? "integer" : "real number",
           gm_real(number, 0));
  GmDtype dtype = parameter.kind != GPUMAT_OTHER ? dtype_of(parameter)
                  : gm_is_integer(number)        ? GM_INT32
                                                 : GM_FLOAT32;
  if (parameter.is_pointer || gm_dtype_size(dtype) != (size_t)parameter.bytes)
    return refuse(slot, given, "");
  if (gm_dtype_is_float(dtype)) {
    gm_store_real(dtype, &argument->value, 0, gm_real(number, 0));
    return isinf(gm_real(number, 0)) || !isinf(gm_load_real(dtype, &argument->value, 0)) ||
           refuse(slot, given, ", which cannot hold it");
  }
  if (!gm_is_integer(number) || !holds_integer(dtype, number))
    return refuse(slot, given, ", which cannot hold it");
  gm_store_integer(dtype, &argument->value, 0, number->via.i64);
  return true;
}

// Signs may differ. A pointer to bytes, to void or to a struct takes any array.
static bool fits(GpumatParameter parameter, const GmDense *array) {
  if (parameter.is_pointer != (array->rank > 0))
    return false;
  if (parameter.is_pointer &&
      (parameter.kind == GPUMAT_OTHER || (parameter.bytes == 1 && parameter.kind != GPUMAT_BOOLEAN)))
    return true;
  return gm_dtype_size(array->dtype) == (size_t)parameter.bytes &&
         (parameter.kind == GPUMAT_OTHER ||
          gm_dtype_is_float(array->dtype) == (parameter.kind == GPUMAT_FLOATING));
}

static bool read_array(const Slot *slot, const GmValue *value, Argument *argument) {
  Job *job = slot->job;
  GmArray array;
  if (!gm_array_read(job->request, value, "an argument", &array, &job->error))
    return false;
  if (array.form != GM_DENSE)
    return refuse(slot, "ragged or sparse", "; pass its parts one by one");
  const GmDense *dense = &array.values;
  char given[64];
  snprintf(given, sizeof given, "%s%s", dense->rank > 0 ? "an array of " : "one ",
           gm_dtype_name(dense->dtype));
  if (!fits(slot->parameter, dense))
    return refuse(slot, given,
                  slot->parameter.is_pointer && dense->rank > 0 ? "; convert it (the command has --dtype)"
                                                                : "");
  argument->array = *dense;
  char *bytes = (char *)job_input_on_host(job, dense);
  if (dense->rank > 0) {
    argument->original = bytes;
    argument->outcome = job_alloc_host(job, gm_dense_bytes(dense));
    argument->value.memory = job_alloc_fenced(job, gm_dense_bytes(dense));
    job_reserve_result(job, (double)gm_dense_bytes(dense));
  } else if (bytes) {
    memcpy(&argument->value, bytes, gm_dtype_size(dense->dtype));
  }
  return job_ok(job);
}

bool arguments_read(Job *job, Source *source, Arguments *arguments) {
  const GmValue *list = gm_get(job->params, "arguments");
  int count = arguments->count = (int)gm_count(list);
  arguments->items = job_alloc_host(job, count * (int64_t)sizeof *arguments->items);
  arguments->pointers = job_alloc_host(job, count * (int64_t)sizeof(void *));
  const GpumatSignature *signature = read_signature(job, source);
  if (!signature)
    return false;
  if (signature->count != count)
    return gm_fail(&job->error, GM_BAD_REQUEST, "%s takes %d arguments, not %d", source->entry,
                   signature->count, count);
  for (int i = 0; i < count; i++) {
    const GmValue *value = gm_item(list, (size_t)i);
    Slot slot = {job, source->entry, i, signature->parameters[i]};
    arguments->pointers[i] = &arguments->items[i].value;
    if (!(gm_is_number(value) ? read_number : read_array)(&slot, value, &arguments->items[i]))
      return false;
  }
  return true;
}

bool arguments_upload(Job *job, const Arguments *arguments) {
  for (const Argument *argument = arguments->items; argument < arguments->items + arguments->count;
       argument++)
    if (argument_is_array(argument))
      job_upload(job, argument->value.memory, argument->original, gm_dense_bytes(&argument->array));
  return job_ok(job);
}
