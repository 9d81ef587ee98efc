// The wavefront engine: picks a plan, and hands it the batch in slices.
#include "gpu/jobs/wavefront/wavefront.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/build.h"
#include "gpu/formula/doubts.h"
#include "gpu/formula/guarded.h"
#include "gpu/formula/types.h"
#include "gpu/formula/unroll.h"
#include "gpu/jobs/statement/faults.h"
#include "gpu/jobs/statement/storage.h"

#include <math.h>
#include <string.h>

static const int64_t LONGEST_AXIS = (INT64_C(1) << 31) - (1 << 20);

bool unstore_tables(Program *program) {
  int table = program->value;
  if (program->arrays[table].is_table) {
    int copy = build_twin(program, table, ARRAY_PER_ITEM);
    if (!(program->finish = typed_statement(program, build_copy(program, copy, table))))
      return false;
    program->value = copy;
  }
  for (int i = 0; i < program->array_count; i++)
    if (program->arrays[i].is_table)
      program->arrays[i].storage = ARRAY_UNSTORED;
  return true;
}

Load load_of_cell(const Program *program) {
  Load load = {0};
  for (const Statement *statement = program->body; statement; statement = statement->next)
    if (statement_is_general(statement)) {
      load.instructions += expr_cost(program, statement->value);
      load.code_size += expr_code_size(program, statement->value);
    }
  return load;
}

bool open_wavefront_frame(Job *job, Wavefront *wavefront, int64_t teams) {
  Program *program = wavefront->program;
  Once *once = &wavefront->once;
  if (!plan_once(job, program, wavefront->plan_finishes ? NULL : program->finish, once) ||
      !open_frame(job, program, teams, &wavefront->args.work.frame))
    return false;
  if (!once->setup && !once->finish)
    return true;
  once->sweeps.substitute = substitute_returned;
  once->sweeps.context = &wavefront->returns;
  if (wavefront->empty.module)
    once->sweeps.only_if = has_cells(program);
  Text source = {0};
  print_team(job, program, &once->sweeps.team, &source);
  return compile_once(job, once, &source);
}

static const WavefrontPlan *choose_plan(Job *job, const Program *program) {
  bool forces_tiles = job->executor == EXECUTOR_CUDA
                          ? job_forces_plan(job, "lanes") || job_forces_plan(job, "strips")
                          : job_forces_plan(job, "diagonals");
  if (job_forces_team(job) || job_forces_plan(job, "trapezoids"))
    return &fronts_plan;
  if (suits_tiles(program, job->executor) && (forces_tiles || !job_forces_any_plan(job)))
    return &tiles_plan;
  if (job_forces_any_plan(job))
    gm_fail(&job->error, GM_BAD_REQUEST, "force names a plan that cannot run this wavefront");
  return &fronts_plan;
}

bool wavefront_open(Job *job, Wavefront *wavefront, const FormulaRequest *request) {
  FormulaRequest windowed = *request;
  windowed.has_window = gm_get(job->params, "window") != NULL;
  windowed.window = gm_integer(gm_get(job->params, "window"), 0);
  Program *program = program_check(&windowed, &job->error);
  if (!(wavefront->program = program))
    return false;
  job_warn(job, find_doubt(program, &(GmError){0}));
  if (table_axis(program, 0)->size > LONGEST_AXIS || table_axis(program, 1)->size > LONGEST_AXIS)
    return gm_fail(&job->error, GM_TOO_LARGE, "a table has %lld rows and columns at most",
                   (long long)LONGEST_AXIS);
  if (job->executor == EXECUTOR_REFERENCE) {
    job_describe_plan(job, "the reference evaluator");
    return unstore_tables(program) && open_frame(job, program, 1, &wavefront->args.work.frame) &&
           open_reference_wavefront(job, wavefront);
  }
  if (!clamp_guarded_reads(program) || !unroll_short_folds(program))
    return false;
  if (!wavefront->is_part && is_too_narrow_for_gpu(program) && job_hand_back(job))
    return false;
  wavefront->slots = program->request.items;
  wavefront->plan = choose_plan(job, program);
  return job_ok(job) && wavefront->plan->prepare(job, wavefront);
}

// Moves `args` on to the next slice, and returns its size in steps.
static int64_t take_slice(Wavefront *wavefront) {
  Front *args = &wavefront->args;
  int64_t steps = wavefront->round_steps, left = wavefront->slots - args->work.end_item, rounds = 1;
  if (args->to == 0 || args->to == steps) {
    int64_t rounds_left = gm_divide_up(left, wavefront->round_items);
    if (!wavefront->one_round_at_once && wavefront->slice >= steps)
      rounds = wavefront->slice / steps < rounds_left ? wavefront->slice / steps : rounds_left;
    args->work.first_item = args->work.end_item;
    args->work.end_item += rounds < rounds_left ? rounds * wavefront->round_items : left;
    args->to = 0;
  }
  args->from = args->to;
  args->to = wavefront->slice < steps - args->from ? args->from + wavefront->slice : steps;
  return rounds * (args->to - args->from);
}

Slice wavefront_advance(Job *job, void *state) {
  Wavefront *wavefront = state;
  const Program *program = wavefront->program;
  const Front *args = &wavefront->args;
  if (program->request.items == 0)
    return SLICE_NONE;
  if (!wavefront->plan) {
    reference_wavefront(wavefront);
    return SLICE_LAST;
  }
  if (args->work.end_item == 0) {
    run_setup(job, &wavefront->empty, &args->work.frame);
    run_finish(job, &wavefront->empty, &args->work.frame);
    if (wavefront->slots == 0)
      return SLICE_LAST;
    run_setup(job, &wavefront->once, &args->work.frame);
  }
  if (args->work.end_item > 0) {
    int64_t done = args->work.first_item * 1000 +
                   (args->work.end_item - args->work.first_item) *
                       (int64_t)(1000.0 * (double)args->to / (double)wavefront->round_steps);
    job_progress(job, done, wavefront->slots * 1000, NAN);
    wavefront->slice = job_next_slice(job, wavefront->slice);
  }
  int64_t forced = job_forced(job, "slice", 0);
  wavefront->slice = forced > 0 ? forced : wavefront->slice;
  wavefront->slice = take_slice(wavefront);
  wavefront->plan->run(job, wavefront);
  if (args->work.end_item < wavefront->slots || args->to < wavefront->round_steps)
    return SLICE_ENQUEUED;
  run_finish(job, &wavefront->once, &args->work.frame);
  return SLICE_LAST;
}

void wavefront_describe_fault(Job *job, void *state, const Status *status) {
  describe_formula_fault(job, ((const Wavefront *)state)->program, status);
}

void wavefront_free(void *state) { program_free(((Wavefront *)state)->program); }
