// A wavefront job, and the plans that can fill its tables.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_WAVEFRONT_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_WAVEFRONT_H

#include "gpu/formula/order.h"
#include "gpu/jobs/wavefront/once.h"

#include "gpu/jobs/wavefront/arguments.h"
#include "gpu/jobs/wavefront/returns.h"

typedef struct Wavefront Wavefront;

typedef struct {
  bool (*prepare)(Job *job, Wavefront *wavefront);
  bool (*run)(Job *job, Wavefront *wavefront); // enqueues what `args` names
} WavefrontPlan;

// Work comes in rounds: as many items as run side by side. A slice is several rounds, or part of one.
struct Wavefront {
  bool is_part; // of a larger job, which has begun on this device; set before wavefront_open
  Program *program;
  Front args;
  const WavefrontPlan *plan; // NULL for the reference
  int64_t slots;             // how many there are to hand out: the items, unless the plan pads them
  int64_t round_items, round_steps;
  bool one_round_at_once;
  int64_t slice; // in steps
  Module *module;
  Once once;  // without `return`, if the plan finishes
  Once empty; // for the items that the plan sets aside; it has no module if there are none
  bool plan_finishes;
  Returns returns;
  void *own; // the plan's
};

extern const WavefrontPlan fronts_plan, tiles_plan;

bool suits_tiles(const Program *program, Executor executor);

// Whether it is one table with so few cells ready at once that the CPU is faster.
bool is_too_narrow_for_gpu(const Program *program);

// The parts of a job family, for named jobs that write the formula themselves.
bool wavefront_open(Job *job, Wavefront *wavefront, const FormulaRequest *request);
Slice wavefront_advance(Job *job, void *state);
void wavefront_describe_fault(Job *job, void *state, const Status *status);
void wavefront_free(void *state);

// ---- For plans

static inline const Dimension *table_axis(const Program *program, int axis) {
  return &program->dimensions[program->table_dimension[axis]];
}

// Takes the tables out of the frame. A returned one is then copied out by a statement in `finish`.
bool unstore_tables(Program *program);

// Instructions for one cell of all tables, and the size of its code.
Load load_of_cell(const Program *program);

// Call once the plan has added its arrays.
bool open_wavefront_frame(Job *job, Wavefront *wavefront, int64_t teams);

// The whole job.
bool open_reference_wavefront(Job *job, Wavefront *wavefront);
void reference_wavefront(Wavefront *wavefront);

#endif
