// Reads an iteration's stop rule, and decides which arrays it watches.
#include "gpu/jobs/iterate/iterate.h"

#include "gpu/formula/analyse.h"
#include "protocol/suggest.h"

int named_array(Job *job, const Program *program, const char *parameter, const GmValue *name) {
  GmText text = gm_text(name);
  int array = program_assigned_array(program, text);
  if (array != NONE)
    return array;
  GmSuggestion suggestion = {.typed = text};
  for (int i = 0; i < program->array_count; i++)
    if (program->arrays[i].storage == ARRAY_PER_ITEM && !program->arrays[i].is_hidden)
      gm_suggestion_offer(&suggestion, program->arrays[i].name);
  gm_fail(&job->error, GM_BAD_REQUEST,
          "%s names '%.*s', which the formula does not assign; the nearest is '%s'", parameter,
          text.length < 64 ? (int)text.length : 64, text.bytes, suggestion.nearest);
  return NONE;
}

// Whether a step reads the array before it has overwritten all of it.
static bool is_carried(const Program *program, int array) {
  int overwritten_in = NONE;
  for (const Statement *statement = program->body; statement; statement = statement->next) {
    if (overwritten_in != NONE && statement->group != overwritten_in)
      return false;
    if (statement_reads(statement, array))
      return is_assigned_by(program->body, array);
    if (statement->target->array == array && statement_is_whole(program, statement))
      overwritten_in = statement->group;
  }
  return false;
}

static bool watch_carried(const Program *program, bool scalars, StopRule *rule) {
  bool any = false;
  for (int i = 0; i < program->array_count; i++)
    if ((program->arrays[i].rank == 0) == scalars && is_carried(program, i))
      any = rule->watched[i] = true;
  return any;
}

static bool watch_named(Job *job, const Program *program, const GmValue *names, StopRule *rule) {
  for (size_t i = 0; i < gm_count(names); i++) {
    int array = named_array(job, program, "watch", gm_item(names, i));
    if (array == NONE)
      return false;
    if (program->arrays[array].is_record || !is_assigned_by(program->body, array))
      return gm_fail(&job->error, GM_BAD_REQUEST, "watch names '%s', but it %s", program->arrays[array].name,
                     program->arrays[array].is_record ? "is a record" : "changes in no step");
    rule->watched[array] = true;
  }
  return true;
}

bool read_stop_rule(Job *job, const Program *program, StopRule *rule) {
  const GmValue *norm = gm_get(job->params, "norm"), *watch = gm_get(job->params, "watch");
  rule->has_tolerance = gm_get(job->params, "tol") != NULL;
  rule->norm = gm_text_is(norm, "l1") ? NORM_L1 : gm_text_is(norm, "l2") ? NORM_L2 : NORM_MAX;
  rule->relative = gm_bool(gm_get(job->params, "relative"), false);
  if (!rule->has_tolerance &&
      (rule->norm != NORM_MAX || rule->relative || (gm_count(watch) && program->until == NONE)))
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "norm, relative and watch say how to measure tol; give tol too (0 only measures)");
  if (!rule->has_tolerance && program->until == NONE)
    return true;
  if (gm_count(watch))
    return watch_named(job, program, watch, rule);
  return watch_carried(program, false, rule) || watch_carried(program, true, rule) || !rule->has_tolerance ||
         gm_fail(&job->error, GM_BAD_REQUEST,
                 "no array carries values from step to step, so name those that tol covers in watch");
}
