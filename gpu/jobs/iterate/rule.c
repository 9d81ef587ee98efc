// Reads an iteration's stop rule, decides which arrays it watches, and prints how they are measured.
#include "gpu/jobs/iterate/iterate.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/build.h"
#include "gpu/formula/types.h"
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

// ---- Measuring, in a kernel

// The statement whose new and old values are the array's change over a step, if there is one.
static Statement *only_assignment(const Program *program, int array) {
  Statement *found = NULL;
  for (Statement *statement = program->body; statement; statement = statement->next)
    if (statement->target->array == array) {
      if (found || !statement_is_whole(program, statement))
        return NULL;
      found = statement;
    }
  return found;
}

// Any other array is copied at the end of each step, and the copy's change is measured.
static Statement *add_snapshot(Program *program, int array) {
  int snapshot = build_twin(program, array, ARRAY_PER_ITEM);
  Statement *first = typed_statement(program, build_copy(program, snapshot, array));
  Statement *each = first ? typed_statement(program, build_copy(program, snapshot, array)) : NULL;
  if (each) {
    append_statement(&program->setup, first);
    append_statement(&program->body, each);
  }
  return each;
}

bool measure_watched_arrays(Iteration *iteration) {
  Program *program = iteration->program;
  for (int array = 0, count = program->array_count; array < count; array++) {
    if (!iteration->rule.watched[array])
      continue;
    Statement *statement = only_assignment(program, array);
    if (!statement && !(statement = add_snapshot(program, array)))
      return false;
    statement->is_measured = true;
  }
  return true;
}

void print_change(const Iteration *iteration, Text *out) {
  const StopRule *rule = &iteration->rule;
  bool is_narrow = rule->norm == NORM_MAX;
  for (int array = 0; array < iteration->program->array_count; array++)
    is_narrow &= !rule->watched[array] || iteration->program->arrays[array].dtype == GM_FLOAT32;
  text_skeleton(out, "iterate/steps.h");
  text_add(out,
           "#define HAS_RULE %d\n#define HAS_TOLERANCE %d\n#define NORM %d\n#define IS_RELATIVE %d\ntypedef "
           "%s Measure;\n",
           has_stop_rule(iteration), rule->has_tolerance, rule->norm, rule->relative,
           is_narrow ? "f32" : "f64");
  int until = iteration->program->until;
  text_add(out, "#define UNTIL_HOLDS %s\n", until == NONE ? "false" : operand("(*it->a%d != 0)", until).text);
  text_skeleton(out, "iterate/skeletons/change.h");
}
