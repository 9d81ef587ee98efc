// Checks a request against its row of the method table.
#include "protocol/methods.h"
#include "protocol/suggest.h"

#include <stdio.h>
#include <string.h>

enum { MOST_INPUTS = 256, MOST_LIST_ITEMS = 4096 };

static bool refuse(const GmParam *param, const char *wanted, const GmValue *value, GmError *error) {
  return gm_fail(error, GM_BAD_REQUEST, "`%s` must be %s, not %s", param->name, wanted, gm_kind_of(value));
}

static bool check_range(const GmParam *param, const GmValue *value, GmError *error) {
  double number = gm_real(value, 0);
  if ((param->flags & GM_POSITIVE) && !(number > 0))
    return gm_fail(error, GM_BAD_REQUEST, "`%s` must be above 0, not %g", param->name, number);
  if ((param->flags & GM_NOT_NEGATIVE) && !(number >= 0))
    return gm_fail(error, GM_BAD_REQUEST, "`%s` must be 0 or more, not %g", param->name, number);
  return true;
}

static bool check_choice(const GmParam *param, const GmValue *value, GmError *error) {
  for (const char *const *choice = param->choices; *choice; choice++)
    if (gm_text_is(value, *choice))
      return true;
  char list[256] = "";
  for (const char *const *choice = param->choices; *choice; choice++) {
    size_t used = strlen(list);
    snprintf(list + used, sizeof list - used, "%s%s", !used ? "" : choice[1] ? ", " : " or ", *choice);
  }
  if (!gm_is_text(value))
    return refuse(param, list, value, error);
  return gm_fail(error, GM_BAD_REQUEST, "`%s` must be %s, not `%.*s`", param->name, list,
                 GM_SHOW(gm_text(value)));
}

static bool is_length_or_nil(const GmValue *value) {
  return gm_is_integer(value) || value->type == MSGPACK_OBJECT_NIL;
}

static bool check_items(const GmParam *param, const GmValue *list, bool (*fits)(const GmValue *),
                        const char *wanted, GmError *error) {
  if (gm_count(list) > MOST_LIST_ITEMS)
    return gm_fail(error, GM_TOO_LARGE, "`%s` has more than %d items", param->name, MOST_LIST_ITEMS);
  for (size_t i = 0; i < gm_count(list); i++) {
    const GmValue *item = gm_item(list, i);
    if (!fits(item))
      return refuse(param, wanted, item, error);
    if (gm_is_number(item) && !check_range(param, item, error))
      return false;
  }
  return true;
}

static bool repeats_a_key(const GmValue *map, uint32_t index) {
  const msgpack_object_kv *entries = map->via.map.ptr;
  for (uint32_t earlier = 0; earlier < index; earlier++)
    if (gm_texts_equal(gm_text(&entries[earlier].key), gm_text(&entries[index].key)))
      return true;
  return false;
}

static bool check_inputs(const GmParam *param, GmMessage *request, const GmValue *map, GmError *error) {
  if (map->type != MSGPACK_OBJECT_MAP)
    return refuse(param, "a map from names to arrays or numbers", map, error);
  if (map->via.map.size > MOST_INPUTS)
    return gm_fail(error, GM_TOO_LARGE, "`%s` has more than %d entries", param->name, MOST_INPUTS);
  for (uint32_t i = 0; i < map->via.map.size; i++) {
    const msgpack_object_kv *entry = &map->via.map.ptr[i];
    if (gm_text(&entry->key).length == 0)
      return gm_fail(error, GM_BAD_REQUEST, "each key of `%s` must be a name", param->name);
    char name[96];
    snprintf(name, sizeof name, "%.*s", GM_SHOW(gm_text(&entry->key)));
    if (repeats_a_key(map, i))
      return gm_fail(error, GM_BAD_REQUEST, "the input `%s` is given twice", name);
    GmArray array;
    if (!gm_is_number(&entry->val) && !gm_matrix_input(&entry->val) &&
        !gm_array_read(request, &entry->val, name, &array, error))
      return false;
  }
  return true;
}

static bool check_arguments(const GmParam *param, GmMessage *request, const GmValue *list, GmError *error) {
  if (list->type != MSGPACK_OBJECT_ARRAY)
    return refuse(param, "a list of arrays and numbers", list, error);
  if (gm_count(list) > MOST_INPUTS)
    return gm_fail(error, GM_TOO_LARGE, "`%s` has more than %d items", param->name, MOST_INPUTS);
  for (size_t i = 0; i < gm_count(list); i++) {
    char name[96];
    snprintf(name, sizeof name, "%s[%zu]", param->name, i);
    GmArray array;
    if (!gm_is_number(gm_item(list, i)) && !gm_array_read(request, gm_item(list, i), name, &array, error))
      return false;
  }
  return true;
}

const GmValue *gm_array_in_map(const GmValue *map) {
  const GmValue *values = gm_get(gm_get(map, "pulse"), "values");
  values = values ? values : gm_get(map, "frequencies");
  return gm_is_number(values) ? NULL : values;
}

static bool is_map(const GmValue *value) { return value->type == MSGPACK_OBJECT_MAP; }

static bool check_maps(const GmParam *param, GmMessage *request, const GmValue *list, GmError *error) {
  if (!check_items(param, list, is_map, "made of maps", error))
    return false;
  for (size_t i = 0; i < gm_count(list); i++) {
    const GmValue *values = gm_array_in_map(gm_item(list, i));
    GmArray array;
    if (values && !gm_array_read(request, values, param->name, &array, error))
      return false;
  }
  return true;
}

static bool check_value(const GmParam *param, GmMessage *request, const GmValue *value, GmError *error) {
  GmArray array;
  switch (param->type) {
  case GM_PARAM_FLAG:
    return value->type == MSGPACK_OBJECT_BOOLEAN || refuse(param, "true or false", value, error);
  case GM_PARAM_INTEGER:
    return gm_is_integer(value) ? check_range(param, value, error)
                                : refuse(param, "an integer", value, error);
  case GM_PARAM_NUMBER:
    return gm_is_number(value) ? check_range(param, value, error) : refuse(param, "a number", value, error);
  case GM_PARAM_TEXT:
  case GM_PARAM_SOURCE:
    return gm_is_text(value) || refuse(param, "text", value, error);
  case GM_PARAM_CHOICE:
    return check_choice(param, value, error);
  case GM_PARAM_NUMBERS:
    return check_items(param, value, gm_is_number, "a number or a list of numbers", error);
  case GM_PARAM_SHAPE:
    return check_items(param, value, is_length_or_nil, "an integer, or a list of integers and nils", error);
  case GM_PARAM_NAMES:
    return check_items(param, value, gm_is_text, "a name or a list of names", error);
  case GM_PARAM_ARRAY:
    return gm_array_read(request, value, param->name, &array, error);
  case GM_PARAM_INPUTS:
    return check_inputs(param, request, value, error);
  case GM_PARAM_ARGUMENTS:
    return check_arguments(param, request, value, error);
  case GM_PARAM_CELLS:
    return gm_is_number(value) || gm_array_read(request, value, param->name, &array, error);
  case GM_PARAM_MAPS:
    return check_maps(param, request, value, error);
  case GM_PARAM_SCENE:
    return gm_fail(error, GM_BAD_REQUEST, "only the command reads a `%s`; send its keys as the parameters",
                   param->name);
  }
  return gm_fail(error, GM_INTERNAL, "`%s` has no type in the method table", param->name);
}

static bool refuse_key(const GmMethod *method, const GmValue *key, GmError *error) {
  if (!gm_is_text(key))
    return gm_fail(error, GM_BAD_REQUEST, "a parameter's name must be text, not %s", gm_kind_of(key));
  GmSuggestion suggestion = {.typed = gm_text(key)};
  const GmParam *param;
  for (size_t i = 0; (param = gm_param_at(method, i)); i++)
    gm_suggestion_offer(&suggestion, param->name);
  return gm_fail(error, GM_BAD_REQUEST, "`%s` has no parameter `%.*s`; the nearest is `%s`", method->name,
                 GM_SHOW(suggestion.typed), suggestion.nearest);
}

bool gm_method_check(const GmMethod *method, GmMessage *request, GmError *error) {
  const GmValue *params = request->params;
  for (uint32_t i = 0; i < params->via.map.size; i++) {
    const msgpack_object_kv *entry = &params->via.map.ptr[i];
    const GmParam *param = gm_param_named(method, gm_text(&entry->key));
    if (!param)
      return refuse_key(method, &entry->key, error);
    if (repeats_a_key(params, i))
      return gm_fail(error, GM_BAD_REQUEST, "`%s` is given twice", param->name);
    if (entry->val.type != MSGPACK_OBJECT_NIL && !check_value(param, request, &entry->val, error))
      return false;
  }
  for (const GmParam *param = method->params; param->name; param++)
    if ((param->flags & GM_REQUIRED) && !gm_get(params, param->name))
      return gm_fail(error, GM_BAD_REQUEST, "`%s` needs `%s`: %s", method->name, param->name, param->help);
  return true;
}
