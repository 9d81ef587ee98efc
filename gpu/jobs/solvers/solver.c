#include "gpu/jobs/solvers/solver.h"

#include "gpu/formula/build.h"
#include "gpu/jobs/statement/request.h"
#include "gpu/jobs/statement/storage.h"

#include <math.h>
#include <string.h>

Input *add_matrix(Job *job, Solver *solver, const char *name, bool is_square) {
  Input *input = &solver->inputs[solver->input_count++];
  if (!read_any_input(job, name, gm_get(job->params, name), input))
    return NULL;
  if (input->rank == 1 && input->shape[0] == 1) { // one number in a text file
    input->rank = 2;
    input->shape[1] = 1;
  }
  if (input->rank != 2 || input->offsets || input->shape[0] == 0 || input->shape[1] == 0)
    gm_fail(&job->error, GM_BAD_REQUEST, "%s must be a matrix: two axes, rows of one length, and some cells",
            name);
  else if (is_square && input->shape[0] != input->shape[1])
    gm_fail(&job->error, GM_BAD_REQUEST, "%s must be square, but is %lld x %lld", name,
            (long long)input->shape[0], (long long)input->shape[1]);
  return job_ok(job) ? input : NULL;
}

// A single row or column serves as a vector.
static bool flatten(Job *job, Input *input, int64_t length, const char *counted) {
  bool is_line = input->rank == 1 || (input->rank == 2 && (input->shape[0] == 1 || input->shape[1] == 1));
  if (!is_line || input->offsets || gm_dense_count(&input->values) != length)
    return gm_fail(&job->error, GM_BAD_REQUEST, "%s must be a vector of %lld numbers, one for each %s",
                   input->name, (long long)length, counted);
  input->rank = 1;
  input->shape[0] = length;
  return true;
}

const double *add_vector(Job *job, Solver *solver, const char *name, int64_t length, const char *counted) {
  Input *input = &solver->inputs[solver->input_count++];
  if (!read_input(job, name, gm_get(job->params, name), input) || !flatten(job, input, length, counted))
    return NULL;
  // The job then reads the copy that was checked.
  const void *given = job_input_on_host(job, &input->values);
  input->values = (GmDense){input->dtype, 1, {length}, .data = given, .fd = -1};
  double *numbers = job_alloc_host(job, length * (int64_t)sizeof *numbers);
  for (int64_t i = 0; i < length && job_ok(job); i++)
    if (!isfinite(numbers[i] = gm_load_real(input->dtype, given, i)))
      gm_fail(&job->error, GM_BAD_REQUEST, "entry %lld of %s is %g; all must be finite", (long long)i, name,
              numbers[i]);
  return job_ok(job) ? numbers : NULL;
}

double add_weights(Job *job, Solver *solver, const char *name, int64_t length, const char *counted) {
  const double *weights = add_vector(job, solver, name, length, counted);
  long double total = 0;
  for (int64_t i = 0; i < length && job_ok(job); i++)
    if (weights[i] >= 0)
      total += weights[i];
    else
      gm_fail(&job->error, GM_BAD_REQUEST, "entry %lld of %s is %g; none may be negative", (long long)i, name,
              weights[i]);
  if (job_ok(job) && !(total > 0 && isfinite((double)total)))
    gm_fail(&job->error, GM_BAD_REQUEST, "%s adds up to %g; it needs a finite sum above 0", name,
            (double)total);
  return job_ok(job) ? (double)total : NAN;
}

void add_number(Solver *solver, const char *name, double value) {
  solver->inputs[solver->input_count++] =
      (Input){name, .is_number = true, .number.real = value, .dtype = GM_FLOAT64, .batch_axis = NONE};
}

GmDtype solver_dtype(const Job *job, const Solver *solver) {
  const GmValue *given = gm_get(job->params, "dtype");
  if (given)
    return gm_text_is(given, "float32") ? GM_FLOAT32 : GM_FLOAT64;
  size_t widest = 0;
  for (const Input *input = solver->inputs; input < solver->inputs + solver->input_count; input++)
    if (!input->is_number && gm_dtype_is_float(input->dtype) && gm_dtype_size(input->dtype) > widest)
      widest = gm_dtype_size(input->dtype);
  return widest && widest < 8 ? GM_FLOAT32 : GM_FLOAT64;
}

double solver_tolerance(const Job *job, const Solver *solver) {
  return gm_real(gm_get(job->params, "tol"), solver_dtype(job, solver) == GM_FLOAT32 ? 1e-5 : 1e-9);
}

int64_t solver_steps(const Job *job) { return gm_integer(gm_get(job->params, "steps"), DEFAULT_STEPS); }

static int array_named(const Program *program, const char *name) {
  return program_assigned_array(program, gm_text_of(name));
}

static Statement **assignment_of(Program *program, const char *name) {
  Statement **link = &program->body;
  while ((*link)->target->array != array_named(program, name))
    link = &(*link)->next;
  return link;
}

static void move_after_steps(Program *program, const char *first) {
  Statement **link = assignment_of(program, first), *moved = *link;
  *link = NULL;
  append_statement(&moved, program->finish);
  program->finish = moved;
}

bool solver_open(Job *job, Solver *solver, const Method *method) {
  Iteration *iteration = &solver->iteration;
  solver->method = method;
  if (solver->formula.failed)
    return gm_fail_memory(&job->error);
  if ((iteration->most_steps = solver_steps(job)) > LARGEST_STEP)
    return gm_fail(&job->error, GM_TOO_LARGE, "steps is 2^60 at most");
  FormulaRequest request = {FORMULA_ITERATE,
                            {solver->formula.bytes, solver->formula.length},
                            .inputs = solver->inputs,
                            .input_count = solver->input_count,
                            .has_dtype = true,
                            .dtype = solver_dtype(job, solver),
                            .items = 1};
  Program *program = iteration->program = program_check(&request, &job->error);
  if (!program)
    return false;
  if (method->first_after)
    move_after_steps(program, method->first_after);
  iteration->args.every = 1;
  iteration->args.tolerance = solver_tolerance(job, solver);
  iteration->rule =
      (StopRule){.has_tolerance = true, .norm = method->norm, .watches_residual = method->is_residual};
  iteration->rule.watched[array_named(program, method->watched)] = true;
  (*assignment_of(program, method->watched))->is_residual = method->is_residual;
  return iteration_open(job, iteration) && iteration_reserve_results(job, iteration);
}

bool reserve_solver_array(Job *job, const Solver *solver, const char *name) {
  return reserve_array(job, solver->iteration.program, array_named(solver->iteration.program, name));
}

void write_solver_array(Job *job, const Solver *solver, const char *name) {
  const Iteration *iteration = &solver->iteration;
  job_result(job, name);
  write_array(job, iteration->program, &iteration->args.work.frame, array_named(iteration->program, name));
}

double solver_scalar(Job *job, const Solver *solver, const char *name) {
  const Iteration *iteration = &solver->iteration;
  double value = NAN;
  job_download(job, &value, iteration->args.work.frame.data[array_named(iteration->program, name)],
               sizeof value);
  return value;
}

bool solver_fail_diverged(Job *job, const Solver *solver, int64_t step) {
  gm_fail(&job->error, GM_DIVERGED, "by step %lld the residual had grown a million-fold or turned NaN; %s",
          (long long)step, solver->method->divergence);
  job->error.step = step;
  return false;
}

void solver_describe_fault(Job *job, void *state, const Status *status) {
  const Solver *solver = state;
  if (status->kind == FAULT_DIVERGED)
    solver_fail_diverged(job, solver, status->step);
  for (int i = 0; i < 2 && solver->method->refusals[i].scalar && job_ok(job); i++) {
    const Refusal *refusal = &solver->method->refusals[i];
    double row = solver_scalar(job, solver, refusal->scalar);
    if (row >= 0)
      gm_fail(&job->error, GM_BAD_REQUEST, "%s %.0f %s", refusal->before, row, refusal->after);
  }
}

void solver_free(void *state) {
  iteration_free(state);
  text_free(&((Solver *)state)->formula);
}
