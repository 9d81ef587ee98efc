// The statements that run once for each item of a wavefront: those before its tables, and `return`.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_ONCE_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_ONCE_H

#include "gpu/jobs/statement/sweeps.h"

typedef struct {
  Sweeps sweeps;
  const Statement *setup, *finish; // either may be NULL
  Module *module;
  Meeting meeting;
} Once;

// Chooses the team and adds the spare arrays, so it comes before the frame is opened.
bool plan_once(Job *job, Program *program, const Statement *finish, Once *once);

// `start` is all that the statements need of a source; print_team has begun it.
bool compile_once(Job *job, Once *once, Text *start);

void run_setup(Job *job, Once *once, const Frame *frame);
void run_finish(Job *job, Once *once, const Frame *frame);

// ---- empty.c: tiles need a row and a column, so the items of a ragged batch that lack one are set aside.

bool has_empty_tables(const Program *program);
bool can_set_aside(const Program *program);

// From here on, the program is analysed and printed for tables that have cells.
void assume_cells(Program *program);

// Whether an item's table has cells, as an expression of `it`.
Operand has_cells(const Program *program);

// Compiles the whole work of the items without cells, which have only margins; then assumes cells.
bool set_aside_empty_tables(Job *job, Program *program, Once *empty);

#endif
