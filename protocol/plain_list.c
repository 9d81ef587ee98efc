#include "protocol/plain_list.h"

typedef struct {
  GmDense *dense;
  const char *what;
  GmError *error;
  bool has_real, has_integer, has_bool, has_negative, has_huge;
} Survey;

static bool is_list(const GmValue *value) { return value->type == MSGPACK_OBJECT_ARRAY; }

static bool survey_element(Survey *survey, const GmValue *value) {
  if (value->type == MSGPACK_OBJECT_BOOLEAN)
    survey->has_bool = true;
  else if (gm_is_integer(value))
    survey->has_integer = true;
  else if (gm_is_number(value))
    survey->has_real = true;
  else
    return gm_fail(survey->error, GM_BAD_REQUEST, "`%s` holds %s where a number should be", survey->what,
                   gm_kind_of(value));
  survey->has_negative |= value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
  survey->has_huge |= value->type == MSGPACK_OBJECT_POSITIVE_INTEGER && value->via.u64 > INT64_MAX;
  return true;
}

static bool survey_axis(Survey *survey, const GmValue *value, int axis) {
  if (axis == survey->dense->rank)
    return survey_element(survey, value);
  if (!is_list(value) || value->via.array.size != survey->dense->shape[axis])
    return gm_fail(survey->error, GM_BAD_REQUEST,
                   "the rows of `%s` differ in length; send such rows as {values, offsets}", survey->what);
  for (uint32_t i = 0; i < value->via.array.size; i++)
    if (!survey_axis(survey, &value->via.array.ptr[i], axis + 1))
      return false;
  return true;
}

static bool choose_dtype(const Survey *survey, GmDtype *dtype) {
  if (survey->has_real)
    *dtype = GM_FLOAT64;
  else if (survey->has_huge && survey->has_negative)
    return gm_fail(survey->error, GM_BAD_REQUEST, "no integer type holds all of `%s`; send it as float64",
                   survey->what);
  else if (survey->has_huge)
    *dtype = GM_UINT64;
  else
    *dtype = survey->has_bool && !survey->has_integer ? GM_BOOL : GM_INT64;
  return true;
}

static void store(const GmValue *value, GmDtype dtype, void *data, int64_t *next) {
  if (is_list(value)) {
    for (uint32_t i = 0; i < value->via.array.size; i++)
      store(&value->via.array.ptr[i], dtype, data, next);
  } else if (dtype == GM_FLOAT64) {
    gm_store_real(dtype, data, (*next)++, gm_real(value, gm_bool(value, false)));
  } else {
    gm_store_integer(dtype, data, (*next)++, gm_is_integer(value) ? value->via.i64 : value->via.boolean);
  }
}

bool gm_plain_list_read(msgpack_zone *zone, const GmValue *value, const char *what, GmDense *dense,
                        GmError *error) {
  for (const GmValue *first = value; first && is_list(first); first = gm_item(first, 0)) {
    if (dense->rank == GM_MAX_RANK)
      return gm_fail(error, GM_TOO_LARGE, "`%s` has more than %d axes", what, GM_MAX_RANK);
    dense->shape[dense->rank++] = first->via.array.size;
  }
  Survey survey = {.dense = dense, .what = what, .error = error};
  if (!survey_axis(&survey, value, 0) || !choose_dtype(&survey, &dense->dtype))
    return false;
  // A whole number of words, so that whatever the zone hands out next is aligned too.
  void *data = msgpack_zone_malloc(zone, ((size_t)gm_dense_bytes(dense) / 8 + 1) * 8);
  if (!data)
    return gm_fail_memory(error);
  int64_t next = 0;
  store(value, dense->dtype, data, &next);
  dense->data = data;
  return true;
}
