// The iterate job: reads the request, hands the steps to a plan in slices, and writes the result.
#include "gpu/jobs/iterate/iterate.h"

#include "gpu/formula/build.h"
#include "gpu/formula/doubts.h"
#include "gpu/formula/unroll.h"
#include "gpu/jobs/iterate/parts.h"
#include "gpu/jobs/statement/faults.h"
#include "gpu/jobs/statement/request.h"
#include "gpu/jobs/statement/sparse.h"
#include "gpu/jobs/statement/storage.h"

#include <math.h>

static bool read_steps(Job *job, Iteration *iteration) {
  const GmValue *params = job->params, *steps = gm_get(params, "steps");
  if (!steps && !gm_get(params, "tol") && !gm_get(params, "until"))
    return gm_fail(&job->error, GM_BAD_REQUEST, "say when to stop: give steps, tol or until");
  Steps *args = &iteration->args;
  iteration->most_steps = gm_integer(steps, DEFAULT_STEPS);
  args->start = gm_integer(gm_get(params, "start"), 0);
  args->every = gm_integer(gm_get(params, "every"), 1);
  args->tolerance = gm_real(gm_get(params, "tol"), 0);
  return (iteration->most_steps <= LARGEST_STEP && args->every <= LARGEST_STEP &&
          args->start <= LARGEST_STEP && args->start >= -LARGEST_STEP) ||
         gm_fail(&job->error, GM_TOO_LARGE, "steps, start and every are 2^60 at most");
}

static bool check_formula(Job *job, Iteration *iteration) {
  FormulaRequest request;
  if (!read_formula_request(job, FORMULA_ITERATE, &request))
    return false;
  if (gm_get(job->params, "until"))
    request.until = gm_text(gm_get(job->params, "until"));
  request.record_length = gm_divide_up(iteration->most_steps, iteration->args.every);
  if (!(iteration->program = program_check(&request, &job->error)))
    return false;
  job_warn(job, find_doubt(iteration->program, &(GmError){0}));
  const GmValue *outputs = gm_get(job->params, "outputs");
  for (size_t i = 0; i < gm_count(outputs); i++)
    if (named_array(job, iteration->program, "outputs", gm_item(outputs, i)) == NONE)
      return false;
  return read_stop_rule(job, iteration->program, &iteration->rule);
}

// The history is one more record, which the step loop writes.
static bool add_history(Job *job, Iteration *iteration) {
  Program *program = iteration->program;
  if (!gm_bool(gm_get(job->params, "history"), false))
    return true;
  if (!iteration->rule.has_tolerance)
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "history holds the residuals that tol measures; give tol too (0 only measures)");
  if (program->dimension_count == MAX_DIMENSIONS)
    return gm_fail(&job->error, GM_TOO_LARGE, "the formula has too many different axes to add a history");
  Array history = {"the history",   ARRAY_PER_ITEM,   GM_FLOAT64, 1, {program->dimension_count},
                   .offsets = NONE, .is_record = true};
  iteration->args.history_length = program->request.record_length;
  program->dimensions[program->dimension_count++] =
      (Dimension){iteration->args.history_length, 0, NONE, .counts_records = true};
  return (iteration->args.history = build_array(program, history)) != NONE;
}

static bool open_progress(Job *job, Iteration *iteration) {
  int64_t items = iteration->program->request.items, bytes = (3 * items + 1) * 8 + items;
  long long *words = job_alloc(job, bytes);
  if (!job_fill(job, words, 0, bytes))
    return false;
  iteration->args.progress = (Progress){.converged_items = (unsigned long long *)words,
                                        .residual = (double *)words + 1,
                                        .steps = words + 1 + items,
                                        .records = words + 1 + 2 * items,
                                        .converged = (unsigned char *)(words + 1 + 3 * items)};
  iteration->args.work.end_item = items;
  // Until a step has run, the residual is NaN.
  return !iteration->rule.has_tolerance || job_fill(job, iteration->args.progress.residual, 0xff, items * 8);
}

static const IterationPlan *choose_plan(Job *job, Iteration *iteration) {
  if (patches_suit(job, iteration))
    return &patches_plan;
  if (library_suits(job, iteration))
    return &library_plan;
  if (job_forces_any_plan(job) && !job_forces_team(job))
    gm_fail(&job->error, GM_BAD_REQUEST, "force names a plan that cannot run this iteration");
  return &resident_plan;
}

bool iteration_open(Job *job, Iteration *iteration) {
  if (!open_sparse_inputs(job, iteration->program) || !open_progress(job, iteration))
    return false;
  Program *program = iteration->program;
  if (job->executor == EXECUTOR_REFERENCE) {
    job_describe_plan(job, "the reference evaluator");
    iteration->slice = iteration->stride = 1;
    return open_frame(job, program, 1, &iteration->args.work.frame) && open_reference(job, iteration);
  }
  if (!unroll_short_folds(program) || !hoist_work(job, iteration) || !unroll_inner_folds(program) ||
      !lift_products(job, iteration, &program->setup) || !lift_products(job, iteration, &program->finish))
    return false;
  Load load = load_of_statements(program, program->body);
  TeamPlan team = choose_team(job, load, program->request.items, INT64_MAX);
  iteration->sweeps = (Sweeps){job, program, team};
  iteration->slice = first_slice(job, &team, load, program->request.items);
  iteration->plan = iteration->plan ? iteration->plan : choose_plan(job, iteration);
  if (!job_ok(job) || !iteration->plan->prepare(job, iteration))
    return false;
  job->fills_device =
      team.blocks > 1 || iteration->sweeps.team.blocks > 1; // the plan may have chosen another team
  if (iteration->ends)
    announce_ends(job, iteration->ends);
  return open_meeting(job, &iteration->sweeps.team, &iteration->args.work.meeting);
}

bool iteration_reserve_results(Job *job, const Iteration *iteration) {
  const Program *program = iteration->program;
  const GmValue *outputs = gm_get(job->params, "outputs");
  bool is_output[MAX_ARRAYS] = {0};
  for (size_t i = 0; i < gm_count(outputs); i++)
    is_output[program_assigned_array(program, gm_text(gm_item(outputs, i)))] = true;
  if (gm_bool(gm_get(job->params, "history"), false))
    is_output[iteration->args.history] = true;
  reserve_array(job, program, program->value);
  for (int i = 0; i < program->array_count; i++)
    if (is_output[i])
      reserve_array(job, program, i);
  int item_bytes =
      8 + has_stop_rule(iteration) + 8 * iteration->rule.has_tolerance; // steps, converged, residual
  return job_reserve_result(job, (double)program->request.items * item_bytes);
}

static bool plan(Job *job, void *state) {
  return read_steps(job, state) && check_formula(job, state) && add_history(job, state) &&
         iteration_open(job, state) && iteration_reserve_results(job, state);
}

static bool all_have_converged(Job *job, Iteration *iteration) {
  struct {
    unsigned long long converged_items;
    double residual; // the first item's, which open_progress puts next
  } seen = {0, NAN};
  if (has_stop_rule(iteration))
    job_download(job, &seen, iteration->args.progress.converged_items, sizeof seen);
  int64_t items = iteration->program->request.items;
  job_progress(job, iteration->args.to, iteration->most_steps,
               iteration->rule.has_tolerance && items == 1 ? seen.residual : NAN);
  return (int64_t)seen.converged_items == items;
}

int64_t iteration_next_slice(Job *job, Iteration *iteration, int64_t previous) {
  if (previous > 0 && job_forced(job, "slice", 0) == 0)
    iteration->slice = job_next_slice(job, previous);
  int64_t steps = iteration->slice, stride = iteration->stride;
  return steps > 1 || stride > 2 ? gm_round_up(steps, stride) : steps;
}

bool iteration_run_afresh(Job *job, Iteration *iteration, int64_t steps) {
  iteration->args.from = 0;
  iteration->args.to = steps;
  if (!iteration->plan)
    return reference_steps(job, iteration);
  return job_fill(job, iteration->args.progress.steps, 0, sizeof(long long)) &&
         iteration->plan->run(job, iteration);
}

static void run_slice(Job *job, Iteration *iteration) {
  Steps *args = &iteration->args;
  int64_t steps = iteration_next_slice(job, iteration, args->to - args->from);
  int64_t left = iteration->most_steps - args->to;
  args->from = args->to;
  args->to += steps < left ? steps : left;
  iteration->plan->run(job, iteration);
}

Slice iteration_advance(Job *job, void *state) {
  Iteration *iteration = state;
  Steps *args = &iteration->args;
  const Program *program = iteration->program;
  if (program->request.items == 0)
    return SLICE_NONE;
  if (!iteration->plan) {
    reference_iterate(job, iteration);
    return SLICE_LAST;
  }
  if (args->to == 0 && program->setup)
    run_end(job, iteration, END_SETUP);
  bool is_done = iteration->most_steps == 0 || (args->to > 0 && all_have_converged(job, iteration));
  if (!is_done)
    run_slice(job, iteration);
  if (!is_done && args->to < iteration->most_steps)
    return SLICE_ENQUEUED;
  args->work.frame.records = args->progress.records;
  if (program->finish)
    run_end(job, iteration, END_FINISH);
  return SLICE_LAST;
}

static void write_for_each_item(Job *job, const Program *program, const char *key, GmDtype dtype,
                                const void *data) {
  GmDense dense = batch_shaped(program, dtype, data);
  job_result(job, key);
  job_write_device_array(job, &dense);
}

// A boolean, where the writer of arrays would give the number 0 or 1.
static void write_converged(Job *job, const Program *program, const unsigned char *flags) {
  unsigned char flag;
  if (program->request.batch_rank > 0)
    write_for_each_item(job, program, "converged", GM_BOOL, flags);
  else if (job_download(job, &flag, flags, sizeof flag))
    gm_write_bool(job_result(job, "converged"), flag);
}

static void write_outputs(Job *job, const Iteration *iteration) {
  const GmValue *outputs = gm_get(job->params, "outputs");
  if (!outputs)
    return;
  bool is_written[MAX_ARRAYS] = {0};
  GmOpenMap map = gm_open_map(job_result(job, "arrays"));
  for (size_t i = 0; i < gm_count(outputs); i++) {
    int array = program_assigned_array(iteration->program, gm_text(gm_item(outputs, i)));
    if (is_written[array])
      continue;
    is_written[array] = true;
    gm_write_key(&job->reply, &map, iteration->program->arrays[array].name);
    write_array(job, iteration->program, &iteration->args.work.frame, array);
  }
}

bool iteration_finish(Job *job, void *state) {
  const Iteration *iteration = state;
  const Program *program = iteration->program;
  const Progress *progress = &iteration->args.progress;
  job_result(job, "value");
  write_array(job, program, &iteration->args.work.frame, program->value);
  write_outputs(job, iteration);
  write_for_each_item(job, program, "steps", GM_INT64, progress->steps);
  if (has_stop_rule(iteration))
    write_converged(job, program, progress->converged);
  if (iteration->rule.has_tolerance)
    write_for_each_item(job, program, "residual", GM_FLOAT64, progress->residual);
  if (gm_bool(gm_get(job->params, "history"), false)) {
    job_result(job, "history");
    write_array(job, program, &iteration->args.work.frame, iteration->args.history);
  }
  return job_ok(job);
}

static void describe_fault(Job *job, void *state, const Status *status) {
  describe_formula_fault(job, ((const Iteration *)state)->program, status);
}

void iteration_free(void *state) { program_free(((Iteration *)state)->program); }

const JobFamily iterate_family = {"iterate",        sizeof(Iteration), plan,          iteration_advance,
                                  iteration_finish, describe_fault,    iteration_free};
