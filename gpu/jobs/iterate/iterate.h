// An iteration job, and the plans that can run its steps.
#ifndef GPUMAT_GPU_JOBS_ITERATE_ITERATE_H
#define GPUMAT_GPU_JOBS_ITERATE_ITERATE_H

#include "gpu/jobs/statement/sweeps.h"

#include "gpu/jobs/iterate/steps.h"

enum { DEFAULT_STEPS = 100000 };
static const int64_t LARGEST_STEP = INT64_C(1) << 60;

// When to stop, besides `until` and the count of steps.
typedef struct {
  bool has_tolerance;
  int norm;
  bool relative;
  bool watches_residual;    // the norm is that of the watched array itself, not of its change
  bool watched[MAX_ARRAYS]; // under `until` alone, only for divergence
} StopRule;

typedef struct Iteration Iteration;
typedef struct Ends Ends;
typedef enum { END_SETUP, END_FINISH, END_COUNT } End;

typedef struct {
  bool (*prepare)(Job *job, Iteration *iteration);
  // Enqueues steps [args.from, args.to) of each item that has not converged, and brings `progress` up to
  // date.
  bool (*run)(Job *job, Iteration *iteration);
} IterationPlan;

struct Iteration {
  Program *program;
  StopRule rule;
  int64_t most_steps;
  Steps args;
  const IterationPlan *plan; // NULL for the reference
  Sweeps sweeps;
  Module *module;
  Ends *ends;     // NULL for a plan that has no setup or finish
  int64_t slice;  // steps in the next launch
  int64_t stride; // which should be a multiple of this
  void *own;      // the plan's
};

// Whether patches_plan can run the iteration and should; if so, it has set `own`.
bool patches_suit(Job *job, Iteration *iteration);

// Whether a step has products that a multiplier should do; if so, library_plan is to run it.
bool library_suits(Job *job, Iteration *iteration);

extern const IterationPlan library_plan, patches_plan, resident_plan;

static inline bool has_stop_rule(const Iteration *iteration) {
  return iteration->rule.has_tolerance || iteration->program->until != NONE;
}

// The parts of a job family, for named jobs that write the formula themselves. Before opening, set the
// program, the rule, most_steps, and `every` and `tolerance` in args; and the plan, if it has its own.
bool iteration_open(Job *job, Iteration *iteration);
Slice iteration_advance(Job *job, void *state);
bool iteration_reserve_results(Job *job, const Iteration *iteration); // those of iteration_finish
bool iteration_finish(Job *job, void *state);
void iteration_free(void *state);

// For a job that cuts the work itself, and has one item and no stop rule, init or fold: enqueues this many
// more steps, with `t` and the records starting over.
bool iteration_run_afresh(Job *job, Iteration *iteration, int64_t steps);

// The steps for a slice, given those of the one before, or 0.
int64_t iteration_next_slice(Job *job, Iteration *iteration, int64_t previous);

// Reads tol, norm, relative and watch.
bool read_stop_rule(Job *job, const Program *program, StopRule *rule);

// The assigned array that an entry of this parameter names, or NONE with the error set.
int named_array(Job *job, const Program *program, const char *parameter, const GmValue *name);

// Moves what no step changes into the setup, and folds that cells would repeat into statements of their own.
bool hoist_work(const Job *job, Iteration *iteration);

// Marks the statements whose changes the stop rule measures, adding copies where none will do.
bool measure_watched_arrays(Iteration *iteration);

// Prints change.h, with the rule's norm and type.
void print_change(const Iteration *iteration, Text *out);

// Opens the frame, and starts the source of `module`: the team and, unless they get a module of their own,
// the kernels for setup and finish. The step's spares must have been added.
bool print_setup_and_finish(Job *job, Iteration *iteration, Text *out);
void announce_ends(Job *job, const Ends *ends); // in run.plan and fills_device
bool run_end(Job *job, Iteration *iteration, End end);

// The whole job, setup and finish too.
bool open_reference(Job *job, Iteration *iteration);
void reference_iterate(Job *job, Iteration *iteration);

// Steps [0, args.to) of the only item, and nothing else.
bool reference_steps(Job *job, Iteration *iteration);

#endif
