// The plan for steps with large products: a library or another multiplier works those out, and the statements
// between them are stages, each a kernel of its own. The host enqueues many steps at once. After the last
// step the stages do nothing, but a multiplier is not told: so it writes only what no result shows.
#include "gpu/jobs/iterate/parts.h"

#include "gpu/jobs/iterate/library.h"

#include <math.h>

typedef struct {
  Part *parts;
  void *changes;
  unsigned char *converged; // on the host, for a batch whose items stop on their own
} Staging;

bool library_suits(Job *job, Iteration *iteration) {
  if ((job_forces_any_plan(job) && !job_forces_team(job)) ||
      !lift_products(job, iteration, &iteration->program->body))
    return false;
  const Part *parts = cut_into_parts(job, iteration, iteration->program->body);
  return parts && parts->next;
}

// The last stage ends the step, so it is there even with no statements.
static bool has_stage(const Part *part) { return part->statements || !part->next; }

static void print_stages(Iteration *iteration, const Staging *staging, Text *out) {
  int number = 0;
  print_change(iteration, out);
  text_skeleton(out, "iterate/library.h");
  text_skeleton(out, "iterate/skeletons/library_stages.h");
  for (const Part *part = staging->parts; part; part = part->next, number++) {
    if (!has_stage(part))
      continue;
    print_sweeps(&iteration->sweeps, part->statements, operand("stage%d_statements", number).text, false,
                 out);
    text_add(out, "STAGE_KERNEL(stage%d, stage%d_statements, %d)\n", number, number, !part->next);
  }
}

// Beside such products a wide team costs nothing, and the statements between them are bound by memory.
static TeamPlan stage_team(const Job *job, const Program *program, const Part *parts) {
  Load load = load_of_parts(program, parts);
  load.width = fmax(load.width, 0x1p20);
  load.instructions = fmax(load.instructions, 1e9);
  return choose_team(job, load, program->request.items, INT64_MAX);
}

static bool open_staging(Job *job, Iteration *iteration, Staging *staging) {
  int64_t items = iteration->program->request.items, bytes = items * (int64_t)sizeof(Share);
  staging->changes = job_alloc(job, bytes);
  if (items > 1 && has_stop_rule(iteration))
    staging->converged = job_alloc_host(job, items);
  return job_fill(job, staging->changes, 0, bytes) && measure_watched_arrays(iteration) &&
         (staging->parts = cut_into_parts(job, iteration, iteration->program->body));
}

static bool prepare(Job *job, Iteration *iteration) {
  Staging *staging = iteration->own = job_alloc_host(job, sizeof *staging);
  if (!staging || !open_staging(job, iteration, staging))
    return false;
  iteration->sweeps.team = stage_team(job, iteration->program, staging->parts);
  Text source = {0};
  if (!prepare_parts(&iteration->sweeps, staging->parts) || !print_setup_and_finish(job, iteration, &source))
    return false;
  place_parts(job, iteration, staging->parts);
  print_stages(iteration, staging, &source);
  iteration->stride = 1;
  job_describe_plan(job, "products by %s, and a kernel for the statements between them",
                    staging->parts->match.multiplier->name);
  return (iteration->module = job_compile(job, &source));
}

static bool run(Job *job, Iteration *iteration) {
  const Staging *staging = iteration->own;
  Steps *args = &iteration->args;
  // Products after the last step are wasted, so a slice is short beside the steps so far.
  if (has_stop_rule(iteration) && args->to - args->from > 1 + args->from / 8)
    args->to = args->from + 1 + args->from / 8;
  if (staging->converged)
    job_download(job, staging->converged, args->progress.converged, iteration->program->request.items);
  for (Stage stage = {*args, staging->changes}; stage.steps.from < args->to && job_ok(job);
       stage.steps.from++) {
    int number = 0;
    for (const Part *part = staging->parts; part; part = part->next, number++) {
      if (has_stage(part))
        launch_team(job, &iteration->sweeps.team, iteration->module, operand("stage%d", number).text,
                    &stage.steps.work);
      if (part->next)
        multiply_items(job, iteration, part, staging->converged);
    }
  }
  return job_ok(job);
}

const IterationPlan library_plan = {prepare, run};
