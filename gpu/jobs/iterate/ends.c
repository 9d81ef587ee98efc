// What runs once, before the first step and after the last: the setup and the finish.
#include "gpu/jobs/iterate/parts.h"

#include "gpu/formula/analyse.h"
#include "gpu/jobs/statement/storage.h"

// They share the step's module and team, unless another team would be this much faster, and save this many
// cycles: it costs a compile of its own.
static const double WORTH_A_TEAM = 3, WORTH_A_COMPILE = 1e6;

struct Ends {
  const Statement *copies, *copies_end; // that open the setup, and are in no part
  Part *parts[END_COUNT];
  Sweeps sweeps;
  Module *module; // these two only with a team of their own
  Meeting meeting;
};

static Operand kernel_name(End end, int part) {
  return operand("run_%s%d", end == END_SETUP ? "setup" : "finish", part);
}

// Whether the statement only gives its target the bytes of an input.
static bool is_copy_of_input(const Program *program, const Statement *statement) {
  const Expr *read = statement->value;
  if (read->op != OP_READ || (statement->next && statement->next->group == statement->group))
    return false;
  const Array *from = &program->arrays[read->array], *to = &program->arrays[statement->target->array];
  bool is =
      from->storage == ARRAY_INPUT && !from->input->entries.starts && from->rank == to->rank &&
      from->dtype == program->dtype && to->dtype == program->dtype && gm_dtype_is_float(to->dtype) &&
      (program->request.items == 1 || (program->request.batch_rank == 1 && from->input->batch_axis == 0));
  for (int axis = 0; is && axis < to->rank; axis++)
    is = statement->index[axis] && expr_equal(read->args[axis], statement->target->args[axis]) &&
         from->dimension[axis] == to->dimension[axis] &&
         program->dimensions[to->dimension[axis]].ragged_array == NONE;
  return is;
}

// Most setups are only such copies, which a GPU makes as fast with no kernel to compile.
static const Statement *take_copies(const Job *job, const Program *program, Ends *ends) {
  const Statement *rest = ends->copies = program->setup;
  while (job->executor == EXECUTOR_CUDA && rest && is_copy_of_input(program, rest))
    rest = rest->next;
  return ends->copies_end = rest;
}

static void run_copies(Job *job, const Program *program, const Ends *ends, const Frame *frame) {
  for (const Statement *copy = ends->copies; copy != ends->copies_end; copy = copy->next)
    job_copy(job, frame->data[copy->target->array], frame->data[copy->value->array],
             array_bytes(program, copy->target->array, frame->items));
}

static bool takes_own_team(const Job *job, const Program *program, Ends *ends) {
  Load load = heavier_load(load_of_parts(program, ends->parts[END_SETUP]),
                           load_of_parts(program, ends->parts[END_FINISH]));
  int64_t items = program->request.items;
  TeamPlan own = choose_team(job, load, items, INT64_MAX);
  double shared = team_cycles(job, &ends->sweeps.team, load, items),
         alone = team_cycles(job, &own, load, items);
  if (!job_forced(job, "ends", shared > WORTH_A_TEAM * alone && shared - alone > WORTH_A_COMPILE))
    return false;
  ends->sweeps.team = own;
  return true;
}

static void print_kernels(Ends *ends, Text *out) {
  for (End end = 0; end < END_COUNT; end++) {
    int number = 0;
    for (const Part *part = ends->parts[end]; part; part = part->next)
      print_once_kernel(&ends->sweeps, part->statements, kernel_name(end, number++).text, out);
  }
}

static bool compile_apart(Job *job, const Program *program, Ends *ends) {
  Text source = {0};
  print_team(job, program, &ends->sweeps.team, &source);
  print_kernels(ends, &source);
  return (ends->module = job_compile(job, &source)) && open_meeting(job, &ends->sweeps.team, &ends->meeting);
}

bool print_setup_and_finish(Job *job, Iteration *iteration, Text *out) {
  const Program *program = iteration->program;
  Ends *ends = iteration->ends = job_alloc_host(job, sizeof *ends);
  if (!ends || !(ends->parts[END_SETUP] = cut_into_parts(job, iteration, take_copies(job, program, ends))) ||
      !(ends->parts[END_FINISH] = cut_into_parts(job, iteration, program->finish)))
    return false;
  ends->sweeps = iteration->sweeps;
  bool is_apart = takes_own_team(job, program, ends);
  // Memory is taken before compiling, so that a job too large is refused at once.
  if (!prepare_parts(&ends->sweeps, ends->parts[END_SETUP]) ||
      !prepare_parts(&ends->sweeps, ends->parts[END_FINISH]) ||
      !open_frame(job, program, 1, &iteration->args.work.frame) ||
      !place_parts(job, iteration, ends->parts[END_SETUP]) ||
      !place_parts(job, iteration, ends->parts[END_FINISH]) ||
      (is_apart && !compile_apart(job, program, ends)))
    return false;
  print_team(job, program, &iteration->sweeps.team, out);
  if (!is_apart)
    print_kernels(ends, out);
  return true;
}

void announce_ends(Job *job, const Ends *ends) {
  static const char *const names[] = {[END_SETUP] = "before", [END_FINISH] = "after"};
  for (End end = 0; end < END_COUNT; end++)
    if (ends->parts[end]->next) {
      job_extend_plan(job, "; %s the steps, products by %s", names[end],
                      ends->parts[end]->match.multiplier->name);
      job->fills_device = true;
    }
  if (ends->module) {
    job_extend_plan(job, "; what runs once, on %s", describe_team(job, &ends->sweeps.team));
    job->fills_device |= ends->sweeps.team.blocks > 1;
  }
}

bool run_end(Job *job, Iteration *iteration, End end) {
  const Ends *ends = iteration->ends;
  Work work = iteration->args.work;
  if (ends->module)
    work.meeting = ends->meeting;
  if (end == END_SETUP)
    run_copies(job, iteration->program, ends, &work.frame);
  int number = 0;
  for (const Part *part = ends->parts[end]; part; part = part->next, number++) {
    if (part->statements)
      launch_team(job, &ends->sweeps.team, ends->module ? ends->module : iteration->module,
                  kernel_name(end, number).text, &work);
    if (part->next)
      multiply_items(job, iteration, part, NULL);
  }
  return job_ok(job);
}
