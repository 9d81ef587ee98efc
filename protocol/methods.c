#include "protocol/methods.h"

#include "protocol/suggest.h"
#include "protocol/table/rows.h"

#define GROUP(name) gm_##name##_methods,
static const GmMethod *const groups[] = {GM_METHOD_GROUPS(GROUP)};

const GmMethod *gm_method_at(size_t index) {
  for (size_t group = 0; group < sizeof groups / sizeof groups[0]; group++)
    for (const GmMethod *method = groups[group]; method->name; method++)
      if (index-- == 0)
        return method;
  return NULL;
}

const GmMethod *gm_method_named(GmText name, GmError *error) {
  const GmMethod *method;
  for (size_t group = 0; group < sizeof groups / sizeof groups[0]; group++)
    for (method = groups[group]; method->name; method++)
      if (gm_text_equals(name, method->name))
        return method;
  GmSuggestion suggestion = {.typed = name};
  for (size_t i = 0; (method = gm_method_at(i)); i++)
    gm_suggestion_offer(&suggestion, method->name);
  if (gm_suggestion_is_close(&suggestion))
    gm_fail(error, GM_BAD_REQUEST, "there is no method `%.*s`; did you mean `%s`?", GM_SHOW(name),
            suggestion.nearest);
  else
    gm_fail(error, GM_BAD_REQUEST, "there is no method `%.*s`; `methods` lists them", GM_SHOW(name));
  return NULL;
}

enum { PARAM_LISTS = 3 };

static const GmParam *param_list(const GmMethod *method, int list) {
  return list == 0 ? method->params : list == 2 ? gm_request_params : method->family ? gm_job_params : NULL;
}

const GmParam *gm_param_at(const GmMethod *method, size_t index) {
  for (int list = 0; list < PARAM_LISTS; list++)
    for (const GmParam *param = param_list(method, list); param && param->name; param++)
      if (index-- == 0)
        return param;
  return NULL;
}

const GmParam *gm_param_named(const GmMethod *method, GmText name) {
  for (int list = 0; list < PARAM_LISTS; list++)
    for (const GmParam *param = param_list(method, list); param && param->name; param++)
      if (gm_text_equals(name, param->name))
        return param;
  return NULL;
}
