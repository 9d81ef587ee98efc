// Reads and checks a reduction's parameters.
#include "gpu/jobs/reduce/reduce.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CHEAP_INSTRUCTIONS = 40 };

static const ReduceMethod METHODS[] = {
    {"argmin", true, {{"index", LEAST_AT}, {"value", LEAST}, {"count", COUNT}}},
    {"argmax", true, {{"index", GREATEST_AT}, {"value", GREATEST}, {"count", COUNT}}},
    {"min", true, {{"value", LEAST}, {"count", COUNT}}},
    {"max", true, {{"value", GREATEST}, {"count", COUNT}}},
    {"sum", false, {{"value", SUM}, {"count", COUNT}}},
    {"mean", true, {{"value", MEAN}, {"count", COUNT}}},
    {"count", false, {{"value", COUNT}, {"count", COUNT}}},
    {"stats",
     false,
     {{"count", COUNT},
      {"min", LEAST},
      {"argmin", LEAST_AT},
      {"max", GREATEST},
      {"argmax", GREATEST_AT},
      {"sum", SUM},
      {"mean", MEAN},
      {"std", DEVIATION}}},
};

static bool read_method(Job *job, Reduction *reduction) {
  for (size_t i = 0; i < sizeof METHODS / sizeof *METHODS; i++) {
    if (strcmp(METHODS[i].name, job->method->name) != 0)
      continue;
    reduction->method = &METHODS[i];
    for (size_t r = 0; METHODS[i].results[r].key; r++)
      reduction->wants[METHODS[i].results[r].quantity] = true;
    return true;
  }
  return gm_fail(&job->error, GM_INTERNAL, "%s is not a reduction", job->method->name);
}

static bool read_dense(Job *job, const char *name, GmDense *dense) {
  GmArray array;
  if (!gm_array_read(job->request, gm_get(job->params, name), name, &array, &job->error))
    return false;
  *dense = array.values;
  return array.form == GM_DENSE ||
         gm_fail(&job->error, GM_BAD_REQUEST,
                 "%s must be a dense array; to reduce a ragged or sparse one, pass its `values`", name);
}

typedef struct {
  char text[GM_MAX_RANK * 24];
} ShapeText;

static ShapeText shape_text(const GmDense *dense) {
  ShapeText shape = {""};
  for (int axis = 0; axis < dense->rank; axis++) {
    size_t used = strlen(shape.text);
    snprintf(shape.text + used, sizeof shape.text - used, "%s%lld", axis ? ", " : "",
             (long long)dense->shape[axis]);
  }
  return shape;
}

static bool read_mask(Job *job, Reduction *reduction) {
  const GmDense *x = &reduction->x, *mask = &reduction->mask;
  reduction->masked = gm_get(job->params, "mask") != NULL;
  if (!reduction->masked)
    return true;
  if (!read_dense(job, "mask", &reduction->mask))
    return false;
  if (mask->rank == x->rank && memcmp(mask->shape, x->shape, (size_t)x->rank * sizeof *x->shape) == 0)
    return true;
  ShapeText of_mask = shape_text(mask), of_x = shape_text(x);
  return gm_fail(&job->error, GM_BAD_REQUEST, "mask has the shape [%s] and x has [%s]; they must be the same",
                 of_mask.text, of_x.text);
}

static bool read_axis(Job *job, Reduction *reduction) {
  const GmDense *x = &reduction->x;
  const GmValue *given = gm_get(job->params, "axis");
  reduction->has_axis = given != NULL;
  reduction->outer = reduction->inner = reduction->outputs = 1;
  reduction->length = gm_dense_count(x);
  if (!given)
    return true;
  int64_t axis = gm_integer(given, 0);
  if (axis < -x->rank || axis >= x->rank)
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "there is no axis %lld: x has the shape [%s], and axes count from 0", (long long)axis,
                   shape_text(x).text);
  axis += axis < 0 ? x->rank : 0;
  reduction->length = x->shape[axis];
  GmDense *result = &reduction->result;
  bool overflows = false; // an empty x may have other axes of any length
  for (int each = 0; each < x->rank; each++) {
    int64_t *side = each < axis ? &reduction->outer : &reduction->inner;
    if (each == axis)
      continue;
    result->shape[result->rank++] = x->shape[each];
    overflows |= __builtin_mul_overflow(*side, x->shape[each], side);
  }
  overflows |= __builtin_mul_overflow(reduction->outer, reduction->inner, &reduction->outputs);
  return (!overflows && reduction->outputs <= INT64_MAX / SUMMARY_BYTES) ||
         gm_fail(&job->error, GM_TOO_LARGE, "a result of shape [%s] is too large", shape_text(result).text);
}

// False if no integer of this type equals the number.
static bool exact_integer(const GmValue *number, GmDtype dtype, long long *integer) {
  bool negative = number->type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
  if (gm_is_integer(number)) {
    *integer = negative ? number->via.i64 : (int64_t)number->via.u64;
  } else {
    double real = gm_real(number, NAN);
    if (real != floor(real) || real < -0x1p63 || real >= 0x1p64)
      return false;
    negative = real < 0;
    *integer = negative ? (int64_t)real : (int64_t)(uint64_t)real;
  }
  int64_t stored;
  gm_store_integer(dtype, &stored, 0, *integer);
  bool same_sign = gm_dtype_is_unsigned(dtype) ? !negative : negative == (*integer < 0);
  return same_sign && gm_load_integer(dtype, &stored, 0) == *integer;
}

static double rounded(double real, GmDtype dtype) {
  double stored;
  gm_store_real(dtype, &stored, 0, real);
  return gm_load_real(dtype, &stored, 0);
}

static int compare_skips(const void *left, const void *right, void *of_dtype) {
  const SkipValue *a = left, *b = right;
  GmDtype dtype = *(GmDtype *)of_dtype;
  if (gm_dtype_is_float(dtype))
    return (a->real > b->real) - (a->real < b->real);
  if (dtype == GM_UINT64)
    return ((uint64_t)a->integer > (uint64_t)b->integer) - ((uint64_t)a->integer < (uint64_t)b->integer);
  return (a->integer > b->integer) - (a->integer < b->integer);
}

static bool read_skips(Job *job, Reduction *reduction) {
  const GmValue *list = gm_get(job->params, "skip");
  GmDtype dtype = reduction->x.dtype;
  size_t count = gm_count(list);
  reduction->skips = job_alloc_host(job, (int64_t)(count * sizeof(SkipValue)));
  if (!reduction->skips)
    return false;
  for (size_t i = 0; i < count; i++) {
    const GmValue *number = gm_item(list, i);
    SkipValue *skip = &reduction->skips[reduction->skip_count];
    if (!gm_dtype_is_float(dtype))
      reduction->skip_count += exact_integer(number, dtype, &skip->integer);
    else if (isnan(skip->real = rounded(gm_real(number, NAN), dtype)))
      reduction->propagates = false; // asked for by name, though it equals nothing
    else
      reduction->skip_count++;
  }
  qsort_r(reduction->skips, (size_t)reduction->skip_count, sizeof(SkipValue), compare_skips, &dtype);
  return true;
}

static bool read_where(Job *job, Reduction *reduction) {
  const GmValue *text = gm_get(job->params, "where");
  if (text)
    reduction->where =
        condition_parse(gm_text(text), reduction->x.dtype,
                        (FormulaLimits){job_formula_terms(job), job_formula_depth(job)}, &job->error);
  reduction->is_costly = reduction->where && condition_cost(reduction->where) > MOST_CHEAP_INSTRUCTIONS;
  return !text || reduction->where;
}

bool reduce_read_request(Job *job, Reduction *reduction) {
  if (!read_method(job, reduction) || !read_dense(job, "x", &reduction->x))
    return false;
  reduction->propagates =
      gm_dtype_is_float(reduction->x.dtype) && gm_text_is(gm_get(job->params, "nan"), "propagate");
  return read_mask(job, reduction) && read_axis(job, reduction) && read_skips(job, reduction) &&
         read_where(job, reduction);
}
