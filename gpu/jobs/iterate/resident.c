// The plan for any formula: one team keeps an item for many steps, and sweeps its statements in turn.
#include "gpu/jobs/iterate/iterate.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/build.h"
#include "gpu/formula/types.h"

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
  text_skeleton(out, "iterate/skeletons/change.h");
}

static void print_hooks(const Iteration *iteration, Text *out) {
  const Program *program = iteration->program;
  text_append(out, "INLINE void return_home(const Item *it, const Item *home, Team *team) {\n");
  for (int array = 0; array < program->array_count; array++) {
    if (!iteration->sweeps.is_swapped[array])
      continue;
    text_add(out, "if (it->a%d != home->a%d) {\ni64 cells = 1", array, array);
    for (int axis = 0; axis < program->arrays[array].rank; axis++)
      text_add(out, " * it->s%d", program->arrays[array].dimension[axis]);
    text_add(out, ";\nFOR_SHARE(team, cell, 0, cells) home->a%d[cell] = it->a%d[cell];\n}\n", array, array);
  }
  text_add(out, "}\nINLINE bool until_holds(const Item *it) { return %s; }\n",
           program->until == NONE ? "false" : operand("*it->a%d != 0", program->until).text);
}

static bool prepare(Job *job, Iteration *iteration) {
  Sweeps *sweeps = &iteration->sweeps;
  Text source = {0};
  if (!measure_watched_arrays(iteration) || !prepare_sweeps(sweeps, iteration->program->body) ||
      !print_setup_and_finish(job, iteration, &source))
    return false;
  print_change(iteration, &source);
  print_sweeps(sweeps, iteration->program->body, "run_step", true, &source);
  print_hooks(iteration, &source);
  text_skeleton(&source, "iterate/skeletons/resident.h");
  iteration->stride = 2; // after an even number of steps, no array is in its spare
  job_describe_plan(job, "the whole loop in one kernel, on %s", describe_team(job, &sweeps->team));
  return (iteration->module = job_compile(job, &source));
}

static bool run(Job *job, Iteration *iteration) {
  return launch_team(job, &iteration->sweeps.team, iteration->module, "run_steps", &iteration->args.work,
                     sizeof iteration->args);
}

const IterationPlan resident_plan = {prepare, run};
