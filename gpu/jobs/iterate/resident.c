// The plan for any formula: one team keeps an item for many steps, and sweeps its statements in turn.
#include "gpu/jobs/iterate/iterate.h"

static void print_return_home(const Iteration *iteration, Text *out) {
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
  text_append(out, "}\n");
}

static bool prepare(Job *job, Iteration *iteration) {
  Sweeps *sweeps = &iteration->sweeps;
  Text source = {0};
  if (!measure_watched_arrays(iteration) || !prepare_sweeps(sweeps, iteration->program->body) ||
      !print_setup_and_finish(job, iteration, &source))
    return false;
  print_change(iteration, &source);
  print_sweeps(sweeps, iteration->program->body, "run_step", true, &source);
  print_return_home(iteration, &source);
  text_skeleton(&source, "iterate/skeletons/resident.h");
  iteration->stride = 2; // after an even number of steps, no array is in its spare
  job_describe_plan(job, "the whole loop in one kernel, on %s", describe_team(job, &sweeps->team));
  return (iteration->module = job_compile(job, &source));
}

static bool run(Job *job, Iteration *iteration) {
  return launch_team(job, &iteration->sweeps.team, iteration->module, "run_steps", &iteration->args.work);
}

const IterationPlan resident_plan = {prepare, run};
