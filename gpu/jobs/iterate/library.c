// The plan for steps with large products: a library or another multiplier works those out, and the statements
// between them are stages, each a kernel of its own. The host enqueues many steps at once. After the last
// step the stages do nothing, but a multiplier is not told: so it writes only what no result shows.
#include "gpu/jobs/iterate/iterate.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/lift.h"
#include "gpu/jobs/iterate/product.h"

#include "gpu/jobs/iterate/library.h"

// Statements, a product, or statements and then a product.
typedef struct Part {
  Statement *statements;
  const Statement *multiplies;
  Match match;
  struct Part *next;
} Part;

typedef struct {
  Job *job;
  Iteration *iteration;
  Part *parts;
  void *change;
} Staging;

static bool is_shown(const Staging *staging, int array) {
  const Program *program = staging->iteration->program;
  const GmValue *outputs = gm_get(staging->job->params, "outputs");
  bool is = array == program->value;
  for (size_t i = 0; i < gm_count(outputs); i++)
    is |= program_assigned_array(program, gm_text(gm_item(outputs, i))) == array;
  for (const Statement *statement = program->finish; statement; statement = statement->next)
    is |= statement_reads(statement, array);
  return is;
}

// Whether the multiplier may write the statement's target itself.
static bool is_direct(const Staging *staging, const Statement *statement, Match *match) {
  const Iteration *iteration = staging->iteration;
  int target = statement->target->array;
  return match_product(staging->job, iteration->program, statement->value, match) &&
         statement_is_whole(iteration->program, statement) &&
         expr_index_mask(statement->value) == (1U << statement_rank(statement)) - 1 &&
         !statement_reads(statement, target) && !iteration->rule.watched[target] &&
         !(has_stop_rule(iteration) && is_shown(staging, target));
}

static Lift if_product(const FreeFold *site, void *context) {
  const Staging *staging = context;
  Match match;
  bool stays = site->is_rare ||
               !match_product(staging->job, staging->iteration->program, site->fold, &match) ||
               (!site->shares_group && site->fold == site->statement->value &&
                is_direct(staging, site->statement, &match));
  return stays ? LIFT_NOT : LIFT_BEFORE_STATEMENT;
}

static bool multiplies(const Staging *staging, const Statement *previous, const Statement *statement,
                       Match *match) {
  return (!previous || previous->group != statement->group) &&
         (!statement->next || statement->next->group != statement->group) &&
         is_direct(staging, statement, match);
}

bool library_suits(Job *job, Iteration *iteration) {
  Program *program = iteration->program;
  Staging staging = {job, iteration};
  if (job_planned_items(job, program->request.items) != 1 ||
      (job_forces_any_plan(job) && !job_forces_team(job)) ||
      !lift_folds(program, &program->body, if_product, &staging))
    return false;
  for (const Statement *previous = NULL, *statement = program->body; statement;
       previous = statement, statement = statement->next)
    if (multiplies(&staging, previous, statement, &(Match){0}))
      return true;
  return false;
}

// The parts hold copies of the statements, since the step's own list must stay whole for error messages.
static bool split_step(Staging *staging) {
  Part *part = staging->parts = job_alloc_host(staging->job, sizeof *part);
  Statement **end = part ? &part->statements : NULL;
  for (const Statement *previous = NULL, *statement = staging->iteration->program->body;
       statement && job_ok(staging->job); previous = statement, statement = statement->next) {
    if (multiplies(staging, previous, statement, &part->match)) {
      part->multiplies = statement;
      part = part->next = job_alloc_host(staging->job, sizeof *part);
      end = part ? &part->statements : NULL;
    } else if ((*end = job_alloc_host(staging->job, sizeof **end))) {
      **end = *statement;
      end = &(*end)->next;
      *end = NULL;
    }
  }
  return job_ok(staging->job);
}

// The last stage ends the step, so it is there even with no statements.
static bool has_stage(const Part *part) { return part->statements || !part->next; }

static void print_stages(const Staging *staging, Text *out) {
  Iteration *iteration = staging->iteration;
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

static void choose_stage_team(const Staging *staging) {
  Load load = {.width = 1, .barriers = 1};
  for (const Part *part = staging->parts; part; part = part->next) {
    Load own = load_of_statements(staging->iteration->program, part->statements);
    load = own.instructions > load.instructions ? own : load;
  }
  // The setup and the finish run on the same team, and may have products of their own.
  load.width = load.width > 1 << 20 ? load.width : 1 << 20;
  load.instructions = load.instructions > 1e9 ? load.instructions : 1e9;
  staging->iteration->sweeps.team = choose_team(staging->job, load, 1, 1);
}

static bool prepare(Job *job, Iteration *iteration) {
  Staging *staging = iteration->own = job_alloc_host(job, sizeof *staging);
  if (!staging)
    return false;
  *staging = (Staging){job, iteration, .change = job_alloc(job, sizeof(Share))};
  if (!job_fill(job, staging->change, 0, sizeof(Share)) || !measure_watched_arrays(iteration) ||
      !split_step(staging))
    return false;
  choose_stage_team(staging);
  Text source = {0};
  for (const Part *part = staging->parts; part; part = part->next)
    prepare_sweeps(&iteration->sweeps, part->statements);
  if (!job_ok(job) || !print_setup_and_finish(job, iteration, &source))
    return false;
  for (Part *part = staging->parts; part->next; part = part->next)
    place_product(job, iteration->program, &iteration->args.work.frame, part->multiplies->target->array,
                  &part->match);
  print_stages(staging, &source);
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
  for (Stage stage = {*args, staging->change}; stage.steps.from < args->to && job_ok(job);
       stage.steps.from++) {
    int number = 0;
    for (const Part *part = staging->parts; part; part = part->next, number++) {
      if (has_stage(part))
        launch_team(job, &iteration->sweeps.team, iteration->module, operand("stage%d", number).text,
                    &stage.steps.work);
      if (part->next)
        part->match.multiplier->multiply(job, &part->match);
    }
  }
  return job_ok(job);
}

const IterationPlan library_plan = {prepare, run};
