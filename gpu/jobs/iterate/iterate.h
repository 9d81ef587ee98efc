// An iteration job, and the plans that can run its steps.
#ifndef GPUMAT_GPU_JOBS_ITERATE_ITERATE_H
#define GPUMAT_GPU_JOBS_ITERATE_ITERATE_H

#include "gpu/jobs/statement/sweeps.h"

#include "gpu/jobs/iterate/steps.h"

// When to stop, besides `until` and the count of steps.
typedef struct {
  bool has_tolerance;
  int norm;
  bool relative;
  bool watched[MAX_ARRAYS]; // under `until` alone, only for divergence
} StopRule;

typedef struct Iteration Iteration;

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
  Module *module; // has run_setup and run_finish, whichever the plan
  int64_t slice;  // steps in the next launch
  int64_t stride; // which should be a multiple of this
  void *own;      // the plan's
};

extern const IterationPlan resident_plan;

static inline bool has_stop_rule(const Iteration *iteration) {
  return iteration->rule.has_tolerance || iteration->program->until != NONE;
}

// Reads tol, norm, relative and watch.
bool read_stop_rule(Job *job, const Program *program, StopRule *rule);

// The assigned array that an entry of this parameter names, or NONE with the error set.
int named_array(Job *job, const Program *program, const char *parameter, const GmValue *name);

// Prints change.h, with the rule's norm and type.
void print_change(const Iteration *iteration, Text *out);

// Starts the source of `module`: the team, and the kernels for setup and finish. Spares for them are added
// first.
bool print_setup_and_finish(Job *job, Iteration *iteration, Text *out);

// The whole job, setup and finish too.
void reference_iterate(Job *job, Iteration *iteration);

#endif
